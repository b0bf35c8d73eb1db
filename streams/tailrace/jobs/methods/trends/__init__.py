"""`tailrace job trends`."""

from typing import Literal

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import JobOptions


class Options(JobOptions):
    """Find the tags that make up a topic, and the users and links that matter most within it.

    INPUT has a row for each original post, not for reposts. Only its user is required, and a column that is not named
    is used if it is there. Time and memory grow in step with the posts. More than 1,000 periods are refused.
    """

    tag: str | None = None
    """The tag that the topic grows from. Otherwise all posts are one topic."""
    user: str = "user"
    """The column of authors."""
    tags: str = "tags"
    """The column with lists of tags. Without it, the hashtags of --text."""
    links: str = "links"
    """The column with lists of links. Without it, the links of --text."""
    text: str = "text"
    """The column of texts."""
    likes: str = "likes"
    """The column with each post's likes."""
    reposts: str = "reposts"
    """The column with each post's reposts."""
    followers: str = "followers"
    """The column with the author's followers."""
    time: str = "time"
    """The column of times. Without it, the rows are taken to be in order."""
    period: Literal["hour", "day", "month", "year"] | None = None
    """The span, in UTC, for which the topic is found afresh. Otherwise the shortest that gives at most 60."""
    related: int = Field(5, ge=0, le=50)
    """How many related tags join the topic."""
    similarity: Literal["cosine", "euclidean", "mean"] = "cosine"
    """How two tags' counts are compared."""
    link_weight: float = Field(0.5, ge=0, le=1)
    """How much shared links count in the similarity of tags. The rest is shared users."""
    weights: list[float] = Field([1.0, 1.0, 1.0], min_length=3, max_length=3)
    """How much reposts, likes and followers count in a score."""
    min_posts: int = Field(3, ge=1)
    """The fewest posts of a related tag."""
    paper: bool = False
    """Compare tags only over the users and links that they share, and add raw follower counts, as the paper does."""


JOB = Job(
    Options,
    run_of(__name__),
    example="posts.jsonl --tag rstats --tags hashtags --period day",
    method='Koutrouli, Daskalakis and Tsalgatidou, "Finding Topic-Specific Trends and Influential Users in Social'
    ' Networks", 2018',
)

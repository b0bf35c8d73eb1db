"""`tailrace job exceptional-preferences`."""

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import RankingOptions
from tailrace.offline.choices import Measure


class Options(RankingOptions):
    """Find segments whose ranking of a fixed set of labels departs from everyone's.

    Each row holds a ranking of 2 to 100 labels, and features that describe it. A search that would take more than
    about ten minutes is refused.
    """

    measure: Measure = "norm"
    """What is to differ: the whole ranking (norm), one label (labelwise) or one pair of labels (pairwise)."""
    depth: int = Field(2, ge=1, le=5)
    """The most conditions in one segment."""
    width: int = Field(100, ge=1, le=1000)
    """How many segments of each depth are refined further."""
    min_support: float = Field(0.05, ge=0, le=1)
    """The share of all rows that a segment must hold."""
    bins: int = Field(8, ge=2, le=100)
    """The number of equally full ranges that a numeric column is cut into."""
    top: int = Field(10, ge=1, le=1000)
    """The most segments to report."""
    max_overlap: float = Field(0.7, ge=0, le=1)
    """Leave out a segment that shares more than this with a better one (rows in both, over rows in either)."""
    shuffles: int = Field(99, ge=19, le=10_000)
    """How often to search shuffled rankings, to learn what chance gives."""
    paper: bool = False
    """Rank segments by quality alone, as the paper does, even if a condition adds nothing or one echoes another."""


JOB = Job(
    Options,
    run_of(__name__),
    example="survey.csv --ranks 'rank_*' --measure pairwise",
    method='de Sá, Duivesteijn, Soares and Knobbe, "Exceptional Preferences Mining", 2016',
)

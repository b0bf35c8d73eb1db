"""A topic's related tags, and the users and links that matter most within it."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from tailrace.core.settings import suggest
from tailrace.offline.errors import Unsuitable

__all__ = ["TopicTrends"]

Floats = NDArray[np.float64]


class TopicTrends(BaseEstimator):
    """Grow a topic from `tag`, and rank its users and links. Without a tag, all posts are one topic.

    X has the columns user, tags and links (lists), likes, reposts and followers. Tags are alike when the same users
    post them and, by `link_weight`, with the same links. If any post has two tags, they must also be `used_together_`.
    `weights` are for shares of reposts, likes and followers. `paper` compares tags only over the users and links that
    they share, and adds raw follower counts.

    >>> posts = pd.DataFrame({"user": list("aabc"), "tags": [["r"], ["stats"], ["r"], ["cats"]], "links": [[]] * 4})
    >>> trends = TopicTrends("r", min_posts=1).fit(posts.assign(likes=[9, 1, 1, 50], reposts=0, followers=10))
    >>> trends.tags_["tag"].tolist(), trends.users_["user"].tolist()
    (['r', 'stats'], ['a', 'b'])
    """

    def __init__(
        self,
        tag: str | None = None,
        related: int = 5,
        similarity: str = "cosine",
        link_weight: float = 0.5,
        weights: Sequence[float] = (1, 1, 1),
        min_posts: int = 3,
        paper: bool = False,
    ) -> None:
        self.tag = tag
        self.related = related
        self.similarity = similarity
        self.link_weight = link_weight
        self.weights = weights
        self.min_posts = min_posts
        self.paper = paper

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Set the tables `tags_`, `users_` and `links_`, best first, and `in_topic_` for each post."""
        if self.similarity not in ("cosine", "euclidean", "mean"):
            raise Unsuitable(f"similarity is cosine, euclidean or mean, not {self.similarity!r}")
        if len(self.weights) != 3 or min(self.weights) < 0 or not sum(self.weights) > 0:
            raise Unsuitable("give three weights, for reposts, likes and followers: none negative, and not all 0")
        tagged, tags = _incidence(X["tags"])
        posted, users = _incidence([user] for user in X["user"])
        linked, links = _incidence(X["links"])
        self.used_together_ = not self.paper and bool(np.any(tagged.sum(axis=1) > 1))
        if self.tag is None:
            counts = pd.DataFrame({"tag": tags, "posts": tagged.sum(axis=0).astype(int)})
            self.tags_ = counts.sort_values("posts", ascending=False, kind="stable")[: self.related + 1]
            topic = sparse.csc_array(np.ones((len(X), 1)))
        else:
            self.tags_ = self._related(self.tag, tags, tagged, posted, linked)
            topic = tagged[:, self.tags_.index.to_numpy()]
            self.tags_["weight"] = _halving(len(self.tags_))
        self.in_topic_ = topic.sum(axis=1) > 0
        followers = np.zeros(len(users))
        np.maximum.at(followers, posted.tocsr().indices, X["followers"].to_numpy(float))
        self.users_ = self._rank("user", users, posted, X, topic, posted, followers)
        self.links_ = self._rank("link", links, linked, X, topic, posted, followers)
        return self

    def _related(self, tag: str, tags: list[str], tagged: Any, posted: Any, linked: Any) -> pd.DataFrame:
        if tag not in tags:
            raise Unsuitable(f"no post has the tag {tag!r}; {suggest(tag, tags)[:300]}")
        seed = tags.index(tag)
        by_user, by_link = (self._likeness((tagged.T @ each).tocsr(), seed) for each in (posted, linked))
        share = self.link_weight if by_link[seed] else 0
        columns = {"similarity": (1 - share) * by_user + share * by_link, "by_user": by_user, "by_link": by_link}
        together = (tagged.T @ tagged[:, [seed]]).toarray().ravel()
        table = pd.DataFrame({"tag": tags, **columns, "posts": tagged.sum(axis=0), "with_the_tag": together})
        table = table.astype({"posts": int, "with_the_tag": int})
        if self.used_together_:
            # Shared users alone would bring in whatever else a busy user posts about.
            overlap = together / np.sqrt(table["posts"] * together[seed])
            table["similarity"] = np.sqrt(table["similarity"] * overlap)
        others = table[(table["similarity"] > 0) & (table["posts"] >= self.min_posts) & (table.index != seed)]
        best = others.sort_values(["similarity", "posts"], ascending=False)[: self.related]
        return pd.concat([table.loc[[seed]], best])

    def _likeness(self, counts: Any, seed: int) -> Floats:
        """Compare each row of counts with the seed's. Rows that share nothing with it have 0."""
        target = counts[[seed]].toarray().ravel()
        product = counts @ target
        if self.paper:
            theirs, ours = counts.power(2) @ (target > 0), (counts > 0) @ target**2
        else:
            theirs, ours = counts.power(2).sum(axis=1), target @ target
        cosine = product / np.maximum(1, np.sqrt(theirs * ours))
        nearness = (product > 0) / (1 + np.sqrt(theirs + ours - 2 * product))
        return np.asarray({"cosine": cosine, "euclidean": nearness, "mean": (cosine + nearness) / 2}[self.similarity])

    def _rank(
        self, kind: str, names: list[str], has: Any, X: pd.DataFrame, topic: Any, posted: Any, followers: Floats
    ) -> pd.DataFrame:
        """Score users or links. `has` says which of them each post has, and `topic` which of the topic's tags."""
        reactions = X[["reposts", "likes"]].to_numpy(float)

        def totals(posts: Floats) -> Floats:
            chosen = has.T.multiply(posts)
            reach = ((chosen @ posted) > 0) @ followers
            return np.column_stack([chosen @ reactions, reach, chosen.sum(axis=1)])

        weights = np.array([*self.weights, 0]) / sum(self.weights)
        if not (reactions.any() or followers.any()):
            weights = np.array([0, 0, 0, 1])
        scores = np.zeros(len(names))
        for column, weight in enumerate(_halving(topic.shape[1])):
            posts = topic[:, [column]].toarray().ravel()
            parts = totals(posts)
            wholes = np.array([*posts @ reactions, 1 if self.paper else parts[:, 2].sum(), posts.sum()])
            scores += weight * (parts / np.where(wholes > 0, wholes, 1)) @ weights
        table = pd.DataFrame(totals(self.in_topic_.astype(float)), columns=["reposts", "likes", "followers", "posts"])
        table = pd.concat([pd.DataFrame({kind: names, "score": scores}), table], axis=1).astype({"posts": int})
        return table[table["posts"] > 0].sort_values("score", ascending=False, kind="stable")


def _halving(count: int) -> Floats:
    weights = 0.5 ** np.arange(count)
    return np.asarray(weights / weights.sum())


def _incidence(lists: Iterable[Iterable[str]]) -> tuple[Any, list[str]]:
    """Give a matrix with a 1 for each item of each list, and the items in order of appearance."""
    numbers: dict[str, int] = {}
    columns, ends = [], [0]
    for items in lists:
        columns += [numbers.setdefault(item, len(numbers)) for item in dict.fromkeys(items)]
        ends.append(len(columns))
    matrix = sparse.csr_array((np.ones(len(columns)), columns, ends), shape=(len(ends) - 1, len(numbers)))
    return matrix.tocsc(), list(numbers)

"""Predicts a ranking from those of the nearest rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.choices import Aggregation
from tailrace.offline.preferences.ranks import Floats, RankingEstimator, kendall_tau, positions

PLACKETT_LUCE_STEPS = 20
_PRIOR_WINS = 0.5
_BATCH_CELLS = 1_000_000


class NeighbourRanker(RankingEstimator):
    """Ranks labels by their mean position among the nearest rows, or by their Plackett-Luce strength there (IB-PL).

    >>> ranker = NeighbourRanker(n_neighbors=2).fit([[0], [1], [8], [9]], [[1, 2, 3], [1, 2, 3], [3, 2, 1], [3, 2, 1]])
    >>> ranker.predict([[7]]).tolist()
    [[3.0, 2.0, 1.0]]
    """

    def __init__(self, n_neighbors: int = 10, aggregation: Aggregation = "mean-rank") -> None:
        self.n_neighbors = n_neighbors
        self.aggregation = aggregation

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True)
        self.ranks_ = positions(y)
        self.index_ = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(X))).fit(X)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        nearest = self.index_.kneighbors(validate_data(self, X, reset=False), return_distance=False)
        return positions(aggregate(self.ranks_, nearest, self.aggregation))

    def score(self, X: Any, y: Any) -> float:
        """Return Kendall's tau."""
        return kendall_tau(positions(np.asarray(y)), self.predict(X))


def aggregate(ranks: Floats, nearest: NDArray[np.intp], aggregation: Aggregation) -> Floats:
    """Give each label a value, lower for better, from the rankings that each row of `nearest` points at."""
    if aggregation == "mean-rank":
        return np.asarray(ranks[nearest].mean(axis=1))
    if aggregation != "plackett-luce":
        raise ValueError(f"aggregation must be 'mean-rank' or 'plackett-luce', not {aggregation!r}")
    size = max(1, _BATCH_CELLS // (nearest.shape[1] * ranks.shape[1] ** 2))
    return -np.vstack([_strengths(ranks[nearest[batch]]) for batch in gen_batches(len(nearest), size)])


def _strengths(ranks: Floats) -> Floats:
    """Fit a model to each set of rankings by minorisation. The prior keeps unanimous rankings from diverging."""
    sets, _, labels = ranks.shape
    # A label is chosen from among itself and those not ahead of it. Coming last is no choice.
    chosen = ranks < ranks.max(axis=2, keepdims=True)
    offered = (ranks[:, :, None, :] >= ranks[:, :, :, None]).reshape(sets, -1, labels).astype(float)
    wins = chosen.sum(axis=1) + _PRIOR_WINS
    choices = chosen.reshape(sets, 1, -1)
    strengths = np.ones((sets, labels))
    for _ in range(PLACKETT_LUCE_STEPS):
        totals = (offered @ strengths[:, :, None]).transpose(0, 2, 1)
        strengths = wins / (((choices / totals) @ offered)[:, 0] + _PRIOR_WINS)
    # Rounding keeps labels with equal records tied.
    return np.asarray(strengths.round(9))

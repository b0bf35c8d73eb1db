"""Rankings as positions, and as preferences between pairs of labels."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator

Floats = NDArray[np.float64]
Progress = Callable[[Collection[int]], Iterable[int]]
"""Wraps a loop, as `tqdm` does."""


class RankingEstimator(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags


def positions(values: Any) -> Floats:
    """Number each row's values from 1 upwards. Tied values share the mean of their places.

    >>> positions([[0.3, 0.1, 0.3]]).tolist()
    [[2.5, 1.0, 2.5]]
    """
    return np.asarray(rankdata(np.reshape(values, (len(values), -1)), axis=1), float)


def pair_signs(ranks: Floats) -> NDArray[np.float32]:
    """For each row and each pair of labels i < j: 1 if i is ahead of j, -1 if it is behind, and 0 for a tie."""
    first, second = np.triu_indices(ranks.shape[1], 1)
    return np.ascontiguousarray(np.sign(ranks[:, second] - ranks[:, first]), np.float32)


def preference_matrix(ranks: Floats) -> Floats:
    """The share of rows that put label i ahead of j, less the share that put it behind.

    >>> preference_matrix(np.array([[1, 2], [1, 2], [1, 2], [2, 1]])).tolist()
    [[0.0, 0.5], [-0.5, 0.0]]
    """
    upper = np.zeros((ranks.shape[1], ranks.shape[1]))
    upper[np.triu_indices(len(upper), 1)] = pair_signs(ranks).mean(axis=0, dtype=float)
    return upper - upper.T


def kendall_tau(truth: Floats, predicted: Floats) -> float:
    """Concordant less discordant pairs, as a share of the pairs that `truth` does not tie.

    >>> kendall_tau(np.array([[1, 2, 3, 4]]), np.array([[2, 1, 3, 4]]))
    0.6666666666666666
    """
    signs = pair_signs(truth)
    return float((signs * pair_signs(predicted)).sum(dtype=float) / max(1, int(np.count_nonzero(signs))))


def p_value(observed: float, null: Floats) -> float:
    """The real data counts as one of the shuffles, so this is never 0."""
    return float((1 + np.sum(null >= observed - 1e-12)) / (1 + len(null)))

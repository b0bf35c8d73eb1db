"""Permutation tests of whether features say anything about rankings."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from tailrace.offline.choices import Aggregation
from tailrace.offline.errors import Unsuitable
from tailrace.offline.parallel import in_parallel
from tailrace.offline.preferences.ranker import PLACKETT_LUCE_STEPS, aggregate
from tailrace.offline.preferences.ranks import Floats, Progress, RankingEstimator, kendall_tau, p_value, positions

MOST_ROWS = 50_000
MOST_WORK = 200_000_000_000


class RankingPermutationTest(RankingEstimator):
    """Sets the cross-validated Kendall's tau of a `NeighbourRanker` against its tau on shuffled rankings.

    Whole rankings are shuffled between rows for `null_` and `p_value_`. With `labelwise`, each label's position is
    also shuffled alone: `label_nulls_` has a row for each, and `label_p_values_` are corrected by Holm's method. Runs
    of `block` rows move together and share a fold, for rows that are in time order. `constant_tau_` is that of the
    mean ranking of all rows. `held_out_` has the predictions in `folds_`, lower for a better label.

    >>> X = np.arange(40.0)[:, None]
    >>> test = RankingPermutationTest(n_neighbors=3, shuffles=99, random_state=0).fit(X, np.hstack([X, 39 - X]))
    >>> test.tau_ > 0.8, test.p_value_
    (True, 0.01)

    de Sá, Soares and Knobbe, "Permutation Tests for Label Ranking", 2015. The two ways to shuffle are our own.
    """

    def __init__(
        self,
        n_neighbors: int = 10,
        aggregation: Aggregation = "mean-rank",
        shuffles: int = 199,
        folds: int = 10,
        block: int = 1,
        labelwise: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.aggregation = aggregation
        self.shuffles = shuffles
        self.folds = folds
        self.block = block
        self.labelwise = labelwise
        self.random_state = random_state

    def fit(self, X: Any, y: Any, progress: Progress = iter) -> Self:
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, ensure_min_samples=2)
        ranks = positions(y)
        self.check_size(*ranks.shape)
        random = check_random_state(self.random_state)
        blocks = np.arange(len(X)) // self.block
        folds = list(GroupKFold(self.folds, shuffle=True, random_state=random).split(X, groups=blocks))
        nearest = self._neighbours(X, folds)
        labels = range(ranks.shape[1] if self.labelwise and ranks.shape[1] > 1 else 0)
        tau = partial(_tau, nearest, self.aggregation)
        orders = (np.argsort(random.permutation(blocks[-1] + 1)[blocks], kind="stable") for _ in range(self.shuffles))
        found = in_parallel(partial(_shuffled_taus, tau, ranks, labels), orders, batch=10)
        nulls = [taus for _, taus in zip(progress(range(self.shuffles)), found, strict=True)]
        self.folds_, self.held_out_ = folds, aggregate(ranks, nearest, self.aggregation)
        self.tau_, self.constant_tau_ = tau(ranks), kendall_tau(ranks, ranks.mean(axis=0, keepdims=True))
        self.null_, self.label_nulls_ = np.transpose(nulls)[0], np.transpose(nulls)[1:]
        self.p_value_ = p_value(self.tau_, self.null_)
        self.label_p_values_ = holm(np.array([p_value(self.tau_, null) for null in self.label_nulls_]))
        return self

    def check_size(self, rows: int, labels: int) -> None:
        """Refuse what is too small to test, or would take more than some minutes."""
        if rows <= (self.folds - 1) * self.block:
            raise Unsuitable(f"{rows:,} rows in blocks of {self.block:,} are too few for {self.folds} folds")
        if rows > MOST_ROWS:
            raise Unsuitable(f"{rows:,} rows are more than the limit of {MOST_ROWS:,}; take a sample")
        steps = PLACKETT_LUCE_STEPS if self.aggregation == "plackett-luce" else 1
        tests = self.shuffles * (1 + labels * self.labelwise)
        if (work := rows * labels**2 * self.n_neighbors * steps * tests) > MOST_WORK:
            raise Unsuitable(
                f"the test with {self.aggregation} takes {work:.1e} steps, and the limit is {MOST_WORK:.0e};"
                " use fewer rows, labels or shuffles, or leave out the tests of single labels"
            )

    def _neighbours(self, X: Floats, folds: list[Any]) -> NDArray[np.intp]:
        """They depend on the features alone, so every shuffle shares them."""
        count = min(self.n_neighbors, *(len(train) for train, _ in folds))
        nearest = np.zeros((len(X), count), np.intp)
        for train, test in folds:
            index = NearestNeighbors(n_neighbors=count).fit(X[train])
            nearest[test] = train[index.kneighbors(X[test], return_distance=False)]
        return nearest


def _tau(nearest: NDArray[np.intp], aggregation: Aggregation, ranks: Floats) -> float:
    return kendall_tau(ranks, aggregate(ranks, nearest, aggregation))


def _shuffled_taus(
    tau: Callable[[Floats], float], ranks: Floats, labels: range, order: NDArray[np.intp]
) -> list[float]:
    return [tau(ranks[order]), *(tau(reinsert(ranks, label, ranks[order, label])) for label in labels)]


def reinsert(ranks: Floats, label: int, places: Floats) -> Floats:
    """Move one label to a new place in each row, keeping the others in their order.

    >>> reinsert(np.array([[1.0, 2.0, 3.0]]), 0, np.array([3.0])).tolist()
    [[3.0, 1.0, 2.0]]
    """
    others = positions(np.delete(ranks, label, axis=1))
    return positions(np.insert(others, label, places - 0.5, axis=1))


def holm(p_values: Floats) -> Floats:
    """Correct for several tests.

    >>> holm(np.array([0.04, 0.01, 0.03])).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    corrected = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]

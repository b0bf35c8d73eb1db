"""A decision tree that changes its impurity measure in lopsided nodes."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.binary import BinaryClassifier
from tailrace.offline.saved import Trees

__all__ = ["DynamicImpurityTree"]

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
ALPHAS = (8.0, 16.0, 32.0, 64.0, 128.0)
_UNTUNED_ALPHA = 30.0
_INNER_FOLDS = 3


def is_lopsided(first: Any, second: Any, alpha: float) -> Any:
    """Whether both classes are there, and one outnumbers the other more than `alpha` times."""
    fewer = np.minimum(first, second)
    return (fewer > 0) & (np.maximum(first, second) / alpha > fewer)


def impurity(first: Any, second: Any, alpha: float) -> Floats:
    """Gini's index of a node with these counts, or one less the Hellinger distance if it is lopsided.

    >>> impurity(np.array([30, 30, 30]), np.array([0, 1, 2]), alpha=20).round(3).tolist()
    [0.0, 0.431, 0.117]
    """
    share = second / (first + second)
    hellinger = np.abs(np.sqrt(share) - np.sqrt(1 - share)) / np.sqrt(2)
    return np.asarray(np.where(is_lopsided(first, second, alpha), 1 - hellinger, 2 * share * (1 - share)))


class DynamicImpurityTree(BinaryClassifier):
    """An unpruned tree for two classes, in which each candidate child is scored by the measure that suits it.

    A child whose classes are more uneven than `alpha` to 1 is scored by Hellinger distance, and any other by Gini's
    index. With no `alpha`, an inner cross-validation chooses `alpha_`; infinity gives a plain Gini tree. `tree_` has
    the nodes, and `counts_` their rows of each class.

    >>> tree = DynamicImpurityTree(alpha=30).fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
    >>> tree.tree_.threshold[0].item(), tree.predict([[2.4], [2.6]]).tolist()
    (2.5, ['a', 'b'])

    Mulyar and Krawczyk, "Addressing Local Class Imbalance in Balanced Datasets with Dynamic Impurity Decision Trees",
    2018.
    """

    def __init__(
        self,
        alpha: float | None = None,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        random_state: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        second = self._is_second_class(y)
        random = check_random_state(self.random_state)
        self.alpha_ = self._tune(X, second, random) if self.alpha is None else self.alpha
        self.tree_, self.counts_ = self._grow(X, second, self.alpha_, random)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.tree_(validate_data(self, X, reset=False, dtype=np.float32))

    def _tune(self, X: Any, second: Mask, random: np.random.RandomState) -> float:
        if np.bincount(second).min() < _INNER_FOLDS:
            return _UNTUNED_ALPHA
        folds = list(StratifiedKFold(_INNER_FOLDS, shuffle=True, random_state=random).split(X, second))

        def score(alpha: float) -> float:
            predicted = np.zeros_like(second)
            for train, test in folds:
                tree, _ = self._grow(X[train], second[train], alpha, random)
                predicted[test] = tree(X[test]).argmax(axis=1)
            return float(balanced_accuracy_score(second, predicted))

        return max(ALPHAS, key=score)

    def _grow(
        self, X: Any, second: Mask, alpha: float, random: np.random.RandomState
    ) -> tuple[Trees, NDArray[np.int64]]:
        most = 2 * len(X)
        feature, left, threshold = np.zeros(most, np.int64), np.full(most, -1), np.zeros(most)
        counts = np.zeros((most, 2), np.int64)
        waiting, size = [(0, np.arange(len(X)), 0)], 1
        while waiting:
            node, rows, depth = waiting.pop()
            counts[node] = np.bincount(second[rows], minlength=2)
            if counts[node].min() == 0 or depth == self.max_depth:
                continue
            # Columns are tried in a random order, so that none always wins a tie.
            columns = random.permutation(X.shape[1])
            if split := _best_split(X[rows].T[columns], second[rows], alpha, self.min_samples_leaf):
                feature[node], threshold[node], left[node] = columns[split[0]], split[1], size
                goes_left = X[rows, feature[node]] <= threshold[node]
                waiting += [(size, rows[goes_left], depth + 1), (size + 1, rows[~goes_left], depth + 1)]
                size += 2
        feature, left, threshold, counts = feature[:size], left[:size], threshold[:size], counts[:size]
        shares = counts / counts.sum(axis=1, keepdims=True)
        return Trees(np.zeros(1, np.int64), feature, threshold, left, np.where(left < 0, -1, left + 1), shares), counts


def _best_split(columns: Any, second: Mask, alpha: float, least: int) -> tuple[int, float] | None:
    """The two measures differ in scale, so the best split is taken even if it is worse than none."""
    order = np.argsort(columns, axis=1)
    values = np.take_along_axis(columns, order, axis=1)
    left = np.arange(1, len(second))
    column, cut = np.nonzero((values[:, 1:] > values[:, :-1]) & (left >= least) & (left[::-1] >= least))
    if not len(cut):
        return None
    left, left_second = cut + 1, second[order].cumsum(axis=1)[column, cut]
    right, right_second = len(second) - left, second.sum() - left_second
    cost = left * impurity(left - left_second, left_second, alpha)
    cost += right * impurity(right - right_second, right_second, alpha)
    best = cost.argmin()
    return int(column[best]), float(values[column[best], cut[best] : cut[best] + 2].mean(dtype=float))

"""A decision tree that changes its impurity measure in lopsided nodes."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.binary import BinaryClassifier
from tailrace.offline.pruning import Grown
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
    """A tree for two classes, in which each candidate child is scored by the measure that suits it.

    A child whose classes are more uneven than `alpha` to 1 is scored by Hellinger distance, and any other by Gini's
    index. With no `alpha`, an inner cross-validation chooses `alpha_`; infinity gives a plain Gini tree. With `prune`,
    it also chooses how far the tree is cut back. `tree_` has the nodes, and `counts_` their rows of each class.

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
        prune: bool = True,
    ) -> None:
        self.alpha = alpha
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state
        self.prune = prune

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        second = self._is_second_class(y)
        random = check_random_state(self.random_state)
        self.alpha_, self.leaf_cost_ = self._tune(X, second, random)
        grown = self._grow(X, second, self.alpha_, random)
        self.unpruned_leaves_ = int(np.sum(grown.tree.left < 0))
        self.tree_, self.counts_ = grown.pruned(self.leaf_cost_) if self.leaf_cost_ else grown
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.tree_(validate_data(self, X, reset=False, dtype=np.float32))

    def as_part(self) -> Trees:
        return self.tree_

    def _tune(self, X: Any, second: Mask, random: np.random.RandomState) -> tuple[float, float]:
        """Choose alpha and the cost of a leaf together. Of equally good costs, the highest wins."""
        if np.bincount(second).min() < _INNER_FOLDS or not (self.prune or self.alpha is None):
            return self.alpha or _UNTUNED_ALPHA, 0.0
        alphas = ALPHAS if self.alpha is None else (self.alpha,)
        costs = np.array([*2 ** np.arange(np.log2(len(X)) // 1, -2.5, -0.5), 0] if self.prune else [0.0])
        shares = np.zeros((len(X), len(costs), len(alphas)))
        for train, test in StratifiedKFold(_INNER_FOLDS, shuffle=True, random_state=random).split(X, second):
            for number, alpha in enumerate(alphas):
                shares[test, :, number] = self._grow(X[train], second[train], alpha, random).shares(X[test], costs)
        scores = (np.mean(shares[second] > 0.5, axis=0) + np.mean(shares[~second] <= 0.5, axis=0)) / 2
        if self.prune:
            # Balanced accuracy alone keeps leaves of noise, and the Brier score alone gives up on a rare class.
            scores -= np.mean((shares - second[:, None, None]) ** 2, axis=0)
        cost, alpha_at = np.unravel_index(scores.argmax(), scores.shape)
        return alphas[alpha_at], float(costs[cost])

    def _grow(self, X: Any, second: Mask, alpha: float, random: np.random.RandomState) -> Grown:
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
        right = np.where(left < 0, -1, left + 1)
        return Grown(Trees(np.zeros(1, np.int64), feature, threshold, left, right, shares), counts)


class GiniTree(DynamicImpurityTree):
    """scikit-learn's tree, pruned in the same way, as a baseline. Give it any `alpha`, so that none is tuned."""

    _criterion = "gini"

    def _grow(self, X: Any, second: Mask, alpha: float, random: np.random.RandomState) -> Grown:
        shape = {"max_depth": self.max_depth, "min_samples_leaf": self.min_samples_leaf, "random_state": random}
        model = DecisionTreeClassifier(criterion=self._criterion, **shape).fit(X, second)
        tree = Trees.from_sklearn(model)
        return Grown(tree, np.rint(tree.values * model.tree_.n_node_samples[:, None]).astype(np.int64))


class EntropyTree(GiniTree):
    _criterion = "entropy"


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

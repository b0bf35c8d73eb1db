"""Cost-complexity pruning of a tree for two classes, whose nodes come after their parents."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailrace.offline.saved import Trees

Floats = NDArray[np.float64]


class Grown(NamedTuple):
    tree: Trees
    counts: NDArray[np.int64]
    """Each node's rows of each class."""

    def stops(self, leaf_costs: Floats) -> NDArray[np.int64]:
        """For each node and each cost of a leaf, give the node at which its rows stop in the cheapest subtree.

        A subtree costs its leaves plus the squared error of its shares, which is half of rows times Gini's index.
        """
        left, right = self.tree.left, self.tree.right
        inner = np.flatnonzero(left >= 0)
        costs = (self.counts.prod(axis=1) / self.counts.sum(axis=1))[:, None] + leaf_costs
        is_leaf = np.ones(costs.shape, bool)
        for node in inner[::-1]:
            split = costs[left[node]] + costs[right[node]]
            is_leaf[node], costs[node] = costs[node] <= split, np.minimum(costs[node], split)
        stops = np.repeat(np.arange(len(left))[:, None], len(leaf_costs), axis=1)
        for node in inner:
            for child in (left[node], right[node]):
                stops[child] = np.where(is_leaf[stops[node], np.arange(len(leaf_costs))], stops[node], child)
        return stops

    def shares(self, X: Any, leaf_costs: Floats) -> Floats:
        """Predict the share of the second class, in a column for each cost."""
        return np.asarray(self.tree.values[self.stops(leaf_costs)[self.tree.leaves(X)[:, 0]], 1])

    def pruned(self, leaf_cost: float) -> "Grown":
        tree = self.tree
        kept = self.stops(np.array([leaf_cost]))[:, 0] == np.arange(len(tree.left))
        numbers, splits = np.cumsum(kept) - 1, (tree.left >= 0) & kept[tree.left]
        left, right = (np.where(splits, numbers[side], -1)[kept] for side in (tree.left, tree.right))
        smaller = Trees(tree.roots, tree.feature[kept], tree.threshold[kept], left, right, tree.values[kept])
        return Grown(smaller, self.counts[kept])

"""The functions that a saved model is made of. Each maps a matrix of rows to another.

A part's class name and fields are its stored form. Once released they never change: add a new part instead.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]


class Part(ABC):
    """A frozen dataclass whose fields are numeric arrays, JSON scalars, parts or lists of those."""

    @abstractmethod
    def __call__(self, rows: Floats) -> Floats: ...


@dataclass(frozen=True)
class Linear(Part):
    """rows @ weights + bias, where `weights` has a column for each output."""

    weights: Floats
    bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self.weights + self.bias


@dataclass(frozen=True)
class Scale(Part):
    centre: Floats
    spread: Floats

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.centre) / self.spread


@dataclass(frozen=True)
class Kernel(Part):
    """exp(-gamma * squared distance) to each of the `centres`."""

    centres: Floats
    gamma: float

    def __call__(self, rows: Floats) -> Floats:
        squared = (rows**2).sum(axis=1)[:, None] - 2 * rows @ self.centres.T + (self.centres**2).sum(axis=1)
        return np.asarray(np.exp(-self.gamma * np.maximum(squared, 0)))


@dataclass(frozen=True)
class Nearest(Part):
    """The mean of the rows of `values` at the `count` nearest `centres`."""

    centres: Floats
    values: Floats
    count: int

    def __call__(self, rows: Floats) -> Floats:
        farness = (self.centres**2).sum(axis=1) - 2 * rows @ self.centres.T
        return np.asarray(self.values[np.argpartition(farness, self.count - 1)[:, : self.count]].mean(axis=1))


@dataclass(frozen=True)
class Rectify(Part):
    def __call__(self, rows: Floats) -> Floats:
        return np.maximum(rows, 0)


@dataclass(frozen=True)
class Sign(Part):
    def __call__(self, rows: Floats) -> Floats:
        return np.sign(rows)


@dataclass(frozen=True)
class Largest(Part):
    """Gives 1 for the first of a row's largest values, and 0 for the others."""

    def __call__(self, rows: Floats) -> Floats:
        return np.asarray(np.eye(rows.shape[1])[rows.argmax(axis=1)])


@dataclass(frozen=True)
class Offers(Part):
    """Gives a column for each of the `offers`: the `score` of a row with that offer's values after its own."""

    offers: Floats
    score: Part

    def __call__(self, rows: Floats) -> Floats:
        return np.hstack([self.score(np.hstack([rows, np.tile(each, (len(rows), 1))])) for each in self.offers])


@dataclass(frozen=True)
class Logistic(Part):
    """Turns one score into the probabilities of two classes. A positive score favours the second."""

    def __call__(self, rows: Floats) -> Floats:
        second = (1 + np.tanh(rows / 2)) / 2
        return np.hstack([1 - second, second])


@dataclass(frozen=True)
class Softmax(Part):
    """Turns a score for each class into probabilities."""

    def __call__(self, rows: Floats) -> Floats:
        powers = np.exp(rows - rows.max(axis=1, keepdims=True))
        return np.asarray(powers / powers.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Shares(Part):
    """Weighs the probability of each class, and makes them add up to 1 again."""

    weights: Floats

    def __call__(self, rows: Floats) -> Floats:
        weighed = rows * self.weights
        return np.asarray(weighed / weighed.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Columns(Part):
    indexes: Indexes

    def __call__(self, rows: Floats) -> Floats:
        return rows[:, self.indexes]


@dataclass(frozen=True)
class Chain(Part):
    """Applies each part to the output of the one before."""

    parts: Sequence[Part]

    def __call__(self, rows: Floats) -> Floats:
        for part in self.parts:
            rows = part(rows)
        return rows


@dataclass(frozen=True)
class Sum(Part):
    parts: Sequence[Part]

    def __call__(self, rows: Floats) -> Floats:
        return np.asarray(np.sum([part(rows) for part in self.parts], axis=0))


@dataclass(frozen=True)
class Join(Part):
    """Sets the outputs of the parts side by side."""

    parts: Sequence[Part]

    def __call__(self, rows: Floats) -> Floats:
        return np.hstack([part(rows) for part in self.parts])


@dataclass(frozen=True)
class Trees(Part):
    """The mean over trees of the row of `values` at the leaf reached. The nodes of all trees are numbered as one.

    A row goes `left` if its `feature`, rounded to 32 bits as in scikit-learn, is at most the `threshold`. At a leaf
    `left` is negative.
    """

    roots: Indexes
    feature: Indexes
    threshold: Floats
    left: Indexes
    right: Indexes
    values: Floats

    @classmethod
    def from_sklearn(cls, model: Any) -> Self:
        """Copy a fitted decision tree or random forest that has one column of classes, or numeric targets."""
        trees = [each.tree_ for each in getattr(model, "estimators_", [model])]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])

        def joined(name: str) -> Any:
            return np.concatenate([getattr(tree, name) for tree in trees])

        first = np.repeat(roots, [tree.node_count for tree in trees])
        left, right = (
            np.where(each < 0, -1, each + first) for each in map(joined, ("children_left", "children_right"))
        )
        values = joined("value").reshape(len(left), -1)
        return cls(roots, np.maximum(joined("feature"), 0), joined("threshold"), left, right, values)

    def leaves(self, rows: Floats) -> Indexes:
        """Return the leaf that each row reaches in each tree."""
        with np.errstate(over="ignore"):
            rounded = rows.astype(np.float32)
        nodes = np.tile(self.roots, (len(rows), 1))
        while (moving := np.nonzero(self.left[nodes] >= 0))[0].size:
            at = nodes[moving]
            goes_left = rounded[moving[0], self.feature[at]] <= self.threshold[at]
            nodes[moving] = np.where(goes_left, self.left[at], self.right[at])
        return nodes

    def __call__(self, rows: Floats) -> Floats:
        return np.asarray(self.values[self.leaves(rows)].mean(axis=1))


@dataclass(frozen=True)
class LeafMeans(Part):
    """The mean over `trees` of the mean `values` of the training rows in the leaf reached.

    Those of node n are `members[starts[n]:starts[n + 1]]`. That is far smaller than a row of values for each leaf.
    """

    trees: Trees
    members: Indexes
    starts: Indexes
    values: Floats

    def __call__(self, rows: Floats) -> Floats:
        return np.array([self._mean(leaves) for leaves in self.trees.leaves(rows)])

    def _mean(self, leaves: Indexes) -> Any:
        first, sizes = self.starts[leaves], self.starts[leaves + 1] - self.starts[leaves]
        members = self.members[np.arange(sizes.sum()) + np.repeat(first - (sizes.cumsum() - sizes), sizes)]
        return np.repeat(1 / (sizes * len(leaves)), sizes) @ self.values[members]


@dataclass(frozen=True)
class Rules(Part):
    """The row of `values` for the first rule that holds, or the last row if none does.

    Condition i belongs to `rule[i]` and holds if low[i] < column[i] <= high[i]. With NaN bounds it holds for NaN.
    """

    rule: Indexes
    column: Indexes
    low: Floats
    high: Floats
    values: Floats

    def first(self, rows: Floats) -> Indexes:
        tested = rows[:, self.column]
        fails = ~np.where(np.isnan(self.low), np.isnan(tested), (self.low < tested) & (tested <= self.high))
        return np.asarray((fails @ np.equal.outer(self.rule, np.arange(len(self.values)))).argmin(axis=1))

    def __call__(self, rows: Floats) -> Floats:
        return self.values[self.first(rows)]

"""Trees that test labels as well as features, and the chain that decides one label after another on them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tailrace.offline.saved.parts import Floats, Indexes, Part

Nodes = NDArray[np.int32]


@dataclass(frozen=True)
class LabelChain(Part):
    """Gives each label's probability at its turn. It is decided present if that is at least `cut`.

    The nodes of all trees are numbered as one, depth first, so a node's left child is the next node. A `test` below
    `features` is a feature, and a row goes `right` if it is above the `threshold`. A higher one is the label
    `test - features`, which goes `right` if present. At a leaf `test` is negative, and `right` is its row of `counts`:
    the training rows with each label, and then all its training rows.
    """

    features: int
    roots: Nodes
    test: Nodes
    threshold: NDArray[np.float32]
    right: Nodes
    counts: Nodes
    cut: float
    order: Indexes | None = None
    """One order of labels for all rows. Otherwise each row's surest label is next."""

    def __post_init__(self) -> None:
        # The kernel checks no bounds, and these arrays may come from a damaged file.
        nodes, leaf = np.arange(len(self.test)), self.test < 0
        if not (
            self.test.shape == self.threshold.shape == self.right.shape
            and np.all((self.roots >= 0) & (self.roots < len(nodes)))
            and np.all(self.test < self.features + self.counts.shape[1] - 1)
            and np.all(self.right >= np.where(leaf, 0, nodes + 2))
            and np.all(self.right < np.where(leaf, len(self.counts), len(nodes)))
            and (self.order is None or sorted(self.order) == list(range(self.counts.shape[1] - 1)))
        ):
            raise ValueError("its trees are damaged")

    def __call__(self, rows: Floats) -> Floats:
        return self.decide(rows)[0]

    def decide(self, rows: Floats) -> tuple[Floats, Indexes]:
        """Return the probabilities, and each row's labels in the order decided."""
        from tailrace.offline.saved.chain_walk import walk  # Other models open without the compiler.

        if rows.shape[1] != self.features:
            raise ValueError(f"expected {self.features} features, got {rows.shape[1]}")
        with np.errstate(over="ignore"):
            rounded = np.ascontiguousarray(rows, np.float32)
        shape = (len(rows), self.counts.shape[1] - 1)
        chances, orders = np.zeros(shape), np.full(shape, -1 if self.order is None else self.order, np.int64)
        walk(rounded, self.roots, self.test, self.threshold, self.right, self.counts, self.cut, chances, orders)
        return chances, orders

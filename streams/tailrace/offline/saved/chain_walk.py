"""The compiled walk of a `LabelChain`."""

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.offline.saved.parts import Floats, Indexes

Nodes = NDArray[np.int32]


@kernel
def walk(
    rows: NDArray[np.float32],
    roots: Nodes,
    test: Nodes,
    threshold: NDArray[np.float32],
    right: Nodes,
    counts: Nodes,
    cut: float,
    chances: Floats,
    orders: Indexes,
) -> None:
    """Walk the trees once for a row, down both sides of each label's test. A decision then takes leaves away."""
    features, labels, trees = rows.shape[1], chances.shape[1], len(roots)
    # A branch is a stretch of the walk that ends at a leaf or at a label's test, below which two more begin.
    node_of, parent, tree_of = (
        np.empty(len(test), np.int32),
        np.empty(len(test), np.int32),
        np.empty(len(test), np.int32),
    )
    needs, is_open = np.empty(len(test), np.int32), np.empty(len(test), np.bool_)
    sums, decided = np.empty((trees, labels + 1), np.int64), np.empty(labels, np.bool_)
    votes = np.empty(labels)
    for row in range(len(rows)):
        sums[:], decided[:] = 0, False
        for tree in range(trees):
            node_of[tree], parent[tree], tree_of[tree], needs[tree] = roots[tree], tree, tree, -1
        branch, branches = 0, trees
        while branch < branches:
            node = node_of[branch]
            while 0 <= test[node] < features:
                node = right[node] if rows[row, test[node]] > threshold[node] else node + 1
            node_of[branch], is_open[branch] = node, True
            if test[node] < 0:
                for column in range(labels + 1):
                    sums[tree_of[branch], column] += counts[right[node], column]
            elif branches + 2 <= len(test):
                for side in range(2):
                    node_of[branches] = right[node] if side else node + 1
                    parent[branches], tree_of[branches] = branch, tree_of[branch]
                    needs[branches] = 2 * (test[node] - features) + side
                    branches += 1
            branch += 1

        for turn in range(labels):
            votes[:] = 0
            for tree in range(trees):
                weight = 1 / (sums[tree, labels] * trees)
                for label in range(labels):
                    votes[label] += sums[tree, label] * weight
            chosen = orders[row, turn]
            if chosen < 0:
                for label in range(labels):
                    if not decided[label] and (chosen < 0 or abs(votes[label] - cut) > abs(votes[chosen] - cut)):
                        chosen = label
            orders[row, turn], chances[row, chosen], decided[chosen] = chosen, min(votes[chosen], 1.0), True
            ruled_out = 2 * chosen + (votes[chosen] < cut)
            for branch in range(trees, branches):
                if is_open[branch] and (needs[branch] == ruled_out or not is_open[parent[branch]]):
                    is_open[branch] = False
                    if test[node_of[branch]] < 0:
                        for column in range(labels + 1):
                            sums[tree_of[branch], column] -= counts[right[node_of[branch]], column]

"""Grows trees whose tests are drawn at random, with no criterion."""

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.offline.multilabel.sets import Floats, Sets
from tailrace.offline.saved.random_trees import LabelChain, Nodes

_DRAWS = 10
_MOST_DEPTH = 30


def grow(
    X: Floats, y: Sets, weights: Floats, trees: int, label_share: float, min_split: int, random: np.random.RandomState
) -> LabelChain:
    """A node tests a label with probability `label_share`, and otherwise a feature, in proportion to `weights`."""
    features, labels = X.shape[1], y.shape[1]
    with np.errstate(over="ignore"):
        columns = np.ascontiguousarray(np.hstack([X, y]).T, np.float32)
    shares = np.r_[(1 - label_share) * weights / weights.sum(), np.full(labels, label_share / labels)]
    counted = np.ascontiguousarray(np.c_[y, np.ones(len(y))], np.int32)
    grown, roots, nodes, leaves = [], [], 0, 0
    for _ in range(trees):
        drawn = random.choice(len(shares), 4 * len(X) + _DRAWS, p=shares)
        test, right = np.zeros(2 * len(X), np.int32), np.zeros(2 * len(X), np.int32)
        threshold, counts = np.zeros(2 * len(X), np.float32), np.zeros_like(counted)
        rows, picks = np.arange(len(X)), random.random_sample(len(drawn))
        size = _grow_tree(columns, features, counted, rows, drawn, picks, min_split, test, threshold, right, counts)
        right = right[:size] + np.where(test[:size] < 0, leaves, nodes).astype(np.int32)
        grown.append((test[:size], threshold[:size], right, counts[: size // 2 + 1].copy()))
        roots.append(nodes)
        nodes, leaves = nodes + size, leaves + size // 2 + 1
    test, threshold, right, counts = map(np.concatenate, zip(*grown, strict=True))
    return LabelChain(features, np.array(roots, np.int32), test, threshold, right, counts, 0.5)


@kernel
def _grow_tree(
    columns: NDArray[np.float32],
    features: int,
    counted: Nodes,
    rows: NDArray[np.int64],
    drawn: NDArray[np.int64],
    picks: Floats,
    min_split: int,
    test: Nodes,
    threshold: NDArray[np.float32],
    right: Nodes,
    counts: Nodes,
) -> int:
    """Fill the last four arrays, and return the number of nodes. `drawn` and `picks` are gone through in a circle."""
    waiting = [(0, len(rows), 0, -1)]
    node = leaf = draw = 0
    while waiting:
        first, end, depth, right_of = waiting.pop()
        if right_of >= 0:
            right[right_of] = node
        middle = end
        for _ in range(_DRAWS if end - first >= min_split and depth < _MOST_DEPTH else 0):
            draw = (draw + 1) % len(drawn)
            column = drawn[draw]
            value = columns[column, rows[first + int(picks[draw] * (end - first))]] if column < features else 0.0
            middle = first
            for at in range(first, end):
                if columns[column, rows[at]] <= value:
                    rows[at], rows[middle] = rows[middle], rows[at]
                    middle += 1
            if first < middle < end:
                test[node], threshold[node] = column, value
                break
        if first < middle < end:
            waiting.append((middle, end, depth + 1, node))
            waiting.append((first, middle, depth + 1, -1))
        else:
            test[node], right[node] = -1, leaf
            for at in range(first, end):
                for column in range(counted.shape[1]):
                    counts[leaf, column] += counted[rows[at], column]
            leaf += 1
        node += 1
    return node

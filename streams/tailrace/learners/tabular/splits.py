"""Grows one regression tree on a sample of the window.

A tree is complete, and stored as a heap: node 1 is the root, and node i has the children 2i and 2i + 1. A row goes
right if its value is above the node's threshold, so a missing value goes left. An infinite threshold splits nothing.
"""

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.learners.tabular.arrays import Floats, Integers

DEPTH = 6
LEAVES = 1 << DEPTH
CUTS = 31
SMALLEST_LEAF = 2
DAMPING = 3.0
"""Events with no error that are imagined in each leaf, so that small leaves count for less."""
LEAST_GAIN = 4.0
"""What a split must gain, in variances of the errors, to be taken for more than noise."""

Bins = NDArray[np.uint8]
Columns = NDArray[np.uint16]


@kernel
def to_bins(columns: Floats, chosen: Integers, rows: Integers, draws: Floats) -> tuple[Bins, Floats]:
    """Cut each chosen column at the values of some rows. Each tree draws its own, so the forest sees fine detail."""
    bins = np.empty((len(chosen), len(rows)), dtype=np.uint8)
    cuts = np.empty((len(chosen), CUTS))
    values, counts = np.empty(len(rows)), np.empty(len(rows), dtype=np.int64)
    for place, column in enumerate(chosen):
        for index, row in enumerate(rows):
            values[index] = columns[column, row]
        own, distinct = cuts[place], 1
        own[:] = np.inf
        # The first cut parts the missing values from the rest.
        own[0] = -np.inf
        for draw in draws:
            value = values[int(draw * len(rows))]
            if not np.isnan(value) and not (own[:distinct] == value).any():
                slot = distinct
                while own[slot - 1] > value:
                    own[slot] = own[slot - 1]
                    slot -= 1
                own[slot] = value
                distinct += 1
        counts[:] = 0
        for cut in own[:distinct]:
            for index in range(len(rows)):
                counts[index] += values[index] > cut
        for index in range(len(rows)):
            bins[place, index] = counts[index]
    return bins, cuts


@kernel
def _best_cut(histogram: Floats, total: float, count: float) -> tuple[float, int]:
    best, best_cut, left, left_count = 0.0, 0, 0.0, 0.0
    for cut in range(CUTS):
        if histogram[cut, 1] > 0.0:
            left += histogram[cut, 0]
            left_count += histogram[cut, 1]
            if count - left_count < SMALLEST_LEAF:
                break
            score = left**2 / (left_count + DAMPING) + (total - left) ** 2 / (count - left_count + DAMPING)
            if left_count >= SMALLEST_LEAF and score > best:
                best, best_cut = score, cut
    return best - total**2 / (count + DAMPING), best_cut


@kernel
def grow(
    bins: Bins, cuts: Floats, chosen: Integers, errors: Floats, columns: Columns, thresholds: Floats, gains: Floats
) -> Integers:
    """Fill in each node's column and threshold, add to each column's `gains`, and return each row's leaf."""
    nodes = np.ones(len(errors), dtype=np.uint8)
    least_gain = LEAST_GAIN * np.mean(errors * errors)
    histograms = np.empty((LEAVES, CUTS + 1, 2))
    totals, counts, best = np.zeros(LEAVES), np.zeros(LEAVES), np.full(LEAVES, least_gain)
    best_place, best_cut = np.zeros(LEAVES, dtype=np.int64), np.full(LEAVES, CUTS)
    columns[:], thresholds[:] = 0, np.inf
    for depth in range(DEPTH):
        first, last = 1 << depth, 2 << depth
        for index, at in enumerate(nodes):
            totals[at] += errors[index]
            counts[at] += 1.0
        for place in range(len(chosen)):
            histograms[first:last] = 0.0
            for index in range(len(nodes)):
                at, held = nodes[index], bins[place, index]
                histograms[at, held, 0] += errors[index]
                histograms[at, held, 1] += 1.0
            for node in range(first, last):
                if counts[node] >= 2 * SMALLEST_LEAF:
                    gain, found = _best_cut(histograms[node], totals[node], counts[node])
                    if gain > best[node]:
                        best[node], best_place[node], best_cut[node] = gain, place, found
        for node in range(first, last):
            if best_cut[node] < CUTS:
                columns[node], thresholds[node] = chosen[best_place[node]], cuts[best_place[node], best_cut[node]]
                gains[columns[node]] += best[node] - least_gain
        for index, at in enumerate(nodes):
            nodes[index] = 2 * at + (bins[best_place[at], index] > best_cut[at])
    return nodes.astype(np.int64) - LEAVES

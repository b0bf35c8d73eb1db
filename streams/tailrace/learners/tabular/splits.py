"""Grows one regression tree on a sample of a window.

A tree is complete, and stored as a heap: node 1 is the root, and node i has the children 2i and 2i + 1. A row goes
right if its value is above the node's threshold, so a missing value goes left. An infinite threshold splits nothing.
"""

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Floats, Integers

DEPTH = 6
LEAVES = 1 << DEPTH
CUTS = 31
DAMPING = 3.0
"""Events with no error that are imagined in each leaf, so that small leaves count for less."""
FINENESS = 2.0**30
"""A tally is one integer: a sum of errors in its upper half, and a count in its lower. No sum exceeds this."""

Bins = NDArray[np.uint8]
Columns = NDArray[np.uint16]
Indices = NDArray[np.uint32]
"""Unsigned, which spares kernels the test for a negative index."""


@kernel
def to_bins(held: Floats, chosen: Indices, rows: Indices, samples: Indices) -> tuple[Bins, Floats]:
    """Cut each chosen column at the values of some rows. Each tree draws its own, so the forest sees fine detail."""
    bins = np.empty((len(rows), len(chosen)), dtype=np.uint8)
    cuts = np.empty((len(chosen), CUTS + 3))
    values, counts = np.empty(len(rows)), np.empty(len(rows), dtype=np.int64)
    for place in range(len(chosen)):
        column, own, distinct = held[chosen[place]], cuts[place], 1
        for cut in range(len(own)):
            # The first cut parts the missing values from the rest.
            own[cut] = np.inf if cut else -np.inf
        for row in samples:
            value, below = column[row], 0
            for cut in range(distinct):
                below += own[cut] < value
            if below and own[below] != value:
                for cut in range(distinct, below, -1):
                    own[cut] = own[cut - 1]
                own[below] = value
                distinct += 1
        for index in range(len(rows)):
            values[index], counts[index] = column[rows[index]], 0
        for cut in range(0, distinct, 4):
            first, second, third, fourth = own[cut], own[cut + 1], own[cut + 2], own[cut + 3]
            for index in range(len(rows)):
                value = values[index]
                counts[index] += (value > first) + (value > second) + (value > third) + (value > fourth)
        for index in range(len(rows)):
            bins[index, place] = counts[index]
    return bins, cuts


@kernel
def _count(bins: Bins, tallies: Integers, order: Indices, histogram: Integers) -> None:
    for cut in range(CUTS + 1):
        for place in range(bins.shape[1]):
            histogram[cut, place] = 0
    for row in order:
        tally = tallies[row]
        for place in range(bins.shape[1]):
            histogram[bins[row, place], place] += tally


@kernel
def _best_split(histogram: Integers, smallest: int, lefts: Integers, scores: Floats) -> tuple[float, int, int]:
    """Return the gain, the column's place and the cut. `lefts` and `scores` are room to work in."""
    whole, places = 0, len(lefts)
    for cut in range(CUTS + 1):
        whole += histogram[cut, 0]
    total, count = float(whole >> 32), float(np.int32(whole))
    for place in range(places):
        lefts[place], scores[0, place] = 0, 0.0
    for cut in range(CUTS):
        for place in range(places):
            lefts[place] += histogram[cut, place]
            left, on_left = float(np.int32(lefts[place] >> 32)), float(np.int32(lefts[place]))
            right, on_right = total - left, count - on_left
            score = left * left * (on_right + DAMPING) + right * right * (on_left + DAMPING)
            score /= (on_left + DAMPING) * (on_right + DAMPING)
            better = (score > scores[0, place]) & (on_left >= smallest) & (on_right >= smallest)
            scores[0, place] = score if better else scores[0, place]
            scores[1, place] = cut if better else scores[1, place]
    best = 0
    for place in range(places):
        best = place if scores[0, place] > scores[0, best] else best
    return scores[0, best] - total * total / (count + DAMPING), best, int(scores[1, best])


@kernel
def _tallies(errors: Floats) -> tuple[Integers, float]:
    """Round the errors to integers, whose sums are exact and quick. Return their mean square too."""
    tallies, size, squares = np.empty(len(errors), dtype=np.int64), 1e-300, 0.0
    for error in errors:
        size += abs(error)
    for index in range(len(errors)):
        rounded = int(errors[index] / size * FINENESS)
        tallies[index] = (rounded << 32) + 1
        squares += float(rounded) * rounded
    return tallies, squares / len(errors)


@kernel
def grow(
    bins: Bins,
    cuts: Floats,
    chosen: Indices,
    errors: Floats,
    smallest: int,
    least_gain: float,
    columns: Columns,
    thresholds: Floats,
    gains: Floats,
) -> Indices:
    """Fill in each node's column and threshold, add to each column's `gains`, and return each row's leaf.

    A leaf has at least `smallest` rows. A split must gain `least_gain` variances of the errors, or it is noise.
    """
    tallies, variance = _tallies(errors)
    indices = np.empty((3, len(errors)), dtype=np.uint32)
    order, spare = indices[0], indices[1]
    reached: Indices = indices[2]
    for index in range(len(order)):
        order[index] = index
    for node in range(LEAVES):
        columns[node], thresholds[node] = 0, np.inf
    # Nodes are visited depth first, so each depth needs the histograms of only two.
    histograms = np.empty((DEPTH, 2, CUTS + 1, len(chosen)), dtype=np.int64)
    lefts, scores = np.empty(len(chosen), dtype=np.int64), np.empty((2, len(chosen)))
    _count(bins, tallies, order, histograms[0, 1])
    pending = np.empty((DEPTH + 1, 4), dtype=np.int64)
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3], waiting = 1, 0, 0, len(order), 1
    while waiting:
        waiting -= 1
        node, depth, start, stop = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2], pending[waiting, 3]
        gain, place, cut, own = 0.0, 0, 0, order[start:stop]
        if depth < DEPTH and len(own) >= 2 * smallest and len(chosen):
            gain, place, cut = _best_split(histograms[depth, node & 1], smallest, lefts, scores)
        if gain <= least_gain * variance:
            for row in own:
                reached[row] = (node << (DEPTH - depth)) - LEAVES
            continue
        columns[node], thresholds[node] = chosen[place], cuts[place, cut]
        gains[chosen[place]] += gain - least_gain * variance
        on_left = _part(bins, place, cut, own, spare)
        for side in range(2):
            pending[waiting, 0], pending[waiting, 1] = 2 * node + side, depth + 1
            pending[waiting, 2], pending[waiting, 3] = (start + on_left, stop) if side else (start, start + on_left)
            waiting += 1
        if depth + 1 < DEPTH:
            # The larger child's histogram is what the smaller leaves of their parent's.
            small = int(2 * on_left > len(own))
            parent, counted = histograms[depth, node & 1], histograms[depth + 1, small]
            _count(bins, tallies, own[on_left:] if small else own[:on_left], counted)
            for cut in range(CUTS + 1):
                for place in range(len(chosen)):
                    histograms[depth + 1, 1 - small, cut, place] = parent[cut, place] - counted[cut, place]
    return reached


@kernel
def _part(bins: Bins, place: int, cut: int, order: Indices, spare: Indices) -> int:
    """Put the rows that go left first, and return their number."""
    on_left = 0
    for index in range(len(order)):
        row = order[index]
        order[np.uint32(on_left)] = spare[np.uint32(index - on_left)] = row
        on_left += bins[row, np.uint32(place)] <= cut
    for index in range(len(order) - on_left):
        order[np.uint32(on_left + index)] = spare[index]
    return on_left

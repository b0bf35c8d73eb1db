"""Histograms of features, and how they differ."""

import numpy as np
from numpy.typing import NDArray

Table = NDArray[np.float64]
"""A row for each feature. NaN is a missing value."""
Values = NDArray[np.float64]
BLOCK = 100
"""How many events make one histogram. A count must fit in a byte."""
QUANTILES = 7
BINS = 2 * QUANTILES + 1
WHOLE_NUMBERS = np.array([-np.inf, *np.arange(BINS - 1) + 0.5, np.inf])
"""The edges that give each code of a text feature a bin."""
_PLACES = np.arange(1, QUANTILES + 1)


def quantile_edges(values: Values) -> Values:
    """Cut numbers at their quantiles. A second cut just below each gives a value that recurs its own bin."""
    present = np.sort(values[values == values])
    if not len(present):
        return WHOLE_NUMBERS
    cuts = present[_PLACES * len(present) // (QUANTILES + 1)]
    return np.sort(np.concatenate([cuts, np.nextafter(cuts, -np.inf), [-np.inf, np.inf]]))


def shares(blocks: Table, edges: Table) -> Table:
    """Return each row's share of values in each bin, after that of missing values. Rows may share one row of edges."""
    above = np.add.reduce((blocks[..., None, :] > edges[..., None]).view(np.uint8), axis=-1, dtype=np.uint8)
    counts = BLOCK - above
    counts[..., 1:] = above[..., :-1] - above[..., 1:]
    each: Table = counts / BLOCK
    return each


def run_length(values: Values, edges: Values) -> float:
    """Estimate how many events in a row tell as much as one independent event: (1 + r) / (1 - r), r being lag 1."""
    bins = np.where(values == values, edges.searchsorted(values), 0)
    centred = bins - bins.mean()
    lag_one = float((centred[1:] * centred[:-1]).sum() / ((centred * centred).sum() + 1.0))
    return max((1 + lag_one) / (1 - lag_one), 1.0)


def distance(one: Table, other: Table) -> Values:
    """The total variation distance: the share of events that would have to change bin."""
    moved: Values = np.add.reduce(np.abs(one - other), axis=-1) / 2
    return moved


def strays(each: Table) -> Values:
    """Measure each of a feature's histograms against the others alone, as a new one will be."""
    return distance(each, each.mean(axis=0)) * len(each) / (len(each) - 1)


def unseen(now: Values, then: Values) -> float:
    """Return the share of values that are not among the earlier ones. A missing value never is."""
    known = np.sort(then, axis=None)
    return int(np.count_nonzero(known.take(known.searchsorted(now), mode="clip") != now)) / len(now)


def missing(values: Values) -> float:
    return int(np.count_nonzero(values != values)) / values.size

"""The conditions that rules are made of."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_RANGES = 50


@dataclass(frozen=True, order=True)
class Condition:
    """A gap is neither above nor below a value."""

    column: int
    test: Literal[">", "<=", "missing"]
    value: float = 0.0

    def holds(self, X: Floats) -> Mask:
        values = X[:, self.column]
        if self.test == "missing":
            return np.isnan(values)
        return values > self.value if self.test == ">" else values <= self.value


def cover(rule: Iterable[Condition], X: Floats) -> Mask:
    """Give the rows that meet every condition."""
    return np.asarray(np.all([np.ones(len(X), bool), *(each.holds(X) for each in rule)], axis=0))


class Catalogue:
    """The conditions on one view's columns, by number. Number 0 stands for no condition, and holds for every row.

    Each column is cut into bins, its gaps last, and the bins of all columns are numbered as one. A condition is then a
    run of bins, so one running sum counts the rows of them all.
    """

    def __init__(self, X: Floats, columns: Iterable[int]) -> None:
        self.conditions: list[Condition | None] = [None]
        bins: list[NDArray[np.intp]] = []
        runs, first = [], 0
        for place, column in enumerate(columns):
            gaps = np.isnan(X[:, column])
            cuts = round_cuts(X[~gaps, column])
            gap_bin = first + len(cuts) + 1
            bins.append(np.where(gaps, gap_bin, first + np.searchsorted(cuts, X[:, column])))
            if not place:
                runs.append((0, 0, gap_bin + 1))
            for above, cut in enumerate(cuts.tolist(), first + 1):
                self.conditions += [Condition(column, "<=", cut), Condition(column, ">", cut)]
                runs += [(place, first, above), (place, above, gap_bin)]
            if gaps.any():
                self.conditions.append(Condition(column, "missing"))
                runs.append((place, gap_bin, gap_bin + 1))
            first = gap_bin + 1
        self.is_below = np.array([each is not None and each.test == "<=" for each in self.conditions])
        self._bins = np.array(bins, np.int32)
        self._place, self._first, self._end = np.array(runs).T
        entries = (self._bins.ravel() + 1, np.tile(np.arange(len(X)), len(bins)))
        self._members = sparse.csc_array((np.ones(self._bins.size, np.float32), entries), (first + 1, len(X)))

    def holds(self, numbers: NDArray[np.intp]) -> Mask:
        """Give a mask of rows for each of these conditions."""
        bins = self._bins[self._place[numbers]]
        return np.asarray((bins >= self._first[numbers, None]) & (bins < self._end[numbers, None]))

    def count(self, masks: Mask) -> Floats:
        """Count, for each mask and each condition, the rows that are in both."""
        below = np.cumsum(self._members @ np.ascontiguousarray(masks.T, np.float32), axis=0, dtype=float)
        return np.asarray((below[self._end] - below[self._first]).T)


def round_cuts(values: Floats) -> Floats:
    """Cut values into about equally full ranges, at numbers with no more digits than it takes to tell them apart.

    >>> round_cuts(np.array([1.0, 2, 2, 5])).tolist(), round_cuts(np.linspace(0.123, 987.6, 500))[:3].tolist()
    ([1.0, 2.0], [20.0, 40.0, 60.0])
    """
    distinct = np.unique(values)
    if len(distinct) <= _RANGES:
        lows, highs = distinct[:-1], distinct[1:]
    else:
        marks = np.unique(np.quantile(values, np.linspace(0, 1, _RANGES + 1)[1:], method="lower"))
        lows = marks[:-1]
        # A cut may move up to the next value, or a quarter of the way to the next cut.
        highs = np.maximum(distinct[np.searchsorted(distinct, lows) + 1], lows + np.diff(marks) / 4)
    return np.array([_shortest(low, high) for low, high in zip(lows.tolist(), highs.tolist(), strict=True)])


def _shortest(low: float, high: float) -> float:
    """Give a number with few digits that is at least `low` and below `high`."""
    tried = (float(f"{near:.{digits}g}") for digits in range(1, 16) for near in (low, (low + high) / 2))
    return next((each for each in tried if low <= each < high), low)

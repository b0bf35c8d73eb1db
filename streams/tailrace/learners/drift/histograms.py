"""Blocks of events as tables of numbers, and their histograms."""

import operator
import zlib
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tailrace.learners.plain import Plain

Table = NDArray[np.float64]
"""A row for each feature. NaN is a missing value."""
QUANTILES = 7
BINS = 2 * QUANTILES + 1
NAMED_VALUES = BINS - 4
"""How many values of a text feature have a bin of their own. The rest share the other bins, by hash."""


class Tabulator(Plain):
    def __init__(self, max_features: int) -> None:
        self._max_features = max_features
        self.names: list[str] = []
        self.codes: dict[str, dict[str, int]] = {}
        """For each text feature, the bin of each named value."""

    def tabulate(self, events: Sequence[Mapping[str, Any]], muted: Collection[str]) -> Table:
        self._admit(events, muted)
        if not self.names:
            return np.empty((0, len(events)))
        try:
            columns = list(zip(*map(operator.itemgetter(*self.names, self.names[0]), events), strict=True))[:-1]
        except KeyError:
            columns = [tuple(event.get(name) for event in events) for name in self.names]
        for index, name in enumerate(self.names):
            if name in self.codes:
                columns[index] = tuple(_code(value, self.codes[name]) for value in columns[index])
        try:
            return np.array(columns, dtype=np.float64)
        except ValueError:
            return np.array([[None if isinstance(v, str) else v for v in column] for column in columns], np.float64)

    def _admit(self, events: Sequence[Mapping[str, Any]], muted: Collection[str]) -> None:
        if room := self._max_features - len(self.names):
            new = sorted(set().union(*events).difference(self.names, muted))
            for name in [name for name in new if not any(fnmatchcase(name, each) for each in muted)][:room]:
                self.names.append(name)
                if any(isinstance(event.get(name), str) for event in events):
                    self.codes[name] = {}

    def edges(self, table: Table) -> Table:
        """Cut numbers at their quantiles. A second cut just below each gives a value that recurs its own bin."""
        edges = np.tile(np.arange(BINS - 1) + 0.5, (len(table), 1))
        for index, (name, values) in enumerate(zip(self.names, table, strict=True)):
            present = np.sort(values[~np.isnan(values)])
            if name not in self.codes and len(present):
                cuts = present[np.arange(1, QUANTILES + 1) * len(present) // (QUANTILES + 1)]
                edges[index] = np.sort(np.concatenate([cuts, np.nextafter(cuts, -np.inf)]))
        return edges


def _code(value: object, codes: dict[str, int]) -> int | None:
    if value is None:
        return None
    text = str(value)
    if text not in codes and len(codes) < NAMED_VALUES:
        codes[text] = len(codes)
    return codes[text] if text in codes else NAMED_VALUES + zlib.crc32(text.encode()) % (BINS - NAMED_VALUES)


def shares(table: Table, edges: Table) -> Table:
    """Return each feature's share of events in each bin. The first bin is for missing values."""
    above = np.zeros((len(table), BINS + 2))
    above[:, 0] = table.shape[1]
    above[:, 1] = (table == table).sum(axis=1)
    above[:, 2:-1] = (table[:, None, :] > edges[:, :, None]).sum(axis=2, dtype=np.int16)
    return (above[:, :-1] - above[:, 1:]) / int(table.shape[1])


def run_lengths(table: Table, edges: Table) -> NDArray[np.float64]:
    """Estimate how many events in a row tell as much as one independent event: (1 + r) / (1 - r), r being lag 1."""
    bins = (table[:, None, :] > edges[:, :, None]).sum(axis=1) - np.isnan(table)
    centred = bins - bins.mean(axis=1, keepdims=True)
    lag_one = (centred[:, 1:] * centred[:, :-1]).sum(axis=1) / ((centred * centred).sum(axis=1) + 1.0)
    lengths: NDArray[np.float64] = np.maximum((1 + lag_one) / (1 - lag_one), 1.0)
    return lengths


def distance(one: Table, other: Table) -> NDArray[np.float64]:
    """The total variation distance: the share of events that would have to change bin."""
    moved: NDArray[np.float64] = np.abs(one - other).sum(axis=-1) / 2
    return moved

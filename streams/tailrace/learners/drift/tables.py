"""Turns blocks of events into tables of numbers."""

import struct
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import starmap
from math import isnan, nan
from numbers import Number
from operator import itemgetter
from typing import Any, SupportsFloat

import numpy as np

from tailrace.learners.drift.histograms import BINS, Table
from tailrace.learners.plain import Plain
from tailrace.learners.values import plain_value

Events = Sequence[Mapping[str, Any]]
NAMED_VALUES = BINS - 4
"""How many values of a text feature have a bin of their own. The rest share the other bins, by hash."""
_PLAIN_NUMBERS = frozenset({float, int, bool})
_NUMPY_TIMES = (np.datetime64, np.timedelta64)


def plain(value: Any) -> float | str | None:
    """Return a value as a state can hold it. Times and durations become seconds, and every kind of gap None.

    >>> [plain(value) for value in (np.int8(3), np.datetime64("1970-01-02"), np.datetime64("NaT"), float("nan"))]
    [3, 86400.0, None, None]
    """
    value = plain_value(value)
    if type(value) is float:
        return None if isnan(value) else value
    if value is None or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, Number) and isinstance(value, SupportsFloat):
        return plain(float(value))
    return str(value)


def bounded(table: Table) -> Table:
    """Take infinities, and numbers whose squares would overflow, for missing values."""
    return np.where(np.abs(table) < 1e150, table, nan)


def is_muted(name: str, muted: Collection[str]) -> bool:
    return name in muted or any(fnmatchcase(name, pattern) for pattern in muted)


class Tabulator(Plain):
    def __init__(self) -> None:
        self.names: list[str] = []
        self.codes: dict[str, dict[str, int]] = {}
        """For each text feature, the bin of each named value."""

    def admit(self, offered: Iterable[str], events: Events, places: int, muted: Collection[str]) -> None:
        new = sorted(name for name in set(offered).difference(self.names) if not is_muted(name, muted))
        for name in new[: places - len(self.names)]:
            self.names.append(name)
            if any(isinstance(plain(event.get(name)), str) for event in events):
                self.codes[name] = {}

    def keep(self, rows: list[int]) -> None:
        self.names = [self.names[row] for row in rows]
        self.codes = {name: self.codes[name] for name in self.names if name in self.codes}

    def tabulate(self, events: Events) -> Table:
        if not self.names:
            return np.empty((0, len(events)))
        if len(self.names) > 1 and not self.codes and _PLAIN_NUMBERS.issuperset(map(type, events[0].values())):
            with suppress(KeyError, struct.error):
                rows = starmap(struct.Struct(f"{len(self.names)}d").pack, map(itemgetter(*self.names), events))
                return np.frombuffer(b"".join(rows)).reshape(len(events), -1).T.copy()
        columns: Sequence[Sequence[Any]]
        try:
            columns = [*zip(*map(itemgetter(*self.names, self.names[0]), events), strict=True)][:-1]
        except KeyError:
            columns = [[event.get(name, nan) for event in events] for name in self.names]
        packed = [
            _pack_text(column, self.codes[name]) if name in self.codes else _pack_numbers(column)
            for name, column in zip(self.names, columns, strict=True)
        ]
        return np.frombuffer(b"".join(packed)).reshape(len(columns), -1)

    def rearrange(self, names: Sequence[str], table: Table) -> Table:
        """Do as `tabulate` does, for events that are a table already, with a column for each name."""
        column = {name: index for index, name in enumerate(names)}
        return table.T.take([column[name] for name in self.names], axis=0)

    def spellings(self, name: str, events: Events) -> dict[str, float] | None:
        """Return the number that stands for each of a text feature's named values, and for those in the events."""
        if name not in self.codes:
            return None
        values = (plain(event.get(name)) for event in events)
        return {str(value): _hashed(str(value)) for value in values if value is not None} | self.codes[name]


def _pack_numbers(column: Sequence[Any]) -> bytes:
    """Packing takes a third of the time that NumPy does, and refuses text that looks like a number."""
    try:
        # NumPy's times would pass for numbers, each in a unit of its own.
        if not isinstance(column[0], _NUMPY_TIMES):
            return struct.pack(f"{len(column)}d", *column)
    except struct.error:
        pass
    values = [nan if value is None or type(value) is str else value for value in map(plain, column)]
    return struct.pack(f"{len(column)}d", *values)


def _pack_text(column: Sequence[Any], codes: dict[str, int]) -> bytes:
    return _pack_numbers([codes[v] if type(v) is str and v in codes else _code(v, codes) for v in column])


def _code(value: object, codes: dict[str, int]) -> float:
    if type(value) is not str:
        if (value := plain(value)) is None:
            return nan
        value = str(value)
    if value not in codes and len(codes) < NAMED_VALUES:
        codes[value] = len(codes)
    return codes[value] if value in codes else _hashed(value)


def _hashed(text: str) -> float:
    """The whole part is the bin, and the fraction tells the values in it apart."""
    fraction, shared_bin = divmod(zlib.crc32(text.encode(errors="replace")), BINS - NAMED_VALUES)
    return NAMED_VALUES + shared_bin + fraction / 2**32

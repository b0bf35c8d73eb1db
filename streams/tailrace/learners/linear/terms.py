"""Gives each number, category and flag a slot in the linear model's arrays."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tailrace.learners.arrays import Floats, Integers
from tailrace.learners.plain import Plain

Row = Mapping[str, Any]
"""Numbers, text and booleans, by name."""


class Rows(NamedTuple):
    """The terms of several rows, end to end. Those of row `i` lie between `edges[i]` and `edges[i + 1]`."""

    edges: Integers
    slots: Integers
    values: Floats


class Terms(Plain):
    """Slots count from 1, after the intercept's."""

    def __init__(self, most: int) -> None:
        self._most = most
        self.slots: dict[str, int] = {}

    def lack_room_for(self, x: Row) -> bool:
        return len(self.slots) + len(x) > self._most

    def encode(self, x: Row, admit: bool) -> tuple[Integers, Floats]:
        """Return the row's known terms. With `admit`, new ones become known while there is room."""
        pairs = self._pairs(x, admit)
        return np.array([slot for slot, _ in pairs], np.int64), np.array([value for _, value in pairs], np.float64)

    def encode_rows(self, rows: Sequence[Row]) -> Rows:
        """Encode and admit the rows up to the first that may not fit."""
        edges, pairs = [0], []
        for x in rows:
            if self.lack_room_for(x):
                break
            pairs += self._pairs(x, True)
            edges.append(len(pairs))
        both = np.array(pairs, np.float64).reshape(-1, 2)
        return Rows(np.array(edges, np.int64), both[:, 0].astype(np.int64), both[:, 1].copy())

    def encode_table(self, names: Sequence[str], table: Floats) -> Rows | None:
        """Encode rows that hold a number for each name, if all those are known."""
        if len(self.slots) + len(names) > self._most or not all(name in self.slots for name in names):
            return None
        slots = np.array([self.slots[name] for name in names], np.int64)
        order = slots.argsort()
        edges = np.arange(len(table) + 1, dtype=np.int64) * len(names)
        return Rows(edges, np.tile(slots[order], len(table)), table[:, order].ravel())

    def keep(self, slots: Sequence[int]) -> None:
        """Forget all but these slots, which are in rising order, and close the gaps."""
        names = ["", *self.slots]
        self.slots = {names[old]: new for new, old in enumerate(slots, 1)}

    def _pairs(self, x: Row, admit: bool) -> list[tuple[int, float]]:
        slots, pairs = self.slots, []
        for name, value in x.items():
            if type(value) is str or type(value) is bool:
                # The separator cannot be mistaken for a part of a number's name.
                name, value = f"{name}\0{str(value)[:200]}", math.nan
            if (slot := slots.get(name)) is None:
                if not admit or len(slots) >= self._most:
                    continue
                slot = slots[name] = len(slots) + 1
            pairs.append((slot, value))
        # Sums then come out the same in whatever order a row lists its features.
        pairs.sort()
        return pairs

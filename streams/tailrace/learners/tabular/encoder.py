"""Turns a dict of numbers, text and booleans into a dense row, and into terms for the sparse model."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tailrace.learners.plain import Plain
from tailrace.learners.tabular.arrays import Floats, Integers

LARGEST = 1e50
"""A number beyond this, like NaN, is taken as missing: its higher powers would overflow."""
SIGHTINGS_FOR_A_COLUMN = 3
COLUMNS_PER_CATEGORY = 24
# Neither can be confused with a feature's own name, short of one that holds a control character.
_EQUALS, _EFFECT = "\x1f", "\x1e"

Terms = list[tuple[str, str, float]]
"""Each term with its feature's name and its number. The term of a number is that very name."""


class Encoded(NamedTuple):
    row: Floats
    """The context, then a value for each column. NaN is a missing number."""
    slots: Integers
    """Each known term's place in the sparse model."""
    values: Floats
    """Each of those terms' numbers, or NaN for a category's value."""


class Encoder(Plain):
    """A *term* is a numeric feature, or one value of a category. Every term has a slot in the sparse model.

    While there is room, numbers and recurring values also get a dense column. So does each text feature as a
    whole, holding the effect that the sparse model has found for its value.
    """

    def __init__(self, context: int, max_columns: int, max_terms: int) -> None:
        self._max_width = context + max_columns
        self._max_terms = max_terms
        self.blank = [math.nan] * context
        """The row of an event with no features."""
        self.columns: dict[str, int] = {}
        self.free_columns: list[int] = []
        self.slots: dict[str, int] = {}
        self.free_slots: list[int] = []
        self.last_seen: list[int] = []
        self.sightings: list[int] = []

    def encode(self, terms: Terms, context: Sequence[float], effects: Floats) -> Encoded:
        row = [*context, *self.blank[len(context) :]]
        columns, known = self.columns, self.slots
        slots, values = [], []
        for term, name, number in terms:
            if (slot := known.get(term)) is None:
                continue
            slots.append(slot)
            values.append(number)
            if (column := columns.get(term)) is not None:
                row[column] = number if term is name else 1.0
            if term is not name and (column := columns.get(name + _EFFECT)) is not None:
                row[column] = effects[slot]
        return Encoded(np.array(row), np.array(slots, dtype=np.int64), np.array(values, dtype=np.float64))

    def admit(self, x: Mapping[Any, Any], terms: Terms, now: int) -> list[int]:
        """Give the event's terms their slots and columns. Return the slots that are new, to be cleared."""
        new = []
        if len(self.slots) + len(terms) > self._max_terms:
            self._evict_terms({term for term, _, _ in terms})
        for term, name, _ in terms:
            if (slot := self.slots.get(term)) is None:
                if len(self.slots) >= self._max_terms:
                    continue
                slot = self._add_slot(term)
                new.append(slot)
            self.last_seen[slot] = now
            self.sightings[slot] += 1
            if term not in self.columns and (self.free_columns or len(self.blank) < self._max_width):
                self._offer_column(term, name, isinstance(x.get(name), str), self.sightings[slot])
        return new

    def release_columns(self, unused: Sequence[int]) -> None:
        """Take back the columns that nothing in the window has a value for."""
        released = {term: column for term, column in self.columns.items() if column in unused}
        for term, column in released.items():
            del self.columns[term]
            self.free_columns.append(column)

    def _offer_column(self, term: str, name: str, is_text: bool, sightings: int) -> None:
        if term is name:
            self._add_column(term, math.nan)
        elif sightings == SIGHTINGS_FOR_A_COLUMN or sightings % 256 == 0:
            if is_text and name + _EFFECT not in self.columns:
                self._add_column(name + _EFFECT, 0.0)
            if sum(other.startswith(name + _EQUALS) for other in self.columns) < COLUMNS_PER_CATEGORY:
                self._add_column(term, 0.0)

    def _add_column(self, term: str, absent: float) -> None:
        if self.free_columns:
            self.columns[term] = column = self.free_columns.pop()
            self.blank[column] = absent
        elif len(self.blank) < self._max_width:
            self.columns[term] = len(self.blank)
            self.blank.append(absent)

    def _add_slot(self, term: str) -> int:
        if not self.free_slots:
            self.free_slots.append(len(self.sightings))
            self.sightings.append(0)
            self.last_seen.append(0)
        self.slots[term] = slot = self.free_slots.pop()
        self.sightings[slot] = 0
        return slot

    def _evict_terms(self, wanted: set[str]) -> None:
        """If the wanted terms would not fit, drop the quarter of all terms that were seen longest ago."""
        if len(self.slots) + sum(term not in self.slots for term in wanted) <= self._max_terms:
            return
        others = (term for term in self.slots if term not in wanted)
        for term in sorted(others, key=lambda term: self.last_seen[self.slots[term]])[: self._max_terms // 4 + 1]:
            self.free_slots.append(self.slots.pop(term))


def terms_of(x: Mapping[Any, Any]) -> Terms:
    terms = []
    for key, value in x.items():
        name = key if type(key) is str else str(key)
        if type(value) is bool or isinstance(value, str):
            terms.append((f"{name}{_EQUALS}{value}", name, math.nan))
        elif value is not None and -LARGEST < value < LARGEST:
            terms.append((name, name, value))
    return terms

"""Turns a dict of numbers, text and booleans into a dense row, and into terms for the sparse model."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Floats, Integers, with_rows
from tailrace.learners.tabular.members import CONTEXT, HEAD
from tailrace.learners.values import plain_value

LARGEST = 1e50
"""A number beyond this, like NaN, is taken as missing: its higher powers would overflow."""
SIGHTINGS_FOR_A_COLUMN = 3
COLUMNS_PER_CATEGORY = 24
# Neither can be confused with a feature's own name, short of one that holds a control character.
_EQUALS, _EFFECT = "\x1f", "\x1e"
_WORD = ".#"
"""Parts a text's name from the number of a hashed word."""
_NAMING = frozenset({str, bool})
_COLUMN, _EFFECT_COLUMN, IS_CATEGORY, _SIGHTINGS, _LAST_SEEN = range(5)


class Encoder:
    """A *term* is a numeric feature, or one value of a category. Every term has a slot in the sparse model.

    While there is room, numbers and recurring values also get a dense column. So does each text feature as a
    whole, holding the effect that the sparse model has found for its value.

    An event's *cells* are its head, and then a slot and a number for each of its known terms.
    """

    def __init__(self, max_columns: int, max_terms: int) -> None:
        self._max_width = CONTEXT + max_columns
        self._max_terms = max_terms
        self.blank = np.full(CONTEXT, math.nan)
        """The row of an event with no features."""
        self.columns: dict[str, int] = {}
        self.free_columns: list[int] = []
        self.slots: dict[str, int] = {}
        self.free_slots: list[int] = []
        self.table = np.zeros((0, 5), np.int64)
        """By slot, what kernels need to know of its term. A term with no column has column 0."""
        self.effect_columns = np.zeros(0, np.int64)

    @property
    def size(self) -> int:
        return len(self.slots) + len(self.free_slots)

    @property
    def has_room(self) -> bool:
        return bool(self.free_columns) or len(self.blank) < self._max_width

    def cells(self, x: Mapping[Any, Any], head: list[float]) -> tuple[Floats, bool]:
        """Return the event's cells, and whether all of its terms are known."""
        cells, slots, all_known = head.copy(), self.slots, True
        for key, value in x.items():
            if type(value) is float and key in slots:
                if -LARGEST < value < LARGEST:
                    cells += slots[key], value
                continue
            term, number = (f"{key}{_EQUALS}{value}", 1.0) if type(value) in _NAMING else _term(key, value)
            if term in slots:
                cells += slots[term], number
            elif term is not None:
                all_known = False
        return np.array(cells, np.float64), all_known

    def admit(self, x: Mapping[Any, Any], now: int) -> list[int]:
        """Give the event's new terms their slots, and its new numbers their columns. Return those slots."""
        terms, new = _terms(x), []
        if len(self.slots) + len(terms) > self._max_terms:
            self._evict_terms(set(terms))
        for term in terms:
            if term not in self.slots and len(self.slots) < self._max_terms:
                new.append(self._add_slot(term, now))
                if _EQUALS not in term:
                    self._add_column(term, math.nan)
        return new

    def offer_columns(self, x: Mapping[Any, Any]) -> None:
        """Give columns to the terms that `count_sightings` has found due."""
        for term in _terms(x):
            if term in self.columns or term not in self.slots or not _is_due(self.table, self.slots[term]):
                continue
            if _EQUALS not in term:
                self._add_column(term, math.nan)
                continue
            name, _, value = term.partition(_EQUALS)
            if value not in ("True", "False"):
                self._add_column(name + _EFFECT, 0.0)
            family = name.rpartition(_WORD)[0] + _WORD if _WORD in name else name + _EQUALS
            if sum(other.startswith(family) for other in self.columns) < COLUMNS_PER_CATEGORY:
                self._add_column(term, 0.0)

    def release_columns(self, unused: Sequence[int]) -> None:
        """Take back the columns that nothing in the window has a value for."""
        if released := [term for term, column in self.columns.items() if column in unused]:
            self.free_columns += [self.columns.pop(term) for term in released]
            self._describe_all()

    def state(self) -> State:
        return {
            "blank": self.blank,
            "columns": self.columns,
            "free_columns": self.free_columns,
            "slots": self.slots,
            "free_slots": self.free_slots,
            "last_seen": self.table[: self.size, _LAST_SEEN],
            "sightings": self.table[: self.size, _SIGHTINGS],
        }

    def restore(self, state: State) -> None:
        self.blank = np.array(state["blank"], np.float64)
        self.columns, self.free_columns = state["columns"], state["free_columns"]
        self.slots, self.free_slots = state["slots"], state["free_slots"]
        self.table = np.zeros((self.size, 5), np.int64)
        self.table[:, _LAST_SEEN], self.table[:, _SIGHTINGS] = state["last_seen"], state["sightings"]
        self._describe_all()

    def _add_column(self, term: str, absent: float) -> None:
        if term in self.columns or not self.has_room:
            return
        if not self.free_columns:
            self.free_columns.append(len(self.blank))
            self.blank = np.append(self.blank, absent)
        self.columns[term] = column = self.free_columns.pop()
        self.blank[column] = absent
        if term in self.slots:
            self.table[self.slots[term], _COLUMN] = column
        else:
            self._describe_all()

    def _add_slot(self, term: str, now: int) -> int:
        self.slots[term] = slot = self.free_slots.pop() if self.free_slots else len(self.slots)
        self.table = with_rows(self.table, slot + 1)
        self.table[slot] = *self._description(term), 0, now
        return slot

    def _description(self, term: str) -> tuple[int, int, bool]:
        name, is_category, _ = term.partition(_EQUALS)
        return self.columns.get(term, 0), self.columns.get(name + _EFFECT, 0) if is_category else 0, bool(is_category)

    def _describe_all(self) -> None:
        if self.slots:
            self.table[list(self.slots.values()), :_SIGHTINGS] = [self._description(term) for term in self.slots]
        self.effect_columns = np.array([at for term, at in self.columns.items() if term.endswith(_EFFECT)], np.int64)

    def _evict_terms(self, wanted: set[str]) -> None:
        """If the wanted terms would not fit, drop the quarter of all terms that were seen longest ago."""
        if len(self.slots) + sum(term not in self.slots for term in wanted) <= self._max_terms:
            return
        others, last_seen = (term for term in self.slots if term not in wanted), self.table[:, _LAST_SEEN].tolist()
        for term in sorted(others, key=lambda term: last_seen[self.slots[term]])[: self._max_terms // 4 + 1]:
            self.free_slots.append(self.slots.pop(term))


def feature_of(term: str) -> str:
    """Return the name of the feature that a term or a column comes from."""
    return term.partition(_EQUALS)[0].removesuffix(_EFFECT)


def _term(key: Any, value: Any) -> tuple[str | None, float]:
    if isinstance(value := plain_value(value), bool | str):
        return f"{key}{_EQUALS}{value}", 1.0
    return (str(key), value) if value is not None and -LARGEST < value < LARGEST else (None, 0.0)


def _terms(x: Mapping[Any, Any]) -> list[str]:
    return [term for term, _ in map(_term, x, x.values()) if term is not None]


@kernel
def fill_row(cells: Floats, table: Integers, blank: Floats, effects: Floats, row: Floats) -> None:
    """Write the context, then a value for each column. NaN is a missing number."""
    for column in range(len(row)):
        row[column] = cells[1 + column] if column < CONTEXT else blank[column]
    for cell in range(HEAD, len(cells), 2):
        slot = int(cells[cell])
        if table[slot, _COLUMN]:
            row[table[slot, _COLUMN]] = cells[cell + 1]
        if table[slot, _EFFECT_COLUMN]:
            row[table[slot, _EFFECT_COLUMN]] = effects[slot, 0]


@kernel
def _is_due(table: Integers, slot: int) -> bool:
    sightings = table[slot, _SIGHTINGS]
    return bool(not table[slot, IS_CATEGORY] or sightings == SIGHTINGS_FOR_A_COLUMN or sightings % 256 == 0)


@kernel
def count_sightings(cells: Floats, table: Integers, now: int) -> bool:
    """Say whether one of the event's terms is due a column."""
    due = False
    for cell in range(HEAD, len(cells), 2):
        slot = int(cells[cell])
        table[slot, _SIGHTINGS] += 1
        table[slot, _LAST_SEEN] = now
        due |= not table[slot, _COLUMN] and _is_due(table, slot)
    return due

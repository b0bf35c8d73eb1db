"""Finds a table's delimiter and header, by reading its first lines under each delimiter."""

import csv
import re
from collections.abc import Callable, Iterable
from statistics import multimode
from typing import Any

from tailrace.formats.files.cells import MISSING
from tailrace.formats.files.numbers import is_number

Head = list[tuple[int, str]]
"""The first lines, with their numbers."""

NUMERIC = re.compile(r"[-+]?\d[\d.,:/ -]*")
DELIMITERS = ["\t", ";", ",", "|", "::", "\x1f"]
"""The last is that of a table with a single column, whose commas are then text."""


def read_cells(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
    """A delimiter of several characters knows no quoting."""
    if len(delimiter) > 1:
        return (line.rstrip("\r\n").split(delimiter) for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


class Reading:
    """The first rows under one delimiter. The header is the first if `at_top`, and has `named` expected names."""

    def __init__(self, head: Head, delimiter: str, is_expected: Callable[[str], bool], at_top: bool) -> None:
        taken = 0
        found = read_cells((line for number, line in head if (taken := number)), delimiter, strict=False)
        numbered = [(taken, cells) for cells in found if "".join(cells).strip()] or [(1, [""])]
        self.delimiter, self.lines, self.rows = delimiter, [at for at, _ in numbered], [row for _, row in numbered]
        known = [sum(map(is_expected, set(cells[:1000]))) for cells in self.rows]
        index, most = self._header_by_shape(), known.index(max(known[:30]))
        # A row further down must name two columns, since a single one may be a value that looks like a name.
        self.index = 0 if at_top else most if known[most] > max(known[index], most > index) else index
        self.line, self.header, self.named = self.lines[self.index], self.rows[self.index], known[self.index]
        self.is_doubtful = self.index > 0 and not self.named and self._is_data(self.index)
        below = self.rows[self.index + 1 :]
        self.regular = sum(map(self._fits, below)) / len(below) if below else float(self.index == 0)
        self.is_table = len(self.header) > 1 and self.regular >= 0.5

    def score(self) -> tuple[float, ...]:
        # Rows that do not fit are better rejected one by one than read as a single column.
        cut = [len(cells) > 1 for cells in self.rows]
        ragged = self.index == 0 and cut[0] and 2 * sum(cut) > len(cut)
        shape = 3 if self.is_table and not self.is_doubtful else 1 if self.is_table else 2 * ragged
        rare = self.delimiter in "\t;|"  # Names and numbers often hold commas, and seldom these.
        return self.named, shape, -self.index * bool(self.named), self.regular, rare, len(self.header)

    def has_as_row(self, other: "Reading") -> bool:
        """Say whether the other's header is one of this table's rows, cut at a mark that its cells hold."""
        if self.line >= other.line or self.named < other.named or other.line not in self.lines:
            return False
        at = self.lines.index(other.line)
        if len(self.header) == 1:
            return all(is_number(row[0]) for row in self.rows[at:])  # Decimal commas.
        return self.is_table and not self.is_doubtful and self._fits(self.rows[at]) and not self._names_numbers(at)

    def remark(self) -> str | None:
        """Say what a user should check of a header that only its shape speaks for."""
        for at in range(self.index + 1, min(self.index + 10, len(self.rows))):
            if self._is_data(at):
                break
            if self.rows[at] != self.header and self._names_numbers(at):
                return f"but line {self.lines[at]} looks like one too; if it is, set `header_row: {self.lines[at]}`"
        if self.index:
            return "and what is above for a title"
        return "though it looks like data; if it is, name the `columns`" if self._is_data(0) else None

    def _header_by_shape(self) -> int:
        """A title fills fewer cells than the rows do. A header may leave one empty, above an index."""
        rows = self.rows
        filled = [sum(map(bool, map(str.strip, cells))) for cells in rows]
        spans = [count + (not cells[0].strip()) for count, cells in zip(filled, rows, strict=True)]
        usual, width = max(multimode(filled)), max(multimode(map(len, rows)))
        index = next(index for index, span in enumerate(spans) if span >= usual)
        if index and filled[index - 1] > 1 and self._is_data(index):
            # The header leaves columns unnamed, unless the line above is too short to be one.
            return index - (len(rows[index - 1]) >= width - 1)
        # Where the rows have many gaps, a title may fill as many cells as they do.
        for later in range(index + 1, min(len(rows), index + 10)):
            if spans[later - 1] >= width or self._is_data(later):
                break
            if filled[later] == len(rows[later]) == width > usual and all(map(_is_name, rows[later])):
                beyond = [_used(cells) > _used(rows[index]) for cells in rows[later + 1 :]]
                return later if 4 * sum(beyond) > len(beyond) else index
        return index

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) == len(self.header) or _used(cells) <= _used(self.header) <= len(cells)

    def _names_numbers(self, at: int) -> bool:
        """Say whether a row fits the header, and has a word above a column of numbers."""
        columns = zip(self.rows[at][:1000], *filter(self._fits, self.rows[at + 1 :]), strict=False)
        named = (_is_name(cell) and rest and all(map(is_number, rest)) for cell, *rest in columns)
        return self._fits(self.rows[at]) and any(named)

    def _is_data(self, at: int) -> bool:
        """Tell a row of values: it holds a number that is no year, or a text that other rows hold too."""
        cells = {cell.strip() for cell in self.rows[at][:1000]} - {""}
        if any(
            (is_number(cell) or NUMERIC.fullmatch(cell)) and not re.fullmatch(r"(19|20)\d\d", cell) for cell in cells
        ):
            return True
        return any(not cells.isdisjoint(map(str.strip, row)) for row in self.rows[at + 1 :] if row != self.rows[at])


def best_reading(head: Head, delimiters: list[str], is_expected: Callable[[str], bool], at_top: bool) -> Reading:
    *others, last = (Reading(head, delimiter, is_expected, at_top) for delimiter in delimiters)
    readings = [
        each for each in others if len(each.header) > 1 and (each.delimiter != "::" or each.named or not each.index)
    ]
    readings.append(last)
    return max((each for each in readings if not any(other.has_as_row(each) for other in readings)), key=Reading.score)


def _is_name(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not is_number(cell) and cell.strip() not in MISSING


def _used(cells: list[str]) -> int:
    """Count the cells up to the last that is filled."""
    return next((len(cells) - gap for gap, cell in enumerate(reversed(cells)) if cell.strip()), 0)

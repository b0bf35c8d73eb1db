"""Finds a table's delimiter and header, by reading its first lines under each delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tailrace.formats.files.cells import MISSING
from tailrace.formats.files.numbers import is_number
from tailrace.formats.files.sources import Source

__all__ = ["NUMERIC", "Head", "find_header", "read_cells"]

Head = list[tuple[int, str]]
"""The first lines, with their numbers."""

NUMERIC = re.compile(r"[-+]?\d[\d.,:/ -]*")
_DELIMITERS = "\t;,|"
_ONE_COLUMN = "\x1f"
"""The delimiter of a table with a single column, whose commas are then text."""
_DECLARED = re.compile(r'"?sep=(.)"?[,;]*\s*', re.IGNORECASE)
_YEAR = re.compile(r"(19|20)\d\d")
_NAMED_WITHIN = 30
_LONGEST_TITLE = 10
_MOST_COMPARED = 1000


def read_cells(lines: Iterator[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def find_header(source: Source, head: Head, is_expected: Callable[[str], bool]) -> tuple[str, int, list[str]]:
    """Return the delimiter, and the last line and the cells of the header. Raise `BadFile` if they are in doubt."""
    delimiters = _DELIMITERS + _ONE_COLUMN
    if head and (declared := _DECLARED.fullmatch(head[0][1])) and declared[1] not in ' "\r':
        delimiters, head = declared[1], head[1:]
    readings = [reading for delimiter in delimiters if (reading := _read(head, delimiter, is_expected))]
    readings = [reading for reading in readings if reading.width > 1 or reading.delimiter == delimiters[-1]]
    readings = [reading for reading in readings if not any(other.has_as_row(reading) for other in readings)]
    if not readings:
        return ",", 1, []
    best = max(readings, key=_Reading.score)
    if best.is_doubtful:
        raise source.error(
            f"this looks like data, but line {best.lines[best.index - 1]} has too few names to be its header. Remove "
            "the lines above the header, and name every column; in a file of one column, put each cell in quotes",
            best.line,
        )
    if not best.named and (remark := best.remark()):
        source.warnings.append(f"{source.name}, line {best.line}: taken for the header, {remark}")
    return best.delimiter, best.line, best.rows[best.index]


@dataclass
class _Reading:
    """The first rows under one delimiter. The one at `index` is the header, and has `named` expected names."""

    delimiter: str
    lines: list[int]
    rows: list[list[str]]
    index: int
    named: int

    @property
    def line(self) -> int:
        return self.lines[self.index]

    @property
    def width(self) -> int:
        return len(self.rows[self.index])

    @property
    def is_doubtful(self) -> bool:
        return self.index > 0 and not self.named and _is_data(self.rows, self.index)

    @property
    def regular(self) -> float:
        """The share of the rows that fit the header."""
        below = self.rows[self.index + 1 :]
        return sum(map(self._fits, below)) / len(below) if below else float(self.index == 0)

    @property
    def is_table(self) -> bool:
        return self.width > 1 and self.regular >= 0.5

    def _fits(self, cells: list[str]) -> bool:
        return _used(cells) <= _used(self.rows[self.index]) <= len(cells) or len(cells) == self.width

    def score(self) -> tuple[float, ...]:
        # Rows that do not fit are better rejected one by one than read as a single column.
        ragged = self.index == 0 and self.width > 1 and 2 * sum(len(cells) > 1 for cells in self.rows) > len(self.rows)
        return (
            self.named,
            self.is_table and not self.is_doubtful,
            ragged and not self.is_table,
            self.is_table,
            -self.index if self.named else 0,
            self.regular,
            self.delimiter in "\t;|",  # Names and numbers often hold commas, and seldom these.
            self.width,
        )

    def remark(self) -> str | None:
        """Say what a user should check of a header that only its shape speaks for."""
        for at in range(self.index + 1, min(self.index + _LONGEST_TITLE, len(self.rows))):
            if _is_data(self.rows, at):
                break
            if self.rows[at] != self.rows[self.index] and self._names_numbers(at):
                return f"but line {self.lines[at]} looks like one too; remove whichever is not"
        if self.index:
            return "and what is above for a title"
        return "though it looks like data; if it is, add a line of names" if _is_data(self.rows, 0) else None

    def _names_numbers(self, at: int) -> bool:
        """Say whether a row fits the header, and has a word above a column of numbers."""
        below = [row for row in self.rows[at + 1 :] if self._fits(row)]
        columns = zip(self.rows[at][:_MOST_COMPARED], *below, strict=False)
        named = (_is_name(cell) and rest and all(map(is_number, rest)) for cell, *rest in columns)
        return self._fits(self.rows[at]) and any(named)

    def has_as_row(self, other: "_Reading") -> bool:
        """Say whether the other's header is one of this table's rows, cut at a mark that its cells hold."""
        if self.line >= other.line or self.named < other.named or other.line not in self.lines:
            return False
        at = self.lines.index(other.line)
        if self.width == 1:
            return all(is_number(row[0]) for row in self.rows[at:])  # Decimal commas.
        return self.is_table and not self.is_doubtful and self._fits(self.rows[at]) and not self._names_numbers(at)


def _read(head: Head, delimiter: str, is_expected: Callable[[str], bool]) -> _Reading | None:
    taken: list[int] = []

    def lines() -> Iterator[str]:
        for number, line in head:
            taken.append(number)
            yield line

    numbered = [(taken[-1], cells) for cells in read_cells(lines(), delimiter, strict=False) if "".join(cells).strip()]
    if not numbered:
        return None
    rows = [cells for _, cells in numbered]
    index = _header_by_shape(rows)
    known = [sum(map(is_expected, set(cells))) if len(cells) < _MOST_COMPARED else 0 for cells in rows[:_NAMED_WITHIN]]
    most = known.index(max(known))
    # A row further down must name two columns, since a single one may be a value that looks like a name.
    if known[most] > (known[index] if index < len(known) else 0) and (most < index or known[most] > 1):
        index = most
    return _Reading(delimiter, [line for line, _ in numbered], rows, index, sum(map(is_expected, set(rows[index]))))


def _header_by_shape(rows: list[list[str]]) -> int:
    """A title fills fewer cells than the rows do. A header may leave one empty, above an index."""
    filled = [sum(map(bool, map(str.strip, cells))) for cells in rows]
    spans = [count + (not cells[0].strip()) for count, cells in zip(filled, rows, strict=True)]
    usual, width = _commonest(filled), _commonest([len(cells) for cells in rows])
    index = next(index for index, span in enumerate(spans) if span >= usual)
    if index and filled[index - 1] > 1 and _is_data(rows, index):
        # The header leaves columns unnamed, unless the line above is too short to be one.
        return index - (len(rows[index - 1]) >= width - 1)
    # Where the rows have many gaps, a title may fill as many cells as they do.
    for later in range(index + 1, min(len(rows), index + _LONGEST_TITLE)):
        if spans[later - 1] >= width or _is_data(rows, later):
            break
        if filled[later] == len(rows[later]) == width > usual and all(map(_is_name, rows[later])):
            beyond = [_used(cells) > _used(rows[index]) for cells in rows[later + 1 :]]
            return later if 4 * sum(beyond) > len(beyond) else index
    return index


def _is_data(rows: list[list[str]], index: int) -> bool:
    """Tell a row of values: it holds a number that is no year, or a text that other rows hold too."""
    cells = {cell.strip() for cell in rows[index][:_MOST_COMPARED]} - {""}
    if any((is_number(cell) or NUMERIC.fullmatch(cell)) and not _YEAR.fullmatch(cell) for cell in cells):
        return True
    return any(not cells.isdisjoint(map(str.strip, row)) for row in rows[index + 1 :] if row != rows[index])


def _is_name(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not is_number(cell) and cell.strip() not in MISSING


def _used(cells: list[str]) -> int:
    """Count the cells up to the last that is filled."""
    return next((len(cells) - gap for gap, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _commonest(counts: list[int]) -> int:
    return max(Counter(counts).items(), key=lambda item: (item[1], item[0]))[0]

"""CSV and its relatives: cutting the lines below the header into cells."""

import csv
import re
import unicodedata
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain

from tailrace.core.errors import InvalidEvent
from tailrace.core.limits import MIB, Limits
from tailrace.formats.documents import too_large
from tailrace.formats.files.headers import NUMERIC, Head, find_header, read_cells
from tailrace.formats.files.sources import Broken, Lines, Source, skip_rest_of_line

_HEAD_LINES = 100
_MOST_LOST_QUOTES = 100
_AS_TEXT = re.compile(r'="([^"]*)"')
"""The formula with which exports keep a spreadsheet from taking 007 for a number."""
_TOTALS = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)
_TOTALS_INITIALS = frozenset("TtGgSs")


def fold(name: str) -> str:
    """Reduce a column's name to what matters in it.

    >>> fold(" User ID"), fold("user_id")
    ('userid', 'userid')
    """
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


class Delimited:
    """A delimited table. `expected` are names that its header may hold, which tell it from a title."""

    def __init__(self, source: Source, lines: Lines, limits: Limits, expected: Collection[str]) -> None:
        # The limit is the module's, for the whole process. Ours are applied before it is reached.
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.event_bytes + 8))
        self._source, self._limits = source, limits
        self._lost_quotes = 0
        head = self._read_head(lines)
        names = {fold(name) for name in expected}
        self.delimiter, self.header_line, header = find_header(source, head, lambda cell: fold(cell) in names)
        self.columns = [" ".join(name.split()) for name in header]
        while self.columns and not self.columns[-1]:
            self.columns.pop()
        self._header = header
        self._check_header(names)
        self._again = deque((number, line) for number, line in head if number > self.header_line)
        self._lines = lines

    def _read_head(self, lines: Lines) -> Head:
        head: Head = []
        size = 0
        for number, line in lines:
            if len(line) > self._limits.event_bytes and not size:
                raise self._source.error(
                    f"the header is longer than {self._limits.event_bytes:,} bytes (limits.event_bytes)", number
                )
            if size or not line.isspace():
                head.append((number, line))
                size += len(line)
            if len(head) == _HEAD_LINES or size > MIB:
                break
        return head

    def _check_header(self, expected: set[str]) -> None:
        names = [name for name in self.columns if name]
        fault = None
        if any("\0" in name for name in names):
            fault = "this is not text; for UTF-16 with no byte-order mark, pass --encoding utf-16-le"
        elif len(names) > self._limits.features:
            fault = f"there are more than {self._limits.features:,} columns (limits.features)"
        elif names and all(map(NUMERIC.fullmatch, names)) and expected.isdisjoint(map(fold, names)):
            fault = "expected a header that names the columns, but found numbers"
        if fault:
            raise self._source.error(fault, self.header_line)

    def __iter__(self) -> Iterator[tuple[int, list[str] | Broken]]:
        """Yield each row with its first line's number, leaving out blank rows and a last row of totals."""
        held = None
        for row in self._rows():
            if held is not None:
                yield held
                held = None
            cells = row[1]
            if type(cells) is list and cells[0][:1] in _TOTALS_INITIALS and _is_totals(cells):
                held = row
            else:
                yield row
        if held is not None:
            self._source.warnings.append(f"{self._source.name}, line {held[0]}: left out as a row of totals")

    def _rows(self) -> Iterator[tuple[int, list[str] | Broken]]:
        delimiter, width, header = self.delimiter, len(self.columns), self._header
        surely_short = self._limits.event_bytes // 4
        blank = f" \t\r\n\x1a{delimiter}"  # Some Windows programs end a file with Ctrl-Z.
        lines = self._remaining_lines()
        one_line: list[str] = []
        one_line_rows = read_cells(iter(one_line.pop, ""), delimiter, strict=True)
        for number, line in lines:
            if len(line) > surely_short and len(line.rstrip("\r\n").encode()) > self._limits.event_bytes:
                yield number, Broken(too_large(self._limits), line.encode()[: self._limits.event_bytes])
                skip_rest_of_line(line, lines)
                continue
            if line[0] == "\ufeff":  # Each of several files that were joined has its own.
                line = line[1:]
            if '"' in line:
                one_line.append(line)
                cells: list[str] | Broken
                try:
                    cells = next(one_line_rows)
                except (csv.Error, IndexError):  # The reader asked for a second line.
                    cells = self._quoted(line)
                if isinstance(cells, Broken):
                    yield number, cells
                    continue
                if not "".join(cells).strip():
                    continue
                if '="' in line:
                    cells = [formula[1] if (formula := _AS_TEXT.fullmatch(cell)) else cell for cell in cells]
            elif line.strip(blank):
                cells = line.rstrip("\r\n").split(delimiter)  # What `csv` makes of a line with no quotes, sooner.
            else:
                continue
            if cells != header:  # Files that were joined repeat it.
                yield number, cells if len(cells) == width else self._fit(cells, line)

    def _remaining_lines(self) -> Lines:
        again = self._again
        while again:
            yield again.popleft()
        for numbered in self._lines:
            yield numbered
            while again:
                yield again.popleft()

    def _fit(self, cells: list[str], line: str) -> list[str] | Broken:
        width = len(self.columns)
        if len(cells) > width and not "".join(cells[width:]).strip():
            return cells[:width]
        reason = f"the row has {len(cells)} cell{'s' * (len(cells) != 1)}, but the header has {width}"
        return Broken(InvalidEvent(None, reason), line.rstrip("\r\n").encode())

    def _quoted(self, line: str) -> list[str] | Broken:
        """Read a row that may run over several lines. If its quotes are wrong, only its first line is lost."""
        taken: list[tuple[int, str]] = []
        try:
            return next(read_cells(chain([line], self._continuation(len(line), taken)), self.delimiter, strict=True))
        except csv.Error:
            self._again.extendleft(reversed(taken))
        cells = line.rstrip("\r\n").split(self.delimiter)
        if self.delimiter == "\t" and len(cells) >= len(self.columns):
            return cells  # Many who write tabs do not quote at all.
        self._lost_quotes += len(taken) > _HEAD_LINES
        if self._lost_quotes > _MOST_LOST_QUOTES:
            raise self._source.error("quotes are opened again and again, and never closed", taken[0][0] - 1)
        reason = (
            f"a quote is misplaced, or is not closed within {self._limits.event_bytes:,} bytes (limits.event_bytes)"
        )
        return Broken(InvalidEvent(None, reason), line.rstrip("\r\n").encode())

    def _continuation(self, size: int, taken: list[tuple[int, str]]) -> Iterator[str]:
        while numbered := self._again.popleft() if self._again else next(self._lines, None):
            taken.append(numbered)
            size += len(numbered[1].encode())
            if size > self._limits.event_bytes:
                return
            yield numbered[1]


def _is_totals(cells: list[str]) -> bool:
    """Tell a label followed by sums and blanks."""
    rest = [cell.strip() for cell in cells[1:] if cell.strip()]
    return bool(_TOTALS.fullmatch(cells[0].strip()) and rest and all(map(NUMERIC.fullmatch, rest)))

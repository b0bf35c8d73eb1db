"""CSV and its relatives: cutting the lines below the header into cells."""

import csv
import re
import unicodedata
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, dropwhile

from tailrace.core.errors import InvalidEvent
from tailrace.core.layout import Layout
from tailrace.core.limits import MIB, Limits
from tailrace.formats.documents import too_large
from tailrace.formats.files.headers import DELIMITERS, NUMERIC, Head, best_reading, read_cells
from tailrace.formats.files.sources import Broken, Lines, Source, skip_rest_of_line, take

_DECLARED = re.compile(r'"?sep=([^ "\r\n])"?[,;]*\s*', re.IGNORECASE)
_AS_TEXT = re.compile(r'="([^"]*)"')
"""The formula with which exports keep a spreadsheet from taking 007 for a number."""
_TOTALS = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)
_TOTALS_INITIALS = frozenset("TtGgSs")


def fold(name: str) -> str:
    """Reduce a column's name to what matters in it, so that `User ID` matches `user_id`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


class Delimited:
    """A delimited table. `expected` are names that its header may hold, which tell it from a title."""

    def __init__(self, source: Source, lines: Lines, limits: Limits, expected: Collection[str], layout: Layout) -> None:
        # The limit is the module's, for the whole process. Ours are applied before it is reached.
        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.event_bytes + 8))
        self._source, self._limits, self._lines, self._lost_quotes = source, limits, lines, 0
        head = take(dropwhile(lambda each: each[0] < (layout.header_row or 0) or each[1].isspace(), lines), MIB, 100)
        if not head:
            raise source.error("the file ends before this line, which `header_row` names", layout.header_row)
        if len(head[0][1]) > limits.event_bytes:
            raise source.error(
                f"the header is longer than {limits.event_bytes:,} bytes (limits.event_bytes)", head[0][0]
            )
        self._find_header(head, {fold(name) for name in expected}, layout)
        self.columns = [" ".join(name.split()) for name in self._header]
        while self.columns and not self.columns[-1] and not layout.columns:
            self.columns.pop()
        self._again = deque(each for each in head if each[0] > self.header_line)

    def _find_header(self, head: Head, expected: set[str], layout: Layout) -> None:
        declared, given = _DECLARED.fullmatch(head[0][1]), layout.columns
        delimiter, at_top = layout.delimiter or (declared and declared[1]), bool(layout.header_row or given)
        marks = [delimiter] if delimiter else DELIMITERS
        best = best_reading(head[bool(declared) :], marks, lambda cell: fold(cell) in expected, at_top)
        self.delimiter, self.header_line, self._header = best.delimiter, best.line, best.header
        names = [name.strip() for name in best.header if name.strip()]
        fault = None
        if any("\0" in name for name in names):
            fault = "this is not text; for UTF-16 with no byte-order mark, pass --encoding utf-16-le"
        elif len(names) > self._limits.features:
            fault = f"there are more than {self._limits.features:,} columns (limits.features)"
        elif given:
            places = {at - 1: name for name, at in given.items()} if isinstance(given, dict) else dict(enumerate(given))
            width = max(max(places) + 1, len(best.header) * isinstance(given, dict))
            self._header = [places.get(index, "") for index in range(width)]
            if not layout.header_row and list(map(fold, best.header)) != list(map(fold, self._header)):
                self.header_line = head[bool(declared) - 1][0] if declared else 0
        elif best.is_doubtful:
            fault = (
                f"this looks like data, but line {best.lines[best.index - 1]} has too few names to be its header. Set "
                "`header_row`, `delimiter` or `columns`; in a file of one column, put each cell in quotes"
            )
        elif names and all(map(NUMERIC.fullmatch, names)) and not (best.named or at_top):
            fault = f"expected a header, but found the numbers {', '.join(names):.80}; name the {len(names)} `columns`"
        elif not (best.named or at_top) and (remark := best.remark()):
            self._source.warnings.append(f"{self._source.name}, line {best.line}: taken for the header, {remark}")
        if fault:
            raise self._source.error(fault, best.line)

    def __iter__(self) -> Iterator[tuple[int, list[str] | Broken]]:
        """Yield each row with its first line's number, leaving out blank rows and a last row of totals."""
        delimiter, width, header, most = self.delimiter, len(self.columns), self._header, self._limits.event_bytes
        blank, surely_short = f" \t\r\n\x1a{delimiter}", most // 4  # Some Windows programs end a file with Ctrl-Z.
        lines, totals, one_line = self._remaining_lines(), None, list[str]()
        one_line_rows = read_cells(iter(one_line.pop, ""), delimiter, strict=True)
        cells: list[str] | Broken
        for number, line in lines:
            if line[0] == "\ufeff":  # Each of several files that were joined has its own.
                line = line[1:]
            if len(line) > surely_short and len(line.rstrip("\r\n").encode()) > most:
                cells = Broken(too_large(self._limits), line.encode()[:most])
            elif '"' in line or delimiter == " ":
                one_line.append(line)
                try:
                    cells = next(one_line_rows)
                except (csv.Error, IndexError):  # The reader asked for a second line.
                    cells = self._quoted(number, line)
                if type(cells) is list:
                    if not (cells and cells[0].isalnum()) and not "".join(cells).strip():
                        continue
                    if '="' in line:
                        cells = [formula[1] if (formula := _AS_TEXT.fullmatch(cell)) else cell for cell in cells]
            elif line.strip(blank):
                cells = line.rstrip("\r\n").split(delimiter)  # What `csv` makes of a line with no quotes, sooner.
            else:
                continue
            if cells == header:  # Files that were joined repeat it.
                continue
            if totals is not None:
                yield totals
                totals = None
            if type(cells) is not list or (len(cells) != width and type(cells := self._fit(cells, line)) is not list):
                yield number, cells
                skip_rest_of_line(line or "\n", lines)
            elif cells[0][:1] in _TOTALS_INITIALS and _are_totals(*cells):
                totals = number, cells
            else:
                yield number, cells
        if totals is not None:
            self._source.warnings.append(f"{self._source.name}, line {totals[0]}: left out as a row of totals")

    def _remaining_lines(self) -> Lines:
        again = self._again
        for numbered in chain([None], self._lines):
            if numbered:
                yield numbered
            while again:
                yield again.popleft()

    def _fit(self, cells: list[str], line: str) -> list[str] | Broken:
        width = len(self.columns)
        if len(cells) > width > 0 and not "".join(cells[width:]).strip():
            return cells[:width]
        return _broken(line, f"the row has {len(cells)} cell{'s' * (len(cells) != 1)}, but the header has {width}")

    def _quoted(self, number: int, line: str) -> list[str] | Broken:
        """Read a row that may run over several lines. If its quotes are wrong, only its first line is lost."""
        taken: Head = []
        most, plain = self._limits.event_bytes, line.rstrip("\r\n").split(self.delimiter)
        try:
            cells: list[str] = next(read_cells(chain([line], self._further(len(line), taken)), self.delimiter, True))
            if not self._swallows_rows([(number, line), *taken]):
                return cells
        except csv.Error:
            pass
        self._again.extendleft(reversed(taken))
        if self.delimiter == "\t" and len(plain) >= len(self.columns):
            return plain  # Many who write tabs do not quote at all.
        self._lost_quotes += len(taken) > 100
        if self._lost_quotes > 100:
            raise self._source.error("quotes are opened again and again, and never closed", number)
        return _broken(line, f"a quote is misplaced, or is not closed within {most:,} bytes (limits.event_bytes)")

    def _further(self, size: int, taken: Head) -> Iterator[str]:
        for numbered in self._remaining_lines():
            taken.append(numbered)
            if (size := size + len(numbered[1].encode())) > self._limits.event_bytes:
                return
            yield numbered[1]

    def _swallows_rows(self, spanned: Head) -> bool:
        """Two stray quotes make one cell of lines that are whole rows, and that end as the rows do."""
        texts, tabs = [text for _, text in spanned if not text.isspace()], self.delimiter == "\t"
        endings = {text[len(text.rstrip("\r\n")) :] for text in texts} - {""}
        rows = sum(text.count(self.delimiter) + 1 == len(self._header) > 1 for text in texts)
        whole = len(endings) == 1 and (2 * rows > len(texts) if tabs else rows == len(texts))
        if whole and len(texts) > 2 - tabs and len(self._source.warnings) < 20:
            taken = "the quotes are taken for text" if tabs else "they are taken for one cell"
            where = f"{self._source.name}, lines {spanned[0][0]} to {spanned[-1][0]}"
            self._source.warnings.append(f"{where}: quotes span lines that look like whole rows; {taken}")
        return whole and tabs


def _broken(line: str, reason: str) -> Broken:
    return Broken(InvalidEvent(None, reason), line.rstrip("\r\n").encode())


def _are_totals(label: str, *cells: str) -> bool:
    sums = filter(None, map(str.strip, cells))
    return bool(_TOTALS.fullmatch(label.strip())) and set(map(bool, map(NUMERIC.fullmatch, sums))) == {True}

"""Numbers as spreadsheets write them."""

import math
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from tailrace.core.errors import InvalidEvent

Mark = Literal[".", ","]
Number = int | float

_LONGEST = 400
_DRESSED = re.compile(r"([-+(]?) ?[$€£¥]? ?(-?)([\d.,' ]*?\d[.,]?(?:[eE][-+]?\d+)?) ?([%$€£¥]?)([-)]?)", re.ASCII)
_DIGITS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"
        rf"(?:[{mark}](\d*))?([eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


class AmbiguousNumber(InvalidEvent):
    """A number such as 1,234 in a file that has not shown its decimal mark."""


def read_number(cell: str, mark: Mark) -> Number | None:
    """Return the number in a cell, or None if it holds none with this decimal mark.

    >>> read_number("1.234,5", ","), read_number("(1,200)", "."), read_number("12.5%", "."), read_number("1,5", ".")
    (1234.5, -1200, 0.125, None)
    """
    if len(cell) > _LONGEST or "\N{SUPERSCRIPT TWO}" in cell or "\N{SUPERSCRIPT THREE}" in cell:
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    dressed = _DRESSED.fullmatch(cell.strip())
    if not dressed:
        return None
    before, inner, body, unit, after = dressed.groups()
    signs = before + inner + after
    digits = _DIGITS[mark].fullmatch(body)
    if not digits or signs not in ("", "+", "-", "()"):
        return None
    whole, fraction, exponent = re.sub(r"\D", "", digits[1]), digits[2], digits[3]
    sign = -1 if signs in ("-", "()") else 1
    if fraction is None and exponent is None and unit != "%":
        return sign * int(whole)
    if unit == "%" and exponent is None:
        exponent = "e-2"
    elif unit == "%":
        return None
    return sign * float(f"{whole}.{fraction or 0}{exponent or ''}")


def is_number(cell: str) -> bool:
    return (
        cell.removeprefix("-").replace(".", "", 1).isdecimal()
        or read_number(cell, ".") is not None
        or read_number(cell, ",") is not None
    )


def mark_shown(cell: str) -> Mark | None:
    """Return the decimal mark, if this cell is a number with one of them only."""
    point, comma = read_number(cell, "."), read_number(cell, ",")
    if (point is None) == (comma is None):
        return None
    return "." if comma is None else ","


class Numbers:
    """Reads one file's numbers. Unless `mark` is given, it is the one that most `cells` show, or the next to.

    With no such cell, 1.234 has a decimal point only if the file is not separated by semicolons, the sign of a
    spreadsheet with decimal commas. 1,234 is never guessed.
    """

    def __init__(self, mark: Mark | None, cells: Iterable[str], semicolons: bool) -> None:
        if mark is None:
            shown = Counter(mark_shown(cell) for cell in cells if "." in cell or "," in cell)
            if shown["."] != shown[","]:
                mark = "." if shown["."] > shown[","] else ","
        self.mark = mark
        self._semicolons = semicolons

    def read(self, cell: str) -> Number | None:
        """Return None if the cell holds no number. The result may be infinite."""
        try:
            if cell.isdecimal():
                return int(cell)
            if self.mark == "." and "_" not in cell:
                number = float(cell)
                if "." in cell or math.isinf(number):
                    return number
        except ValueError:
            pass
        if cell.strip().lstrip("+-").lower() in ("inf", "infinity"):
            return math.inf
        if self.mark is None:
            self.mark = mark_shown(cell)
        return self._read_undecided(cell) if self.mark is None else read_number(cell, self.mark)

    def _read_undecided(self, cell: str) -> Number | None:
        point, comma = read_number(cell, "."), read_number(cell, ",")
        if point == comma or ("." in cell and not self._semicolons):
            return point
        raise AmbiguousNumber(None, f'{reprlib.repr(cell)} could be {point} or {comma}; set `decimal` to "." or ","')

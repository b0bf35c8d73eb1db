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

_NUMBER = {
    mark: re.compile(
        rf"([-+(]?) ?[$€£¥]? ?(-?)(?=[{mark}]?\d)"
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})"
        rf"(?:[{mark}](\d*))?(?:([eE][-+]?\d+)? ?[$€£¥]?| ?(%))([-)]?)",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
# Normalising would turn the power in 10² into a digit.
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}²³", "--'^^")


class AmbiguousNumber(InvalidEvent):
    """A number such as 1,234 in a file that has not shown its decimal mark."""


def read_number(cell: str, mark: Mark) -> float | None:
    """Return the number in a cell, or None if it holds none with this decimal mark.

    >>> read_number("1.234,5", ","), read_number("(1,200)", "."), read_number("12.5%", "."), read_number("1,5", ".")
    (1234.5, -1200, 0.125, None)
    """
    plain = cell if cell.isascii() else unicodedata.normalize("NFKC", cell.translate(_TYPOGRAPHY))
    if len(cell) > 400 or not (match := _NUMBER[mark].fullmatch(plain.strip())):
        return None
    before, inner, whole, fraction, exponent, percent, after = match.groups()
    whole, sign = re.sub(r"\D", "", whole), {"": 1, "+": 1, "-": -1, "()": -1}.get(before + inner + after)
    if fraction is exponent is percent is None:
        return sign and sign * int(whole)
    return sign and sign * float(f"{whole}.{fraction or 0}{'e-2' if percent else exponent or ''}")


def is_number(cell: str) -> bool:
    plain = cell.removeprefix("-").replace(".", "", 1).isdecimal()
    return plain or read_number(cell, ".") is not None or read_number(cell, ",") is not None


def _mark_shown(cell: str) -> Mark | None:
    point, comma = read_number(cell, "."), read_number(cell, ",")
    return None if (point is None) == (comma is None) else "." if comma is None else ","


class Numbers:
    """Reads one file's numbers. Unless `mark` is given, it is the one that most `cells` show, or the next to.

    With no such cell, 1.234 has a decimal point only if the file is not separated by semicolons, the sign of a
    spreadsheet with decimal commas. 1,234 is never guessed.
    """

    def __init__(self, mark: Mark | None, cells: Iterable[str], semicolons: bool) -> None:
        shown = Counter(_mark_shown(cell) for cell in cells if "." in cell or "," in cell)
        self.mark: Mark | None = mark or (None if shown["."] == shown[","] else "." if shown["."] > shown[","] else ",")
        self._semicolons = semicolons

    def read(self, cell: str) -> float | None:
        """Return None if the cell holds no number. The result may be infinite."""
        try:
            if cell.isdecimal():
                return int(cell)
            if self.mark == "." and "." in cell and "_" not in cell:
                return float(cell)
        except ValueError:
            pass
        if cell.strip().lstrip("+-").lower() in ("inf", "infinity"):
            return math.inf
        self.mark = self.mark or _mark_shown(cell)
        point = read_number(cell, self.mark or ".")
        if self.mark or point == (comma := read_number(cell, ",")) or ("." in cell and not self._semicolons):
            return point
        raise AmbiguousNumber(None, f'{reprlib.repr(cell)} could be {point} or {comma}; set `decimal` to "." or ","')

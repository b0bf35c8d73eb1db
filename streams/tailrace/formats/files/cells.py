"""Turns the text of a cell into a value of its field's type, and makes a value safe to write to one."""

import ast
import math
import re
import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import FieldType
from tailrace.formats.files.numbers import Numbers, is_number
from tailrace.formats.mapping import split_text

Convert = Callable[[str], Any]
"""Gives None for a missing value. Its `InvalidEvent` names no field."""

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
NO_AUTHOR = "[No author name available]"
MISSING = frozenset(
    [
        *("", "NA", "N/A", "n/a", "#N/A", "#NV", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"),
        *(NO_AUTHOR, "[No author id available]", "[No abstract available]"),  # Scopus
    ]
)
# What Excel, Google Sheets and LibreOffice show for a formula that fails, in their commonest European languages.
_FAILED_FORMULA = re.compile(
    r"#[¡¿]?(REF|VALUE|DIV/0|NAME|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR|BEZUG|WERT|ZAHL|ÜBERLAUF"
    r"|VALEUR|NOM|NOMBRE|NUL|VALOR|NULO|NÚM|NOME|RIF|VALORE|VERW|WAARDE|NAAM|GETAL|DEEL/0)[!?]"
    r"|#(N/A|N/D|N/B|NV|GETTING_DATA)|#{5,}|Err:5\d\d"
)
# These are fair labels and ids, so they mean "missing" only where a number or a time belongs.
_NO_NUMBER = ("-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", ".", "None", "none", "na", "n.a.", "NAN", "Null", "nil")
_TRUE_OR_FALSE = {"true": True, "false": False}
_BOOLEANS = _TRUE_OR_FALSE | {"yes": True, "no": False, "y": True, "n": False, "t": True, "f": False}
_BOOLEANS |= {"1": True, "0": False}
_ZERO_PADDED = re.compile(r"0\d+")
_WHOLE_FLOAT = re.compile(r"-?\d+\.0")
_SHORTENED = re.compile(r"\d[.,]\d+E\+\d\d")
_WITH_UNIT = re.compile(r"-?\d[\d.,]* ?[^\W\d]{1,4}|-?\d[\d.,]* ?°[CF]?")


class Cells:
    """Makes the converter for each column of one file. `missing` replaces the usual spellings of no value."""

    def __init__(self, missing: Sequence[str] | None, numbers: Numbers) -> None:
        self.numbers = numbers
        self.missing = MISSING if missing is None else frozenset(["", *missing])
        self.no_number = self.missing.union(_NO_NUMBER if missing is None else ())

    def text(self, cell: str) -> str | None:
        cell = cell.strip()
        return None if cell in self.missing else cell

    def time(self, cell: str) -> str | None:
        cell = cell.strip()
        return None if cell in self.no_number else cell

    def id(self, cell: str) -> str | None:
        if cell.isalnum() and cell not in self.missing:
            return cell
        cell = cell.strip()
        if "+" in cell and _SHORTENED.fullmatch(cell):
            raise InvalidEvent(None, f"a spreadsheet has rounded this id to {cell}; format its column as text")
        if cell in self.missing:
            return None
        if "#" in cell or ":" in cell:
            _refuse_failed_formula(cell)
        return cell

    def _id_from_float(self, cell: str) -> str | None:
        return cell.strip()[:-2] if _WHOLE_FLOAT.fullmatch(cell.strip()) else self.id(cell)

    def number(self, cell: str) -> float | None:
        if cell in self.no_number:
            return None
        number = self.numbers.read(cell)
        if number is None:
            if cell.strip() in self.no_number:
                return None
            mark = {".": " with a decimal point", ",": " with a decimal comma", None: ""}[self.numbers.mark]
            raise InvalidEvent(None, f"expected a number{mark if is_number(cell) else ''}, got {reprlib.repr(cell)}")
        if type(number) is float and not math.isfinite(number):
            raise InvalidEvent(None, f"expected a finite number, got {reprlib.repr(cell)}")
        return number

    def boolean(self, cell: str) -> bool | None:
        if cell.strip() in self.no_number:
            return None
        if (value := _BOOLEANS.get(cell.strip().lower())) is None:
            raise InvalidEvent(None, f"expected true or false, got {reprlib.repr(cell)}")
        return value

    def scalar(self, cell: str) -> Any:
        """Read a cell as whatever it looks like, for a column of which nothing is known."""
        text = self.text(cell)
        if text is None or _ZERO_PADDED.fullmatch(text):
            return text
        return self.number(text) if is_number(text) else _TRUE_OR_FALSE.get(text.lower(), text)

    def items(self, separator: str | None) -> Convert:
        def convert(cell: str) -> list[Any] | None:
            text = self.text(cell)
            if text is None:
                return None
            _refuse_failed_formula(text)
            written = written_list(text)
            return split_text(text, separator or "") if written is None else written

        return convert

    def converter(self, kind: FieldType, sample: Sequence[str], warn: Callable[[str], None]) -> Convert:
        """Choose how to read a column that is no list, given its first cells."""
        if kind == "auto":
            return self._guess([text for cell in sample if (text := cell.strip()) not in self.no_number], warn)
        if kind == "id":
            # pandas writes whole numbers as 42.0 once their column has a gap.
            present = list(filter(None, map(self.text, sample)))
            return self._id_from_float if present and all(map(_WHOLE_FLOAT.fullmatch, present)) else self.id
        return self.number if kind == "number" else self.boolean if kind == "boolean" else self.text

    def _guess(self, present: list[str], warn: Callable[[str], None]) -> Convert:
        """Give a column one type, so that a code such as 12 among A1 and B7 stays a code."""
        if not present:
            return self.scalar
        if 2 * sum(cell.lower() in _TRUE_OR_FALSE for cell in present) > len(present):
            return self.boolean
        distinct = set(present)
        if any(map(_ZERO_PADDED.fullmatch, distinct)):
            return self.text
        not_numbers = {cell for cell in distinct if not is_number(cell)}
        words = [cell for cell in present if cell in not_numbers]
        if 2 * len(words) > len(present):
            if len(not_numbers) > 10 and all(map(_WITH_UNIT.fullmatch, not_numbers)):
                warn(f"is read as text, since its numbers have units, as in {reprlib.repr(words[0])}")
            return self.text
        if len(words) >= max(5, len(present) / 10):
            warn(f"is read as text for holding {reprlib.repr(words[0])}; if that means no value, list it in `missing`")
            return self.text
        return self.number


def _refuse_failed_formula(cell: str) -> None:
    if _FAILED_FORMULA.fullmatch(cell):
        advice = "mend the formula, or list it in `missing` if it means no value"
        raise InvalidEvent(None, f"{reprlib.repr(cell)} is a spreadsheet's error, not a name; {advice}")


def written_list(text: str) -> list[Any] | None:
    """Read a list that JSON or Python wrote into a cell.

    >>> written_list('["a", "b"]'), written_list("['a', 'b']"), written_list("[Anonymous]")
    (['a', 'b'], ['a', 'b'], None)
    """
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        return msgspec.json.decode(text, type=list[str | int])
    except msgspec.DecodeError:
        pass
    try:
        return msgspec.convert(ast.literal_eval(text), list[str | int]) if text.startswith(("['", '["')) else None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, msgspec.ValidationError):
        return None


def inert(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not re.fullmatch(r"[-+]?\d+(\.\d+)?", value):
        return f"'{value}"
    return value

"""The process that `workbooks` starts. It reads a workbook from standard input, and writes a JSON pair on each line."""

import json
import re
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

_ROWS_WITH_NAMES = 30
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
"""Among numbers stored as text with decimal commas, 1.234 would be read as 1234."""


def say(what: int | str, text: str) -> None:
    sys.stdout.write(json.dumps([what, text]) + "\n")


def choose(book: CalamineWorkbook, wanted: str | None, expected: list[str]) -> CalamineSheet | None:
    """Without a name, take the first visible sheet of those whose first rows hold the most expected names."""
    names, options = book.sheet_names, {"load_merged_cells": False}
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        if (name := (numbered | {name.casefold(): name for name in names}).get(wanted.casefold())) is None:
            say(
                "refusal", f"there is no sheet {wanted!r}, which `sheet` names. The sheets are: {', '.join(names):.500}"
            )
        return None if name is None else book.get_sheet_by_name(name, **options)
    known, best, most, filled = set(map(_plain, expected)), None, -1, []
    for each in book.sheets_metadata:
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(each.name, **options)
            if sheet.start is not None:
                filled.append(repr(each.name))
                rows = sheet.to_python(nrows=_ROWS_WITH_NAMES)
                if (named := max(len(known.intersection(map(_plain, row))) for row in rows)) > most:
                    best, most = sheet, named
    if best is not None and len(filled) > 1:
        say("warning", f"of the sheets {', '.join(filled):.500}, only {best.name!r} is read; `sheet` overrides this")
    return best


def _plain(name: object) -> str:
    return re.sub(r"[\s_-]+", "", str(name)[:200].casefold())


def written(value: Any, mark: str) -> str:
    """Write a cell as a CSV file would have it, with all its digits and with dates in ISO 8601."""
    if type(value) is float:
        # A spreadsheet keeps 15 digits, so a longer number is written as one that it has rounded.
        text = f"{value:.16E}" if abs(value) >= 1e15 else str(int(value) if value.is_integer() else value)
        text += "0" if _LIKE_THOUSANDS.fullmatch(text) else ""
        return text if mark == "." or "." not in text else f'"{text.replace(".", mark)}"'
    text = value.value if isinstance(value, CellError) else str(value)
    return '"' + text.replace('"', '""') + '"' if re.search('[",\r\n]', text) else text


def main() -> None:
    wanted, expected, mark, memory, longest = json.loads(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # A lower cap is in force already.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    sheet = choose(CalamineWorkbook.from_object("/dev/stdin"), wanted, expected)
    if sheet is None or sheet.start is None:
        return
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        if row.count("") < len(row):
            say(number, ",".join([written(cell, mark) for cell in row])[: longest + 2] + "\n")


if __name__ == "__main__":
    main()

"""Settings that say where a file's rows are."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from tailrace.core.settings import Section


def _to_delimiter(mark: str) -> str:
    if set(mark) & set('"\r\n'):
        raise ValueError("a quote or a line end cannot separate cells")
    return "\t" if mark in ("tab", "\\t") else mark


def _to_names(value: object) -> object:
    """A flag gives all the names as one text."""
    text = value[0] if isinstance(value, list) and len(value) == 1 else value
    return [name.strip() for name in text.split(",")] if isinstance(text, str) else value


_Name = Annotated[str, Field(coerce_numbers_to_str=True)]


class Layout(Section):
    """What a file does not show by itself."""

    delimiter: Annotated[str, Field(min_length=1, max_length=8), AfterValidator(_to_delimiter)] | None = None
    """What separates the cells of a text file, such as ";", "::" or tab."""
    columns: Annotated[
        list[_Name] | dict[_Name, Annotated[int, Field(ge=1, le=100_000)]] | None, BeforeValidator(_to_names)
    ] = None
    """The names of the columns of a file with no header, in order."""
    header_row: PositiveInt | None = None
    """The line of a text file, or the row of a sheet, that names the columns. What is above it is left out."""
    rows: Annotated[_Name, Field(min_length=1)] | None = None
    """The path at which a JSON document holds its rows, such as data or hits.hits."""
    sheet: Annotated[_Name, Field(min_length=1)] | None = None
    """The sheet of a workbook, by its name or its number from 1."""

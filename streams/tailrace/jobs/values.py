"""Gives a column's values their type, by the rules that pipelines use."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import FieldType, to_id, to_number, wrong_type
from tailrace.core.times import parse_time
from tailrace.formats.files.cells import Cells
from tailrace.formats.files.file_times import time_reader
from tailrace.formats.files.sources import Source
from tailrace.formats.mapping import split_text
from tailrace.jobs.options import InputOptions

Convert = Callable[[Any], Any]
_SAMPLE = 2000


class Values:
    """`cells` is given for delimited text. The values of JSON and Parquet have their types already."""

    def __init__(self, options: InputOptions, cells: Cells | None = None, source: Source | None = None) -> None:
        self._options = options
        self._cells = cells
        self._source = source
        self.typed_here = cells is not None

    def converter(self, kind: FieldType, column: list[Any], warn: Callable[[str], None]) -> Convert:
        separator = self._options.list_separator
        if self._cells is None:
            return partial(_items, separator=separator) if kind == "list" else _FROM_JSON[kind]
        if kind == "list":
            return self._cells.items(separator)
        # A sorted file shows only part of itself in its first rows.
        return cache(self._cells.converter(kind, column[:: len(column) // _SAMPLE + 1], warn))

    def time_converter(self, column: list[Any], places: Sequence[object]) -> Convert:
        time_format = self._options.time_format
        if self._source is None:
            return partial(parse_time, time_format=time_format)
        clean: Convert = (lambda value: value) if self._cells is None else self._cells.time
        times: list[Any] = [(line, time) for line, cell in zip(places, column, strict=True) if (time := clean(cell))]
        read = time_reader(self._source, time_format, times[:_SAMPLE], lambda: (time for _, time in times))
        return lambda cell: None if (time := clean(cell)) is None else read(time)


def _label(value: Any) -> str:
    if isinstance(value, bool) or (isinstance(value, float) and not value.is_integer()):
        return msgspec.json.encode(value).decode()
    return to_id(value, "")


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise wrong_type(value, "", "text")
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _boolean(value: Any) -> bool:
    if value not in (True, False):
        raise wrong_type(value, "", "true or false")
    return bool(value)


def _items(value: Any, separator: str) -> list[Any]:
    if isinstance(value, dict):
        raise InvalidEvent(None, "expected a list, got an object")
    return value if isinstance(value, list) else split_text(_text(value), separator)


_FROM_JSON: dict[str, Convert] = {
    "auto": lambda value: value,
    "id": _label,
    "text": _text,
    "number": partial(to_number, field=""),
    "boolean": _boolean,
}

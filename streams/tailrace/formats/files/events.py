"""Reads a file of events."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Self

import msgspec

from tailrace.core.batches import each_or_none
from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, Schema
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import Limits
from tailrace.core.times import parse_time
from tailrace.formats.documents import ObjectDecoder, encode
from tailrace.formats.files.columns import RowReader, match_columns, paths_for
from tailrace.formats.files.delimited import fold
from tailrace.formats.files.file_times import TIME_NAMES, time_reader
from tailrace.formats.files.numbers import AmbiguousNumber
from tailrace.formats.files.sources import Broken
from tailrace.formats.files.spread_cells import SpreadCells
from tailrace.formats.files.tables import Entry, Table
from tailrace.formats.mapping import TIME, Mapper, Parsed, Several, Wanted, look_up, outcome, paths_of

__all__ = ["EventFile", "Row", "read_original"]

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:[\d.]+)?$")
_DECIMAL = "$decimal"
"""A key in the original of a row with decimal commas, where 1.234 alone would be misread."""
_TELLING_SAMPLE = 20
"""How many JSON objects must lack a field before that is the file's fault, and not theirs."""


class Row(msgspec.Struct, gc=False):
    """One row of a file. `event` is None if `where` left it out. `raw` is its original, if it was rejected."""

    line: int
    event: Parsed | InvalidEvent | None
    raw: bytes | None
    content: Any
    write: Callable[[Any], bytes]

    def original(self) -> bytes:
        """Return the row as a JSON object under the file's own column names, or the broken line itself."""
        return self.write(self.content)


class EventFile:
    """The events in a `Table`, in constant memory. Opening and iterating raise `BadFile`.

    `size` and `position()` are in bytes as stored. `warnings` grows while the file is read.
    """

    def __init__(
        self, path: str, mapping: FieldMapping, schema: Schema, limits: Limits, encoding: str | None = None
    ) -> None:
        self._open = partial(Table, path, limits, encoding, [*paths_of(mapping), *schema.fields, TIME], mapping)
        self._table = table = self._open()
        self._source, self._limits, self._columns = table.source, limits, table.columns
        self._decode = ObjectDecoder(limits).decode
        self.size = table.source.size
        self.warnings = table.source.warnings
        try:
            self._prepare(table.mapping, schema)
        except BaseException:
            table.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._table.close()

    def position(self) -> int:
        return self._source.position()

    def __iter__(self) -> Iterator[Row]:
        read, read_time = self._read, self._read_time
        write = bytes if self._cells is None else self._write_cells
        latest: float = float("-inf")
        in_order = True
        for line, entry in self._table.entries() if self._spread is None else self._spread_entries(self._spread):
            if type(entry) is Broken:
                yield Row(line, entry.error, entry.raw, entry.raw, bytes)
                continue
            if entry is None:
                yield Row(line, None, None, b"", bytes)
                continue
            try:
                event = read(entry, read_time)
            except AmbiguousNumber as error:
                raise self._source.error(str(error), line) from None
            except Several as several:
                for document, part in several.parts or [(b"", None)]:
                    yield Row(line, part, document if isinstance(part, InvalidEvent) else None, document, bytes)
                continue
            except InvalidEvent as error:
                yield Row(line, error, write(entry), entry, write)  # type: ignore[arg-type]
                continue
            if in_order and event is not None and event.time is not None:
                if event.time < latest:
                    in_order = False
                    self._warn(f"is out of time order, first on line {line}; events are learned in the order given")
                latest = event.time
            yield Row(line, event, None, entry, write)

    def _spread_entries(self, spread: SpreadCells) -> Iterator[Entry | tuple[int, None]]:
        for line, entry in self._table.entries():
            try:
                rows = spread.rows(entry) if isinstance(entry, list) else [entry]
                yield from ((line, row) for row in rows) if rows else [(line, None)]
            except InvalidEvent as error:
                yield line, Broken(error, encode(dict(zip(self._table.columns, entry, strict=True))))  # type: ignore[arg-type]

    def _warn(self, message: str) -> None:
        self.warnings.append(f"{self._source.name} {message}")

    def _prepare(self, mapping: FieldMapping, schema: Schema) -> None:
        """Settle from the sample all that can be, so that a file in doubt is refused before its first event."""
        table = self._table
        self._cells: RowReader | None = None
        self._spread: SpreadCells | None = None
        try:
            mapping = match_columns(mapping, schema, table.columns)
            rows = [] if table.delimiter is None else self._sample_cells(mapping)
            if table.has_header or len(table.sample) >= _TELLING_SAMPLE:
                self._check_columns(mapping, schema)
            if table.delimiter is not None:
                cells = [row for _, row in rows]
                self._cells = RowReader(mapping, schema, self._columns, cells, table.delimiter == ";")
        except InvalidEvent as error:
            raise self._source.error(str(error), table.header_line) from None
        self._time_paths = paths_for(TIME, mapping)
        self._read_time: Callable[[Any], int] = lambda _: 0
        if not schema.timeless:
            sample = list(self._times(table.sample))
            # A workbook's own dates come as ISO 8601, whatever they look like in the sheet.
            dated = table.is_workbook and sample and all(_ISO_DATE.match(value) for _, value in sample)
            self._read_time = time_reader(
                self._source, None if dated else mapping.time_format, sample, self._every_time
            )
        self._read: Callable[[Any, Callable[[Any], int]], Parsed | None]
        if self._cells is None:
            apply = Mapper(mapping, schema, self._read_time, self._limits).apply
            self._read = lambda document, _: apply(self._decode(document))
        else:
            self._read = self._cells.read
            self.warnings += [f"{self._source.name}: {warning}" for warning in self._cells.warnings]
            self._refuse_ambiguous_numbers(self._cells, rows)

    def _sample_cells(self, mapping: FieldMapping) -> list[tuple[int, list[str]]]:
        """With `each`, the first few items of each row stand for it."""
        rows = [(line, [fields[column] for column in self._columns]) for line, fields in self._table.sample]
        if mapping.each is None:
            return rows
        self._spread = spread = SpreadCells(mapping.each, mapping, self._columns, self._limits)
        self._columns = spread.columns
        found = each_or_none(lambda row: [(row[0], part) for part in spread.rows(row[1])[:5]], rows)
        return [part for parts in found for part in parts or ()]

    def _check_columns(self, mapping: FieldMapping, schema: Schema) -> None:
        columns = self._table.columns
        listed = ", ".join(name[:40] for name in columns[:30] if name) + (", ..." if len(columns) > 30 else "")
        for name in dict.fromkeys([*schema.fields, *mapping.fields]):
            paths = paths_for(name, mapping)
            if any(map(self._has, paths)):
                continue
            absent = f"no column {' or '.join(map(repr, paths or [name]))}"
            if name in schema.fields and schema.fields[name].required:
                advice = f"say which holds it, as in `fields: {{{name}: COLUMN}}`"
                raise InvalidEvent(
                    name, f"there is {absent}; {advice}. The columns are: {listed}{self._other_layouts()}"
                )
            if name in mapping.fields:
                self._warn(f"has {absent}, so its events have no {name}")
        for path, wanted in mapping.where.items():
            if self._table.has_header and not self._has(path) and not Wanted(wanted).holds(None):
                raise InvalidEvent(None, f"there is no column {path!r}, which `where` tests. The columns are: {listed}")
        if schema.others is None and not schema.timeless and TIME not in {*mapping.fields, *columns}:
            unused = (column for column in columns if column not in paths_of(mapping))
            if likely := next((column for column in unused if fold(column) in map(fold, TIME_NAMES)), None):
                self._warn(f"gives its events no time; to use its column, set `fields: {{time: {likely}}}`")

    def _other_layouts(self) -> str:
        first = "sheet" if self._table.is_workbook else "delimiter"
        return f". If those are not its columns, set `{first}`, `header_row` or `columns`" * bool(self._table.delimiter)

    def _has(self, path: str) -> bool:
        columns = self._columns
        return path in columns or (self._table.delimiter is None and path.partition(".")[0] in columns)

    def _times(self, rows: Iterable[tuple[int, Fields]]) -> Iterator[tuple[int, Any]]:
        for line, fields in rows:
            values = (look_up(fields, path) for path in self._time_paths)
            present = values if self._cells is None else map(self._cells.cells_of(TIME).time, filter(None, values))
            if (value := next((value for value in present if value is not None and value != ""), None)) is not None:
                yield from ((line, each) for each in (value if type(value) is list else [value]))

    def _every_time(self) -> Iterator[Any]:
        if self.size is not None:
            with self._open() as table:
                yield from (value for _, value in self._times(table.objects()))

    def _refuse_ambiguous_numbers(self, reader: RowReader, rows: list[tuple[int, list[str]]]) -> None:
        for line, row in rows if reader.numbers.mark is None else ():
            with suppress(InvalidEvent):
                try:
                    reader.read(row, lambda _: 0)
                except AmbiguousNumber as error:
                    raise self._source.error(str(error), line) from None

    def _write_cells(self, cells: list[str]) -> bytes:
        cells = cells if self._cells is None else self._cells.gathered(cells)
        fields = {column: cell for column, cell in zip(self._columns, cells, strict=True) if column}
        if self._cells is not None and self._cells.numbers.mark == ",":
            fields[_DECIMAL] = ","
        return encode(fields)


def read_original(raw: bytes, mapping: FieldMapping, schema: Schema, limits: Limits) -> Parsed | None:
    """Read a `Row.original()` again, raising `InvalidEvent`. An object of nothing but text is taken for cells."""
    fields = ObjectDecoder(limits).decode(raw)
    read_time = partial(parse_time, time_format=mapping.time_format)
    if not all(type(value) is str for value in fields.values()):
        return Mapper(match_columns(mapping, schema, list(fields)), schema, read_time, limits).apply(fields)
    if fields.pop(_DECIMAL, None) == "," and mapping.decimal is None:
        mapping = mapping.model_copy(update={"decimal": ","})
    columns, rows = list(fields), [list(fields.values())]
    mapping = match_columns(mapping, schema, columns)
    if mapping.each is not None and mapping.each in columns:
        spread = SpreadCells(mapping.each, mapping, columns, limits)
        columns, rows = spread.columns, spread.rows(rows[0])
    read = partial(RowReader(mapping, schema, columns, rows).read, read_time=read_time)
    if len(rows) != 1:
        raise Several(mapping.each or "", [(raw, outcome(read, row)) for row in rows])
    return read(rows[0])

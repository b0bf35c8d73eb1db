"""Reads a whole file for a job."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, Schema
from tailrace.core.inputs import FieldMapping
from tailrace.core.layout import Layout
from tailrace.core.limits import Limits
from tailrace.formats.documents import ObjectDecoder
from tailrace.formats.files.columns import RowReader
from tailrace.formats.files.sources import Broken
from tailrace.formats.files.tables import Table
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.options import InputOptions
from tailrace.jobs.values import Values


def read_file(path: str, options: InputOptions, limits: Limits, warn: Callable[[str], None]) -> Data:
    layout = options.model_dump(include={*Layout.model_fields, "decimal"})
    with Table(
        path, limits, options.encoding, mapping=FieldMapping(**layout, missing=options.missing or None)
    ) as table:
        name = table.source.name
        if table.delimiter is None:
            raw, lines = gather(_documents(table, limits), options, name)
            values = Values(options, None, table.source)
        else:
            values = Values(options, _row_reader(table).cells, table.source)
            raw, lines = _cells(table, options)
        for warning in table.source.warnings:
            warn(warning)
    if not lines:
        raise JobError(f"{name} has no rows")
    return Data(name, raw, lines, values, warn)


def describe_file(path: str) -> dict[str, Any]:
    """Say which file this was, so that a run can be repeated. A pipe cannot be read twice, and has no checksum."""
    if path == "-" or not Path(path).is_file():
        return {"file": path}
    with Path(path).open("rb") as file:
        return {"file": path, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def gather(
    rows: Iterable[tuple[object, Fields]], options: InputOptions, name: str
) -> tuple[dict[str, list[Any]], list[object]]:
    """Turn objects, which need not all have the same fields, into columns."""
    places, objects = [], []
    keys: Fields = {}
    for place, fields in rows:
        places.append(place)
        objects.append(fields)
        keys.update(fields)
        _check_size(len(objects) * len(keys), options, name)
    return {key: [fields.get(key) for fields in objects] for key in keys}, places


def _check_size(cells: int, options: InputOptions, name: str) -> None:
    if cells > options.max_cells:
        raise JobError(f"{name} has more than {options.max_cells:,} values; give part of it, or raise --max-cells")


def _documents(table: Table, limits: Limits) -> Iterator[tuple[int, Fields]]:
    decode = ObjectDecoder(limits).decode
    for line, entry in table.entries():
        try:
            if isinstance(entry, Broken):
                raise entry.error
            assert isinstance(entry, bytes)
            yield line, decode(entry)
        except InvalidEvent as error:
            raise table.source.error(str(error), line) from None


def _row_reader(table: Table) -> RowReader:
    for column, count in Counter(filter(None, table.columns)).items():
        if count > 1:
            raise table.source.error(f"two columns have the name {column!r}", table.header_line)
    sample = [[fields[column] for column in table.columns] for _, fields in table.sample]
    return RowReader(table.mapping, Schema({}, "auto"), table.columns, sample, table.delimiter == ";")


def _cells(table: Table, options: InputOptions) -> tuple[dict[str, list[Any]], list[object]]:
    lines: list[object] = []
    rows = []
    for line, row in table:
        lines.append(line)
        rows.append(row)
        _check_size(len(rows) * len(row), options, table.source.name)
    columns = zip(table.columns, zip(*rows, strict=True), strict=False)
    return {name: list(cells) for name, cells in columns if name}, lines

"""Reads a file of events."""

import csv
import gzip
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import msgspec

from tailrace.core.errors import BadFile, InvalidEvent
from tailrace.core.fields import Schema
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import Limits
from tailrace.core.times import parse_time
from tailrace.formats.documents import ObjectDecoder, encode
from tailrace.formats.mapping import Mapper, Parsed


class Row(msgspec.Struct, gc=False):
    line: int
    event: Parsed | InvalidEvent | None
    raw: bytes | None
    source: bytes

    def original(self) -> bytes:
        return self.source


class EventFile:
    def __init__(
        self, path: str, mapping: FieldMapping, schema: Schema, limits: Limits, encoding: str | None = None
    ) -> None:
        try:
            self._file: Any = sys.stdin.buffer if path == "-" else Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise BadFile(f"{path}: {error.strerror}") from None
        self.size = None if path == "-" else Path(path).stat().st_size
        self.warnings: list[str] = []
        data: Any = gzip.GzipFile(fileobj=self._file) if self._file.peek(2)[:2] == b"\x1f\x8b" else self._file
        self._json = data.peek(1)[:1] == b"{"
        self._text = io.TextIOWrapper(data, encoding or "utf-8-sig", newline="")
        self._arguments = mapping, schema, limits

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def position(self) -> int:
        return 0 if self.size is None else int(self._file.tell())

    def __iter__(self) -> Iterator[Row]:
        mapping, schema, limits = self._arguments
        decode = ObjectDecoder(limits).decode
        mapper = Mapper(mapping, schema, lambda value: parse_time(value, mapping.time_format))
        documents = (line.encode() for line in self._text) if self._json else map(encode, csv.DictReader(self._text))
        for line, raw in enumerate(documents, 1 if self._json else 2):
            try:
                event = mapper.apply(decode(raw))
                yield Row(line, event if self._json else _convert(event, schema), None, raw)
            except InvalidEvent as error:
                yield Row(line, error, raw, raw)


def _convert(event: Parsed | None, schema: Schema) -> Parsed | None:
    for name, cell in list(event.fields.items()) if event else ():
        spec = schema.fields.get(name)
        if event and (spec.type if spec else schema.others) in ("number", "auto"):
            try:
                event.fields[name] = int(cell) if cell.isdigit() else float(cell)
            except ValueError:
                event.fields[name] = cell or None
    return event


def read_original(raw: bytes, mapping: FieldMapping, schema: Schema, limits: Limits) -> Parsed | None:
    mapper = Mapper(mapping, schema, lambda value: parse_time(value, mapping.time_format))
    return mapper.apply(ObjectDecoder(limits).decode(raw))

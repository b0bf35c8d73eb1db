"""Any supported file as a header and rows, with no mapping."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, dropwhile
from typing import Any, Self

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import MIB, Limits
from tailrace.formats.documents import BOM, ObjectDecoder
from tailrace.formats.files.delimited import Delimited
from tailrace.formats.files.json_files import read_documents
from tailrace.formats.files.parquet import read_parquet
from tailrace.formats.files.sources import Broken, Source, take
from tailrace.formats.files.tagged import STYLES, read_tagged
from tailrace.formats.files.workbooks import MAGIC, read_sheet
from tailrace.formats.files.wrapped import find_rows, read_rows

__all__ = ["Entry", "Table"]

Entry = tuple[int, list[str] | bytes | Broken]
"""A line number with the cells of a delimited row, a JSON document, or what could not be taken apart."""

_SAMPLE_ROWS = 2000
_JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*(\{|\]|$))')
_JSON_NAME = re.compile(r"(?i)\.(json|jsonl|ndjson)(\.(gz|bz2|xz))?$")
_NOT_TABLES = {
    b"\x28\xb5\x2f\xfd": "this is compressed with zstd; unpack it, or pipe it to standard input",
    b"%PDF": "this is a PDF file, which cannot be read; export its data as CSV or JSON",
    b"<?xm": "this is XML, which cannot be read; export its data as CSV, JSON or RIS",
    b"Obj\x01": "this is an Avro file; convert it to JSON Lines or Parquet",
}


class Table:
    """A file of any supported format, compressed or not, told apart by content. The path "-" is standard input.

    Opening reads a sample from the start; the rest is read once, in constant memory. Both raise `BadFile`.
    `expected` are names that the header may hold. `delimiter` is None unless the cells are all text, and the
    `columns` of JSON are the keys in the sample. `mapping` is the one given, with `rows` as found.
    """

    def __init__(
        self,
        path: str,
        limits: Limits,
        encoding: str | None = None,
        expected: Collection[str] = (),
        mapping: FieldMapping | None = None,
    ) -> None:
        self.source, self.mapping = Source(path), mapping or FieldMapping()
        self.columns: list[str] = []
        self.delimiter: str | None = None
        self.header_line: int | None = None
        self.has_header, self.is_workbook = True, False
        self._decode = ObjectDecoder(limits).decode
        try:
            self._rest = self._open(limits, encoding, expected)
            self._sample = self._take_sample()
        except BaseException:
            self.close()
            raise
        self.sample = list(self._objects(self._sample))
        """The first rows that are whole, as objects with their line numbers."""
        if not self.has_header:
            self.columns = list(dict.fromkeys(key for _, fields in self.sample for key in fields))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.source.opened.close()

    def entries(self) -> Iterator[Entry]:
        """Yield every row as it was found, broken ones too."""
        return chain(self._sample, self._rest)

    def objects(self) -> Iterator[tuple[int, Fields]]:
        """Yield the rows that are whole as objects, passing over the others."""
        return self._objects(self.entries())

    def __iter__(self) -> Iterator[tuple[int, list[Any]]]:
        """Yield each row's line number and its values in the order of `columns`. A broken row raises `BadFile`."""
        for line, entry in self.entries():
            try:
                yield line, self._values(entry)
            except InvalidEvent as error:
                raise self.source.error(str(error), line) from None

    def _values(self, entry: list[str] | bytes | Broken) -> list[Any]:
        if isinstance(entry, Broken):
            raise entry.error
        if isinstance(entry, list):
            return entry
        fields = self._decode(entry)
        values = [fields.pop(column, None) for column in self.columns]
        if fields:
            raise InvalidEvent(next(iter(fields)), "no earlier row has this field")
        return values

    def _objects(self, entries: Collection[Entry] | Iterator[Entry]) -> Iterator[tuple[int, Fields]]:
        # Of columns with one name, the first is the fullest.
        first: dict[str, int] = {}
        for index, column in enumerate(self.columns):
            first.setdefault(column, index)
        for line, entry in entries:
            if isinstance(entry, list):
                yield line, {column: entry[index] for column, index in first.items()}
            elif isinstance(entry, bytes):
                with suppress(InvalidEvent):
                    yield line, self._decode(entry)

    def _open(self, limits: Limits, encoding: str | None, expected: Collection[str]) -> Iterator[Entry]:
        source, layout, magic = self.source, self.mapping, self.source.head(4)
        if magic in _NOT_TABLES:
            raise source.error(_NOT_TABLES[magic])
        if magic == b"PAR1" and not source.head(5)[4:].isalnum():
            self.columns, rows = read_parquet(source)
            return rows
        if magic in MAGIC:
            self.is_workbook = True
            lines = read_sheet(source, limits, layout.sheet, expected, layout.decimal or ".")
            layout = layout.model_copy(update={"delimiter": ","})
        else:
            is_json = magic.removeprefix(BOM).startswith((b"{", b"[{", b"[\n", b"[\r"))
            lines = source.lines(encoding or ("utf-8" if is_json else None), limits.event_bytes + 3)
        head = take(dropwhile(lambda each: each[1].isspace(), lines), MIB, 1)
        if not head or (not self.is_workbook and (_JSON_START.match(head[0][1]) or _JSON_NAME.search(source.name))):
            self.has_header, lines = False, chain(head, lines)
            path, lines = (layout.rows, lines) if layout.rows else find_rows(source, lines, limits, expected)
            self.mapping = layout.model_copy(update={"rows": path})
            return read_rows(source, lines, limits, path) if path else read_documents(source, lines, limits)
        head += take(lines, 1000, 10)
        if style := next((each for each in STYLES if each.begins.search("".join(line for _, line in head))), None):
            self.has_header = False
            return read_tagged(source, chain(head, lines), limits, style)
        table = Delimited(source, chain(head, lines), limits, expected, layout)
        self.columns, self.delimiter, self.header_line = table.columns, table.delimiter, table.header_line or None
        return iter(table)

    def _take_sample(self) -> list[Entry]:
        # JSON on a pipe may be live, and should not wait for rows that are yet to be written.
        most = 1 if self.source.size is None and not self.has_header else _SAMPLE_ROWS
        sample: list[Entry] = []
        size = 0
        for numbered in self._rest:
            sample.append(numbered)
            entry = numbered[1].raw if isinstance(numbered[1], Broken) else numbered[1]
            size += len(entry) + (sum(map(len, entry)) if isinstance(entry, list) else 0)
            if len(sample) == most or size > MIB // 2:
                break
        return sample

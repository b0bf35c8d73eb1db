"""Reads the records of a topic: events, changes to rows, and deletes."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any
from zlib import adler32, crc32

from tailrace.core.batches import each_or_none
from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, Schema, wrong_type
from tailrace.core.inputs import Input, SchemaRegistry
from tailrace.core.limits import Limits
from tailrace.core.records import Partition, Record
from tailrace.core.times import parse_time
from tailrace.formats.mapping import TIME, Mapper, Parsed, Several, look_up, paths_of, sources_of
from tailrace.formats.wire.bodies import read_body
from tailrace.formats.wire.decoding import PAYLOAD, Decoder, text_of
from tailrace.formats.wire.deletes import CHANGE, DELETED, HEADER, KEY, Deletes, Tombstone
from tailrace.formats.wire.unchanged import fill, is_unchanged, may_hold_placeholder, not_sent, only_sent

__all__ = ["Change", "Parsed", "RecordReader", "Tombstone", "read_body"]

_FLAGS = ("true", True)
_MOMENT = "source.ts_ms"


class Change(Parsed, gc=False):
    """The row after a Debezium insert or update."""

    row: int | None = None
    """A hash of its topic and key."""
    known_as: int | None = None
    """The `row` under which it may have come before, if it is not new."""
    before: Parsed | None = None
    dated: bool = False
    """Whether its time is a column, and not that of the change."""


class RecordReader:
    """Decodes and maps the records of one input. `needs_headers` says whether it looks at their headers.

    If it `compares`, a Debezium insert or update is a `Change`.
    """

    def __init__(
        self,
        source: Input,
        schema: Schema,
        limits: Limits,
        registry: SchemaRegistry | None = None,
        compares: bool = False,
    ) -> None:
        self._compares, self._has_registry = compares, registry is not None
        self._schema = schema
        self._decoder = Decoder(source, schema, limits, registry)
        self._decode = self._decoder.value
        self._deletes = Deletes(source, schema)
        read_time = partial(parse_time, time_format=source.time_format) if source.time_format else parse_time
        self._mapper = Mapper(source, schema, read_time, limits)
        self._extras = {path.partition(".")[0] for path in paths_of(source)} & {KEY, HEADER, CHANGE}
        self._changes = source.format == "debezium"
        self._where = list(source.where)
        mapped = sources_of(source)
        self._heeds_flag = not any(DELETED in paths for paths in mapped.values())
        self._dated = not any(path.startswith("$") for path in mapped.get(TIME, ()))
        self._topic = crc32(source.topic.encode())
        self._just_deleted: dict[Partition, bytes | None] = {}
        self._last_delete: tuple[Any, bytes] | None = None
        self._tracks_rows = compares and self._changes and schema.identity is None
        self.needs_headers = HEADER in self._extras or self._decoder.needs_headers
        self.reads_batches = source.format == "json" and not self._extras and not (source.where or source.each)

    def read_batch(self, records: Sequence[Record]) -> list[Parsed | None]:
        """Read records together, if it `reads_batches`. None is a record that is no event, and `read` says why."""
        values = [record.value or b"" for record in records]
        joined = b"".join(values)
        if joined.find(b'"%s"' % PAYLOAD.encode()) >= 0 or may_hold_placeholder(joined):
            return each_or_none(self._event, records)
        rows: list[Any] = self._decoder.plain_values(values)
        if joined.find(DELETED.encode()) >= 0 and self._heeds_flag:
            rows = [None if row is None or row.get(DELETED) in _FLAGS else row for row in rows]
        return each_or_none(self._mapper.apply, rows)  # A row that is None fails in turn.

    def _event(self, record: Record) -> Parsed | None:
        fields, document = self._decode(record, record.value or b"")
        if fields is None or (fields.get(DELETED) in _FLAGS and self._heeds_flag):
            return None
        return self._map_partial(fields, None, record, None) if may_hold_placeholder(document) else self._map(fields)

    def read(self, record: Record) -> Parsed | Tombstone | None:
        """Return None for a record that is left out. Raise `InvalidEvent`, `Several`, or `Unavailable` to try again."""
        if record.value is None:
            return self._tombstone(record)
        fields, document = self._decode(record, record.value)
        if fields is None:
            return self._tombstone(record)
        if self._changes:
            return self._change(fields, document, record)
        if DELETED in fields and fields[DELETED] in _FLAGS and self._heeds_flag:
            return self._delete(fields, record, None)
        if may_hold_placeholder(document):
            return self._map_partial(fields, None, record, None)
        return self._map(fields, record) if self._extras else self._mapper.apply(fields)

    def _change(self, change: Fields, document: bytes, record: Record) -> Parsed | Tombstone | None:
        operation = change.get("op")
        if operation not in ("c", "r", "u"):
            if operation == "d":
                return self._delete(self._row(change, "before"), record, change)
            if operation in ("t", "m"):  # A truncation or a message: no row.
                return None
            raise InvalidEvent("op", "expected a Debezium change event; for rows already unwrapped, use `format: json`")
        if (row := self._row(change, "after")) is None:
            cure = "for MongoDB, set capture.mode to change_streams_update_full"
            raise InvalidEvent("after", f"expected the row as it is after the change; {cure}")
        former = None if self._last_delete is None else self._former(change)
        before = earlier = None
        basket: list[Parsed] = []
        if operation == "u" and (before := self._row(change, "before")) is not None:
            try:
                earlier = self._map(dict(before), record, _copied(change) if CHANGE in self._extras else None)
            except InvalidEvent as error:
                basket = error.events() if isinstance(error, Several) else []
        number = self._hash(record.key) if self._tracks_rows and record.key else None
        known_as = number if operation == "u" else former
        try:
            if may_hold_placeholder(document):
                parsed = self._map_partial(row, before, record, change)
            else:
                parsed = self._map(row, record, change) if self._extras else self._mapper.apply(row)
        except Several as several:
            several.before = [Change(event.fields, event.time, dated=self._dated) for event in basket]
            for index, (part, event) in enumerate(several.parts):
                if isinstance(event, Parsed):
                    several.parts[index] = part, Change(event.fields, event.time, number, known_as, None, self._dated)
            raise
        if parsed is None:
            if operation == "u" and before is None:
                return self._deletes.of_unlogged(row, self._all_extras(record, change))
            return None if earlier is None else self._deletes.of_moved(earlier.fields)
        if not self._compares:
            return parsed
        return Change(parsed.fields, parsed.time, number, known_as, earlier, self._dated)

    def _former(self, change: Fields) -> int | None:
        """A change of key comes as a delete and an insert with one time. Headers say so too, but are slow to read."""
        (moment, key), self._last_delete = self._last_delete or (None, b""), None
        return self._hash(key) if moment is not None and moment == look_up(change, _MOMENT) else None

    def _hash(self, key: bytes) -> int:
        """Leave out the key's schema or its id, which may change."""
        if key[0] == 0 and self._has_registry:
            key = key[5:]
        elif key[1:9] == b'"schema"':
            key = key.rpartition(b'"payload":')[2][:-1]
        return crc32(key, self._topic) << 31 ^ adler32(key)

    def _row(self, change: Fields, name: str) -> Fields | None:
        row = change.get(name)
        if type(row) is dict:
            return dict(row) if CHANGE in self._extras else row
        if type(row) is str:
            return self._decoder.document(row)
        if row is not None:
            raise wrong_type(row, name, "a row")
        return None

    def _delete(self, before: Fields | None, record: Record, change: Fields | None) -> Tombstone | None:
        if self._schema.identity is not None:
            self._just_deleted[record.topic, record.partition] = record.key
        elif record.key:
            self._last_delete = look_up(change, _MOMENT), record.key
        return self._deletes.of_row(before, self._all_extras(record, change))

    def _tombstone(self, record: Record) -> Tombstone | None:
        """Debezium follows each delete with one, for compaction. Its key alone may seem to name something else."""
        if record.key and self._just_deleted.pop((record.topic, record.partition), None) == record.key:
            return Tombstone(None)
        return self._deletes.of_key(self._all_extras(record, None))

    def _map_partial(self, row: Fields, before: Fields | None, record: Record, change: Fields | None) -> Parsed | None:
        """Map a row that may have placeholders. A feature can be left out, but not a part of what is replaced."""
        fill(row, before)
        for path in self._where:
            if is_unchanged(row.get(path)):
                raise not_sent(path)
        if (parsed := self._map(row, record, change)) is None:
            return None
        fields, schema = parsed.fields, self._schema
        if schema.others is None and (needed := [name for name in schema.fields if is_unchanged(fields.get(name))]):
            if schema.identity is None and len(needed) == len(schema.fields.keys() & fields):
                return None
            raise not_sent(needed[0])
        return Parsed(only_sent(fields), parsed.time)

    def _map(self, fields: Fields, record: Record | None = None, change: Fields | None = None) -> Parsed | None:
        if record is None or not self._extras:
            return self._mapper.apply(fields)
        if KEY in self._extras:
            fields[KEY] = self._decoder.key(record)
        if HEADER in self._extras:
            fields[HEADER] = _headers(record)
        if CHANGE in self._extras:
            fields[CHANGE] = change
        try:
            parsed = self._mapper.apply(fields)
        except Several as several:
            for event, name in product(several.events(), self._extras):
                event.fields.pop(name, None)
            raise
        for name in self._extras:
            fields.pop(name, None)
        return parsed

    def _all_extras(self, record: Record, change: Fields | None) -> Fields:
        return {KEY: self._decoder.key(record), HEADER: _headers(record), CHANGE: change}


def _copied(change: Fields) -> Fields:
    """Mapping takes out what it reads."""
    return {name: dict(part) if type(part) is dict else part for name, part in change.items()}


def _headers(record: Record) -> Fields:
    return {name: text_of(value) for name, value in (record.headers or {}).items()}

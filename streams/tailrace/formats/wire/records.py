"""Reads the records of a topic, and the body of a request."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec

from tailrace.core.batches import each_or_none
from tailrace.core.errors import InvalidEvent, SettingsError
from tailrace.core.fields import Fields, Schema, to_id
from tailrace.core.inputs import Input, SchemaRegistry
from tailrace.core.limits import Limits
from tailrace.core.records import Record
from tailrace.core.times import parse_time
from tailrace.formats.documents import BOM, ObjectDecoder, too_deep, too_large
from tailrace.formats.mapping import Mapper, Parsed, paths_of
from tailrace.formats.wire.avro import AvroDecoder, is_framed

__all__ = ["Parsed", "RecordReader", "Tombstone", "read_body"]

_KEY, _HEADER, _CHANGE = "$key", "$header", "$change"


class Tombstone(msgspec.Struct, gc=False):
    """A record with no value, or a Debezium delete. `key` is the record's key, if that is an id."""

    key: str | None


class RecordReader:
    """Decodes and maps the records of one input. `needs_headers` says whether it looks at their headers."""

    def __init__(self, source: Input, schema: Schema, limits: Limits, registry: SchemaRegistry | None = None) -> None:
        if source.format == "avro" and registry is None:
            raise SettingsError(f"{source.topic} has `format: avro`, which needs a `schema_registry` with a `url`")
        self._format = source.format
        self._limits = limits
        self._avro = AvroDecoder(registry) if registry is not None and source.format != "json" else None
        decoder = ObjectDecoder(limits)
        self._decode, self._decode_batch = decoder.decode, decoder.decode_batch
        read_time = partial(parse_time, time_format=source.time_format) if source.time_format else parse_time
        self._map = Mapper(source, schema, read_time).apply
        self._extras = {path.partition(".")[0] for path in paths_of(source)} & {_KEY, _HEADER, _CHANGE}
        self._plain = source.format == "json" and not self._extras
        self.needs_headers = _HEADER in self._extras
        self.reads_batches = self._plain and not source.where

    def read_batch(self, records: Sequence[Record]) -> list[Parsed | None]:
        """Read records together, if it `reads_batches`. None is a record that is no event, and `read` says why."""
        rows: list[Any] = self._decode_batch([record.value or b"" for record in records])
        return each_or_none(self._map, rows)  # A row that is None fails in turn.

    def read(self, record: Record) -> Parsed | Tombstone | None:
        """Return None for a record that is left out. Raise `InvalidEvent`, or `Unavailable` to be tried again."""
        value = record.value
        if value is None:
            return Tombstone(self._key_as_id(record))
        if self._plain:
            return self._map(self._decode(value))
        fields = self._decode(self._as_json(value))
        if self._format != "debezium":
            return self._map_with_extras(fields, record, None)
        change = _payload(fields)
        operation = change.get("op") if type(change) is dict else None
        if operation == "d":
            return Tombstone(self._key_as_id(record))
        if operation in ("t", "m"):  # A truncation or a message: no row.
            return None
        if operation not in ("c", "r", "u"):
            raise InvalidEvent("op", "expected a Debezium change event; for rows already unwrapped, use `format: json`")
        return self._map_with_extras(self._row_after(change), record, change)

    def _as_json(self, value: bytes) -> bytes:
        if self._avro is None or (self._format == "debezium" and not is_framed(value)):
            return value
        if len(value) > self._limits.event_bytes:
            raise too_large(self._limits)
        return self._avro.to_json(value)

    def _row_after(self, change: Fields) -> Fields:
        row = change.get("after")
        if type(row) is str:  # The MongoDB connector writes the document as text.
            return self._decode(row.encode())
        if type(row) is not dict:
            raise InvalidEvent("after", "expected the row as it is after the change")
        return dict(row)

    def _map_with_extras(self, fields: Fields, record: Record, change: Fields | None) -> Parsed | None:
        if _KEY in self._extras:
            fields[_KEY] = self._key(record)
        if _HEADER in self._extras:
            fields[_HEADER] = {name: _text(value) for name, value in (record.headers or {}).items()}
        if _CHANGE in self._extras:
            fields[_CHANGE] = change
        parsed = self._map(fields)
        for name in self._extras:
            fields.pop(name, None)
        return parsed

    def _key(self, record: Record) -> Any:
        """Decode a key that is Avro, a JSON object or a JSON string. Any other is text."""
        key = record.key
        if not key or len(key) > self._limits.event_bytes:
            return None
        try:
            if self._avro is not None and is_framed(key):
                return msgspec.json.decode(self._avro.to_json(key))
            if key.startswith(b"{"):
                return _payload(self._decode(key))
            if key.startswith(b'"'):
                return msgspec.json.decode(key, type=str)
        except (InvalidEvent, msgspec.DecodeError, UnicodeDecodeError):
            pass
        return _text(key)

    def _key_as_id(self, record: Record) -> str | None:
        key = self._key(record)
        if type(key) is dict and len(key) == 1:
            (key,) = key.values()
        try:
            return to_id(key, _KEY)
        except InvalidEvent:
            return None


def _payload(fields: Fields) -> Any:
    """Take off the envelope in which Kafka Connect sends a schema with each value."""
    return fields["payload"] if fields.keys() == {"schema", "payload"} else fields


def _text(data: bytes | None) -> str | None:
    """Return None for binary data, such as a Java long, which would make a misleading id."""
    try:
        return None if data is None or b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


class _AnyObject(msgspec.Struct, gc=False):
    pass


_SMALLEST_EVENT = 16
_only_objects_in_array = msgspec.json.Decoder(list[_AnyObject]).decode
_only_objects_in_series = msgspec.json.Decoder(_AnyObject).decode_lines
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_series = msgspec.json.Decoder(msgspec.Raw).decode_lines
_NOT_AN_OBJECT = re.compile(rb"(?:\[\s*)?+[^{\]]")


def read_body(body: bytes, limits: Limits) -> list[bytes]:
    """Split one JSON object, an array of them or JSON Lines into a document for each event.

    >>> read_body(b'[{"a": 1}, {"a": 2}]', Limits())
    [b'{"a": 1}', b'{"a": 2}']
    """
    if len(body) > limits.request_bytes:
        raise InvalidEvent(None, f"the body is larger than {limits.request_bytes:,} bytes (limits.request_bytes)")
    body = body.removeprefix(BOM).strip()
    if not body or _NOT_AN_OBJECT.match(body):
        raise InvalidEvent(None, "expected a JSON object, an array of objects or JSON Lines")
    # Millions of tiny values would take far more memory than their text does.
    if body.count(b"{") > (most := limits.request_bytes // _SMALLEST_EVENT):
        raise InvalidEvent(None, f"the body holds more than {most:,} objects (limits.request_bytes / 16)")
    is_array = body.startswith(b"[")
    try:
        (_only_objects_in_array if is_array else _only_objects_in_series)(body)
        return [bytes(document) for document in (_decode_array if is_array else _decode_series)(body)]
    except msgspec.ValidationError as error:
        raise InvalidEvent(None, f"every event must be a JSON object: {error}") from None
    except RecursionError:
        raise too_deep(limits) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _explain_body(body, error, limits) from None


def _explain_body(body: bytes, error: Exception, limits: Limits) -> InvalidEvent:
    """Say on which line a body breaks, and in which field if the line is an event of its own."""
    position = re.search(r"\(byte (\d+)\)", str(error))
    end = int(position[1]) if position else len(body)
    number = body.count(b"\n", 0, end) + 1
    line = body[body.rfind(b"\n", 0, end) + 1 :].partition(b"\n")[0]
    try:
        ObjectDecoder(limits).decode(line)
    except InvalidEvent as fault:
        if fault.field is not None:
            return InvalidEvent(fault.field, f"{fault.reason} (line {number})")
    return InvalidEvent(None, f"not valid JSON on line {number}: {str(error).removeprefix('JSON is malformed: ')}")

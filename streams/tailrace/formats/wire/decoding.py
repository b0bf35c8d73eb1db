"""Turns a record's value and key into JSON values, whichever converter wrote them."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypedDict

import msgspec

from tailrace.core.errors import InvalidEvent, SettingsError
from tailrace.core.fields import Fields, Schema
from tailrace.core.inputs import REGISTRY_FORMATS, Input, SchemaRegistry
from tailrace.core.limits import Limits
from tailrace.core.records import Record
from tailrace.formats.documents import BOM, ObjectDecoder, too_large
from tailrace.formats.mapping import TIME, paths_of, sources_of
from tailrace.formats.wire.deletes import CHANGE
from tailrace.formats.wire.logical import Convert, LogicalTypes
from tailrace.formats.wire.registry import RegistryDecoder, framed

PAYLOAD = "payload"
_WRAPPER_KEYS = {"schema", PAYLOAD}
_WRAPPER_START = b'{"schema"'
_BRACE, _QUOTE = b'{"'
_TAGGED = re.compile(r"([^.]+)(?:\.\d+)*\.\$\w")


class _Wrapper(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """Kafka Connect sends this for each value. The schema is most of it, and is decoded only when it is new."""

    schema: msgspec.Raw
    payload: msgspec.Raw


class _Origin(TypedDict, total=False):
    connector: Any
    ts_ms: Any


class _Envelope(TypedDict, total=False):
    """All that is read of a Debezium change, unless a path begins with `$change`."""

    op: Any
    before: Any
    after: Any
    source: _Origin | str | None
    schema: Any
    payload: Any


_decode_wrapper = msgspec.json.Decoder(_Wrapper).decode


class Decoder:
    """Decodes the records of one input, raising `InvalidEvent`, or `Unavailable` if a registry is."""

    def __init__(self, source: Input, schema: Schema, limits: Limits, registry: SchemaRegistry | None) -> None:
        if source.format in REGISTRY_FORMATS and registry is None:
            needs = "which needs a `schema_registry` with a `url`"
            raise SettingsError(f"{source.topic} has `format: {source.format}`, {needs}")
        named = [*paths_of(source), *schema.fields]
        self._limits, self._changes = limits, source.format == "debezium"
        self._objects = ObjectDecoder(limits)
        self._decode = self._objects.decode
        roots = {path.partition(".")[0] for path in named}
        self._decode_value = ObjectDecoder(limits, _Envelope if self._changes and CHANGE not in roots else Any).decode
        self._types = _logical_types(source, schema, named)
        self._declared_by = lru_cache(32)(self._read_schema)
        self._opens = self._changes or PAYLOAD not in roots
        self._reads_schema = "schema" in roots or schema.others is not None
        self._registry = None
        if registry is not None and source.format != "json":
            self._registry = RegistryDecoder(registry, source.format, limits, self._types)
        self.needs_headers = self._registry is not None

    def value(self, record: Record, value: bytes) -> tuple[Fields | None, bytes]:
        """Return the object, or None for a wrapper with nothing in it, and the JSON that it was read from."""
        convert = None
        if self._registry is not None:
            if len(value) > self._limits.event_bytes:
                raise too_large(self._limits)
            data = framed(value, record.headers.get("__value_schema_id") if record.headers else None)
            if data is not None or not self._changes:
                value, convert = self._registry.to_json(data)
        if value[:9] == _WRAPPER_START and (wrapper := self._wrapper(value)) is not None:
            return self._open(wrapper)
        fields = self._decode_value(value)
        if PAYLOAD in fields and fields.keys() == _WRAPPER_KEYS and (wrapper := self._wrapper(value)) is not None:
            return self._open(wrapper)
        return fields if convert is None else convert(fields), value

    def plain_values(self, values: list[bytes]) -> list[Fields | None]:
        return self._objects.decode_batch(values)

    def document(self, text: str) -> Fields:
        """The MongoDB connector writes a document as text."""
        fields: Fields = self._types.extended(self._decode(text.encode()))
        return fields

    def key(self, record: Record) -> Any:
        """Decode a key that has a schema, or is a JSON object or a JSON string. Any other is text."""
        key = record.key
        if not key or len(key) > self._limits.event_bytes:
            return None
        try:
            if self._registry is not None and (data := framed(key, (record.headers or {}).get("__key_schema_id"))):
                return self._key(*self._registry.to_json(data))
            if key[0] == _BRACE:
                found = self._decode(key)
                if PAYLOAD in found and (wrapper := self._wrapper(key)) is not None:
                    return self._key(bytes(wrapper.payload), self._declared_by(bytes(wrapper.schema)))
                return self._mongo_key(found) if self._changes else found
            if key[0] == _QUOTE:
                return msgspec.json.decode(key, type=str)
        except (InvalidEvent, msgspec.DecodeError, UnicodeDecodeError):
            pass
        return text_of(key)

    def _key(self, document: bytes, convert: Convert | None) -> Any:
        key = (convert or _as_it_is)(msgspec.json.decode(document))
        return self._mongo_key(key) if self._changes and type(key) is dict else key

    def _mongo_key(self, key: Fields) -> Fields:
        """It holds the document's `_id` as JSON within JSON."""
        if len(key) == 1 and type(text := key.get("id")) is str and text.startswith(("{", '"')):
            with suppress(InvalidEvent):
                return self.document(f'{{"id":{text}}}')
        return key

    def _wrapper(self, document: bytes) -> _Wrapper | None:
        if len(document) > self._limits.event_bytes:
            raise too_large(self._limits)
        try:
            return _decode_wrapper(document.lstrip(BOM))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None

    def _open(self, wrapper: _Wrapper) -> tuple[Fields | None, bytes]:
        payload, schema = bytes(wrapper.payload), bytes(wrapper.schema)
        convert = self._declared_by(schema) or _as_it_is
        if self._opens:
            return None if payload == b"null" else convert(self._decode_value(payload)), payload
        if not self._reads_schema and payload[0] == _BRACE:
            return {PAYLOAD: convert(self._decode(payload))}, payload
        fields = self._decode(b'{"schema":%s,"payload":%s}' % (schema, payload))
        return fields | {PAYLOAD: convert(fields[PAYLOAD])}, payload

    def _read_schema(self, schema: bytes) -> Convert | None:
        return self._types.declared_by(self._decode(schema)) if schema.startswith(b"{") else None


def _logical_types(source: Input, schema: Schema, named: list[str]) -> LogicalTypes:
    """A time stays a count where `time_format` is to read it, and as a feature, where text would be a category."""
    times = {path.rpartition(".")[2] for path in sources_of(source).get(TIME, [TIME])}
    features = schema.others is not None and schema.with_time
    spelled = {found[1] for path in named if (found := _TAGGED.search(path))}
    return LogicalTypes(lambda name: source.time_format is not None if name in times else features, spelled)


def _as_it_is(value: Any) -> Any:
    return value


def text_of(data: bytes | None) -> str | None:
    """Return None for binary data, such as a Java long, which would make a misleading id."""
    try:
        return None if data is None or b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None

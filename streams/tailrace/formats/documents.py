"""One JSON document becomes an object, within the limits."""

from operator import countOf, itemgetter
from typing import Any

import msgspec

from tailrace.core.batches import each_or_none
from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields
from tailrace.core.limits import Limits

_decode = msgspec.json.Decoder().decode
_decode_object = msgspec.json.Decoder(Fields).decode
_first_byte = itemgetter(slice(1))
_decode_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
encode = msgspec.json.Encoder(decimal_format="number").encode
"""Writes what Avro and Parquet hold as JSON: times as ISO 8601, bytes as Base64 and NaN as null."""

_BRACE, _BRACKET = b"{["
BOM = b"\xef\xbb\xbf"
_JSON_NAMES = {list: "an array", str: "text", bool: "a boolean", type(None): "null"}


def too_large(limits: Limits) -> InvalidEvent:
    return InvalidEvent(None, f"the event is larger than {limits.event_bytes:,} bytes (limits.event_bytes)")


def too_deep(limits: Limits) -> InvalidEvent:
    return InvalidEvent(None, f"the event is nested more than {limits.depth} deep (limits.depth)")


def too_wide(limits: Limits) -> InvalidEvent:
    return InvalidEvent(None, f"the event has more than {limits.features:,} fields (limits.features)")


class ObjectDecoder:
    """Decodes JSON objects, raising `InvalidEvent` for anything else and for what is past a limit.

    With a `TypedDict` as its `shape`, it passes over the members that this does not name.
    """

    def __init__(self, limits: Limits, shape: Any = Any) -> None:
        self._decode = msgspec.json.Decoder(shape).decode
        self._limits = limits
        # A level takes two bytes and a field at least five, so a short document is within every limit.
        self._surely_within = min(limits.event_bytes, 2 * limits.depth, 5 * limits.features)
        self._surely_narrow = 5 * limits.features
        self._event_bytes, self._depth = limits.event_bytes, limits.depth

    def decode_batch(self, documents: list[bytes]) -> list[Fields | None]:
        """Give None for each document that `decode` refuses, and perhaps for a few others."""
        joined = b"".join(documents)
        flat = b"[" not in joined and joined.count(b"{") == countOf(map(_first_byte, documents), b"{")
        # Small objects with nothing nested in them are within every limit.
        if flat and max(map(len, documents), default=0) <= min(self._event_bytes, self._surely_narrow):
            return each_or_none(_decode_object, documents)
        return each_or_none(self.decode, documents)

    def decode(self, document: bytes) -> Fields:
        size = len(document)
        if size > self._event_bytes:
            raise too_large(self._limits)
        try:
            value = self._decode(document)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if document.startswith(BOM):
                return self.decode(document.lstrip(BOM))
            raise _explain(document, error) from None
        except RecursionError:
            raise too_deep(self._limits) from None
        if type(value) is not dict:
            raise InvalidEvent(None, f"expected a JSON object, got {_JSON_NAMES.get(type(value), 'a number')}")
        if size > self._surely_within and (
            size > self._surely_narrow
            or document.count(_BRACE) + (_BRACKET in document and document.count(_BRACKET)) > self._depth
        ):
            self._check_shape(value)
        return value

    def _check_shape(self, value: Fields) -> None:
        level: list[Any] = [value]
        fields = 0
        for _ in range(self._depth):
            fields += sum(len(item) for item in level if type(item) is dict)
            level = [
                child
                for item in level
                for child in (item.values() if type(item) is dict else item)
                if type(child) is dict or type(child) is list
            ]
            if fields > self._limits.features:
                raise too_wide(self._limits)
            if not level:
                return
        raise too_deep(self._limits)


def _explain(document: bytes, error: Exception) -> InvalidEvent:
    if not document.strip():
        return InvalidEvent(None, "the event is empty")
    if document[0] <= 1:
        cure = "`schema_registry`, and `format: avro`, `protobuf`, `json_schema` or `debezium`"
        return InvalidEvent(None, f"not JSON: it begins as a record with a Schema Registry's id does; set {cure}")
    return _bad_number(document) or InvalidEvent(
        None, f"not valid JSON: {str(error).removeprefix('JSON is malformed: ')}"
    )


def _bad_number(document: bytes) -> InvalidEvent | None:
    """Name the field that holds NaN, an infinity or a number too large for a float, if that is the only fault."""
    # Written as a number out of range, these words pass for JSON and fail in their own field.
    document = document.replace(b"NaN", b"1e999").replace(b"Infinity", b"1e999")
    try:
        for name, member in _decode_members(document).items():
            try:
                _decode(member)
            except msgspec.ValidationError:
                return InvalidEvent(name[:100], "expected a finite number")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass
    return None

"""Splits the body of a request into events."""

import re

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.limits import Limits
from tailrace.formats.documents import BOM, ObjectDecoder, too_deep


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

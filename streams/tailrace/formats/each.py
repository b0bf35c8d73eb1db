"""Makes several documents of one, each with one item of a list in the list's place."""

from collections.abc import Iterator
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields
from tailrace.core.limits import Limits
from tailrace.formats.documents import encode

_GAP = b"\0"  # JSON holds none.


def list_on(fields: Fields, path: str) -> tuple[Fields, str] | None:
    """Find the first list that a path leads to or through, as the object that holds it and its key there."""
    step, _, rest = (path, "", "") if path in fields else path.partition(".")
    value = fields.get(step)
    if type(value) is list:
        return None if rest.partition(".")[0].isdecimal() else (fields, step)
    return list_on(value, rest) if type(value) is dict and rest else None


def spread(fields: Fields, path: str, limits: Limits) -> list[bytes]:
    """Raise `InvalidEvent` for too many documents, or too large. `fields` is spoiled."""
    documents, size = list[bytes](), 0
    for document in _documents(fields, path):
        documents.append(document)
        size += len(document)
        check_spread(path, len(documents), size, limits)
    return documents


def check_spread(path: str, count: int, size: int, limits: Limits) -> None:
    if count > limits.features:
        raise InvalidEvent(path, f"has more than {limits.features:,} items to make events of (limits.features)")
    if size > limits.request_bytes:
        raise InvalidEvent(path, f"makes more than {limits.request_bytes:,} bytes of events (limits.request_bytes)")


def _documents(fields: Fields, path: str) -> Iterator[bytes]:
    if (place := list_on(fields, path)) is None:
        yield encode(fields)
        return
    holder, key = place
    items: list[Any] = holder[key]
    holder[key] = msgspec.Raw(_GAP)
    before, after = encode(fields).split(_GAP)
    for item in items:
        holder[key] = item
        if list_on(fields, path) is None:
            yield before + encode(item) + after
        else:
            yield from _documents(fields, path)

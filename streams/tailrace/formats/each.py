"""Makes several documents of one, each with one item of a list in the list's place."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields
from tailrace.core.limits import Limits
from tailrace.formats.documents import encode

_GAP = b"\0"  # JSON holds none.


def list_on(
    fields: Fields, path: str, read: Callable[[str], list[Any] | None] | None = None
) -> tuple[Fields, str] | None:
    """Find the first list that a path leads to or through, as the object that holds it and its key there.

    Text at the path's end is replaced by the list that `read` makes of it.
    """
    step, _, rest = (path, "", "") if path in fields else path.partition(".")
    value = fields.get(step)
    if read and not rest and type(value) is str and (items := read(value)) is not None:
        value = fields[step] = items
    if type(value) is list:
        return None if rest.partition(".")[0].isdecimal() else (fields, step)
    return list_on(value, rest, read) if type(value) is dict and rest else None


def spread(fields: Fields, path: str, limits: Limits) -> list[bytes]:
    """Raise `InvalidEvent` for too many documents, or too large."""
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
    try:
        holder[key] = msgspec.Raw(_GAP)
        before, after = encode(fields).split(_GAP)
        for item in items:
            holder[key] = item
            yield from _documents(fields, path) if list_on(fields, path) else [before + encode(item) + after]
    finally:
        holder[key] = items

"""What travels through a broker."""

from collections.abc import Iterable

import msgspec

Headers = dict[str, bytes]
Partition = tuple[str, int]
"""A topic and a partition number."""
Offsets = dict[Partition, int]
"""The next offset to read in each partition."""


class Record(msgspec.Struct, gc=False):
    """A record that was read. A `value` of None is a tombstone; `timestamp` is in Unix milliseconds."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers | None = None


def size_of(records: Iterable[Record]) -> int:
    """Add up the bytes of the records' values."""
    return sum([len(record.value or b"") for record in records])


class Message(msgspec.Struct, gc=False):
    """A record to be written. The broker stamps it with the time of writing."""

    topic: str
    value: bytes | None
    key: bytes | None = None
    headers: Headers | None = None
    partition: int | None = None

"""The records that Tailrace publishes, and the headers of a pipeline's own input topic."""

import re
from typing import Any

import msgspec

from tailrace.core.records import Headers, Record

STREAM_HEADER = "stream"
"""Names the stream that a record feeds, if that is not the main one."""
HISTORY_HEADER = "history"
"""Marks an event that is learned without publishing anything."""
ONCE_HEADER = "tailrace-once"
"""Of the events that have one value here, only the first is learned."""
PROVENANCE_HEADER = "tailrace-origin"
"""Holds a `Provenance` as JSON."""
PARTS_HEADER = "tailrace-parts"
"""On the dead letter of a record that is several events: a hexadecimal number with a bit set for each that failed."""
PLACE_IN_FILE = re.compile(r" \([^()]*(\([^()]*\)[^()]*)?, line \d+\)$")
"""Ends the reason for a row that `send` rejected."""
FILE = "(file)"
"""Stands where a topic's name would, for a row of a file. No topic can have this name."""


class RecordAddress(msgspec.Struct, gc=False, frozen=True):
    topic: str
    partition: int
    offset: int


class Part(Record, gc=False):
    """A record, as the source of one of its several events. They are numbered from 0."""

    part: int = 0
    parts: int = 1


class AlertRecord(msgspec.Struct):
    """A record of the alerts topic."""

    id: str
    pipeline: str
    type: str
    subject: str
    message: str
    before: float | None
    after: float | None
    time: str
    input: RecordAddress | None
    details: dict[str, Any]
    by: str | msgspec.UnsetType = msgspec.UNSET


class DeadLetter(msgspec.Struct):
    """A record of the dead-letters topic. `original`, `key` and the values of `headers` are in base 64."""

    id: str
    pipeline: str
    generation: int
    reason: str
    field: str | None
    time: str
    input: RecordAddress
    source: str
    """The topic whose mapping applies, or `(file)`."""
    preview: str
    """The start of `original`, as text."""
    original: bytes | None
    key: bytes | None
    headers: Headers
    truncated: bool
    """The record was over the size limit, and is whole only at `input`."""
    shard: int | None = None
    """With several shards, the one that could not read the record. The others have their own say."""
    first_input: RecordAddress | None = None
    """For a record that has been redriven, where it was first written."""
    attempts: int = 1

    @property
    def origin(self) -> RecordAddress:
        return self.first_input or self.input


class Provenance(msgspec.Struct, omit_defaults=True):
    """Marks a record on a pipeline's own topic that is not in the kind's own names."""

    source: str
    rejected: tuple[str | None, str] | None = None
    """The field and reason, for a row that `send` could not use and hands on as a dead letter."""
    redriven: tuple[int, int] | None = None
    """The generation and offset of the dead letter that this record tries again."""
    timestamp: int | None = None
    """When the record was first written."""
    shard: int | None = None
    """The only shard that is to try it again."""
    first_input: RecordAddress | None = None
    attempts: int = 0
    """How often it has been rejected."""
    place: str = ""
    """For a file's row that is tried again, the ending of its reason that names the file and the line."""


def provenance_of(record: Record) -> Provenance | None:
    if not record.headers or PROVENANCE_HEADER not in record.headers:
        return None
    try:
        return msgspec.json.decode(record.headers[PROVENANCE_HEADER], type=Provenance)
    except ValueError:
        reason = f"the header {PROVENANCE_HEADER} is not one that Tailrace wrote"
        return Provenance(record.topic, rejected=(None, reason))

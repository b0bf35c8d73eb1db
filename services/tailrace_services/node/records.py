"""Alerts and dead letters as the API shows them."""

from typing import Any

import msgspec

from tailrace.core.records import Record
from tailrace.core.times import format_time
from tailrace.sdk.routes import Answer


class InputPosition(Answer):
    topic: str
    partition: int
    offset: int


class Published(Answer):
    id: str
    pipeline: str
    time: str
    """The event's time."""
    input: InputPosition | None
    published: str
    """When it was written to its topic."""
    offset: int
    """Its place in its topic. Pass the latest as `after` to get only newer ones."""


class PublishedAlert(Published):
    type: str
    subject: str
    message: str
    before: float | None
    after: float | None
    details: dict[str, Any]
    by: str | None = None


class PublishedDeadLetter(Published):
    reason: str
    field: str | None
    preview: str
    """The start of the record, as text. The topic holds the original bytes."""


def decode_alert(record: Record) -> PublishedAlert:
    return PublishedAlert.model_validate(_fields(record))


def decode_dead_letter(record: Record) -> PublishedDeadLetter:
    return PublishedDeadLetter.model_validate(_fields(record))


def _fields(record: Record) -> dict[str, Any]:
    fields = msgspec.json.decode(record.value or b"", type=dict[str, Any])
    return fields | {"published": format_time(record.timestamp), "offset": record.offset}

"""Alerts and dead letters as the API shows them."""

from typing import Any, Literal

from tailrace.sdk.routes import Answer

Resolution = Literal["redriven", "reset"]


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
    """The start of the record, as text."""
    first_input: InputPosition
    """Where the record was first written. After a redrive, `input` is its place in the pipeline's own topic."""
    attempts: int
    truncated: bool
    """The record is over the size limit, so it cannot be redriven."""
    state: Literal["open", "resolved"]
    resolution: Resolution | None


class WholeDeadLetter(PublishedDeadLetter):
    record: str
    """As text. Bytes that are not UTF-8 are written as `\\xff`."""
    key: str | None
    headers: dict[str, str]

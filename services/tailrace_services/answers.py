"""What the routes that belong to no kind answer."""

from typing import Any, Literal

from pydantic import Field

from tailrace.jobs.announcements import JobRun
from tailrace.sdk.routes import Answer
from tailrace_services.status import PipelineStatus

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


class Accepted(Answer):
    accepted: int
    """How many events are now durable. They are learned shortly after."""


class Sent(Accepted):
    learned: bool | None = Field(None, exclude_if=lambda value: value is None)
    """With `wait`: whether this node's models now hold them."""


class Pipelines(Answer):
    pipelines: list[PipelineStatus]


class Alerts(Answer):
    alerts: list[PublishedAlert]
    """Oldest first."""
    types: dict[str, int]
    """How many of each type `pipeline` and `since` leave, on all pages."""


class Warned(Accepted):
    warning: str
    """Why the command, which is carried out all the same, may be a mistake."""


class Cause(Answer):
    cause: str
    """A reason, with `…` for what differs between records."""
    count: int


class DeadLetters(Answer):
    dead_letters: list[PublishedDeadLetter]
    """Oldest first."""
    total: int
    """How many there are on all pages."""
    causes: list[Cause]
    """The commonest 20 of all that `state` and `q` leave."""


class Redriven(Answer):
    sent: int
    """Records that will be tried again. One that fails again is open again."""
    too_large: int
    erased: int
    """Records of erased users, which are closed without being learned."""


class ListedRun(JobRun):
    has_report: bool
    """Whether `GET /v1/jobs/{id}/report` has it."""
    overwritten: bool = False
    """Whether `out` now holds the result of another run."""


class Jobs(Answer):
    jobs: list[ListedRun]
    """Newest first."""

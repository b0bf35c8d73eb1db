"""The stateless half of a kind: settings, parsing and routes.

The command line and the HTTP server load it, so it must import neither River nor numba.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Generic

from tailrace.core.batches import each_or_none
from tailrace.core.fields import Fields, Schema
from tailrace.core.inputs import Input
from tailrace.sdk.enricher import Enricher
from tailrace.sdk.guide import Guide
from tailrace.sdk.model import EventT, KindSettings, Model, SettingsT
from tailrace.sdk.routes import Answer, Route
from tailrace.sdk.supervision import Supervision

EVENTS = "events"
"""The stream that a pipeline's `inputs`, `send` and `POST /events` feed."""
COMMANDS = "commands"
"""The stream that routes with no `answer` feed."""


class Kind(ABC, Generic[SettingsT, EventT]):
    """Declares what a pipeline of this kind reads, learns and answers."""

    settings_type: ClassVar[type[KindSettings]]
    event_type: ClassVar[Any]
    """A `msgspec.Struct` or a tagged union of them. Journals store it, so it may only gain optional fields."""
    prediction_type: ClassVar[type[Answer]]
    """Describes `Prediction.fields`, for the published JSON Schema."""
    routes: ClassVar[Sequence[Route]] = ()
    alert_types: ClassVar[Sequence[str]] = ()
    """The types of its alerts, whose counters in `/metrics` then start at zero."""
    template: ClassVar[str | None] = None
    """This kind's keys as commented YAML, not indented, for `tailrace init`. Otherwise all of them are listed."""
    guide: ClassVar[Guide] = Guide()

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @abstractmethod
    def schemas(self) -> Mapping[str, Schema]:
        """Describe `EVENTS`, and each other stream that users can feed, such as labels."""

    def side_inputs(self) -> Mapping[str, Input]:
        """Name the topic of each stream other than `EVENTS` that has one."""
        return {}

    @abstractmethod
    def parse(self, fields: Fields, stream: str) -> EventT:
        """Validate an event or raise `InvalidEvent`. The runtime has taken `time` and the `by` field out."""

    def parse_batch(self, rows: list[Fields], stream: str) -> Sequence[EventT | None]:
        """Return what `parse` would for each row, which may be changed. Override it for speed.

        None is always a safe answer: that record is read again and goes to `parse`, which words any dead letter.
        """
        return each_or_none(partial(self.parse, stream=stream), rows)

    def parse_tombstone(self, key: str, stream: str) -> EventT | None:
        """Return the event that deletes `key`, or None if tombstones mean nothing on this stream.

        `key` is the value of the schema's `identity` in the deleted row, or else the record's key.
        """
        return None

    def opens(self, event: EventT) -> str | None:
        """Return an id by which later events refer to this one. Only pipelines with `by` ask."""
        return None

    def follows(self, event: EventT) -> str | None:
        """Return the id that this event refers to, so that it finds its model without a `by` field."""
        return None

    def erases(self, event: EventT) -> str | None:
        """Return the id of whoever this event erases. With `by`, one that names no value reaches every model."""
        return None

    def concerns(self, event: EventT) -> str | None:
        """Return the id of whoever this event is about, so that a reset does not learn it after their erasure."""
        return None

    def enricher(self) -> Enricher[EventT] | None:
        """Return what adds to events before they are journalled, without loading it. It is for our own kinds."""
        return None

    def supervision(self) -> Supervision | None:
        """If the kind predicts labels, tell jobs how to find its mistakes."""
        return None

    @abstractmethod
    def build(self) -> Model[SettingsT, EventT]:
        """Make an untrained model, importing its learners now. Raise `SettingsError` if none can be made."""


AnyKind = Kind[Any, Any]

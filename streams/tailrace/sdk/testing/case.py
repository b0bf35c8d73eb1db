"""A stream on which to try a kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tailrace.core.fields import Fields
from tailrace.sdk.kind import EVENTS

Addressed = tuple[str, Fields | bytes | None]
"""A stream's name, and an event's fields or its raw bytes."""
Event = Fields | bytes | Addressed


def addressed(event: Event, stream: str = EVENTS) -> Addressed:
    return event if isinstance(event, tuple) else (stream, event)


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    settings: Mapping[str, Any]
    """The pipeline's section of tailrace.yaml, `kind` included."""
    events: Callable[[], Sequence[Event]]
    """Gives the same events each time: dicts of fields, with `time` in Unix seconds, or `(stream, fields)` pairs."""
    queries: Sequence[tuple[str, Mapping[str, Any]]]
    """`(handler, params)` pairs that cover every route."""
    invalid: Sequence[Event]
    """Events that are rejected once half of `events` is learned."""

    def __str__(self) -> str:
        return self.name

    def streams(self) -> list[Addressed]:
        return [addressed(event) for event in self.events()]

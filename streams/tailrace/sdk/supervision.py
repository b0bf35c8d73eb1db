"""What jobs need to know of a kind that predicts labels, in order to study its mistakes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tailrace.core.fields import Fields

LABELS = "labels"
"""The stream of labels that come after their events."""
LINK = "id"
"""The field by which a label names its event."""

Value = bool | int | float | str
PlacedEvent = tuple[str, str | None, Any]
"""Where an event's record is, its `by` value, and the event."""


@dataclass
class Outcome:
    """The event at `place`, and its label if that has come."""

    place: str
    by: str | None
    features: Fields
    target: Value | None


@dataclass(frozen=True)
class Supervision:
    """Such a kind publishes `id` and `prediction` in each prediction, and has the stream `LABELS`.

    `evaluate` tells what became of late labels from the model's counts, above all `matched_labels`.
    """

    wait: float
    """How many seconds may lie between an event and its label."""
    ignored: Sequence[str]
    """Fields that are not features."""
    class_of: Callable[[Value], str] | None
    """Spells a class so that two can be compared. It is None if quantities are predicted."""
    join: Callable[[Iterable[PlacedEvent], Mapping[str, str | None]], Iterator[Outcome]]
    """Given the events, and the id of the prediction made at each place, yields an outcome for each of those places.

    A target may be filled in until the events end.
    """

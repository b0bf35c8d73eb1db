"""An event's named fields: what a kind expects of them, and reading them with errors that name the field."""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tailrace.core.errors import InvalidEvent

Fields = dict[str, Any]
"""One event as JSON values, under the kind's own names."""

FieldType = Literal["id", "text", "number", "boolean", "list", "auto"]
"""What a file's cell becomes. `list` is a list of text; `auto` is whichever scalar the cell looks like."""

MAX_ID_LENGTH = 1024


@dataclass(frozen=True)
class FieldSpec:
    type: FieldType
    description: str
    required: bool = False
    usual_names: tuple[str, ...] = ()
    """What people's own files call it, for proposing a mapping."""


@dataclass(frozen=True)
class Schema:
    """The fields of one stream. `time` is not listed: every event may have one."""

    fields: Mapping[str, FieldSpec]
    others: FieldType | None = None
    """The type of the fields not listed, or None if they are ignored."""
    with_time: bool = False
    """Whether `parse` finds `time`, in Unix milliseconds, among the fields of an event that has a time of its own."""
    timeless: bool = False
    """The rows of a file are no events, so their times are not read."""
    identity: str | None = None
    """The field whose value `parse_tombstone` takes. Without it, that is the record's key."""
    spread: str | None = None
    """A field that may be mapped to a list, which then gives one event for each item, as with `each`."""
    spread_unless: tuple[str, tuple[str, ...]] = ("", ())
    """Another field, and those of its values with which that list stays whole."""


def to_id(value: object, field: str) -> str:
    """Return an id as text, so that 42 and "42" are one id.

    >>> to_id(42, "user"), to_id(42.0, "user"), to_id("007", "user")
    ('42', '42', '007')
    """
    if type(value) is str:
        if not value or value.isspace():
            raise InvalidEvent(field, "is empty")
        if len(value) > MAX_ID_LENGTH:
            raise InvalidEvent(field, f"is longer than {MAX_ID_LENGTH} characters")
        return value
    if type(value) is int:
        return to_id(str(value), field)
    # Past 2**53 a float no longer tells neighbouring ids apart.
    if type(value) is float and value.is_integer() and abs(value) <= 2**53:
        return str(int(value))
    raise wrong_type(value, field, "text or a whole number")


def to_number(value: object, field: str) -> float:
    """Return a finite number. Booleans and text are not numbers."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise wrong_type(value, field, "a number")
    try:
        if math.isfinite(value):
            return float(value)
    except OverflowError:
        pass
    raise wrong_type(value, field, "a finite number")


def wrong_type(value: object, field: str, expected: str) -> InvalidEvent:
    """Make the error for a field that is missing or holds the wrong thing."""
    if value is None:
        return InvalidEvent(field, "is missing")
    return InvalidEvent(field, f"expected {expected}, got {reprlib.repr(value)}")

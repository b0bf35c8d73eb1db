"""Settings that say where events come from and what their fields are called."""

from typing import Annotated, Any, Literal

from pydantic import Field

from tailrace.core.settings import Section

TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class FieldMapping(Section):
    """How someone else's records become a kind's events."""

    fields: dict[str, str | list[str]] = Field(default_factory=dict)
    """Where each field comes from: a name or dotted path, or a list of them, of which the first present."""
    where: dict[str, Any] = Field(default_factory=dict)
    """Keep only the records in which each path has this value, or one of these values."""
    time_format: str | None = None
    """A `strptime` pattern, for times that are not ISO 8601, Unix time or a year."""


class Input(FieldMapping):
    """One topic that a pipeline reads."""

    topic: TopicName
    start: Literal["earliest", "latest"] | int = "earliest"
    """Where a new pipeline begins: `earliest`, `latest` or a time (held as Unix milliseconds)."""

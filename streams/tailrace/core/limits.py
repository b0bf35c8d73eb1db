"""How large input may be."""

from pydantic import Field

from tailrace.core.settings import Seconds, Section

MIB = 1 << 20


class Limits(Section):
    """Input past a limit is refused before it is looked at further."""

    event_bytes: int = Field(MIB, ge=1, le=64 * MIB)
    """The size of one event."""
    depth: int = Field(32, ge=1, le=200)
    """How deeply an event may nest."""
    features: int = Field(10_000, ge=1)
    """The number of fields in one event."""
    request_bytes: int = Field(16 * MIB, ge=1)
    """The size of one HTTP request's body."""
    workbook_bytes: int = Field(128 * MIB, ge=1)
    """The size of a workbook when unpacked. Reading a sheet may take up to four times as much memory."""
    future: Seconds = 86_400
    """How far ahead of the clock an event's time may lie."""

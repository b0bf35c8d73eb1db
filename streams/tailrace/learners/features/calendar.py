"""Where a moment lies in its day and week."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

PREFIX = "time."
"""Begins the name of every calendar field."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def calendar_fields(time: int, zone: str | None = None) -> dict[str, float]:
    """Describe Unix milliseconds by the clocks of a zone, or of UTC. Monday is day 0.

    >>> calendar_fields(1710500400000, "America/New_York")
    {'time.hour': 7.0, 'time.weekday': 4.0}
    """
    moment = _EPOCH + timedelta(milliseconds=time)
    if zone is not None and 1 < moment.year < 9999:
        moment = moment.astimezone(ZoneInfo(zone))
    return {"time.hour": moment.hour + moment.minute / 60, "time.weekday": float(moment.weekday())}

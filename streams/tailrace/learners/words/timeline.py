"""Periods of the UTC calendar, and the clock that says when they are over."""

import datetime
import functools
from collections import deque
from typing import Literal

import numpy as np

PeriodLength = Literal["day", "week", "month", "year"] | int
"""A number is so many years."""

DAY = 86_400_000
WITNESSES = 3
"""How many documents in a row must agree that time has moved on."""
_FAR = 10


class Timeline:
    """Numbers the periods, and follows event time without trusting any single timestamp.

    The clock is the earliest of the last few times. It may go back, so that a run of wrong times is outlived.

    >>> weeks = Timeline("week")
    >>> weeks.label(weeks.period_of(-4 * DAY)), weeks.label(weeks.period_of(-3 * DAY))
    ('1969-W52', '1970-W01')
    """

    def __init__(self, length: PeriodLength) -> None:
        if length not in ("day", "week", "month", "year") and not (type(length) is int and length > 0):
            raise ValueError(f"period must be day, week, month, year or a number of years, not {length!r}")
        self.length = length
        self.recent: deque[int] = deque(maxlen=WITNESSES)

    def period_of(self, time: int) -> int:
        return _period_of_day(time // DAY, self.length)

    def label(self, period: int) -> str:
        if self.length == "day":
            return str(np.datetime64(period, "D"))
        if self.length == "month":
            return str(np.datetime64(period, "M"))
        if self.length == "week":
            thursday = np.datetime64(7 * period, "D")
            year = thursday.astype("datetime64[Y]")
            return f"{year}-W{int((thursday - year).astype(int)) // 7 + 1:02}"
        return f"{period * (1 if self.length == 'year' else self.length):04}"

    def is_over(self, period: int, grace: float) -> bool:
        return len(self.recent) == WITNESSES and period < self.period_of(min(self.recent) - round(grace * 1000))

    def present(self) -> int:
        """Return the period that most of the last documents have reached."""
        return self.period_of(sorted(self.recent)[(len(self.recent) - 1) // 2])

    def is_far(self, period: int) -> bool:
        """Say whether `period` lies far from the last documents, by the measure of their own spacing."""
        if len(self.recent) < WITNESSES:
            return False
        first, middle, last = sorted(map(self.period_of, self.recent))
        return abs(period - middle) > _FAR * (1 + min(middle - first, last - middle))


def to_milliseconds(time: datetime.date) -> int:
    """Return Unix milliseconds. A date, or a time with no zone, is read as UTC."""
    if not isinstance(time, datetime.datetime):
        time = datetime.datetime.combine(time, datetime.time())
    return round(time.replace(tzinfo=time.tzinfo or datetime.UTC).timestamp() * 1000)


@functools.lru_cache(maxsize=256)
def _period_of_day(day: int, length: PeriodLength) -> int:
    if length == "day":
        return day
    if length == "week":
        return (day + 3) // 7  # Day 0 was a Thursday.
    month = int(np.datetime64(day, "D").astype("datetime64[M]").astype(int))
    if length == "month":
        return month
    return (1970 + month // 12) // (1 if length == "year" else length)

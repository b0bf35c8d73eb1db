"""Reads a file's times in one way, settled by looking at many of them."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.times import AmbiguousTime, DateOrder, date_order, parse_time, read_time
from tailrace.formats.files.sources import Source
from tailrace.formats.mapping import TIME, outcome

Sample = Sequence[tuple[int, Any]]
"""Times as they are written, with their line numbers."""

TIME_NAMES = (
    "time",
    "timestamp",
    "ts",
    "datetime",
    "event_time",
    "created_at",
    "date",
    "year",
    "publication_year",
    "py",
)
SERIAL_DAYS = range(10_000, 80_000)  # How spreadsheets count the days from 1927 to 2119.
_IF_SECONDS = "if they all count seconds, set `time_format` to unix"


def time_reader(
    source: Source, time_format: str | None, sample: Sample, every_time: Callable[[], Iterable[Any]]
) -> Callable[[Any], int]:
    """Choose how to read the times. `every_time` reads the file again, and is called only if the sample is in doubt."""
    if time_format is not None or (median := median_number([value for _, value in sample])) is None:
        order = None if time_format else _settle_order(source, sample, every_time)
        return lambda value: read_time(value, time_format, TIME, order)
    if int(median) in SERIAL_DAYS:
        doubt = "could count days, as a spreadsheet does, or seconds; set `time_format` to excel or unix"
        raise source.error(f"{TIME}: {sample[0][1]!r:.40} {doubt}", sample[0][0])
    if 1400 <= median <= 2200:
        return _read_year
    if 0 <= median < 10**8 and (median < 10**7 or parse_time(median) == round(median * 1000)):
        # Seconds since the start of a recording, which do not turn into a year at 2024 or a date at 20240315.
        return lambda value: read_time(value, "unix", TIME, None)
    return _read_unix


def _read_unix(value: Any) -> int:
    if type(value) is str and len(value) < 20 and value.isdecimal():
        value = int(value)
    return value * 1000 if type(value) is int and 10**8 <= value < 10**11 else parse_time(value)


def as_number(value: Any) -> float | None:
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError):
        return None
    return number if number - number == 0 else None


def median_number(values: Sequence[Any]) -> float | None:
    """Return None unless most of the values that are present are numbers."""
    numbers = [number for number in map(as_number, values) if number is not None]
    return statistics.median_low(numbers) if 2 * len(numbers) > len(values) - values.count(None) else None


def _read_year(value: Any) -> int:
    if (number := as_number(value)) is not None and not (number.is_integer() and 1000 <= number <= 9999):
        raise InvalidEvent(TIME, f"expected a year, as in the other rows, got {value!r:.40}; {_IF_SECONDS}")
    return parse_time(value)


def _settle_order(source: Source, sample: Sample, every_time: Callable[[], Iterable[Any]]) -> DateOrder | None:
    shown = {order: (line, value) for line, value in reversed(sample) if (order := date_order(value))}
    if len(shown) == 2:
        (line, day_first), (other_line, month_first) = shown["day"], shown["month"]
        doubt = f"{day_first!r} has the day first, but {month_first!r} on line {other_line} has the month first"
        raise source.error(f"{TIME}: {doubt}; set `time_format` to the one that is right", line)

    def doubts() -> list[tuple[str, int]]:
        found = ((outcome(lambda text: read_time(text, None, TIME, order), value), line) for line, value in sample)
        return [(str(error), line) for error, line in found if isinstance(error, AmbiguousTime)]

    order = next(iter(shown), None)
    # One odd date among clear ones is that row's fault, and no setting would mend it.
    if 2 * len(doubts()) >= max(1, sum(isinstance(value, str) and value[:4].isdigit() for _, value in sample)):
        order = order or next(filter(None, map(date_order, every_time())), None)
        if left := doubts():
            raise source.error(*left[0])
    return order

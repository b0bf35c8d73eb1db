"""Reads a file's times in one way, settled by looking at many of them."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.times import AmbiguousTime, DateOrder, date_order, parse_time, read_time
from tailrace.formats.files.sources import Source
from tailrace.formats.mapping import TIME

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
"""What files usually call an event's time. Web of Science's name is PY."""

_SERIAL_DAYS = range(10_000, 80_000)  # How spreadsheets count the days from 1927 to 2119.


def time_reader(
    source: Source, time_format: str | None, sample: Sample, every_time: Callable[[], Iterable[Any]]
) -> Callable[[Any], int]:
    """Choose how to read the times. `every_time` reads the file again, and is called only if the sample is in doubt."""
    if time_format is not None:
        return lambda value: read_time(value, time_format, TIME, None)
    numbers = [number for _, value in sample if (number := as_number(value)) is not None]
    if 2 * len(numbers) > len(sample):
        return _number_reader(source, sample, statistics.median_low(numbers))
    order = _settle_order(source, sample, every_time)
    return lambda value: read_time(value, None, TIME, order)


def as_number(value: Any) -> float | None:
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (ValueError, TypeError, OverflowError):
        return None
    return number if number - number == 0 else None


def looks_like_serial_days(median: float) -> bool:
    return int(median) in _SERIAL_DAYS


def _number_reader(source: Source, sample: Sample, median: float) -> Callable[[Any], int]:
    if looks_like_serial_days(median):
        line, value = sample[0]
        doubt = "could count days, as a spreadsheet does, or seconds; set `time_format` to excel or unix"
        raise source.error(f"{TIME}: {value!r:.40} {doubt}", line)
    if 1400 <= median <= 2200:
        return _read_year
    if 0 <= median < 10**8 and (median < 10**7 or parse_time(median) == round(median * 1000)):
        # Seconds since the start of a recording, which do not turn into a year at 2024 or a date at 20240315.
        return lambda value: read_time(value, "unix", TIME, None)
    return _read_unix


def _read_year(value: Any) -> int:
    number = as_number(value)
    if number is not None and not (number.is_integer() and 1000 <= number <= 9999):
        raise InvalidEvent(TIME, f"expected a year, as in the other rows, got {value!r:.40}")
    return parse_time(value)


def _read_unix(value: Any) -> int:
    if type(value) is str and len(value) < 20 and value.isdecimal():
        return parse_time(int(value))
    return parse_time(value)


def _settle_order(source: Source, sample: Sample, every_time: Callable[[], Iterable[Any]]) -> DateOrder | None:
    shown = {order: (line, value) for line, value in reversed(sample) if (order := _order_of(value))}
    if len(shown) == 2:
        (line, day_first), (other_line, month_first) = shown["day"], shown["month"]
        doubt = f"{day_first!r} has the day first, but {month_first!r} on line {other_line} has the month first"
        raise source.error(f"{TIME}: {doubt}; set `time_format` to the one that is right", line)
    order = next(iter(shown), None)
    doubts = _doubts(sample, order)
    # One odd date among clear ones is that row's fault, and no setting would mend it.
    if not doubts or 2 * len(doubts) < sum(isinstance(value, str) and value[:4].isdigit() for _, value in sample):
        return order
    if order is None and (order := next(filter(None, map(_order_of, every_time())), None)):
        doubts = _doubts(sample, order)
    if doubts:
        raise source.error(str(doubts[0][1]), doubts[0][0])
    return order


def _order_of(value: Any) -> DateOrder | None:
    return date_order(value) if isinstance(value, str) else None


def _doubts(sample: Sample, order: DateOrder | None) -> list[tuple[int, AmbiguousTime]]:
    doubts = []
    for line, value in sample:
        try:
            read_time(value, None, TIME, order)
        except AmbiguousTime as error:
            doubts.append((line, error))
        except InvalidEvent:
            pass
    return doubts

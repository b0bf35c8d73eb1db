"""Recognises a column of times, and proposes its `time_format`."""

import statistics
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.times import AmbiguousTime, date_order, parse_time
from tailrace.formats.files.file_times import as_number, looks_like_serial_days
from tailrace.formats.files.tables import Table
from tailrace.formats.mapping import look_up

_DATES = ["%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %y", "%y %m %d"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S.%f"]
_PATTERNS = [date.replace(" ", mark) + clock for date in _DATES for mark in "/-. " for clock in _CLOCKS]
_MOST_ROWS = 200_000
_MOST_TIMES = 5000


def holds_times(values: Sequence[Any]) -> bool:
    """Say whether most of a column can be read as times, with some `time_format` or with none."""
    present = [value for value in values if value is not None][:50]
    return 2 * sum(map(_is_time, present)) > len(present)


def holds_dates(values: Sequence[Any], numbers_too: bool) -> bool:
    """Say whether a column holds written dates or, with `numbers_too`, numbers that are large enough to be dates."""
    median = _median(values)
    if median is None:
        return holds_times(values)
    return numbers_too and (median >= 10**7 or looks_like_serial_days(median))


def _is_time(value: Any) -> bool:
    try:
        parse_time(value)
    except InvalidEvent as error:
        return isinstance(error, AmbiguousTime) or (type(value) is not bool and as_number(value) is not None)
    return True


def _median(values: Sequence[Any]) -> float | None:
    present = [value for value in values if value is not None]
    numbers = [number for number in map(as_number, present) if number is not None]
    return statistics.median(numbers) if 2 * len(numbers) > len(present) else None


def guess_time_format(table: Table, path: str, values: Sequence[Any]) -> tuple[str, str] | None:
    """Return a `time_format` and a sentence about it, or None if the times need none. It may read on in `table`."""
    if (median := _median(values)) is not None:
        if looks_like_serial_days(median):
            return "excel", f"{path} seems to count days, as a spreadsheet does. Check this."
        if median >= 10**17:
            return "unix_ns", f"{path} counts nanoseconds."
        return ("unix_us", f"{path} counts microseconds.") if median >= 10**14 else None
    texts = list(dict.fromkeys(value for value in values if isinstance(value, str)))
    if not any(map(_needs_format, texts)):
        return None
    texts = list(filter(_is_time, texts))
    fitting = [pattern for pattern in _PATTERNS if _read_all(texts, pattern)]
    if len(fitting) > 1:
        later = dict.fromkeys(str(look_up(row, path)).strip() for _, row in islice(table.objects(), _MOST_ROWS))
        texts = list(filter(_is_time, list(later)[:: 1 + len(later) // _MOST_TIMES]))
        fitting = [pattern for pattern in fitting if _read_all(texts, pattern)]
    if not fitting:
        return None
    if len(fitting) == 1:
        return fitting[0], f'{path} is written as "{fitting[0]}".'
    best, other = sorted(fitting, key=lambda pattern: _distance_travelled(_read_all(texts, pattern)))[:2]
    return best, f'{path} is read as "{best}", but {texts[0]} could also be "{other}". Check this.'


def _needs_format(text: str) -> bool:
    try:
        parse_time(text)
    except InvalidEvent as error:
        return isinstance(error, AmbiguousTime)
    return date_order(text) is not None


def _read_all(texts: list[str], pattern: str) -> list[int]:
    try:
        return [parse_time(text, pattern) for text in texts]
    except InvalidEvent:
        return []


def _distance_travelled(times: list[int]) -> int:
    """Rows tend to follow each other closely in time, so the right reading makes the smaller jumps."""
    return sum(abs(later - earlier) for earlier, later in pairwise(times))

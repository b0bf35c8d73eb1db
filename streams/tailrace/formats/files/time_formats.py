"""Recognises a column of times, and proposes its `time_format`."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.times import AmbiguousTime, date_order, parse_time
from tailrace.formats.files.file_times import SERIAL_DAYS, as_number, median_number
from tailrace.formats.files.tables import Table
from tailrace.formats.mapping import look_up, outcome

_DATES = ["%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %y", "%y %m %d"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S.%f"]
_PATTERNS = [date.replace(" ", mark) + clock for date in _DATES for mark in "/-. " for clock in _CLOCKS]


def holds_times(values: Sequence[Any]) -> bool:
    """Say whether most of a column can be read as times, with some `time_format` or with none."""
    present = [value for value in values if value is not None][:50]
    return 2 * sum(map(_is_time, present)) > len(present)


def holds_dates(values: Sequence[Any], numbers_too: bool) -> bool:
    """Say whether a column holds written dates or, with `numbers_too`, numbers that are large enough to be dates."""
    median = median_number(values)
    return holds_times(values) if median is None else numbers_too and (median >= 10**7 or int(median) in SERIAL_DAYS)


def _is_time(value: Any) -> bool:
    is_number = type(value) is not bool and as_number(value) is not None
    return is_number or type(outcome(parse_time, value)) is not InvalidEvent


def guess_time_format(table: Table, path: str, values: Sequence[Any]) -> tuple[str, str] | None:
    """Return a `time_format` and a sentence about it, or None if the times need none. It may read on in `table`."""
    if (median := median_number(values)) is not None:
        if int(median) in SERIAL_DAYS:
            return "excel", f"{path} seems to count days, as a spreadsheet does. Check this."
        unit, name = ("unix_ns", "nanoseconds") if median >= 10**17 else ("unix_us", "microseconds")
        return (unit, f"{path} counts {name}.") if median >= 10**14 else None
    texts = [text for text in dict.fromkeys(value for value in values if isinstance(value, str)) if _is_time(text)]
    if not any(date_order(text) or isinstance(outcome(parse_time, text), AmbiguousTime) for text in texts):
        return None
    if len(fitting := _readings(texts, _PATTERNS)) > 1:
        later = list(dict.fromkeys(str(look_up(row, path)).strip() for _, row in islice(table.objects(), 200_000)))
        texts = list(filter(_is_time, later[:: 1 + len(later) // 5000]))
        fitting = _readings(texts, fitting)
    if len(fitting) > 1:
        return fitting[0], f'{path} is read as "{fitting[0]}", but {texts[0]} could also be "{fitting[1]}". Check this.'
    return (fitting[0], f'{path} is written as "{fitting[0]}".') if fitting else None


def _readings(texts: list[str], patterns: list[str]) -> list[str]:
    """List the patterns that fit. Rows tend to follow each other closely, so that with the smallest jumps is first."""

    def distance(pattern: str) -> int:
        times = [parse_time(text, pattern) for text in texts]
        return sum(abs(later - earlier) for earlier, later in pairwise(times))

    found = {pattern: outcome(distance, pattern) for pattern in (patterns if texts else ())}
    return sorted((pattern for pattern in found if isinstance(found[pattern], int)), key=distance)

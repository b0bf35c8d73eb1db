"""Times as people write them, and as Tailrace holds them: Unix milliseconds."""

import re
import reprlib
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Literal

from tailrace.core.errors import InvalidEvent

__all__ = ["AmbiguousTime", "DateOrder", "check_time_format", "date_order", "format_time", "parse_time", "read_time"]

DateOrder = Literal["day", "month"]
"""Which comes first in a date such as 03/04/2024."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MILLISECOND = timedelta(milliseconds=1)
_DAY = 86_400_000
_EARLIEST, _LATEST = -62_135_596_800_000, 253_402_300_799_999  # The years 1 and 9999.
_FIRST_MILLISECONDS = 10**11  # 1973 in milliseconds, and 5138 in seconds.
_LONGEST = 100

# For each `time_format` that counts: milliseconds in a unit, as a fraction, and the time of zero.
_UNITS = {
    "unix": (1000, 1, 0),
    "unix_ms": (1, 1, 0),
    "unix_us": (1, 1000, 0),
    "unix_ns": (1, 1_000_000, 0),
    "unix_days": (_DAY, 1, 0),
    "excel": (_DAY, 1, -25_569 * _DAY),
}

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?", re.ASCII)
_ORNAMENTS = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +|(?<=\d)(?:st|nd|rd|th)")
_CLOCK = re.compile(
    r"(?:t|,? +(?:at +)?|:)(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)? *([ap]\.?m\.?)? *(?:z|utc|gmt)? *"
    r"(?:([-+][01]?\d):?([0-5]\d)?)?(?: *(?:utc|\[[\w/+-]+\]|\([a-z ]+\)))?( \d{4})?$"
)
_DATE = re.compile(r"(?!\d+[., ]+\d+$)((\d\d?(?!\d)|\d{4}(?!\d)|[a-z]{3,9})([-/., ]+(?!$))?){2,3}\.?")
"""What dateutil is asked to read, since it finds a date in nearly anything."""
_YEAR_LAST = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?|[a-z]{3})\2 ?(\d{4}|\d\d)")


class AmbiguousTime(InvalidEvent):
    """A time can be read in more than one way. The message offers the `time_format` for each."""


def parse_time(value: object, time_format: str | None = None, field: str = "time") -> int:
    """Return Unix milliseconds, or raise `InvalidEvent`. A time with no zone is UTC.

    >>> parse_time("2024-03-15T12:00:00+01:00"), parse_time(1710500400), parse_time("15 March 2024 11:00")
    (1710500400000, 1710500400000, 1710500400000)
    >>> format_time(parse_time(1790)), format_time(parse_time("03/04/2024", "%d/%m/%Y"))
    ('1790-01-01T00:00:00Z', '2024-04-03T00:00:00Z')
    """
    if type(value) is int and time_format is None:
        if 10**8 <= value < _FIRST_MILLISECONDS:
            return value * 1000
        if 10**12 <= value < 10**13:
            return value
    return read_time(value, time_format, field, None)


def read_time(value: object, time_format: str | None, field: str, order: DateOrder | None) -> int:
    """Do as `parse_time`, for a caller who has seen from other dates whether day or month comes first."""
    if type(value) is str and time_format is None and value[4:5] == "-":
        try:
            moment = datetime.fromisoformat(value)
            if 1 < moment.year < 9999:
                return _from_datetime(moment)
        except ValueError:
            pass
    try:
        time = _milliseconds(value, time_format, order)
    except AmbiguousTime as error:
        raise AmbiguousTime(field, f"{reprlib.repr(value)} {error.reason}") from None
    except (ValueError, OverflowError):
        expected = "ISO 8601, Unix seconds or milliseconds, or a year; `time_format` covers the rest"
        if time_format is not None:
            expected = f"a time in the `time_format` {time_format!r}"
        raise InvalidEvent(field, f"got {reprlib.repr(value)}, but expected {expected}") from None
    if not _EARLIEST <= time <= _LATEST:
        advice = "" if time_format else "; for micro- or nanoseconds set `time_format` to unix_us or unix_ns"
        raise InvalidEvent(field, f"{reprlib.repr(value)} is outside the years 1 to 9999{advice}")
    return time


@lru_cache(maxsize=1)  # The records of a busy topic share their milliseconds.
def format_time(ms: int) -> str:
    """Write Unix milliseconds as ISO 8601 in UTC.

    >>> format_time(1710500400000), format_time(-1)
    ('2024-03-15T11:00:00Z', '1969-12-31T23:59:59.999Z')
    """
    minutes, rest = divmod(ms, 60_000)
    if rest % 1000:
        return f"{_format_minute(minutes)}{_TWO_DIGITS[rest // 1000]}.{rest % 1000:03d}Z"
    return f"{_format_minute(minutes)}{_TWO_DIGITS[rest // 1000]}Z"


_TWO_DIGITS = [f"{number:02d}" for number in range(60)]


@lru_cache(maxsize=1024)
def _format_minute(minutes: int) -> str:
    return (_NAIVE_EPOCH + timedelta(0, minutes * 60)).isoformat()[:17]


def date_order(text: object) -> DateOrder | None:
    """Say which comes first, if this date shows it.

    >>> date_order("25/03/2024"), date_order("3/25/2024 10:00"), date_order("03/04/2024")
    ('day', 'month', None)
    """
    match = re.match(r"\s*(\d\d?)([-/])(\d\d?)\2\d{4}(?!\d)", str(text)[:_LONGEST])
    first, second = (int(match[1]), int(match[3])) if match else (0, 0)
    return "day" if second <= 12 < first <= 31 else "month" if first <= 12 < second <= 31 else None


def check_time_format(time_format: str) -> str:
    """Raise ValueError unless this names a unit, or is a pattern that `strptime` can read a year with."""
    if time_format in _UNITS:
        return time_format
    if not re.search("%[YyGcx]", time_format):
        raise ValueError(f"write a strptime pattern with a year, such as %d/%m/%Y, or one of: {', '.join(_UNITS)}")
    try:
        datetime.strptime(_EPOCH.strftime(time_format), time_format)
    except re.error:
        raise ValueError(f"{time_format!r} uses a directive twice") from None
    return time_format


def _milliseconds(value: object, time_format: str | None, order: DateOrder | None) -> int:
    if isinstance(value, str):
        if len(value) > _LONGEST:
            raise ValueError
        return _from_text(value.strip(), time_format, order)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _from_number(value, time_format)
    if isinstance(value, date):
        return _from_datetime(value if isinstance(value, datetime) else datetime(value.year, value.month, value.day))
    raise ValueError


def _from_datetime(moment: datetime) -> int:
    return (moment - (_NAIVE_EPOCH if moment.tzinfo is None else _EPOCH)) // _MILLISECOND


def _from_number(number: float, time_format: str | None) -> int:
    if time_format is None:
        if 1000 <= number <= 9999 and number == int(number):
            return _from_datetime(datetime(int(number), 1, 1))
        if (compact := _compact_date(number)) is not None:
            return compact
        time_format = "unix" if abs(number) < _FIRST_MILLISECONDS else "unix_ms"
    if time_format not in _UNITS:
        return _from_pattern(str(number), time_format)
    times, over, zero = _UNITS[time_format]
    return zero + (number * times // over if isinstance(number, int) else round(number * times / over))


def _compact_date(number: float) -> int | None:
    """Read 20240315 and 20240315120000, which as Unix times would be in 1970 and 2611."""
    digits = str(int(number))
    if number != int(number) or len(digits) not in (8, 14) or not "1700" <= digits[:4] <= "2199":
        return None
    try:
        return _from_datetime(datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}"))
    except ValueError:
        return None


def _from_text(text: str, time_format: str | None, order: DateOrder | None) -> int:
    if time_format is not None and time_format not in _UNITS:
        return _from_pattern(text, time_format)
    if time_format == "excel":
        text = text.replace(",", ".")
    if text[4:5] != "-" and (number := _NUMBER.fullmatch(text)):
        if len(text) == 4 and text[0] == "0" and text.isdigit() and time_format is None:
            return _from_datetime(datetime(int(text), 1, 1))
        return _from_number(float(text) if number[1] else int(text), time_format)
    if time_format is not None:
        raise ValueError
    try:
        return _from_datetime(datetime.fromisoformat(text))
    except ValueError:
        return _from_spelling(" ".join(text.lower().split()), order)


@lru_cache(maxsize=1024)
def _from_pattern(text: str, pattern: str) -> int:
    return _from_datetime(datetime.strptime(text, pattern))


@lru_cache(maxsize=1024)
def _from_spelling(text: str, order: DateOrder | None) -> int:
    """dateutil is slow, and takes GMT+1 for an hour behind, so it reads the day and the hour, which times share."""
    if not (clock := _CLOCK.search(text)):
        return _day(text, order, "")
    hour, minute, second, fraction, half, ahead, minutes_ahead, year = clock.groups("")
    pattern = f" %{'I' if half else 'H'}:%M{':%S' if second else ''}{' %p' if half else ''}"
    start = _day(text[: clock.start()] + year, order, pattern) + _hour(hour, half, ahead, minutes_ahead)
    return start + int(minute) * 60_000 + int(second or 0) * 1000 + int(fraction.ljust(3, "0")[:3])


@lru_cache(maxsize=1024)
def _hour(hour: str, half: str, ahead: str, minutes: str) -> int:
    from dateutil.parser import parse

    return _from_datetime(parse(f"{hour}:00{half} {ahead or '+0'}:{minutes or '00'}", default=_NAIVE_EPOCH))


@lru_cache(maxsize=1 << 15)
def _day(text: str, order: DateOrder | None, clock_pattern: str) -> int:
    from dateutil.parser import parse

    if not _DATE.fullmatch(text := _ORNAMENTS.sub("", text)):
        raise ValueError
    if match := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = match.groups()
        if len(year) == 2:
            patterns = ("%d %m %y", "%m %d %y") if second.isdigit() else ("%d %b %y", "%y %b %d")
            raise _either("does not show which part is the year", patterns, mark, clock_pattern)
        # Nobody puts the month first with dots.
        order = "day" if mark == "." or second.isalpha() else order or date_order(text)
        if order is None and int(first) != int(second) and 1 <= int(first) <= 12 and 1 <= int(second) <= 12:
            raise _either("could have the day or the month first", ("%d %m %Y", "%m %d %Y"), mark, clock_pattern)
    # dateutil takes from `default` whatever is not written, and swaps a day and a month that do not fit.
    day_first = bool(match) and order == "day"
    moment, other = (parse(text, dayfirst=day_first, default=datetime(each, each, 1)) for each in (1, 5))
    leading = match or re.fullmatch(r"\d{4}\W+(\d+)\W+\d+", text)
    swapped = leading and int(leading[1]) != (moment.day if day_first else moment.month)
    if moment != other or swapped or f"{moment.year:04d}" not in text:
        raise ValueError
    return _from_datetime(moment)


def _either(doubt: str, patterns: tuple[str, str], separator: str, clock_pattern: str) -> AmbiguousTime:
    one, other = (pattern.replace(" ", separator) + clock_pattern for pattern in patterns)
    return AmbiguousTime(None, f'{doubt}; set `time_format` to "{one}" or "{other}"')

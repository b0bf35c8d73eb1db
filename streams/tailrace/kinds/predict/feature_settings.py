"""The `features` section of a `predict` pipeline."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tailrace.core.settings import Seconds, Section, suggest
from tailrace.learners.features.text import BUCKETS

Stat = Literal["count", "sum", "mean", "min", "max", "deviation", "last", "since_last", "distinct"]
MAX_LATENESS = 10
"""In lengths of the window."""
_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_FUNCTION = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str | int) else given


def _known_stat(given: object) -> object:
    if given in ("lag", "lags"):
        raise ValueError("lags have a key of their own, as in `lags: [1, 2, 24]`")
    if given not in get_args(Stat):
        meant = {"std": "deviation", "avg": "mean", "average": "mean", "nunique": "distinct"}.get(str(given), given)
        raise ValueError(f"unknown statistic {given!r}; {suggest(meant, get_args(Stat))}")
    return given


def _refuse_repeats(key: str, items: Iterable[object]) -> None:
    for item, count in Counter(items).items():
        if count > 1:
            raise ValueError(f"`{key}` lists {item!r} more than once")


Name = Annotated[str, Field(min_length=1, max_length=200)]
OneOrMore = BeforeValidator(_as_list, json_schema_input_type=str | list[str])


class WindowSettings(Section):
    """Statistics of the events, or the labels, that came shortly before an event."""

    of: Name | None = None
    """A field, or the target. Leave it out to count events."""
    by: Annotated[list[Name], Field(max_length=8), OneOrMore] = Field(default_factory=list)
    """A field or several. Only entries that agree with the event in them count."""
    over: Seconds
    """How far back the window reaches."""
    stats: list[Annotated[Stat, BeforeValidator(_known_stat)]] | None = None
    """By default `mean` and `count`, or `count` alone without `of`."""
    lags: list[Annotated[int, Field(ge=1)]] = Field(default_factory=list, max_length=64)
    """Adds the values so many entries ago, if they are in the window. 1 is the latest."""
    lateness: Seconds | None = None
    """How far an event's time may lag behind the stream's and still find all its entries. By default, `over`."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not 0.001 <= self.over <= 36_500 * 86_400:
            raise ValueError("`over` must be between 1ms and 36500d")
        if (self.lateness or 0) > MAX_LATENESS * self.over:
            raise ValueError(f"`lateness` may be at most {MAX_LATENESS} times `over`")
        _refuse_repeats("by", self.by)
        _refuse_repeats("stats", self.statistics)
        _refuse_repeats("lags", self.lags)
        if not (self.statistics or self.lags):
            raise ValueError("a window needs `stats` or `lags`")
        if self.of is None and (self.lags or set(self.statistics) - {"count", "since_last"}):
            raise ValueError("without `of`, a window has only `count` and `since_last`")
        if reserved := {"id", "time"}.intersection([self.of, *self.by]):
            raise ValueError(f"a window cannot use {min(reserved)!r}; give that field a second name with `fields`")
        return self

    @property
    def statistics(self) -> list[Stat]:
        if self.stats is not None:
            return self.stats
        return ["count"] if self.of is None else ["mean", "count"]

    @property
    def milliseconds(self) -> int:
        return round(self.over * 1000)

    @property
    def pattern(self) -> tuple[str, str]:
        """What stands before and after the statistic in a feature's name.

        >>> "mean".join(WindowSettings(of="delay", by="origin", over="60m").pattern)
        'delay.mean_1h_by_origin'
        """
        over = self.milliseconds
        length = next(f"{over // size}{unit}" for unit, size in _UNITS.items() if over % size == 0)
        return f"{self.of or 'events'}.", f"_{length}" + (f"_by_{'_and_'.join(self.by)}" if self.by else "")

    @property
    def name(self) -> str:
        """Windows of one name hold the same entries."""
        return "*".join(self.pattern)


class FeatureSettings(Section):
    """Features that the pipeline computes from what was known at the time of an event."""

    calendar: bool | str = True
    """Calendar fields for events with a time of their own: true for UTC, a zone such as `Europe/Paris`, or false."""
    windows: list[WindowSettings] = Field(default_factory=list, max_length=64)
    functions: Annotated[list[str], Field(max_length=16), OneOrMore] = Field(default_factory=list)
    """Your own, as `package.module:function`. Each takes the fields and the time, and returns features to add."""
    text: Annotated[list[Name], Field(max_length=64), OneOrMore] = Field(default_factory=list)
    """Fields that hold free text, which becomes hashed words."""
    text_buckets: int = Field(BUCKETS, ge=2, le=2**20)
    """How many features the words of one field are hashed to."""
    max_keys: int = Field(1_000_000, ge=1)
    """How many keys all windows hold together. The least recently used leaves the window that has most."""
    max_entries: int = Field(10_000_000, ge=1000)
    """How many entries all windows hold together. Keys leave as for `max_keys`."""
    max_entries_per_key: int = Field(10_000, ge=200, le=1_000_000)
    """A key's older entries are kept only as sums, which makes the start of its window approximate."""

    @field_validator("calendar")
    @classmethod
    def _is_a_zone(cls, calendar: bool | str) -> bool | str:
        if isinstance(calendar, bool):
            return calendar
        if calendar in ("true", "false"):  # As an environment variable gives them.
            return calendar == "true"
        try:
            ZoneInfo(calendar)
        except (KeyError, ValueError, OSError):
            hint = suggest(calendar, available_timezones())
            hint = hint if hint.endswith("?") else "expected true, false or a name such as 'America/New_York'"
            raise ValueError(f"unknown time zone {calendar!r}; {hint}") from None
        return calendar

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        _refuse_repeats("windows", (window.name for window in self.windows))
        _refuse_repeats("functions", self.functions)
        _refuse_repeats("text", self.text)
        for function in self.functions:
            if not _FUNCTION.fullmatch(function):
                raise ValueError(f"write the function {function!r} as `package.module:function`")
        if any(lag > self.max_entries_per_key for window in self.windows for lag in window.lags):
            raise ValueError(f"a lag may be at most `max_entries_per_key`, which is {self.max_entries_per_key:,}")
        if self.max_entries < 2 * self.max_entries_per_key:
            raise ValueError("`max_entries` must be at least twice `max_entries_per_key`")
        return self

    @property
    def zone(self) -> str | None:
        return self.calendar if isinstance(self.calendar, str) else None

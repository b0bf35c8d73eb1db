"""Computes an event's further features: hashed words, calendar fields, windows and the user's own functions."""

import contextlib
import functools
import pkgutil
import reprlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from tailrace.core.errors import InvalidEvent, SettingsError
from tailrace.core.fields import MAX_ID_LENGTH
from tailrace.core.state import State
from tailrace.kinds.predict.events import LARGEST, Features, Target, category
from tailrace.kinds.predict.feature_settings import FeatureSettings
from tailrace.learners.clock import Clock
from tailrace.learners.features.calendar import calendar_fields
from tailrace.learners.features.series import TEXT
from tailrace.learners.features.text import hashed_words
from tailrace.learners.features.windows import Window, joint_code, text_code

Function = Callable[[Features, datetime], object]
MAX_FEATURES = 10_000
"""How many features one function may return."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Feed(NamedTuple):
    """A window, and the fields that it reads."""

    window: Window
    of: str | None
    by: list[str]


class Derived:
    """`x` is an event's features, and `context` is those and the fields that `ignore` hides. Times are Unix ms."""

    def __init__(self, settings: FeatureSettings, target: str) -> None:
        self._target = target
        self._windows: dict[str, Window] = {}
        self._clock = Clock()
        self._evicted = 0
        self.configure(settings)

    def configure(self, settings: FeatureSettings) -> None:
        if any(self._target in window.by for window in settings.windows):
            raise SettingsError(f"features.windows: `by` cannot be the target {self._target!r}, which is not known yet")
        self._functions = {name: _imported(name) for name in settings.functions}
        self._settings = settings
        self._windows = {
            each.name: self._windows.get(each.name) or Window(each.milliseconds) for each in settings.windows
        }
        self._feeds = []
        for each, window in zip(settings.windows, self._windows.values(), strict=True):
            lateness = each.over if each.lateness is None else each.lateness
            window.configure(each.pattern, each.statistics, each.lags, round(lateness * 1000))
            self._feeds.append(_Feed(window, each.of, each.by))
        self._of_labels = [feed for feed in self._feeds if feed.of == self._target]
        self._of_events = [feed for feed in self._feeds if feed.of != self._target]
        self.needs = frozenset(field for feed in self._of_labels for field in feed.by)
        """The fields of a context that `label` reads."""
        self._make_room()

    def features(self, x: Features, context: Features, time: int, dated: bool) -> Features:
        """Return `x` with all that is computed from it and from earlier events. Nothing changes."""
        settings, features = self._settings, x.copy()
        for name in settings.text:
            if name in x:
                features |= hashed_words(name, category(features.pop(name)), settings.text_buckets)
        if dated and settings.calendar:
            features |= calendar_fields(time, settings.zone)
        for window, _, by in self._feeds:
            if (key := _key(by, context)) is not None:
                window.describe(key, time, features)
        for name, function in self._functions.items():
            features |= _call(name, function, context | features, time, settings.zone)
            features = {feature: value for feature, value in features.items() if value is not None}
        return features

    def observe(self, context: Features, time: int) -> None:
        """Add an event that has been predicted to the windows of ordinary fields."""
        if self._feeds:
            self._clock.tick(time)
        if self._of_events:
            now = self._clock.now
            for feed in self._of_events:
                if (value := 0.0 if feed.of is None else context.get(feed.of)) is not None:
                    self._add(feed, context, value, time, now)
            self._make_room()

    def label(self, context: Features, target: Target, time: int) -> None:
        """Add a label that arrived at `time` to the windows of the target, under the keys of its event."""
        if self._of_labels:
            now = self._clock.now
            for feed in self._of_labels:
                self._add(feed, context, target, time, now)
            self._make_room()

    def _add(self, feed: _Feed, context: Features, value: Target, time: int, now: int | None) -> None:
        if (key := _key(feed.by, context)) is not None:
            if (code := _code(value)) >= TEXT:
                feed.window.name_text(code, category(value))
            feed.window.add(key, code, time, now, self._settings.max_entries_per_key)

    def _make_room(self) -> None:
        windows, keys, entries = self._windows.values(), 0, 0
        for window in windows:
            keys += len(window.entries)
            entries += window.size
        while keys > self._settings.max_keys or entries > self._settings.max_entries:
            by_keys = keys > self._settings.max_keys
            fullest = max(windows, key=lambda window: len(window.entries) if by_keys else window.size)
            keys, entries = keys - 1, entries - fullest.evict()
            self._evicted += 1

    def sizes(self) -> dict[str, int]:
        return {
            "window_keys": sum(len(window.entries) for window in self._windows.values()),
            "window_entries": sum(window.size for window in self._windows.values()),
        }

    def counts(self) -> dict[str, int]:
        return {"evicted_window_keys": self._evicted}

    def state(self) -> State:
        windows = {name: window.state() for name, window in self._windows.items()}
        return {"clock": self._clock.state(), "evicted": self._evicted, "windows": windows}

    def restore(self, state: State) -> None:
        self._clock.restore(state["clock"])
        self._evicted = state["evicted"]
        for name, window in self._windows.items():
            if name in state["windows"]:
                window.restore(state["windows"][name])


def _key(by: list[str], context: Features) -> float | None:
    try:
        if len(by) == 1:
            return _code(context[by[0]])
        return joint_code([_code(context[field]) for field in by]) if by else 0.0
    except KeyError:
        return None


def _code(value: Target) -> float:
    """Return one float for all the spellings of a value: the number that it is, or else a hash."""
    if isinstance(value, str):
        return _remembered_code(value) if len(value) < 100 else text_code(value)
    return float(value) if isinstance(value, float) or abs(value) <= 2**53 else text_code(str(value))


@functools.lru_cache(maxsize=8192)
def _remembered_code(text: str) -> float:
    spelled = category(text)
    if spelled in ("true", "false"):
        return float(spelled == "true")
    if spelled[-1:].isdecimal():
        with contextlib.suppress(ValueError):
            if abs(number := float(spelled)) <= 2**53 and category(number) == spelled:
                return number
    return text_code(spelled)


def _imported(name: str) -> Function:
    try:
        function: Function = pkgutil.resolve_name(name)
    except Exception as error:
        raise SettingsError(f"features.functions: cannot import {name}: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise SettingsError(f"features.functions: {name} is no function")
    return function


def _call(name: str, function: Function, fields: Features, time: int, zone: str | None) -> Features:
    def refusal(reason: str) -> InvalidEvent:
        return InvalidEvent(None, f"the function {name} {reason}")

    try:
        moment = _EPOCH + timedelta(milliseconds=time)
        result = function(fields, moment.astimezone(ZoneInfo(zone)) if zone else moment)
    except Exception as error:
        raise refusal(f"failed: {type(error).__name__}: {error}") from error
    if not isinstance(result, dict) or len(result) > MAX_FEATURES:
        raise refusal(f"must return a dict of at most {MAX_FEATURES:,} features, not {reprlib.repr(result)}")
    added: Features = {}
    for feature, given in result.items():
        if not isinstance(feature, str) or len(feature) > MAX_ID_LENGTH:
            raise refusal(f"returned {reprlib.repr(feature)} as a name, which must be short text")
        value = given.item() if isinstance(given, np.generic) else given
        if value is None or type(value) in (bool, str):
            added[str(feature)] = value
        elif isinstance(value, int | float) and -LARGEST < value < LARGEST:
            added[str(feature)] = float(value)
        else:
            expected = f"a number within {LARGEST:g} of 0, a boolean, text or None"
            raise refusal(f"returned {reprlib.repr(given)} for {feature!r}; expected {expected}")
    return added

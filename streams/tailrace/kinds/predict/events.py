"""What a `predict` pipeline learns from, and how fields become that."""

import math
import re
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, repeat
from typing import Any

import msgspec

from tailrace.core.batches import each_or_none
from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import MAX_ID_LENGTH, Fields, to_id, to_number, wrong_type
from tailrace.formats.mapping import TIME, look_up
from tailrace.kinds.predict.settings import ID, PredictSettings

Features = dict[str, Any]
"""Flat: each value is a number, a boolean or text. A missing value is left out."""
Target = bool | int | float | str

LARGEST = 1e30
"""Squares of squares of larger numbers would overflow in a model."""
_EXACT = 2**53
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(id|key|sku|zip|phone|ean|isbn|no)|code)$|[a-z](Id|ID|Key|No)$")


class Observation(msgspec.Struct, array_like=True, gc=False, omit_defaults=True, tag=0):
    features: Features
    id: str | None = None
    target: Target | None = None
    dated: bool = False
    """Whether its time is its own, and not the moment at which it was sent."""
    hidden: Features | None = None
    """Ignored fields, for windows and functions."""
    numeric: tuple[str, ...] = ()
    """The features that are numbers sent as text, as far as this event shows."""


class Label(msgspec.Struct, array_like=True, gc=False, tag=1):
    id: str
    target: Target


class Promotion(msgspec.Struct, array_like=True, gc=False, tag=2):
    model: str


Event = Observation | Label | Promotion


class Sample(msgspec.Struct, array_like=True, gc=False):
    """An event as models see it."""

    features: Features
    time: int = 0
    calendar: bool = False
    """Whether a model that wants calendar fields has to add them itself."""


def as_number(text: str) -> float | None:
    """Read text that JSON would take for a number, if a feature may be that number.

    >>> [as_number(text) for text in ("1.5", " -2 ", "007", "1e99")]
    [1.5, -2.0, None, None]
    """
    return float(text) if _NUMBER.fullmatch(text.strip()) and abs(float(text)) < LARGEST else None


def category(value: object) -> str:
    """Spell a class or a category so that it is the same from a CSV file and from JSON.

    >>> [category(value) for value in (1, 1.0, "1.0", "007", True, "TRUE", "rain")]
    ['1', '1', '1', '007', 'true', 'true', 'rain']
    """
    if isinstance(value, bool) or (isinstance(value, str) and value.lower() in ("true", "false")):
        return str(value).lower()
    if isinstance(value, str) and not value.isdecimal() and _NUMBER.fullmatch(value) and abs(float(value)) < _EXACT:
        value = float(value)
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def abridged(x: Features) -> Features:
    """Cut long texts short, for a table that keeps them only to tell them apart.

    >>> abridged({"page": "a" * 5000})["page"][-12:]
    'aaa…4cf45976'
    """
    for name, value in x.items():
        if type(value) is str and len(value) > MAX_ID_LENGTH:
            x = x | {name: f"{value[:200]}…{zlib.crc32(value.encode(errors='replace')):08x}"}
    return x


class Parser:
    def __init__(self, settings: PredictSettings) -> None:
        self._target = settings.target
        self._classify = settings.classify
        self._ignored = frozenset(settings.ignore)
        self._types = settings.types
        self._most = settings.max_event_features
        self._not_features = (ID, TIME, settings.target, *settings.ignore)
        self._hidden = hidden_fields(settings)

    def event(self, fields: Fields) -> Observation | Label:
        identity = None if (given := fields.get(ID)) is None else to_id(given, ID)
        target = self._target_of(fields)
        if target is None and identity is None and self._target not in fields:
            raise InvalidEvent(self._target, "is missing, and the event has no id by which a label could follow")
        features = self.features(fields)
        if features or identity is None or target is None:
            return Observation(features, identity, target, TIME in fields, self.hidden(fields), self._numeric(features))
        return Label(identity, target)

    def events(self, rows: list[Fields]) -> Sequence[Observation | Label | None]:
        with suppress(TypeError, OverflowError, KeyError, InvalidEvent):
            if not (self._types or self._hidden) and (labelled := self._labelled_numbers(rows)):
                return labelled
        return each_or_none(self.event, rows)

    def _labelled_numbers(self, rows: list[Fields]) -> list[Observation] | None:
        """Check rows together, if each has a target, and features that are all numbers."""
        targets = [row[self._target] for row in rows]
        if self._classify:
            targets = [_class(target, self._target) for target in targets]
        elif {float, int}.issuperset(map(type, targets)) and math.hypot(*targets) < LARGEST / 2:
            targets = list(map(float, targets))
        else:
            return None
        features = list(map(dict.copy, rows))
        taken = {name: list(map(dict.pop, features, repeat(name), repeat(None))) for name in set(self._not_features)}
        if not all(features) or not math.hypot(*chain.from_iterable(map(dict.values, features))) < _EXACT / 2:
            return None
        if _has_long_name(set().union(*features)):
            return None
        ids = [None if given is None else to_id(given, ID) for given in taken[ID]]
        return list(map(Observation, features, ids, targets, map(dict.__contains__, rows, repeat(TIME))))

    def _numeric(self, features: Features) -> tuple[str, ...]:
        texts = [name for name, value in features.items() if type(value) is str and value[-1:].isdigit()]
        return (
            tuple(name for name in texts if name not in self._types and _is_quantity(name, features[name]))
            if texts
            else ()
        )

    def hidden(self, fields: Fields) -> Features | None:
        if not self._hidden:
            return None
        found = {name: look_up(fields, name) for name in self._hidden}
        return {name: value for name, value in found.items() if _is_scalar(value)}

    def label(self, fields: Fields) -> Label:
        identity, target = to_id(fields.get(ID), ID), self._target_of(fields)
        if target is None:
            raise InvalidEvent(self._target, "is missing")
        return Label(identity, target)

    def features(self, fields: Fields) -> Features:
        given = fields.copy()
        for name in self._not_features:
            given.pop(name, None)
        try:
            # One call shows that all values are numbers, finite and not huge, as they mostly are.
            if not self._types and math.hypot(*given.values()) < _EXACT and not _has_long_name(given):
                return given
        except (TypeError, OverflowError):
            pass
        flat: Features = {}
        usual = not (self._types or _has_long_name(given))
        for name, value in given.items():
            if (
                usual
                and (type(value) is str or (type(value) is float and abs(value) < LARGEST))
                and len(flat) < self._most
            ):
                flat[name] = value
            else:
                self._flatten(name, value, flat)
        return flat

    def _flatten(self, name: str, value: object, flat: Features) -> None:
        if value is None or name in self._ignored or name == self._target:
            return
        if len(flat) >= self._most:
            raise InvalidEvent(name, f"is past the limit of {self._most:,} features (limits.features)")
        if len(name) > MAX_ID_LENGTH:
            raise InvalidEvent(name, f"is a name of more than {MAX_ID_LENGTH} characters")
        if isinstance(value, dict):
            for key, item in value.items():
                self._flatten(f"{name}.{key}", item, flat)
        elif isinstance(value, list):
            tags = self._types.get(name) == "category"
            for index, item in enumerate(value):
                if isinstance(item, str) or (tags and isinstance(item, int | float)):
                    self._flatten(f"{name}.{self._scalar(name, item)}", True, flat)
                else:
                    self._flatten(f"{name}.{index}", item, flat)
        else:
            flat[name] = self._scalar(name, value)

    def _scalar(self, name: str, value: object) -> Target:
        pinned = self._types.get(name)
        if pinned == "category":
            return category(_class(value, name))
        if pinned == "number" and isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
            value = float(value)
        return value if pinned is None and isinstance(value, str | bool) else _number(value, name)

    def _target_of(self, fields: Fields) -> Target | None:
        value = fields.get(self._target)
        if value is None and "." in self._target:
            value = fields
            for step in self._target.split("."):
                value = value.get(step) if isinstance(value, dict) else None
        if value is None:
            return None
        if self._classify:
            return _class(value, self._target)
        if isinstance(value, str) and (value := as_number(text := value)) is None:
            raise wrong_type(text, self._target, "a number (classes need `task: classification`)")
        return _number(value, self._target)


def hidden_fields(settings: PredictSettings) -> list[str]:
    """List the ignored fields that a window names. A function may read any of them."""
    if (features := settings.features) is None:
        return []
    named = {name for window in features.windows for name in (window.of, *window.by)}
    return [name for name in settings.ignore if name != TIME and (features.functions or name in named)]


def _is_quantity(name: str, text: str) -> bool:
    """Whole numbers are codes if their name says so, or if they are too long to count anything.

    >>> [_is_quantity(*each) for each in [("qty", "12"), ("zip", "90210"), ("storeId", "7"), ("qty", "007")]]
    [True, False, False, False]
    """
    return as_number(text) is not None and not (text.isdigit() and (len(text) > 15 or _names_a_code(name)))


@lru_cache(4096)
def _names_a_code(name: str) -> bool:
    return _CODE_NAME.search(name) is not None


def _has_long_name(names: Collection[str]) -> bool:
    """Joining is the quickest way to see that all of them together are short."""
    return len("".join(names)) > MAX_ID_LENGTH and max(map(len, names)) > MAX_ID_LENGTH


def _is_scalar(value: object) -> bool:
    if isinstance(value, int | float):
        return abs(value) < (2**63 if isinstance(value, int) else LARGEST)
    return isinstance(value, str)


def _number(value: object, field: str) -> float:
    if type(value) in (float, int) and -LARGEST < value < LARGEST:  # type: ignore[operator]
        return float(value)  # type: ignore[arg-type]
    to_number(value, field)
    raise wrong_type(value, field, f"a number within {LARGEST:g} of 0")


def _class(value: object, field: str) -> Target:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) or (isinstance(value, int) and abs(value) > _EXACT):
        return to_id(value, field)
    if not isinstance(value, int | float):
        raise wrong_type(value, field, "text, a number or a boolean")
    number = _number(value, field)
    return int(number) if number.is_integer() and abs(number) <= _EXACT else number

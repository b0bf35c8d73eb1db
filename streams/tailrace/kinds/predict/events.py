"""What a `predict` pipeline learns from, and how fields become that."""

import math
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from tailrace.core.batches import each_or_none
from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import MAX_ID_LENGTH, Fields, to_id, to_number, wrong_type
from tailrace.kinds.predict.settings import ID, PredictSettings

Features = dict[str, Any]
"""Flat: each value is a number, a boolean or text. A missing value is left out."""
Target = bool | int | float | str

LARGEST = 1e30
"""Squares of squares of larger numbers would overflow in a model."""
MAX_FEATURES = 10_000
"""How many features the nested objects and lists of one event may come to."""
_EXACT = 2**53
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", re.ASCII)


class Observation(msgspec.Struct, array_like=True, gc=False, tag=0):
    features: Features
    id: str | None = None
    target: Target | None = None


class Label(msgspec.Struct, array_like=True, gc=False, tag=1):
    id: str
    target: Target


class Promotion(msgspec.Struct, array_like=True, gc=False, tag=2):
    model: str


Event = Observation | Label | Promotion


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


class Parser:
    def __init__(self, settings: PredictSettings) -> None:
        self._target = settings.target
        self._classify = settings.classify
        self._ignored = frozenset(settings.ignore)
        self._types = settings.types
        self._not_features = (ID, settings.target, *settings.ignore)

    def event(self, fields: Fields) -> Observation | Label:
        identity = None if (given := fields.get(ID)) is None else to_id(given, ID)
        target = self._target_of(fields)
        if target is None and identity is None and self._target not in fields:
            raise InvalidEvent(self._target, "is missing, and the event has no id by which a label could follow")
        features = self.features(fields)
        if features or identity is None or target is None:
            return Observation(features, identity, target)
        return Label(identity, target)

    def events(self, rows: list[Fields]) -> Sequence[Observation | Label | None]:
        return each_or_none(self.event, rows)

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
            if not self._types and math.hypot(*given.values()) < _EXACT:
                return given
        except (TypeError, OverflowError):
            pass
        flat: Features = {}
        for name, value in given.items():
            self._flatten(name, value, flat)
        return flat

    def _flatten(self, name: str, value: object, flat: Features) -> None:
        if value is None or name in self._ignored or name == self._target:
            return
        if len(flat) >= MAX_FEATURES or len(name) > MAX_ID_LENGTH:
            raise InvalidEvent(name, f"is past the limit of {MAX_FEATURES:,} features, or its name is too long")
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
        return _class(value, self._target) if self._classify else _number(value, self._target)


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

"""Turns named values into a row of numbers, alike in training and in serving."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray


def level(value: object) -> str | None:
    """Spell a category, so that 3, 3.0 and "3" are one, as are composed and decomposed accents.

    >>> level(3.0), level(True), level(math.nan)
    ('3', 'true', None)
    """
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float):
        return None if math.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    return None if value is None else unicodedata.normalize("NFC", str(value))


class Feature(msgspec.Struct, frozen=True, omit_defaults=True):
    """A category gives a column of 0 and 1 for each of its `levels`. A number gives (value - centre) / scale."""

    name: str
    levels: list[str] | None = None
    fill: float | None = None
    """Stands in for a missing number. None leaves NaN."""
    centre: float = 0.0
    scale: float = 1.0

    def encode(self, values: Iterable[Any]) -> NDArray[np.float64]:
        if self.levels is not None:
            positions = {level(name): position for position, name in enumerate(self.levels)}
            found = np.array([positions.get(level(value) or "", -1) for value in values], dtype=np.intp)
            return np.asarray(np.equal.outer(found, np.arange(len(self.levels))), float)
        numbers = np.array(values if isinstance(values, np.ndarray) else list(map(_number, values)), dtype=float)
        if self.fill is not None:
            numbers[np.isnan(numbers)] = self.fill
        return np.reshape((numbers - self.centre) / self.scale, (-1, 1))


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


class Encoding(msgspec.Struct, frozen=True):
    features: list[Feature]

    def columns(self) -> list[tuple[str, str | None]]:
        """Give the feature of each encoded column, and its level if it has one."""
        return [
            (each.name, name) for each in self.features for name in ([None] if each.levels is None else each.levels)
        ]

    def row(self, values: Mapping[str, Any]) -> NDArray[np.float64]:
        """Encode one event, as a matrix of one row. A level that was never seen gives zeros."""
        return np.hstack([feature.encode([values.get(feature.name)]) for feature in self.features])

"""Finds columns that say more of a target than an honest feature is likely to.

A column must also say far more than the row before does, or every lag of a smooth series would be a leak.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.float64]
Leak = tuple[tuple[str, ...], str]
"""The columns, and how they relate to the target."""

_TELLING_ROWS = 50
_TELLING_CHANGES = 20
_MOST_PAIRED = 40
_NEAR_COPY, _NEAR_FUNCTION, _EXACT = 0.05, 0.02, 1e-4
"""Shares of the target's variation that are left unexplained."""
_BETTER_THAN_LAST = 4
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def find_leaks(targets: Sequence[Any], columns: dict[str, list[Any]]) -> list[Leak]:
    """Targets are floats, or text for classes. None in a column is a missing value."""
    if len(targets) < _TELLING_ROWS or len(set(targets)) < 2:
        return []
    with np.errstate(all="ignore"):
        return list(_of_classes(targets, columns) if isinstance(targets[0], str) else _of_numbers(targets, columns))


def _of_classes(targets: Sequence[str], columns: dict[str, list[Any]]) -> Iterator[Leak]:
    classes = _ranks(targets)
    for name, values in columns.items():
        if _settles(_ranks(values), classes):
            yield (name,), "it nearly always tells the target"


def _of_numbers(targets: Sequence[float], columns: dict[str, list[Any]]) -> Iterator[Leak]:
    target, ranks = np.array(targets, float), _ranks(targets)
    numbers = {name: found for name, values in columns.items() if (found := _numbers(values)) is not None}
    left = {name: _unexplained(values, target) for name, values in numbers.items()}
    paired = set()
    for first, second in combinations(sorted(numbers, key=left.__getitem__)[:_MOST_PAIRED], 2):
        bar = min(_EXACT, left[first] / 100, left[second] / 100)
        if bar > 1e-12 and (formula := _formula(first, second, numbers, target, bar)):
            paired |= {first, second}
            yield (first, second), f"{formula} gives the target"
    copy_bar = min(_NEAR_COPY, _unexplained(target[:-1], target[1:]) / _BETTER_THAN_LAST)
    function_bar = min(_NEAR_FUNCTION, _roughness(ranks) / _BETTER_THAN_LAST)
    for name, values in columns.items():
        if name in paired:
            continue
        order = _ranks(values)
        if left.get(name, 1) <= copy_bar:
            yield (name,), "it is nearly a copy of the target, apart from scale"
        elif _roughness(ranks[np.argsort(order, kind="stable")]) <= function_bar:
            yield (name,), "the target is nearly a function of it"
        elif _settles(ranks, order) and _cuts(target, order):
            yield (name,), "it says in which range the target lies"


def _formula(first: str, second: str, numbers: dict[str, Column], target: Column, bar: float) -> str | None:
    for left, sign, right in [*((first, sign, second) for sign in _OPERATIONS), (second, "/", first)]:
        values = _OPERATIONS[sign](numbers[left], numbers[right])
        if _unexplained(values, target) <= bar:
            backwards = sign == "-" and np.nanmean(values * (target - target.mean())) < 0
            return f"{right} - {left}" if backwards else f"{left} {sign} {right}"
    return None


def _numbers(values: list[Any]) -> Column | None:
    return None if any(isinstance(value, str) for value in values) else np.array(values, float)


def _ranks(values: Sequence[Any]) -> Column:
    """Give each value its place in order. Equal values share one, and so do missing ones."""
    keys = [(0, 0) if value is None else (1 + isinstance(value, str), value) for value in values]
    places = {key: place for place, key in enumerate(sorted(keys))}
    return np.array([places[key] for key in keys], float)


def _unexplained(values: Column, target: Column) -> float:
    """The share of the target's variance that a straight line through the values leaves."""
    known = np.isfinite(values)
    if known.sum() < len(target) / 2:
        return 1.0
    x, y = values[known] - values[known].mean(), target[known] - target[known].mean()
    share = 1 - (x * y).sum() ** 2 / ((x * x).sum() * (y * y).sum())
    return float(share) if np.isfinite(share) else 1.0


def _roughness(values: Column) -> float:
    """About 1 for values in random order, and 0 if each is like the one before (von Neumann's ratio, halved)."""
    return float((np.diff(values) ** 2).mean() / (2 * values.var()))


def _settles(cause: Column, effect: Column) -> bool:
    """Say whether sorting by the cause nearly stops the effect from changing between rows."""
    shares = np.unique(effect, return_counts=True)[1] / len(effect)
    usual = min(np.count_nonzero(np.diff(effect)), len(effect) * (1 - (shares**2).sum()))
    changes = np.count_nonzero(np.diff(effect[np.argsort(cause, kind="stable")])) - (len(shares) - 1)
    return bool(usual >= _TELLING_CHANGES * (len(shares) - 1) > 0 and changes <= _NEAR_FUNCTION * usual)


def _cuts(target: Column, groups: Column) -> bool:
    """Say whether the groups meet where the target has no gap. A small shop and a large one are merely far apart."""
    order = np.argsort(target, kind="stable")
    values, reach = target[order], len(target) // 20
    after = np.flatnonzero(np.diff(groups[order])) + 1
    around = values[np.minimum(after + reach, len(values) - 1)] - values[np.maximum(after - 1 - reach, 0)]
    return bool(np.all(values[after] - values[after - 1] <= around / 2))

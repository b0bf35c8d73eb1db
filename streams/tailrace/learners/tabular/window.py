"""The latest events, and the nearest neighbours among them."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.arrays import Floats, grown, room_for

SEARCHED = 2048
"""How many of the latest events may be neighbours."""
NEIGHBOURS = 12
DISTANCE_COLUMNS = 24
"""How many of the most useful columns a distance is measured along."""


class Window(Plain):
    """A ring of rows, stored column by column. A target is a number, or a class's index."""

    def __init__(self, size: int, classify: bool) -> None:
        self._size = size
        self._classify = classify
        self.count = 0
        self.columns = np.zeros((0, 1))
        self.targets = np.zeros(1)

    @property
    def filled(self) -> int:
        return min(self.count, self._size)

    @property
    def newest(self) -> int:
        return (self.count - 1) % self._size

    def widen(self, blank: list[float]) -> None:
        """Add the columns that `blank`, the row of an empty event, has gained."""
        if (width := len(self.columns)) < len(blank):
            self.columns = grown(self.columns, (len(blank), len(self.targets)))
            self.columns[width:] = np.array(blank[width:])[:, None]

    def append(self, row: Floats, target: float) -> None:
        self.count += 1
        if self.filled > len(self.targets):
            room = room_for(self.filled, self._size)
            self.columns, self.targets = grown(self.columns, (len(row), room)), grown(self.targets, (room,))
        self.columns[:, self.newest] = row
        self.targets[self.newest] = target

    def unused_columns(self, blank: list[float]) -> list[int]:
        held = self.columns[:, : self.filled]
        absent = np.isnan(held) | (held == np.array(blank)[:, None])
        return [int(column) for column in np.flatnonzero(absent.all(axis=1))]

    def neighbours(self, row: Floats, usefulness: Floats, covariance: Floats, out: Floats) -> None:
        """Average the targets of the nearest rows. A column counts by its `usefulness`, whatever its variance."""
        distances = _distances(self.columns, self.newest, self.filled, row, usefulness, covariance)
        _vote(distances, self.targets, self.newest, self.filled, self._classify, out)


@kernel
def _add_distances(held: Floats, value: float, weight: float, most: float, distances: Floats) -> None:
    for index in range(len(held)):
        squared = weight * (held[index] - value) ** 2
        # NaN fails the comparison, so a missing value is as far away as any.
        distances[index] += squared if squared < most else most


@kernel
def _distances(
    columns: Floats, newest: int, filled: int, row: Floats, usefulness: Floats, covariance: Floats
) -> Floats:
    """Measure the distance to each of the latest rows, oldest first."""
    searched = min(filled, SEARCHED)
    wrapped = max(searched - newest - 1, 0)
    distances = np.zeros(searched)
    least = usefulness.max() * 0.02
    while (usefulness > least).sum() > DISTANCE_COLUMNS:
        least *= 1.3
    for column, value in enumerate(row):
        if usefulness[column] > least and covariance[column, column] > 1e-200 and not math.isnan(value):
            held, weight, most = (
                columns[column],
                usefulness[column] / covariance[column, column],
                9 * usefulness[column],
            )
            _add_distances(held[filled - wrapped : filled], value, weight, most, distances[:wrapped])
            _add_distances(held[newest + 1 + wrapped - searched : newest + 1], value, weight, most, distances[wrapped:])
    return distances


@kernel
def _vote(distances: Floats, targets: Floats, newest: int, filled: int, classify: bool, out: Floats) -> None:
    count = min(NEIGHBOURS, 1 + int(math.sqrt(len(distances))), len(distances))
    nearest, ages = np.full(count, np.inf), np.zeros(count, dtype=np.int64)
    for age in range(len(distances)):
        distance, place = distances[len(distances) - 1 - age], count - 1
        if distance < nearest[place]:
            while place and distance < nearest[place - 1]:
                nearest[place], ages[place] = nearest[place - 1], ages[place - 1]
                place -= 1
            nearest[place], ages[place] = distance, age
    out[:] = 0.0
    total = 0.0
    for place in range(count):
        weight = 1.0 / (0.05 + nearest[place] / nearest[-1]) if nearest[-1] > 0.0 else 1.0
        target = targets[(newest - ages[place]) % filled]
        if classify:
            out[int(target)] += weight
        else:
            out[0] += weight * target
        total += weight
    out /= total

"""The latest events, and the nearest neighbours among them."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Floats, grown, room_for
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.members import NEIGHBOURS

SEARCHED = 1024
"""How many of the latest events may be neighbours."""
VOTERS = 12
DISTANCE_COLUMNS = 24
"""How many of the most useful columns a distance is measured along."""


class Window(Plain):
    """A ring of rows, stored column by column. A target is a number, or a class's index."""

    def __init__(self, size: int) -> None:
        self._size = size
        self.count = 0
        self.columns = np.zeros((0, 1))
        self.targets = np.zeros(1)

    @property
    def filled(self) -> int:
        return min(self.count, self._size)

    @property
    def newest(self) -> int:
        return (self.count - 1) % self._size

    def widen(self, blank: Floats) -> None:
        """Add the columns that `blank`, the row of an empty event, has gained."""
        if (width := len(self.columns)) < len(blank):
            self.columns = grown(self.columns, (len(blank), len(self.targets)))
            self.columns[width:] = blank[width:, None]

    def make_room(self) -> None:
        """Grow, if the latest row lies past the end."""
        if len(self.targets) < self.filled:
            room = room_for(self.count, self._size)
            self.columns, self.targets = grown(self.columns, (len(self.columns), room)), grown(self.targets, (room,))

    def unused_columns(self, blank: Floats) -> list[int]:
        held = self.columns[:, : self.filled]
        absent = np.isnan(held) | (held == blank[:, None])
        return [int(column) for column in np.flatnonzero(absent.all(axis=1))]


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
    least = 0.0
    for useful in usefulness:
        least = max(least, 0.02 * useful)
    while True:
        counted = 0
        for useful in usefulness:
            counted += useful > least
        if counted <= DISTANCE_COLUMNS:
            break
        least *= 1.3
    older, newer = distances[:wrapped], distances[wrapped:]
    for column, value in enumerate(row):
        if usefulness[column] > least and covariance[column, column] > 1e-200 and not math.isnan(value):
            weight, most = usefulness[column] / covariance[column, column], 9 * usefulness[column]
            _add_distances(columns[column, filled - wrapped : filled], value, weight, most, older)
            _add_distances(columns[column, newest + 1 - len(newer) : newest + 1], value, weight, most, newer)
    return distances


@kernel
def neighbours(
    columns: Floats,
    targets: Floats,
    newest: int,
    filled: int,
    row: Floats,
    usefulness: Floats,
    covariance: Floats,
    classify: bool,
    opinions: Floats,
) -> None:
    """Average the targets of the nearest rows. A column counts by its `usefulness`, whatever its variance."""
    distances = _distances(columns, newest, filled, row, usefulness, covariance)
    count = min(VOTERS, 1 + int(math.sqrt(len(distances))), len(distances))
    nearest, ages, furthest = np.empty(count), np.empty(count, dtype=np.int64), np.inf
    for place in range(count):
        nearest[place], ages[place] = np.inf, 0
    for age in range(len(distances)):
        distance = distances[np.uint32(len(distances) - 1 - age)]
        if distance < furthest:
            place = count - 1
            while place and distance < nearest[np.uint32(place - 1)]:
                here, before = np.uint32(place), np.uint32(place - 1)
                nearest[here], ages[here] = nearest[before], ages[before]
                place -= 1
            nearest[place], ages[place] = distance, age
            furthest = nearest[count - 1]
    total = 0.0
    for place in range(count):
        weight = 1.0 / (0.05 + nearest[place] / furthest) if furthest > 0.0 else 1.0
        target = targets[(newest - ages[place]) % filled]
        if classify:
            opinions[NEIGHBOURS, int(target)] += weight
        else:
            opinions[NEIGHBOURS, 0] += weight * target
        total += weight
    for output in range(opinions.shape[1]):
        opinions[NEIGHBOURS, output] /= total

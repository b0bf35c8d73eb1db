"""A linear model over every term, for categories with many values and events with many features."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Floats, Integers, grown, room_for
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.encoder import IS_CATEGORY
from tailrace.learners.tabular.members import HEAD, SPARSE, softmax

_COUNT, _MEAN, _VARIANCE, _SQUARES = range(4)


class SparseLinear(Plain):
    """Learns by Adagrad, standardising each number by its own running moments."""

    def __init__(self, max_terms: int) -> None:
        self._max_terms = max_terms
        self.weights = np.zeros((1, 1))
        self.moments = np.zeros((1, 4))

    def resize(self, slots: int, outputs: int) -> None:
        room = room_for(max(slots, 1), self._max_terms)
        self.weights = grown(self.weights, (room, outputs))
        self.moments = grown(self.moments, (room, 4))

    def clear(self, slots: list[int]) -> None:
        for slot in slots:
            self.weights[slot] = self.moments[slot] = 0.0


@kernel
def _standard(moments: Floats, table: Integers, slot: int, value: float) -> float:
    if table[slot, IS_CATEGORY]:
        return 1.0
    if moments[slot, _VARIANCE] <= 0.0:
        return 0.0
    return float(min(max((value - moments[slot, _MEAN]) / math.sqrt(moments[slot, _VARIANCE]), -5.0), 5.0))


@kernel
def predict(
    weights: Floats, moments: Floats, table: Integers, cells: Floats, base: Floats, classify: bool, opinions: Floats
) -> None:
    for output in range(len(base)):
        opinions[SPARSE, output] = base[output]
    for cell in range(HEAD, len(cells), 2):
        slot = int(cells[cell])
        standard = _standard(moments, table, slot, cells[cell + 1])
        for output in range(len(base)):
            opinions[SPARSE, output] += weights[slot, output] * standard
    if classify:
        softmax(opinions, np.int64(SPARSE))


@kernel
def learn(
    weights: Floats,
    moments: Floats,
    table: Integers,
    cells: Floats,
    base: Floats,
    classify: bool,
    target: Floats,
    scale: float,
    delay: float,
) -> None:
    errors, squared = np.empty((SPARSE + 1, len(target))), 0.0
    predict(weights, moments, table, cells, base, classify, errors)
    for output in range(len(target)):
        errors[SPARSE, output] = target[output] - errors[SPARSE, output]
        squared += (errors[SPARSE, output] / scale) ** 2
    rate = (1.5 if classify else 0.7) / math.sqrt((1.0 + (len(cells) - HEAD) // 2) * (1.0 + 0.1 * delay))
    for cell in range(HEAD, len(cells), 2):
        slot, value = int(cells[cell]), cells[cell + 1]
        standard = _standard(moments, table, slot, value)
        # The sum fades, so that the model never stops following a change.
        moments[slot, _SQUARES] = 0.9995 * moments[slot, _SQUARES] + squared * standard**2
        step = rate * standard / math.sqrt(moments[slot, _SQUARES] + 1.0)
        for output in range(len(target)):
            weights[slot, output] += step * errors[SPARSE, output]
        if not table[slot, IS_CATEGORY]:
            moments[slot, _COUNT] = min(moments[slot, _COUNT] + 1.0, 2000.0)
            share, gap = 1.0 / moments[slot, _COUNT], value - moments[slot, _MEAN]
            moments[slot, _MEAN] += share * gap
            moments[slot, _VARIANCE] = (1.0 - share) * (moments[slot, _VARIANCE] + share * gap * gap)

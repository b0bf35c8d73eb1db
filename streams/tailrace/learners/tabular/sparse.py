"""A linear model over every term, for categories with many values and events with many features."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.arrays import Floats, Integers, grown, room_for

_COUNT, _MEAN, _VARIANCE, _SQUARES = range(4)


class SparseLinear(Plain):
    """Learns by Adagrad, standardising each number by its own running moments."""

    def __init__(self, classify: bool, max_terms: int) -> None:
        self._classify = classify
        self._max_terms = max_terms
        self.weights = np.zeros((1, 1))
        self.moments = np.zeros((1, 4))

    @property
    def effects(self) -> Floats:
        """One weight for each slot."""
        return self.weights[:, 0]

    def resize(self, slots: int, outputs: int) -> None:
        room = room_for(max(slots, 1), self._max_terms)
        self.weights = grown(self.weights, (room, outputs))
        self.moments = grown(self.moments, (room, 4))

    def clear(self, slots: list[int]) -> None:
        self.weights[slots] = 0.0
        self.moments[slots] = 0.0

    def predict(self, slots: Integers, values: Floats, base: Floats, out: Floats) -> None:
        _predict(self.weights, self.moments, slots, values, base, self._classify, out)

    def learn(self, slots: Integers, values: Floats, base: Floats, target: Floats, scale: float) -> None:
        _learn(self.weights, self.moments, slots, values, base, self._classify, target, scale)


@kernel
def _standard(moments: Floats, value: float) -> float:
    if math.isnan(value):
        return 1.0
    if moments[_VARIANCE] <= 0.0:
        return 0.0
    return float(min(max((value - moments[_MEAN]) / math.sqrt(moments[_VARIANCE]), -5.0), 5.0))


@kernel
def _predict(
    weights: Floats, moments: Floats, slots: Integers, values: Floats, base: Floats, classify: bool, out: Floats
) -> None:
    for output in range(len(out)):
        out[output] = base[output]
    for term, slot in enumerate(slots):
        standard = _standard(moments[slot], values[term])
        for output in range(len(out)):
            out[output] += weights[slot, output] * standard
    if classify:
        top = out.max()
        for output in range(len(out)):
            out[output] = math.exp(out[output] - top)
        out /= out.sum()


@kernel
def _learn(
    weights: Floats,
    moments: Floats,
    slots: Integers,
    values: Floats,
    base: Floats,
    classify: bool,
    target: Floats,
    scale: float,
) -> None:
    error = np.empty(len(target))
    _predict(weights, moments, slots, values, base, classify, error)
    squared = 0.0
    for output in range(len(target)):
        error[output] = target[output] - error[output]
        squared += (error[output] / scale) ** 2
    rate = (1.5 if classify else 0.7) / math.sqrt(1.0 + len(slots))
    for term, slot in enumerate(slots):
        own, value = moments[slot], values[term]
        standard = _standard(own, value)
        # The sum fades, so that the model never stops following a change.
        own[_SQUARES] = 0.9995 * own[_SQUARES] + squared * standard**2
        step = rate * standard / math.sqrt(own[_SQUARES] + 1.0)
        for output in range(len(target)):
            weights[slot, output] += step * error[output]
        if not math.isnan(value):
            own[_COUNT] = min(own[_COUNT] + 1.0, 2000.0)
            share, gap = 1.0 / own[_COUNT], value - own[_MEAN]
            own[_MEAN] += share * gap
            own[_VARIANCE] = (1.0 - share) * (own[_VARIANCE] + share * gap * gap)

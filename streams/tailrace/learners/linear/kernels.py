"""The linear model's arithmetic. Copies with different rates share one scaler, and a plain model is one copy.

A row is its terms' `slots`, in rising order, and their `values`. NaN marks a flag, which counts as 1 and is not scaled.
"""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Floats, Integers

COUNT, MEAN, VARIANCE, LAST_SEEN = range(4)
"""The columns of `terms`."""
RATE, INTERCEPT_RATE, L2, LOSS = range(4)
"""The columns of `copies`."""
INTERCEPT = 0
"""The first slot of `weights`, whose axes are the slot, the copy and the output. A regression has one output."""
LARGEST_GRADIENT = 1e12
FARTHEST = 10.0
"""How many standard deviations a value may count for in a `careful` model."""
FADING = 1 - 1 / 5000
"""What a label leaves of `records`: the lasting losses of the rounds' leaders, and of each of the last copies."""


@kernel
def opine(slots: Integers, values: Floats, terms: Floats, weights: Floats, careful: bool, said: Floats) -> None:
    """Write each copy's number, or its probabilities, to `said`."""
    copies, outputs = said.shape
    for copy in range(copies):
        for output in range(outputs):
            said[copy, output] = weights[INTERCEPT, copy, output]
    for index, slot in enumerate(slots):
        scaled = _scaled(values[index], terms[slot, MEAN], terms[slot, VARIANCE], careful)
        for copy in range(copies):
            for output in range(outputs):
                said[copy, output] += weights[slot, copy, output] * scaled
    for copy in range(copies if outputs > 1 else 0):
        largest, total = said[copy].max(), 0.0
        for output in range(outputs):
            said[copy, output] = math.exp(said[copy, output] - largest)
            total += said[copy, output]
        for output in range(outputs):
            said[copy, output] /= total


@kernel
def score(said: Floats, target: float, copies: Floats) -> None:
    """Add each copy's squared error, or Brier score, to its loss."""
    for copy in range(len(said)):
        copies[copy, LOSS] += _loss(said, copy, target)


@kernel
def keep_records(said: Floats, leading: int, target: float, records: Floats) -> None:
    for place in range(len(records)):
        copy = len(said) - len(records) + place if place else leading
        records[place] = FADING * records[place] + _loss(said, copy, target)


@kernel
def speaker(copies: Floats, records: Floats) -> int:
    """Choose the round's leader, unless one of the last copies has a better record than leaders have."""
    place = records.argmin()
    return len(copies) - len(records) + int(place) if place else leader(copies)


@kernel
def leader(copies: Floats) -> int:
    best = 0
    for copy in range(1, len(copies)):
        if copies[copy, LOSS] < copies[best, LOSS]:
            best = copy
    return best


@kernel
def teach(
    slots: Integers,
    values: Floats,
    target: float,
    now: int,
    terms: Floats,
    weights: Floats,
    copies: Floats,
    careful: bool,
    said: Floats,
) -> None:
    """Update the scaler, and then take a step down the gradient, as River's pipeline does. `said` is scratch space."""
    length = 0.0
    for index, slot in enumerate(slots):
        value = values[index]
        terms[slot, COUNT] += 1.0
        terms[slot, LAST_SEEN] = now
        if value == value:
            if careful and terms[slot, VARIANCE] > 0.0:
                # The variance never fades, so a wild value would mute its feature for good.
                reach = math.sqrt(max(terms[slot, COUNT], FARTHEST**2) * terms[slot, VARIANCE])
                value = min(max(value, terms[slot, MEAN] - reach), terms[slot, MEAN] + reach)
            before = value - terms[slot, MEAN]
            terms[slot, MEAN] += before / terms[slot, COUNT]
            terms[slot, VARIANCE] += (before * (value - terms[slot, MEAN]) - terms[slot, VARIANCE]) / terms[slot, COUNT]
        if careful:
            length += _scaled(values[index], terms[slot, MEAN], terms[slot, VARIANCE], careful) ** 2
    opine(slots, values, terms, weights, careful, said)
    outputs = said.shape[1]
    for copy in range(len(copies)):
        # Two classes' weights move apart by twice the step of each, which makes it River's logistic regression.
        slope = 0.5 if outputs > 1 else 2.0
        if careful and outputs == 1:
            # A step that goes no further than the target cannot diverge.
            slope = min(slope, 1.0 / (copies[copy, RATE] * length + copies[copy, INTERCEPT_RATE]))
        for output in range(outputs):
            gradient = slope * (said[copy, output] - _wanted(target, output, outputs))
            said[copy, output] = min(max(gradient, -LARGEST_GRADIENT), LARGEST_GRADIENT)
            weights[INTERCEPT, copy, output] -= copies[copy, INTERCEPT_RATE] * said[copy, output]
    for index, slot in enumerate(slots):
        scaled = _scaled(values[index], terms[slot, MEAN], terms[slot, VARIANCE], careful)
        for copy in range(len(copies)):
            for output in range(outputs):
                gradient = said[copy, output] * scaled + copies[copy, L2] * weights[slot, copy, output]
                weights[slot, copy, output] -= copies[copy, RATE] * gradient


@kernel
def run(
    edges: Integers,
    slots: Integers,
    values: Floats,
    targets: Floats,
    now: int,
    terms: Floats,
    weights: Floats,
    copies: Floats,
    records: Floats,
    careful: bool,
    floor: float,
    ceiling: float,
    published: Floats,
) -> int:
    """Predict and learn each row. Stop before one whose prediction is out of bounds, and say how many were learned."""
    said = np.empty((len(copies), published.shape[1]))
    for row, target in enumerate(targets):
        its_slots, its_values = slots[edges[row] : edges[row + 1]], values[edges[row] : edges[row + 1]]
        opine(its_slots, its_values, terms, weights, careful, said)
        best = speaker(copies, records)
        if not floor <= said[best, 0] <= ceiling:
            return row
        for output in range(said.shape[1]):
            published[row, output] = said[best, output]
        if careful:
            keep_records(said, leader(copies), target, records)
            score(said, target, copies)
        teach(its_slots, its_values, target, now + row, terms, weights, copies, careful, said)
    return len(targets)


@kernel
def _scaled(value: float, mean: float, variance: float, careful: bool) -> float:
    if value != value:
        return 1.0
    scaled = (value - mean) / math.sqrt(variance) if variance > 0.0 else 0.0
    return min(max(scaled, -FARTHEST), FARTHEST) if careful else scaled


@kernel
def _loss(said: Floats, copy: int, target: float) -> float:
    total, outputs = 0.0, said.shape[1]
    for output in range(outputs):
        total += (said[copy, output] - _wanted(target, output, outputs)) ** 2
    return total


@kernel
def _wanted(target: float, output: int, outputs: int) -> float:
    return target if outputs == 1 else 1.0 if output == target else 0.0

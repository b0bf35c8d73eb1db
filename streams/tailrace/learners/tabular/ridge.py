"""Ridge regression, solved from running moments. It is the member of the blend that can follow a trend."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.simd import dot
from tailrace.learners.arrays import Floats, grown
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.members import RIDGE

MEMORY = 2000.0
"""Roughly how many events the moments remember."""
MEMORY_PER_DELAY = 200.0
REACH = 6.0
"""How many standard deviations from its mean a value may count for."""
PENALTY, PENALTY_PER_DELAY = 1.0, 3.0
TREND_PENALTY_PER_DELAY = 0.1
"""On the event's number, which would carry a passing rise far into the future."""


class Ridge(Plain):
    def __init__(self) -> None:
        self.count = 0
        self.seen = np.zeros(0)
        self.means = np.zeros(0)
        self.covariance = np.zeros((0, 0))
        self.target_means = np.zeros(1)
        self.cross = np.zeros((0, 1))
        self.weights = np.zeros((0, 1))

    def resize(self, width: int, outputs: int) -> None:
        self.seen, self.means = grown(self.seen, (width,)), grown(self.means, (width,))
        self.covariance = grown(self.covariance, (width, width))
        self.target_means = grown(self.target_means, (outputs,))
        self.cross, self.weights = grown(self.cross, (width, outputs)), grown(self.weights, (width, outputs))

    def clear(self, columns: list[int]) -> None:
        for array in (self.seen, self.means, self.covariance, self.covariance.T, self.cross, self.weights):
            array[columns] = 0.0

    def solve(self, delay: float) -> None:
        """Labels that are awaited together share their surprises, so late ones count for less against the penalty."""
        share = 1.0 / min(self.count, MEMORY + MEMORY_PER_DELAY * delay)
        _solve(
            self.covariance,
            self.cross,
            share * (PENALTY + PENALTY_PER_DELAY * delay),
            TREND_PENALTY_PER_DELAY * delay,
            self.weights,
        )


@kernel
def standardise(row: Floats, means: Floats, covariance: Floats) -> Floats:
    """Return each value in standard deviations from its mean, within `REACH`. A missing one is 0."""
    standard = np.empty(len(row))
    for column in range(len(row)):
        gap = (row[column] - means[column]) / math.sqrt(covariance[column, column])
        standard[column] = min(max(gap, -REACH), REACH) if math.isfinite(gap) else 0.0
    return standard


@kernel
def predict(
    standard: Floats, covariance: Floats, weights: Floats, target_means: Floats, classify: bool, opinions: Floats
) -> None:
    total = 0.0
    for output in range(len(target_means)):
        said = target_means[output]
        for column in range(len(standard)):
            said += weights[column, output] * standard[column] * math.sqrt(covariance[column, column])
        opinions[RIDGE, output] = max(said, 1e-9) if classify else said
        total += opinions[RIDGE, output]
    for output in range(len(target_means) if classify else 0):
        opinions[RIDGE, output] /= total


@kernel
def learn(
    row: Floats,
    target: Floats,
    count: int,
    memory: float,
    seen: Floats,
    means: Floats,
    covariance: Floats,
    target_means: Floats,
    cross: Floats,
) -> None:
    gaps, share = np.zeros(len(row)), 1.0 / min(count, memory)
    for column, value in enumerate(row):
        if not math.isnan(value):
            seen[column] = min(seen[column] + 1.0, memory)
            gap, reach = value - means[column], 4.0 * REACH * math.sqrt(covariance[column, column])
            if reach > 0.0:
                gap = min(max(gap, -reach), reach)
            means[column] += gap / seen[column]
            gaps[column] = gap if seen[column] > 1.0 else 0.0
    for column, gap in enumerate(gaps):
        for other in range(len(gaps)):
            covariance[column, other] = (1.0 - share) * (covariance[column, other] + share * gap * gaps[other])
        for output in range(len(target)):
            together = share * gap * (target[output] - target_means[output])
            cross[column, output] = (1.0 - share) * (cross[column, output] + together)
    for output in range(len(target)):
        target_means[output] += share * (target[output] - target_means[output])


@kernel
def _solve(covariance: Floats, cross: Floats, penalty: float, trend_penalty: float, weights: Floats) -> None:
    """Solve by Cholesky's method on the correlations, so that no column's unit matters."""
    width = len(covariance)
    inverse_spread, lower = np.zeros(width), np.zeros((width, width))
    for column in range(width):
        if covariance[column, column] > 1e-200:
            inverse_spread[column] = 1.0 / math.sqrt(covariance[column, column])
        for other in range(column + 1):
            rest = covariance[column, other] * inverse_spread[column] * inverse_spread[other]
            rest -= dot(lower, column * width, lower, other * width, other)
            rest += 0.0 if column else trend_penalty
            lower[column, other] = (
                math.sqrt(max(rest, 0.0) + penalty) if other == column else rest / lower[other, other]
            )
    solution = np.zeros(width)
    for output in range(cross.shape[1]):
        for column in range(width):
            rest = cross[column, output] * inverse_spread[column] - dot(lower, column * width, solution, 0, column)
            solution[column] = rest / lower[column, column]
        for column in range(width - 1, -1, -1):
            rest = solution[column]
            for later in range(column + 1, width):
                rest -= lower[later, column] * solution[later]
            solution[column] = rest / lower[column, column]
            weights[column, output] = solution[column] * inverse_spread[column]

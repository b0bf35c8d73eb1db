"""Ridge regression, solved from running moments. It is the member of the blend that can follow a trend."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.arrays import Floats, grown

MEMORY = 2000.0
"""Roughly how many events the moments remember."""
REACH = 6.0
"""How many standard deviations from its mean a value may count for."""
PENALTY = 1.0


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

    def standardise(self, row: Floats) -> Floats:
        """Return each value in standard deviations from its mean, within `REACH`. A missing one is 0."""
        return _standardise(row, self.means, self.covariance)

    def predict(self, standard: Floats, out: Floats) -> None:
        _predict(standard, self.covariance, self.weights, self.target_means, out)

    def learn(self, row: Floats, target: Floats) -> None:
        self.count += 1
        share = 1.0 / min(self.count, MEMORY)
        _update(row, target, share, self.seen, self.means, self.covariance, self.target_means, self.cross)
        # Solving takes time in the cube of the width, so wide rows are solved less often.
        if self.count % (1 + min(self.count // 32, len(row) // 2)) == 0:
            _solve(self.covariance, self.cross, PENALTY * share, self.weights)


@kernel
def _standardise(row: Floats, means: Floats, covariance: Floats) -> Floats:
    standard = np.zeros(len(row))
    for column, value in enumerate(row):
        if covariance[column, column] > 0.0 and not math.isnan(value):
            standard[column] = min(max((value - means[column]) / math.sqrt(covariance[column, column]), -REACH), REACH)
    return standard


@kernel
def _predict(standard: Floats, covariance: Floats, weights: Floats, target_means: Floats, out: Floats) -> None:
    for output in range(len(out)):
        total = target_means[output]
        for column in range(len(standard)):
            total += weights[column, output] * standard[column] * math.sqrt(covariance[column, column])
        out[output] = total


@kernel
def _update(
    row: Floats,
    target: Floats,
    share: float,
    seen: Floats,
    means: Floats,
    covariance: Floats,
    target_means: Floats,
    cross: Floats,
) -> None:
    gaps = np.zeros(len(row))
    for column, value in enumerate(row):
        if not math.isnan(value):
            seen[column] = min(seen[column] + 1.0, MEMORY)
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
def _solve(covariance: Floats, cross: Floats, penalty: float, weights: Floats) -> None:
    """Solve by Cholesky's method on the correlations, so that no column's unit matters."""
    width = len(covariance)
    inverse_spread, lower = np.zeros(width), np.zeros((width, width))
    for column in range(width):
        if covariance[column, column] > 1e-200:
            inverse_spread[column] = 1.0 / math.sqrt(covariance[column, column])
        for other in range(column + 1):
            rest = covariance[column, other] * inverse_spread[column] * inverse_spread[other]
            for earlier in range(other):
                rest -= lower[column, earlier] * lower[other, earlier]
            lower[column, other] = (
                math.sqrt(max(rest, 0.0) + penalty) if other == column else rest / lower[other, other]
            )
    solution = np.zeros(width)
    for output in range(cross.shape[1]):
        for column in range(width):
            rest = cross[column, output] * inverse_spread[column]
            for earlier in range(column):
                rest -= lower[column, earlier] * solution[earlier]
            solution[column] = rest / lower[column, column]
        for column in range(width - 1, -1, -1):
            rest = solution[column]
            for later in range(column + 1, width):
                rest -= lower[later, column] * solution[later]
            solution[column] = rest / lower[column, column]
            weights[column, output] = solution[column] * inverse_spread[column]

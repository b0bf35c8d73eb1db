"""What is known of the target from its own past."""

import math

import numpy as np

from tailrace.learners.plain import Plain
from tailrace.learners.tabular.arrays import Floats

LAGS = 4
CONTEXT = LAGS + 2
"""The columns that precede the features: the event's number, the latest targets, and their short-term average."""
MEMORY = 2000
OUTLIER = 12.0
"""How many standard deviations from the mean a lone target may count for."""


class Targets(Plain):
    def __init__(self, classify: bool) -> None:
        self._classify = classify
        self.count = 0
        self.lags = [math.nan] * LAGS
        self.recent = math.nan
        self.average = np.zeros(1)
        """The mean, or each class's share."""
        self.base = np.zeros(1)
        """The score of a model that knows no feature: the mean, or each class's logit."""
        self.variance = 0.0
        self.was_outlier = False

    @property
    def scale(self) -> float:
        return 1.0 if self._classify else math.sqrt(self.variance) or 1.0

    def context(self) -> list[float]:
        return [float(self.count), *self.lags, self.recent]

    def vector(self, target: float) -> Floats:
        """Return the target as the members predict it: the number, or 1 for its class and 0 for the others."""
        vector = np.zeros(len(self.average))
        if self._classify:
            vector[int(target)] = 1.0
        else:
            vector[0] = target
        return vector

    def add_class(self) -> None:
        self.average, self.base = np.append(self.average, 0.0), np.append(self.base, -math.log(self.count + 1))

    def tame(self, target: float) -> float:
        """Pull in a lone outlier. A second one in a row may be a new level, and stands."""
        if self._classify or self.count < 30 or not self.variance:
            return target
        mean, reach = float(self.average[0]), OUTLIER * self.scale
        follows_one, self.was_outlier = self.was_outlier, abs(target - mean) > reach
        return target if follows_one else min(max(target, mean - reach), mean + reach)

    def learn(self, target: float, vector: Floats) -> None:
        self.count += 1
        self.lags = [target, *self.lags[:-1]]
        self.recent = target if self.count == 1 else self.recent + 0.1 * (target - self.recent)
        share, gap = 1.0 / min(self.count, MEMORY), vector - self.average
        self.variance = (1.0 - share) * (self.variance + share * float(gap[0]) ** 2)
        self.average = self.average + share * gap
        self.base = np.log(self.average + share) if self._classify else self.average

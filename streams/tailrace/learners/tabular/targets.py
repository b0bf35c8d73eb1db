"""What is known of the target from its own past."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Floats
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.members import LAGS

MEMORY = 2000
OUTLIER = 12.0
"""How many standard deviations from the mean a lone target may count for."""


class Targets(Plain):
    def __init__(self, classify: bool) -> None:
        self._classify = classify
        self.count = 0
        self.lags = [math.nan] * LAGS
        self.recent = math.nan
        self.level = math.nan
        """An average of more targets than `recent`."""
        self.delay = 0.0
        """How many other labels usually come between a prediction and its own."""
        self.average = np.zeros(1)
        """The mean, or each class's share."""
        self.base = np.zeros(1)
        """The score of a model that knows no feature: the mean, or each class's logit."""
        self.variance = 0.0
        self.was_outlier = False

    @property
    def scale(self) -> float:
        return 1.0 if self._classify else math.sqrt(self.variance) or 1.0

    def head(self) -> list[float]:
        return [self.level, float(self.count), *self.lags, self.recent]

    def add_class(self) -> None:
        self.average, self.base = np.append(self.average, 0.0), np.append(self.base, -math.log(self.count + 1))

    def tame(self, target: float) -> float:
        """Pull in a lone outlier. A second one in a row may be a new level, and stands."""
        if self._classify or self.count < 30 or not self.variance:
            return target
        mean, reach = self.average.item(), OUTLIER * math.sqrt(self.variance)
        follows_one, self.was_outlier = self.was_outlier, abs(target - mean) > reach
        return target if follows_one or not self.was_outlier else min(max(target, mean - reach), mean + reach)

    def learn(self, target: float, delay: int) -> float:
        """Return the share by which `move_average` is to follow the target."""
        self.count = count = self.count + 1
        self.lags = [target, *self.lags[:-1]]
        self.recent = target if count == 1 else self.recent + 0.1 * (target - self.recent)
        self.level = target if math.isnan(self.level) else self.level + 0.025 * (target - self.level)
        if delay or self.delay:
            self.delay += (delay - self.delay) / min(count, 200)
        share = 1.0 / (count if count < MEMORY else MEMORY)
        if not self._classify:
            self.variance = (1.0 - share) * (self.variance + share * (target - self.average.item()) ** 2)
        return share


@kernel
def move_average(average: Floats, base: Floats, vector: Floats, share: float, classify: bool) -> None:
    for output in range(len(average)):
        average[output] += share * (vector[output] - average[output])
        base[output] = math.log(average[output] + share) if classify else average[output]

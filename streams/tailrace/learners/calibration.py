"""Corrects a classifier's probabilities, so that what it calls 70% likely happens 70% of the time."""

import math
import operator

from tailrace.learners.plain import Plain

FLOOR = 1e-6
"""A model that calls a class impossible is taken to give it this much."""
PRIOR = 30.0
"""How much evidence it takes to move a parameter halfway from where it starts."""
KEEP = 1.0 - 1.0 / 10_000
FLATTEST = 0.02


class Calibrator(Plain):
    """Platt scaling for any number of classes: raises the probabilities to one power, and shifts their logarithms.

    Each label brings a Newton step on the log loss, with a curvature that is summed over the latest labels.

    >>> calibrator = Calibrator()
    >>> for index in range(2000):
    ...     calibrator.learn([0.99, 0.01], int(index % 4 == 0))
    >>> [round(share, 2) for share in calibrator.apply([0.99, 0.01])]
    [0.75, 0.25]
    """

    def __init__(self) -> None:
        self.power = 1.0
        self.power_curvature = 0.0
        self.shifts: list[float] = []
        self.curvatures: list[float] = []
        self.couplings: list[float] = []
        """How far each class's shift does what the power does."""

    def apply(self, probabilities: list[float]) -> list[float]:
        return self._calibrated(_logarithms(probabilities))

    def learn(self, probabilities: list[float], true_index: int) -> None:
        """Take the raw probabilities as they were predicted. A class that was unknown then teaches nothing."""
        if true_index >= len(probabilities):
            return
        shifts, curvatures, couplings = self.shifts, self.curvatures, self.couplings
        while len(shifts) < len(probabilities):
            for each in (shifts, curvatures, couplings):
                each.append(0.0)
        logarithms = _logarithms(probabilities)
        shares = self._calibrated(logarithms)
        mean = sum(map(operator.mul, shares, logarithms))
        slope = logarithms[true_index] - mean
        # A model that is sure and wrong has no curvature to speak of, so the squared slope counts too.
        self.power_curvature = KEEP * self.power_curvature + 0.25 * slope * slope
        explained = 0.0
        for index, share in enumerate(shares):
            gap = logarithms[index] - mean
            self.power_curvature += share * gap * gap
            # Twice the curvature, since raising one class's shift and lowering another's do the same.
            curvatures[index] = KEEP * curvatures[index] + 2.0 * share * (1.0 - share)
            couplings[index] = KEEP * couplings[index] + share * gap
            ratio = couplings[index] / (PRIOR + curvatures[index])
            slope -= ratio * ((index == true_index) - share)
            explained += ratio * couplings[index]
        step = max(slope / (PRIOR + max(self.power_curvature - explained, 0.0)), FLATTEST - self.power)
        self.power += step
        for index, share in enumerate(shares):
            shifts[index] += ((index == true_index) - share - couplings[index] * step) / (PRIOR + curvatures[index])

    def _calibrated(self, logarithms: list[float]) -> list[float]:
        power, shifts = self.power, self.shifts + [0.0] * (len(logarithms) - len(self.shifts))
        odds = [math.exp(power * logarithm + shifts[index]) for index, logarithm in enumerate(logarithms)]
        total = sum(odds)
        return [each / total for each in odds]


def _logarithms(probabilities: list[float]) -> list[float]:
    return [math.log(share if share > FLOOR else FLOOR) for share in probabilities]

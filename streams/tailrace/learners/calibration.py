"""Corrects a classifier's probabilities, so that what it calls 70% likely happens 70% of the time."""

import math
from typing import Any

from tailrace.learners.plain import Plain

FLOOR = 1e-6
"""A model that calls a class impossible is taken to give it this much."""
PRIOR = 30.0
"""How much evidence it takes to move a parameter halfway from where it starts."""
KEEP = 1.0 - 1.0 / 10_000
FLATTEST = 0.02
START = (1.0, 0.0)
"""The *terms* begin with the power and its curvature."""
PER_CLASS = 3
"""Then each class has its shift, that shift's curvature, and how far the shift does what the power does."""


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
        self.terms = list(START)

    def apply(self, probabilities: list[float]) -> list[float]:
        calibrate(self._terms_for(probabilities), probabilities, shares := probabilities.copy())
        return shares

    def learn(self, probabilities: list[float], true_index: int) -> None:
        """Take the raw probabilities as they were predicted. A class that was unknown then teaches nothing."""
        if true_index < len(probabilities):
            self.terms = self._terms_for(probabilities)
            adjust(self.terms, probabilities, self.apply(probabilities), true_index)

    def _terms_for(self, probabilities: list[float]) -> list[float]:
        return self.terms + [0.0] * (len(START) + PER_CLASS * len(probabilities) - len(self.terms))


# The default model compiles these two, so they take lists and arrays alike.


def calibrate(terms: Any, raw: Any, shares: Any) -> None:
    total = 0.0
    for index in range(len(raw)):
        shares[index] = math.exp(terms[0] * math.log(max(raw[index], FLOOR)) + terms[2 + PER_CLASS * index])
        total += shares[index]
    for index in range(len(raw)):
        shares[index] /= total


def adjust(terms: Any, raw: Any, shares: Any, true_index: int) -> None:
    """Take one step, given the `shares` that `calibrate` now makes of `raw`."""
    mean, explained = 0.0, 0.0
    for index in range(len(raw)):
        mean += shares[index] * math.log(max(raw[index], FLOOR))
    slope = math.log(max(raw[true_index], FLOOR)) - mean
    # A model that is sure and wrong has no curvature to speak of, so the squared slope counts too.
    terms[1] = KEEP * terms[1] + 0.25 * slope * slope
    for index in range(len(raw)):
        at, share, gap = 2 + PER_CLASS * index, shares[index], math.log(max(raw[index], FLOOR)) - mean
        terms[1] += share * gap * gap
        # Twice the curvature, since raising one class's shift and lowering another's do the same.
        terms[at + 1] = KEEP * terms[at + 1] + 2.0 * share * (1.0 - share)
        terms[at + 2] = KEEP * terms[at + 2] + share * gap
        ratio = terms[at + 2] / (PRIOR + terms[at + 1])
        slope -= ratio * ((index == true_index) - share)
        explained += ratio * terms[at + 2]
    step = max(slope / (PRIOR + max(terms[1] - explained, 0.0)), FLATTEST - terms[0])
    terms[0] += step
    for index in range(len(raw)):
        at = 2 + PER_CLASS * index
        terms[at] += ((index == true_index) - shares[index] - terms[at + 2] * step) / (PRIOR + terms[at + 1])

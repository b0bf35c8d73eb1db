"""The probability from which a class is called, chosen so that a wanted precision or recall is met."""

import bisect
import math
from typing import Literal

import numpy as np

from tailrace.learners.plain import Plain

EDGES = [round(1 / (1 + math.exp(-step / 12.8)), 12) for step in range(-127, 128)]
"""Divide probabilities into bins of equal log odds, since those of a rare class are all near 0."""
BINS = len(EDGES) + 1
BLOCK, FEWEST = 25, 10
KEEP = 1 - 1 / 500
"""What each case of the class leaves of the weight of all earlier labels."""


class Threshold(Plain):
    """It is a half until ten cases of the class have been seen.

    >>> threshold = Threshold("recall", 0.7)
    >>> for probability, hit in [(0.01, False), (0.05, True), (0.2, True), (0.3, True), (0.4, True)] * 20:
    ...     threshold.learn(probability, hit)
    >>> round(threshold.value, 1)
    0.2
    """

    def __init__(self, measure: Literal["precision", "recall"], wanted: float) -> None:
        self._measure, self._wanted = measure, wanted
        self.value = 0.5
        self.labels = 0
        self.cases = 0
        """Those of this block."""
        self.counts = np.zeros((2, BINS))

    def learn(self, probability: float, hit: bool) -> None:
        self.counts[int(hit), bisect.bisect_right(EDGES, probability)] += 1.0
        self.labels += 1
        self.cases += hit
        if self.labels % BLOCK == 0:
            if self.counts[1].sum() >= FEWEST:
                self.value = [0.0, *EDGES][self._lowest_called()]
            self.counts *= KEEP**self.cases
            self.cases = 0

    def _lowest_called(self) -> int:
        wrong, right = self.counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        if self._measure == "recall":
            return int(np.flatnonzero(right >= self._wanted * right[0])[-1])
        # One imagined false call keeps a few lucky ones from counting as proof.
        precision = right / (right + wrong + 1.0)
        enough = precision >= min(self._wanted, precision.max())
        # Of the thresholds that find as many cases, the highest is the safest.
        return int(np.flatnonzero(right == right[enough].max())[-1])

"""Judges errors by the thousand, for labels that come in bursts with an order of their own."""

import math

from tailrace.learners.plain import Plain

SPAN, FEWEST, MOST = 20, 6, 30
"""The blocks in a span, and how many earlier spans it takes to judge one, and how many are kept."""


class Spans(Plain):
    """Where the largest errors of each burst come last, blocks differ so much that no rise stands out among them."""

    def __init__(self) -> None:
        self.means: list[float] = []
        self.total, self.variance, self.blocks = 0.0, 0.0, 0
        self.excused = 0
        """How many spans to come hold a rise that has been reported."""

    def update(self, mean: float, variance: float, least_rise: float) -> tuple[float, float] | None:
        """Take a block's mean, and that mean's variance. If a span ends far above all others, return both levels."""
        self.total += mean
        self.variance += variance
        self.blocks += 1
        if self.blocks < SPAN:
            return None
        earlier, excused = self.means, self.excused
        latest, by_chance = self.total / SPAN, 3 * math.sqrt(self.variance) / SPAN
        self.means, self.excused = [*earlier, latest][-MOST:], max(excused - 1, 0)
        self.total, self.variance, self.blocks = 0.0, 0.0, 0
        if excused or len(earlier) < FEWEST or latest - by_chance <= max(earlier) * (1 + least_rise):
            return None
        return sum(earlier) / len(earlier), latest

    def excuse(self) -> None:
        self.excused = 2

"""Remembers rises in the error that passed, so that one that comes every evening stops being news."""

from statistics import median

from tailrace.learners.plain import Plain

HABIT, REMEMBERED = 3, 8
"""How many rises must have passed before the next is expected, and how many are remembered."""


class Surges(Plain):
    def __init__(self) -> None:
        self.peaks: list[float] = []
        self.lengths: list[int] = []
        self.gaps: list[int] = []
        """For each rise that passed: its highest error, and in blocks its length and the wait for it."""
        self.before: float | None = None
        """The error before the rise that is under way."""
        self.untold = False
        """Whether that rise is yet to be reported."""
        self.peak, self.gap, self.age = 0.0, 0, 0

    def begin(self, before: float) -> None:
        if self.age > 4 * max(self.gaps, default=self.age):
            self.peaks, self.lengths, self.gaps = [], [], []
        self.before, self.untold, self.peak, self.gap, self.age = before, True, 0.0, self.age, 0

    def follow(self, level: float, least_rise: float) -> bool:
        """Take the recent error, after each block. Say whether a rise is now to be reported."""
        self.age += 1
        if self.before is None:
            return False
        self.peak = max(self.peak, level)
        if level <= self.before * (1 + least_rise / 2):
            self.peaks = [*self.peaks, self.peak][-REMEMBERED:]
            self.lengths = [*self.lengths, self.age][-REMEMBERED:]
            self.gaps = [*self.gaps, self.gap][-REMEMBERED:]
            self.before, self.untold = None, False
            return False
        return self.untold and level > self.before * (1 + least_rise) and self._is_unusual(level, least_rise)

    def _is_unusual(self, level: float, least_rise: float) -> bool:
        if len(self.peaks) < HABIT:
            return True
        return level > median(self.peaks) * (1 + least_rise) or self.age > 2 * median(self.lengths)

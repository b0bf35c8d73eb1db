"""Telling a prediction that is merely wrong from one that shows a model has diverged."""

import math

from tailrace.learners.plain import Plain


class Bounds(Plain):
    """The targets seen so far, and a wide margin around them.

    >>> bounds = Bounds()
    >>> bounds.widen(10.0), bounds.widen(50.0)
    (None, None)
    >>> bounds.floor, bounds.ceiling
    (-90.0, 150.0)
    """

    def __init__(self) -> None:
        self.low, self.high = math.inf, -math.inf
        self.floor, self.ceiling = -1e60, 1e60

    def widen(self, target: float) -> None:
        if not self.low <= target <= self.high:
            self.low, self.high = min(self.low, target), max(self.high, target)
            # The margin takes in 0, from which most models start.
            if margin := 2.0 * max(self.high - self.low, abs(self.high), abs(self.low)):
                self.floor, self.ceiling = self.low - margin, self.high + margin


class Strikes(Plain):
    """One wild prediction may be an odd event's fault. Three in quick succession are the model's."""

    def __init__(self) -> None:
        self.recent: list[int] = []

    def out(self, now: int) -> bool:
        """Count a wild prediction at event number `now`, and say whether the model has diverged."""
        self.recent = [*(earlier for earlier in self.recent[-2:] if now - earlier < 20), now]
        return len(self.recent) == 3

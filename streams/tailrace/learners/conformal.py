"""Intervals by adaptive conformal inference (Gibbs and Candès, 2021)."""

import bisect
from collections import deque

from tailrace.core.state import State

REMEMBERED, FEWEST = 500, 20
STEP = 0.005
WIDEST = 2.0
"""Misses that not even the largest remembered errors make up for stretch the interval, by up to this factor."""


class Interval:
    """Takes the middle of the latest errors. It takes more of them after a miss, and fewer after a hit.

    >>> interval = Interval(0.9)
    >>> for error in [*range(-50, 51)] * 3:
    ...     interval.learn(error, None)
    >>> interval.around(1000.0)
    [955.0, 1045.0]
    """

    def __init__(self, coverage: float) -> None:
        self._coverage = self._share = coverage
        self._errors: deque[float] = deque()
        self._sorted: list[float] = []

    def around(self, prediction: float) -> list[float] | None:
        errors, count = self._sorted, len(self._sorted)
        if count < FEWEST:
            return None
        outside = min(max(int((1.0 - self._share) / 2 * count), 0), count // 2)
        factor = max(self._share, 1.0)
        return [prediction + factor * min(errors[outside], 0.0), prediction + factor * max(errors[~outside], 0.0)]

    def learn(self, error: float, covered: bool | None) -> None:
        """Take the target less the prediction, and whether the interval that was given, if any, held the target."""
        if covered is not None:
            self._share = min(max(self._share + STEP * (self._coverage - covered), 0.0), WIDEST)
        self._errors.append(error)
        bisect.insort(self._sorted, error)
        if len(self._errors) > REMEMBERED:
            del self._sorted[bisect.bisect_left(self._sorted, self._errors.popleft())]

    def state(self) -> State:
        return {"share": self._share, "errors": list(self._errors)}

    def restore(self, state: State) -> None:
        self._share, self._errors, self._sorted = state["share"], deque(state["errors"]), sorted(state["errors"])

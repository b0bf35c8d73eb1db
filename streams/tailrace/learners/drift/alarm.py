"""The Page-Hinkley test, for scores that are 0 on average while nothing changes."""

import pickle
from collections.abc import Sequence
from typing import Any

RINGS_FOR = 4
SLACK, THRESHOLD = 1.0, 7.0
HEAD_START = 40.0
"""The test measures from its own running mean, which must start out at 0 and steady: as if after so many zeros."""


class Alarm:
    __slots__ = ("_count", "_excess", "_mean", "_ringing")

    def __init__(self, count: float = HEAD_START, mean: float = 0.0, excess: float = 0.0, ringing: int = 0) -> None:
        self._count, self._mean, self._excess, self._ringing = count, mean, excess, ringing

    def update(self, score: float) -> int:
        """Take a block's score, in standard deviations. Return for how many blocks the alarm is still to ring.

        It rings on for a few, while an effect builds.
        """
        if score < -1.0:
            score = -1.0
        self._count += 1.0
        self._mean += (score - self._mean) / self._count
        self._excess += score - self._mean - SLACK
        if self._excess > THRESHOLD:
            self._count, self._mean, self._excess, self._ringing = HEAD_START, 0.0, 0.0, RINGS_FOR
            return RINGS_FOR
        if self._excess < 0.0:
            self._excess = 0.0
        if self._ringing:
            self._ringing -= 1
        return self._ringing

    def saved(self) -> tuple[float, float, float, int]:
        return self._count, self._mean, self._excess, self._ringing

    @classmethod
    def load(cls, saved: Sequence[Any]) -> "Alarm":
        if not isinstance(saved[0], bytes):
            return cls(*saved)
        # Version 0.1.0 stored River's test, pickled.
        if (test := pickle.loads(saved[0])) is None:
            return cls(ringing=saved[1])
        return cls(float(test._x_mean.n), test._x_mean.get(), test._sum_increase - test._min_increase, saved[1])

"""River's Page-Hinkley test, set up for scores that are 0 on average while nothing changes."""

import pickle

from river import drift

RINGS_FOR = 4


class Alarm:
    def __init__(self) -> None:
        self._detector: drift.PageHinkley | None = None
        self._ringing = 0

    def update(self, score: float) -> bool:
        """Take a block's score, in standard deviations. The alarm rings on for a few blocks, while an effect builds."""
        if self._detector is None:
            self._detector = drift.PageHinkley(min_instances=1, delta=1.0, threshold=7.0, mode="up")
            # The test measures from its own running mean, which must start out at 0 and steady.
            for _ in range(40):
                self._detector.update(0.0)
        self._detector.update(max(score, -1.0))
        if self._detector.drift_detected:
            self._detector, self._ringing = None, RINGS_FOR
        elif self._ringing:
            self._ringing -= 1
        return self._ringing > 0

    def saved(self) -> tuple[bytes, int]:
        return pickle.dumps(self._detector), self._ringing

    @classmethod
    def load(cls, saved: tuple[bytes, int]) -> "Alarm":
        alarm = cls()
        alarm._detector, alarm._ringing = pickle.loads(saved[0]), saved[1]
        return alarm

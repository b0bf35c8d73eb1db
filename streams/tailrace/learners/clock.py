"""A stream's time, which no single timestamp can move."""

from tailrace.learners.plain import Plain

WITNESSES = 5


class Clock(Plain):
    """Shows the median of the latest few times. It is None until three events have come.

    >>> clock = Clock()
    >>> [clock.tick(time) for time in (10, 11, 9000, 12, 13, 14)]
    [None, None, 11, 11, 12, 13]
    """

    def __init__(self) -> None:
        self.latest: list[int] = []

    @property
    def now(self) -> int | None:
        latest = self.latest
        return sorted(latest)[(len(latest) - 1) // 2] if len(latest) > 2 else None

    def tick(self, time: int) -> int | None:
        self.latest = [*self.latest[1 - WITNESSES :], time]
        return self.now

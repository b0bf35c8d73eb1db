"""How long records wait between being written and being committed as learned."""

import time
from bisect import bisect_left

import msgspec

BUCKET_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)


class Latency(msgspec.Struct):
    """A cumulative histogram over `BUCKET_SECONDS`, filled a batch at a time."""

    within: list[int] = msgspec.field(default_factory=lambda: [0] * len(BUCKET_SECONDS))
    count: int = 0
    seconds: float = 0.0

    def observe(self, timestamps: list[int]) -> None:
        now = time.time() * 1000
        ordered = sorted(timestamps)
        younger = (len(ordered) - bisect_left(ordered, now - bound * 1000) for bound in BUCKET_SECONDS)
        self.count += len(ordered)
        self.seconds += max(now * len(ordered) - sum(ordered), 0) / 1000
        self.within = [before + more for before, more in zip(self.within, younger, strict=True)]

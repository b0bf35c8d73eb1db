"""The member with a long memory: cautious trees, grown on a sample of many more events than the window holds."""

import math

import numpy as np

from tailrace.learners.arrays import Floats, grown
from tailrace.learners.plain import Plain
from tailrace.learners.tabular import forest
from tailrace.learners.tabular.forest import Forest
from tailrace.learners.tabular.window import Window

SPAN = 2
"""In the long run one event in so many joins the sample, in place of another."""
_GOLDEN = 0x9E3779B9
"""Its multiples spread evenly over 32 bits, and fall in step with no cycle of the stream."""


class Steady(Plain):
    """Its trees are not told an event's number, so they cannot put a bad day down to its date."""

    def __init__(self, classify: bool, seed: int, size: int) -> None:
        self._classify = classify
        self._size = size
        self.count = 0
        self.sample = Window(size)
        self.forest = Forest(classify, seed + 1, forest.STEADY)
        self.base = np.zeros(1)
        """The sample's mean, or each class's logit in it, when the latest tree was planted."""

    def resize(self, blank: Floats, outputs: int) -> None:
        self.sample.widen(blank)
        self.sample.make_room()
        self.forest.resize(self.sample, outputs)
        self.base = grown(self.base, (outputs,), -math.log(self.count + 1))

    def clear(self, columns: list[int], blank: Floats) -> None:
        """Forget columns that may be given to other features."""
        if columns and self.count:
            self.forest.blank_out(self.sample, columns, blank)

    @property
    def is_short_of_room(self) -> bool:
        return len(self.sample.targets) < self.sample.count

    def next_place(self) -> int:
        """Count an event, and return its place in the sample, or -1 if it has none."""
        self.count = count = self.count + 1
        if count <= self._size:
            self.sample.count = count
            return count - 1
        place = (count * _GOLDEN % 2**32) * min(count, SPAN * self._size) >> 32
        return place if place < self._size else -1

    def plant(self) -> None:
        targets = self.sample.targets[: self.sample.filled]
        if self._classify:
            counts = np.bincount(targets.astype(np.int64), minlength=len(self.base)).tolist()
            self.base[:] = [math.log((count + 0.5) / len(targets)) for count in counts]
        else:
            self.base[0] = targets.mean()
        self.forest.plant(self.sample, self.base)

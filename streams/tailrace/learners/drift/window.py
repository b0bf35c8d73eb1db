"""The latest blocks, and sudden breaks in them."""

import numpy as np

from tailrace.learners.drift.histograms import Table, Values, unseen
from tailrace.learners.drift.references import RECENT
from tailrace.learners.plain import Plain

LENGTH, SHORTEST = 12, 10
"""In blocks: how many are kept, and how many it takes to see a break."""


class Window(Plain):
    """A break is a leap in the share of values that are missing or, for text, not seen lately.

    A reference's histogram shows neither a new vocabulary, nor much of a gap in a feature that is always on the move.
    An id's values are always new, so their share never leaps.
    """

    def __init__(self) -> None:
        self.blocks: list[Table] = []
        self.novel: list[list[float]] = []
        """For each block, each feature's share of values not seen lately. It is 0 for numbers."""

    def add(self, count: int) -> None:
        self.blocks = [np.pad(block, ((0, count), (0, 0)), constant_values=np.nan) for block in self.blocks]
        self.novel = [shares + [1.0] * count for shares in self.novel]

    def keep(self, rows: list[int]) -> None:
        self.blocks = [block[rows] for block in self.blocks]
        self.novel = [[shares[row] for row in rows] for shares in self.novel]

    def update(self, block: Table, most_missing: float, texts: list[int], least: float) -> dict[int, float]:
        """Return the size of each leap of at least `least` that has held for two blocks."""
        self.blocks = [*self.blocks[1 - LENGTH :], block]
        novel = [0.0] * len(block)
        for row in texts if len(self.blocks) >= 2 * RECENT else ():
            novel[row] = unseen(block[row], self.before(row))
        self.novel = [*self.novel[1 - LENGTH :], novel]
        if len(self.novel) < SHORTEST or max([most_missing, *novel]) < least:
            return {}
        leaps = np.maximum(_leaps(np.array(self.novel)), _leaps(np.isnan(self.blocks).mean(axis=2)))
        return {row: leap for row, leap in enumerate(leaps.tolist()) if leap >= least}

    def before(self, row: int) -> Table:
        """Return a feature's blocks, without the recent ones."""
        return np.array([block[row] for block in self.blocks[:-RECENT]])


def _leaps(shares: Table) -> Values:
    leaps: Values = shares[-2:].min(axis=0) - shares[:-RECENT].max(axis=0)
    return leaps

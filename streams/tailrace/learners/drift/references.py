"""Compares each feature with a reference of its own."""

import math

import numpy as np

from tailrace.core.state import State
from tailrace.learners.drift import histograms
from tailrace.learners.drift.alarm import Alarm
from tailrace.learners.drift.histograms import BINS, BLOCK, WHOLE_NUMBERS, Table, Values, distance, shares

RECENT, FEWEST, MOST = 3, 5, 20
"""In blocks: the stretch that is judged, and the shortest and longest reference."""
LARGEST_SCORE = 5.0
"""No single block can ring the alarm, however odd it is."""
_SIZE_FROM_AGE = {FEWEST + 1: FEWEST, MOST // 2 + RECENT: MOST // 2, MOST + RECENT: MOST}
"""A reference doubles twice, taking in only blocks that have been judged."""
_GROWN = MOST + RECENT


class Reference:
    """What one feature looked like, how far from that a block usually strays, and an alarm for straying further."""

    def __init__(self, coded: bool = False, age: int = 0) -> None:
        self.coded = coded
        """Whether bins follow a text's codes. Once it has moved, its named values may be gone, so quantiles serve."""
        self.age = age
        """How many blocks have passed since it began. At first, the feature was missing from them."""
        self.alarm = Alarm()
        self.kept = np.full((min(age, MOST), BLOCK), np.nan)
        self.fit()

    @property
    def blocks(self) -> Table:
        """A row for each block. There are none until there are enough to judge by."""
        return self.kept[: max(size * (self.age >= age) for age, size in _SIZE_FROM_AGE.items())]

    def fit(self) -> None:
        blocks = self.blocks
        self.edges = WHOLE_NUMBERS if self.coded else histograms.quantile_edges(blocks)
        self.shares, self.usual, self.spread = np.zeros(BINS + 1), 0.0, math.inf
        if len(blocks):
            each = shares(blocks, self.edges)
            strays = histograms.strays(each)
            self.shares, self.usual = each.mean(axis=0), float(strays.mean())
            # A few blocks say little of the spread. It is at least that of chance: more, if values come in runs.
            by_chance = 0.03 * min(histograms.run_length(blocks.ravel(), self.edges) ** 0.4, 4.0)
            self.spread = max(float(strays.std(ddof=1)), by_chance)

    def state(self) -> State:
        return {"coded": self.coded, "age": self.age, "blocks": self.kept, "alarm": self.alarm.saved()}

    @classmethod
    def load(cls, state: State) -> "Reference":
        reference = cls(state["coded"])
        reference.age, reference.kept, reference.alarm = state["age"], state["blocks"], Alarm.load(state["alarm"])
        reference.fit()
        return reference


class References:
    """Measures a block against all features' references at once."""

    def __init__(self, each: list[Reference]) -> None:
        self.each = each
        self._edges = np.array([reference.edges for reference in each]).reshape(-1, BINS + 1)
        self._shares = np.array([reference.shares for reference in each]).reshape(-1, BINS + 1)

    def restart(self, row: int) -> None:
        self.each[row] = Reference()
        self._copy_fit(row)

    def update(self, block: Table) -> tuple[list[float], list[int]]:
        """Return each feature's share of missing values, and the features whose alarm rings."""
        for row, reference in enumerate(self.each):
            reference.age += 1
            if reference.age <= _GROWN:
                self._grow(row, block)
        now, ringing = shares(block, self._edges), []
        for row, stray in enumerate(distance(now, self._shares).tolist()):
            reference = self.each[row]
            score = (stray - reference.usual) / reference.spread
            if reference.age > FEWEST and reference.alarm.update(score if score < LARGEST_SCORE else LARGEST_SCORE):
                ringing.append(row)
        return now[:, 0].tolist(), ringing

    def distances(self, blocks: list[Table], spreads: float) -> list[float]:
        """Measure blocks together. A feature gets 0 unless they stray more than usual, by so many spreads."""
        each = shares(np.array(blocks), self._edges)
        limits = [reference.usual + spreads * reference.spread for reference in self.each]
        distances: Values = distance(each.mean(axis=0), self._shares)
        return [*map(float, distances * (distance(each, self._shares).mean(axis=0) > limits))]

    def _grow(self, row: int, block: Table) -> None:
        reference = self.each[row]
        if reference.age <= MOST:
            reference.kept = np.concatenate([reference.kept, block[row, None]])
        if reference.age in _SIZE_FROM_AGE:
            reference.fit()
            self._copy_fit(row)

    def _copy_fit(self, row: int) -> None:
        self._edges[row], self._shares[row] = self.each[row].edges, self.each[row].shares

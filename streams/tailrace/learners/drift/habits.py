"""Tells a feature's news from its habits, such as going round a cycle or stepping ever upwards."""

import numpy as np

from tailrace.learners.drift.histograms import BLOCK, Table, Values, distance, missing, quantile_edges, shares, strays
from tailrace.learners.drift.references import MOST
from tailrace.learners.plain import Plain

REMEMBERED = 16
"""How many moves are remembered."""
UNLIKE = 0.25
"""The distance from which one block is not taken for a sample of a regime."""
WANDERING = 0.25
"""The usual stray from which a feature has no one regime. That of independent values is about half as much."""


class Habit(Plain):
    """The regimes that one feature has been in, and how long it stayed."""

    def __init__(self) -> None:
        self.moves = 0
        self.regimes: Table = np.empty((0, BLOCK))
        """A sample of the values that each move left, and of those that it came to."""
        self.stays: list[int] = []
        """In blocks. The stay before the first move is left out: it began before any habit, and was seen in part."""
        self.escaped = False
        """Whether the last move left the range of all values known, as each move of a counter does."""

    def move(self, then: Table, lately: Table, now: Values, stay: int, text: bool) -> bool:
        """Remember a move from the blocks `then`, by way of those `lately`. Say whether it is news."""
        known = np.vstack([self.regimes, _sample(then)])
        news = self._is_news(known, then, _sample(lately), now, stay, text)
        self.escaped = _outside(now, np.vstack([known, _sample(lately)]), 0.0) >= UNLIKE
        self.regimes = np.vstack([known, now])[-2 * REMEMBERED :]
        self.stays = [*self.stays, stay][-REMEMBERED:] if self.moves else []
        self.moves += 1
        return news

    def _is_news(self, known: Table, then: Table, lately: Values, now: Values, stay: int, text: bool) -> bool:
        if missing(now) >= max(map(missing, known)) + UNLIKE:
            return True
        held = _holds_values(then.ravel())
        if not held and _commonest(now) >= max(map(_commonest, known)) + 2 * UNLIKE:
            return True
        steps = held and _holds_values(now)
        if strays(shares(then, quantile_edges(then))).mean() >= WANDERING:
            escapes = not text and _outside(now, np.vstack([known, lately]), float(self.escaped)) >= UNLIKE
            return not steps and (not self.moves or escapes)
        if not self.moves or stay >= max(MOST, 2 * max(self.stays, default=0)):
            return True
        if steps or _is_among(now, known, text):
            return False
        # What creeps on into new ground is reported ever more rarely.
        return not _is_among(now, lately[None], text) or (self.moves >= 4 and self.moves.bit_count() == 1)


def _sample(blocks: Table) -> Values:
    """Return one block's worth of evenly spaced quantiles."""
    return np.sort(blocks, axis=None)[len(blocks) // 2 :: len(blocks)]


def _holds_values(values: Values) -> bool:
    return int(np.count_nonzero(np.abs(np.diff(values)) > 0)) <= len(values) // 20


def _is_among(now: Values, regimes: Table, text: bool) -> bool:
    edges = quantile_edges(now)
    alike = regimes[distance(shares(regimes, edges), shares(now, edges)) < UNLIKE]
    # The hashes of any two large vocabularies have like histograms.
    return bool(len(alike)) and (not text or np.isin(now, alike).mean() + missing(now) >= 0.1)


def _commonest(values: Values) -> float:
    """Return the share of the commonest value, which is 1 for a sensor that is stuck."""
    return int(np.unique(values, return_counts=True, equal_nan=False)[1].max()) / len(values)


def _outside(now: Values, regimes: Table, widths: float) -> float:
    """Return the share of values that lie outside all that is known, by more than so many times its width."""
    seen = regimes[regimes == regimes]
    if not len(seen):
        return 1.0
    margin = widths * np.ptp(seen)
    return float(((now < seen.min() - margin) | (now > seen.max() + margin)).mean())

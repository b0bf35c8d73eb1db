"""How popular each item is on several time scales, how old it is, and how often people come back for it."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array, with_rows
from tailrace.learners.recommend.popularity import NEVER

# In events, when popularity has its usual half-life; they stretch with it. The last is for repeats alone.
_USUAL_HALF_LIFE = 5000
_HALF_LIVES = np.array([150.0, 1000.0, 6000.0, 50_000.0, 50_000.0])
_TYPICAL_LEVELS = np.array([-2.0, 0.0, 3.0, 5.0])
_FAST, _SLOW, _REPEATED, _FIRST_TICK, _LAST_TICK = 1, 3, 4, 5, 6
_LOWEST = -6.0
_RECENT = 5


class Trends:
    """A row holds an item's levels, as in `Popularity`, and the ticks of its first and latest events."""

    FEATURES = 10

    def __init__(self, half_life: float) -> None:
        self._pace = _USUAL_HALF_LIFE / half_life
        self.table = np.zeros((0, 8))

    def reset_item(self, item: int, tick: int) -> None:
        self.table = with_rows(self.table, item + 1)
        self.table[item, :_FIRST_TICK] = NEVER
        self.table[item, _FIRST_TICK:] = tick * self._pace

    def learn(self, item: int, weight: float, tick: int, history: Array) -> None:
        _learn(self.table, item, weight, tick * self._pace, history)

    def describe(self, recent: Array, candidates: Array, tick: int, features: Array) -> None:
        _describe(self.table, recent, candidates, tick * self._pace, features)

    def state(self, items: int) -> State:
        return {"table": self.table[:items]}

    def restore(self, state: State) -> None:
        self.table = state["table"]


@kernel
def _learn(table: Array, item: int, weight: float, tick: float, history: Array) -> None:
    repeats = 0
    for earlier in history:
        repeats += earlier == item
    for scale in range(_REPEATED + (repeats > 0)):
        now = tick / _HALF_LIVES[scale]
        table[item, scale] = now + math.log2(weight + np.exp2(table[item, scale] - now))
    table[item, _LAST_TICK] = tick


@kernel
def _rough_log2(value: float) -> float:
    return float(np.float32(value).view(np.int32)) / (1 << 23) - 127


@kernel
def _level(stored: float, tick: float, scale: int) -> float:
    return float(0.3 * (max(stored - tick / _HALF_LIVES[scale], _LOWEST) - _TYPICAL_LEVELS[scale]))


@kernel
def _describe(table: Array, recent: Array, candidates: Array, tick: float, features: Array) -> None:
    for position, item in enumerate(candidates):
        column = position + 1
        for scale in range(_REPEATED):
            features[scale, column] = _level(table[item, scale], tick, scale)
        features[4, column] = 0.4 * max(table[item, _REPEATED] - table[item, _SLOW] + 5, 0.0)
        features[5, column] = 0.25 * _rough_log2(tick - table[item, _FIRST_TICK] + 1) - 3.5
        features[6, column] = 0.25 * _rough_log2(tick - table[item, _LAST_TICK] + 1) - 2
    # Whether this user goes for hits, and for what is hot now.
    slow = fast = 0.0
    latest = recent[:_RECENT]
    for item in latest:
        slow += _level(table[item, _SLOW], tick, _SLOW) / len(latest)
        fast += _level(table[item, _FAST], tick, _FAST) / len(latest)
    features[7], features[8] = slow, fast
    features[9] = _level(table[recent[0], _SLOW], tick, _SLOW)

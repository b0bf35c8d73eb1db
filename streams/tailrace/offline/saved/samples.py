"""Parts for a sample of several rows, such as a bag or a stretch of a signal. Each turns its rows into one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from math import factorial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tailrace.offline.saved.parts import Floats, Part

STATISTICS: dict[str, Callable[[Floats], Any]] = {
    "mean": partial(np.mean, axis=0),
    "deviation": partial(np.std, axis=0),
    "least": partial(np.min, axis=0),
    "median": partial(np.median, axis=0),
    "most": partial(np.max, axis=0),
    "mean step": lambda rows: np.abs(np.diff(rows, axis=0)).mean(axis=0),
    "share of rises": lambda rows: (np.diff(rows, axis=0) > 0).mean(axis=0),
    "net change": lambda rows: rows[-1] - rows[0],
}


@dataclass(frozen=True)
class Pool(Part):
    """Gives these `STATISTICS` of each column."""

    statistics: Sequence[str]

    def __call__(self, rows: Floats) -> Floats:
        return np.concatenate([STATISTICS[name](rows) for name in self.statistics])[None]


@dataclass(frozen=True)
class Orders(Part):
    """Gives the share of steps that show each ordinal pattern. `allowed` is by pattern, channel and symbol."""

    degree: int
    allowed: NDArray[np.bool_]

    def __call__(self, rows: Floats) -> Floats:
        channels = np.arange(rows.shape[1])[:, None]
        return np.asarray(self.allowed[:, channels, symbols_of(rows.T, self.degree)].all(axis=1).mean(axis=1))[None]


@dataclass(frozen=True)
class Sample(Part):
    """`describe` turns a sample's rows into one, and `decide` takes any number of those."""

    describe: Part
    decide: Part

    def __call__(self, rows: Floats) -> Floats:
        return self.decide(self.describe(rows))


def symbols_of(values: Floats, degree: int) -> NDArray[np.int16]:
    """Number each window along the last axis by the place of its ranks among all permutations (the Lehmer code)."""
    steps = values.shape[-1] - degree + 1
    codes = np.zeros((*values.shape[:-1], steps), np.int16)
    for early, late in combinations(range(degree), 2):
        falls = values[..., late : late + steps] < values[..., early : early + steps]
        codes += falls * np.int16(factorial(degree - 1 - early))
    return codes

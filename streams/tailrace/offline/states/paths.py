"""Counts the paths that entities take through states, and compares groups of entities."""

from functools import partial
from itertools import combinations
from math import comb
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, check_random_state

from tailrace.offline.errors import Unsuitable
from tailrace.offline.parallel import in_parallel

__all__ = ["StatePaths"]

_MOST_COUNTED, _MOST_SHUFFLED = 50_000_000, 10_000_000_000
_LEAST_TESTED = 5


class StatePaths(BaseEstimator):
    """Counts runs of 2 to `max_length` states in order, with up to `skips` states passed over in all.

    `X` is a list of histories of states, numbered from 0, and `y` the group of each, if any. After `fit`:

    - `transitions_` counts the steps from each state (row) to each (column).
    - `patterns_` has each `pattern`, its `occurrences` and its `share` of the histories, commonest first.
    - With groups, `group_shares_` has those shares for each group. `p_values_` come from shuffling the groups, and
      allow for the number of patterns. They are NaN for a pattern in fewer than five histories.

    >>> StatePaths(max_length=2).fit([[0, 1, 1, 1]]).patterns_.to_numpy().tolist()
    [[(1, 1), 3, 1.0], [(0, 1), 2, 1.0]]
    """

    def __init__(self, max_length: int = 3, skips: int = 1, permutations: int = 999, random_state: Any = None) -> None:
        self.max_length = max_length
        self.skips = skips
        self.permutations = permutations
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        lengths = [len(each) for each in X]
        if max(lengths, default=0) < 2:
            raise Unsuitable("no history has two states, so there is no path")
        if self.max_length < 2 or self.skips < 0:
            raise Unsuitable("a pattern has at least 2 states, and skips cannot be negative")
        check_size(sum(lengths), self.max_length, self.skips, self.permutations, 0 if y is None else len(set(y)))
        states, owners = np.concatenate([each for each in X if len(each)]), np.arange(len(X)).repeat(lengths)
        if states.dtype.kind not in "iu" or states.min() < 0:
            raise Unsuitable("states are whole numbers from 0")
        self.transitions_ = np.zeros((states.max() + 1,) * 2, int)
        steps = np.flatnonzero(owners[1:] == owners[:-1])
        np.add.at(self.transitions_, (states[steps], states[steps + 1]), 1)
        found = [self._count(states, owners, len(X), length) for length in range(2, self.max_length + 1)]
        counts = sparse.vstack([each for _, each in found], format="csr")
        present = counts.sign()
        columns = {"occurrences": counts.sum(axis=1), "share": present.sum(axis=1) / len(X)}
        table = pd.DataFrame({"pattern": [name for names, _ in found for name in names], **columns})
        table = table.sort_values(["share", "occurrences"], ascending=False)
        self.patterns_ = table.reset_index(drop=True)
        if y is not None:
            check_consistent_length(lengths, y)
            self._compare(present[table.index.to_numpy()], y)
        return self

    def _count(
        self, states: NDArray[np.intp], owners: NDArray[np.intp], histories: int, length: int
    ) -> tuple[list[tuple[int, ...]], sparse.csr_array]:
        """Give the patterns of one length, and how often each (row) is in each history (column)."""
        shape = (len(self.transitions_),) * length
        codes, places = [], []
        for later in combinations(range(1, length + self.skips), length - 1):
            starts = np.flatnonzero(owners[later[-1] :] == owners[: -later[-1]])
            codes.append(np.ravel_multi_index([states[starts + offset] for offset in (0, *later)], shape))
            places.append(owners[starts])
        rows, seen = pd.factorize(np.concatenate(codes), sort=True)
        counts = sparse.csr_array((np.ones(len(rows), int), (rows, np.concatenate(places))), (len(seen), histories))
        return list(map(tuple, np.transpose(np.unravel_index(seen, shape)).tolist())), counts

    def _compare(self, present: sparse.csr_array, y: Any) -> None:
        names, groups, sizes = np.unique(y, return_inverse=True, return_counts=True)
        members = np.eye(len(names))[groups]
        self.group_shares_ = pd.DataFrame(present @ members / sizes, columns=names)
        tested = np.flatnonzero(present.sum(axis=1) >= _LEAST_TESTED)
        present = present[tested].astype(float)
        overall = present.sum(axis=1) / len(groups)
        variance = np.maximum(overall * (1 - overall), 1e-12)
        chi_square = partial(_chi_square, present, sizes, overall, variance)
        random = check_random_state(self.random_state)
        shuffles = (groups[random.permutation(len(groups))] for _ in range(self.permutations))
        largest = np.sort([each.max(initial=0) for each in in_parallel(chi_square, shuffles, batch=50)])
        as_large = len(largest) - np.searchsorted(largest, chi_square(groups) - 1e-9)
        self.p_values_ = np.full(len(self.patterns_), np.nan)
        self.p_values_[tested] = (1 + as_large) / (1 + len(largest))


def _chi_square(present: sparse.csr_array, sizes: Any, overall: Any, variance: Any, groups: NDArray[np.intp]) -> Any:
    return (present @ np.eye(len(sizes))[groups] / sizes - overall[:, None]) ** 2 @ sizes / variance


def check_size(visits: int, max_length: int, skips: int, permutations: int, groups: int) -> None:
    """Refuse a count whose ways to skip, which are exponential in the length, are too many."""
    runs = visits * sum(comb(length - 1 + skips, skips) for length in range(2, max_length + 1))
    for count, limit, what, advice in (
        (runs, _MOST_COUNTED, "runs of states", "allow shorter patterns or fewer skips"),
        (
            runs * permutations * groups,
            _MOST_SHUFFLED,
            "runs times permutations times groups",
            "ask for fewer permutations",
        ),
    ):
        if count > limit:
            raise Unsuitable(f"{count:,} {what} are more than the limit of {limit:,}; {advice}")


def influence(measures: pd.DataFrame, states: NDArray[np.intp], owners: NDArray[Any], tolerance: float) -> pd.DataFrame:
    """Rank measures by how much more often they move when the state changes than when it is kept.

    Rows are in order of owner and time. A move is more than `tolerance` standard deviations, between known values.
    """
    steps = np.append(False, owners[1:] == owners[:-1])
    changed = np.diff(states, prepend=0) != 0
    distance = measures.diff().abs()
    moved = (distance > tolerance * measures.std()).astype(float).where(distance.notna())
    on_change, otherwise = moved[steps & changed].mean(), moved[steps & ~changed].mean()
    columns = {"moves_with_state": on_change, "moves_otherwise": otherwise, "influence": on_change - otherwise}
    return pd.DataFrame(columns).sort_values("influence", ascending=False).reset_index(names="measure")

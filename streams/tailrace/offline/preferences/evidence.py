"""Tests that each condition of a subgroup adds something to the others, and each subgroup to those before it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr
from scipy.stats import chi2

from tailrace.offline.preferences.ranks import Floats

LEVEL = 0.02


class Evidence:
    """Among the rows that the other conditions leave, a condition must change how often some label is ahead of another.

    It is a G-test, with Bonferroni's correction for the pairs of labels and for the subgroups `tried` at each depth.
    """

    def __init__(self, holds: NDArray[np.bool_], signs: NDArray[np.float32], tried: Sequence[int]) -> None:
        self._holds = _packed(holds)
        self._outcomes = _packed(np.vstack([signs.T > 0, signs.T < 0, np.ones(len(signs), bool)]))
        self._limits = chi2.isf(LEVEL / np.maximum(1, signs.shape[1] * np.array(tried, float)), 1)

    def without(self, conditions: Sequence[int], place: int) -> Floats:
        return self.counts([*conditions[:place], *conditions[place + 1 :]])

    def counts(self, conditions: Sequence[int]) -> Floats:
        """Count the rows with each pair's first label ahead, those with its second ahead, and last all rows."""
        cover = np.bitwise_and.reduce(self._holds[list(conditions)], axis=0)
        return np.asarray(np.bitwise_count(self._outcomes & cover).sum(axis=1), float)

    def differs(self, part: Floats, whole: Floats, depth: int) -> bool:
        sides, shares = np.array([part, whole - part]), whole[:-1] / whole[-1]
        ahead, rows = sides[:, :-1], sides[:, -1:]
        statistics = 2 * (rel_entr(ahead, rows * shares) + rel_entr(rows - ahead, rows * (1 - shares))).sum(axis=0)
        return self.suffices(statistics.max(), depth)

    def suffices(self, statistic: float, depth: int) -> bool:
        return bool(statistic > self._limits[depth - 1])


class Strata:
    """Groups the rows by which of some subgroups they are in, so that those explain no difference within a group."""

    def __init__(self, signs: NDArray[np.float32], covers: Sequence[NDArray[np.bool_]]) -> None:
        self._of_row = np.unique(np.packbits(covers, axis=0), axis=1, return_inverse=True)[1].ravel()
        self._sizes = np.bincount(self._of_row)
        groups = [signs[self._of_row == each] for each in range(len(self._sizes))]
        self._means = np.array([each.mean(axis=0, dtype=float) for each in groups])
        self._variances = np.array([each.var(axis=0, dtype=float) for each in groups])
        self._signs = signs

    def statistic(self, cover: NDArray[np.bool_]) -> float:
        """Give the Cochran-Mantel-Haenszel statistic of the pair of labels in which `cover` differs most."""
        inside = np.bincount(self._of_row[cover], minlength=len(self._sizes))
        excess = self._signs[cover].sum(axis=0, dtype=float) - inside @ self._means
        variance = (inside * (self._sizes - inside) / np.maximum(1, self._sizes - 1)) @ self._variances
        return float((excess**2 / np.where(variance > 0, variance, np.inf)).max())


def mean_signs(counts: Floats) -> Floats:
    first, second = counts[:-1].reshape(2, -1)
    return np.asarray((first - second) / counts[-1])


def _packed(masks: NDArray[np.bool_]) -> NDArray[np.uint64]:
    packed = np.packbits(masks, axis=1)
    return np.ascontiguousarray(np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8)))).view(np.uint64)

"""Turns repeated measures at each vertex into the counts that a search for regions needs."""

from itertools import permutations

import numpy as np
import pandas as pd
from scipy import stats

from tailrace.offline.errors import Unsuitable

__all__ = ["summarise_trials"]

_MOST_CONDITIONS_IN_PAIRS = 8


def summarise_trials(trials: pd.DataFrame, how: str = "pairwise") -> pd.DataFrame:
    """Give a row for each vertex, from the columns vertex, subject, condition and value (stimulus less control).

    Each subject's trials of a condition become a t statistic. Then `how` takes their "mean" over subjects, the
    condition's mean "rank", the number of subjects who pass a one-sided "t-test" at 5%, or for each ordered pair of
    conditions the number for whom the first is higher ("pairwise").

    >>> trials = pd.DataFrame({"vertex": 1, "subject": 1, "condition": list("aabb"), "value": [5, 7, 0, 2]})
    >>> summarise_trials(trials).to_dict("list")
    {'a > b': [1.0], 'b > a': [0.0]}
    """
    cells = trials.groupby(["vertex", "subject", "condition"])["value"].agg(["mean", "sem", "count"])
    if not (usable := cells["sem"] > 0).all():
        vertex, subject, condition = cells.index[~usable][0]
        raise Unsuitable(f"vertex {vertex}, subject {subject} and condition {condition} need two trials that differ")
    t = (cells["mean"] / cells["sem"]).unstack()
    if t.isna().to_numpy().any():
        vertex, subject = t.index[t.isna().any(axis=1)][0]
        raise Unsuitable(f"vertex {vertex} and subject {subject} lack a condition")
    if how == "mean":
        return t.groupby("vertex").mean()
    if how == "rank":
        return t.rank(axis=1).groupby("vertex").mean()
    if how == "t-test":
        passed = t > np.asarray(stats.t.ppf(0.95, cells["count"].unstack() - 1))
    elif how != "pairwise":
        raise Unsuitable(f"trials are summarised by mean, rank, t-test or pairwise, not {how!r}")
    elif not 2 <= t.shape[1] <= _MOST_CONDITIONS_IN_PAIRS:
        raise Unsuitable(f"pairwise needs 2 to {_MOST_CONDITIONS_IN_PAIRS} conditions, and there are {t.shape[1]}")
    else:
        passed = pd.DataFrame({f"{a} > {b}": t[a] > t[b] for a, b in permutations(t.columns, 2)})
    return passed.groupby("vertex").sum().astype(float)

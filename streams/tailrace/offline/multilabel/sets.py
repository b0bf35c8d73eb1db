"""Compares sets of labels. A set is a row of booleans, with a column for each label."""

from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tailrace.offline.choices import SetDistance
from tailrace.offline.errors import Unsuitable

Sets = NDArray[np.bool_]
Floats = NDArray[np.float64]
DISTANCES: tuple[SetDistance, ...] = get_args(SetDistance)


def as_sets(y: Any) -> Sets:
    y = np.asarray(y.toarray() if sparse.issparse(y) else y)
    if y.ndim != 2 or not np.isin(y, (0, 1)).all():
        raise Unsuitable("y must have a column of 0 and 1 for each label")
    return np.asarray(y, bool)


def set_distance(first: Sets, second: Sets, distance: SetDistance) -> Floats:
    """Give the distance, from 0 to 1, between each pair of rows. Two empty sets are alike.

    >>> first, second = np.array([True, True, False, False]), np.array([True, False, False, False])
    >>> [round(float(set_distance(first, second, each)), 2) for each in DISTANCES]
    [0.25, 0.5, 0.33, 1.0]
    """
    shared, differing = (first & second).sum(axis=-1), (first ^ second).sum(axis=-1)
    either = shared + differing
    out_of = {"hamming": first.shape[-1], "accuracy": either, "f1": either + shared, "subset": differing}
    return np.asarray(differing / np.maximum(out_of[distance], 1), float)


def agreement(truth: Sets, predicted: Sets, distance: SetDistance) -> float:
    """Give one minus the mean distance: with `f1` the mean F1 of a row, with `subset` the share of exact matches."""
    return 1 - float(set_distance(truth, predicted, distance).mean())

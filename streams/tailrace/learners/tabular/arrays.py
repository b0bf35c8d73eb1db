"""Arrays that grow as columns, classes and rows arrive."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


def grown(array: NDArray[Any], shape: tuple[int, ...], fill: float = 0.0) -> NDArray[Any]:
    """Return the array with a shape that is nowhere smaller, its new cells filled in."""
    if array.shape == shape:
        return array
    larger = np.full(shape, fill, dtype=array.dtype)
    larger[tuple(map(slice, array.shape))] = array
    return larger


def room_for(count: int, limit: int) -> int:
    """Round a count up to a power of two, so that growing is rare.

    >>> room_for(5, 100), room_for(70, 100)
    (8, 100)
    """
    return min(1 << math.ceil(math.log2(count)), limit)

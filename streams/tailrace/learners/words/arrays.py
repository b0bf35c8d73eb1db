"""Array types, and the two values that stand in a run of word ids without being words."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Counts = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

GAP = -1
"""A token that is left out: copied text, or a word that is not in the vocabulary."""
END = -2
"""The end of a document."""

_Array = TypeVar("_Array", bound=NDArray[Any])


def grown(array: _Array, rows: int, fill: int = 0) -> _Array:
    """Return `array` if it has room for `rows`, else a longer copy."""
    if rows <= len(array):
        return array
    longer = np.zeros((2 * rows, *array.shape[1:]), array.dtype)
    if fill:
        longer.fill(fill)
    longer[: len(array)] = array
    return cast(_Array, longer)

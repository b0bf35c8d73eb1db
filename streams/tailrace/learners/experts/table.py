"""A NumPy array that grows at its end."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tailrace.core.state import State

Array = NDArray[Any]


class Table:
    """Records that kernels read and write in place. `data` has zeroed spare room after `size`, and may move."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.data: Array = np.zeros(8, dtype)
        self.size = 0

    @property
    def used(self) -> Array:
        return self.data[: self.size]

    def reserve(self, extra: int) -> None:
        if self.size + extra > len(self.data):
            larger = np.zeros(((self.size + extra) * 3 // 2, *self.data.shape[1:]), self.data.dtype)
            # NumPy copies records field by field, and bytes many times faster.
            larger[: self.size].view(np.uint8)[:] = self.used.view(np.uint8)
            self.data = larger

    def extend(self, count: int = 1) -> int:
        """Add zeroed records, and return the position of the first."""
        self.reserve(count)
        self.size += count
        return self.size - count

    def truncate(self, size: int) -> None:
        self.data[size : self.size] = 0
        self.size = size

    def state(self, *columns: str) -> State:
        """Return the named columns, or all of them."""
        return {name: self.used[name] for name in columns or self.data.dtype.names or ()}

    def restore(self, state: State) -> None:
        self.truncate(0)
        self.extend(len(next(iter(state.values()))))
        for name, column in state.items():
            self.used[name] = column

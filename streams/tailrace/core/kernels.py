"""The one way in which numba compiles our kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Reordering sums lets loops use SIMD. The flags that assume finite values stay off, so NaN is still seen.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: _Function) -> _Function:
    """Compile on first use and cache on disk, keeping the function's signature for type checkers."""
    return cast(_Function, numba.njit(cache=True, fastmath=_FAST_MATH, error_model="numpy")(function))

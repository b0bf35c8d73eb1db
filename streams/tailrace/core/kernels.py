"""The one way in which numba compiles our kernels."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use and cache on disk, keeping the function's signature for type checkers.

    There is no `fastmath`: results must not depend on the compiler's choices. For fast sums, use `simd.dot`.
    """
    dispatcher: Any = numba.njit(error_model="numpy")(function)
    dispatcher._cache = _KernelCache(function)
    return cast(_Function, dispatcher)


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only a kernel's own file, but compiles in what it calls from the files beside it.
        self._cache_file._source_stamp = _digest_of_sources(Path(function.__code__.co_filename).parent)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:  # A full disk must not fail the event that happened to need this kernel first.
            with suppress(OSError):
                self.flush()


@cache
def _digest_of_sources(folder: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()

"""The one way in which numba compiles our kernels."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.registry import cpu_target

_Function = TypeVar("_Function", bound=Callable[..., Any])

# An index that another version wrote can name classes that are gone.
_UNUSABLE = (OSError, AttributeError, ImportError)

_cache_folders: dict[Path, Path] = {}
"""By the folder of the kernels' sources."""


def kernel(function: _Function) -> _Function:
    """Compile on first use and cache on disk, keeping the function's signature for type checkers.

    There is no `fastmath`: results must not depend on the compiler's choices. For fast sums, use `simd.dot`.
    """
    dispatcher: Any = numba.njit(error_model="numpy")(function)
    dispatcher._cache = _KernelCache(function)
    return cast(_Function, dispatcher)


def unlocked_kernel(function: _Function) -> _Function:
    """A kernel that several threads can run at once."""
    dispatcher: Any = kernel(function)
    dispatcher.targetoptions["nogil"] = True
    return cast(_Function, dispatcher)


class _ReadOnlyLocator(caching.InTreeCacheLocator):
    """numba refuses a folder that it cannot write to, though an image's holds all that was compiled in the build."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Any:
        return (caching.UserProvidedCacheLocator if os.environ.get("NUMBA_CACHE_DIR") else cls)(function, file)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator]  # noqa: RUF012


class _KernelCache(caching.FunctionCache):
    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # numba watches only a kernel's own file, but compiles in what it calls from other files.
        sources = Path(function.__code__.co_filename).parent
        self._cache_file._source_stamp = _digest_of_sources(sources)
        _cache_folders[sources] = Path(self.cache_path)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(*_UNUSABLE):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except _UNUSABLE:  # A full disk must not fail the event that happened to need this kernel first.
            with suppress(OSError):
                self.flush()


@cache
def _digest_of_sources(folder: Path) -> str:
    """A kernel may call those in its folder, in the folder above, and in `simd`."""
    paths = {*folder.glob("*.py"), *folder.parent.glob("*.py"), Path(__file__).with_name("simd.py")}
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()


def mark_cached(purpose: bytes) -> None:
    """Note in the cache that it holds all that `purpose` needs. Raise `OSError` if it cannot be written."""
    for path, stamp in _marks(purpose):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(stamp)


def is_cached(purpose: bytes) -> bool:
    """Whether `mark_cached` was called on such a processor, with the kernels imported so far as they are now."""
    with suppress(OSError):
        return all(path.read_text() == stamp for path, stamp in _marks(purpose))
    return False


def _marks(purpose: bytes) -> Iterator[tuple[Path, str]]:
    _KernelCache(kernel)  # A kind that has no kernels of ours gets its mark beside this file's.
    compiler = repr((numba.__version__, cpu_target.target_context.codegen().magic_tuple()))
    name = hashlib.sha256(compiler.encode() + purpose).hexdigest()[:32]
    return ((folder / f"{name}.warm", _digest_of_sources(sources)) for sources, folder in _cache_folders.items())


class _Listener(event.Listener):
    def __init__(self, tell: Callable[[str | None], None]) -> None:
        self._tell = tell
        self._depth = 0

    def on_start(self, started: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            function = started.data["dispatcher"].py_func
            self._tell(f"{function.__module__}.{function.__name__}")

    def on_end(self, _ended: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self._tell(None)


def watch_compiler(tell: Callable[[str | None], None]) -> AbstractContextManager[object]:
    """Tell the name of each function as numba begins to compile it, and None as it ends. Loading does not count."""
    return cast(AbstractContextManager[object], event.install_listener("numba:compile", _Listener(tell)))

"""Runs independent tasks on the workers that `joblib.parallel_config` names, or else one after another."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_parallel(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Yield each item's result, in order. An item brings its own seed, so the workers do not change the results.

    >>> list(in_parallel(abs, [-2, 1]))
    [2, 1]
    """
    # Arrays are copied, since the read-only maps that joblib would share are a new type to compiled code.
    yield from Parallel(return_as="generator", max_nbytes=None)(delayed(_alone)(function, item) for item in items)


def _alone(function: Callable[[_Item], _Result], item: _Item) -> _Result:
    """Sums round differently on another number of threads."""
    with parallel_config(backend="sequential"), threadpool_limits(1):
        return function(item)

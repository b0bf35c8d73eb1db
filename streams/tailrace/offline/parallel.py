"""Runs independent tasks on the workers that `joblib.parallel_config` names, or else one after another."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def in_parallel(function: Callable[[_Item], _Result], items: Iterable[_Item], batch: int = 1) -> Iterator[_Result]:
    """Yield each item's result, in order. An item brings its own seed or draw, so the workers change no result.

    Quick tasks should travel in a `batch`, since `function` is sent with each.

    >>> list(in_parallel(abs, [-2, 1, -3], batch=2))
    [2, 1, 3]
    """
    remaining = iter(items)
    batches = iter(lambda: list(islice(remaining, batch)), [])
    # Arrays are copied, since the read-only maps that joblib would share are a new type to compiled code.
    for results in Parallel(return_as="generator", max_nbytes=None)(
        delayed(_alone)(function, each) for each in batches
    ):
        yield from results


def _alone(function: Callable[[_Item], _Result], items: list[_Item]) -> list[_Result]:
    """Sums round differently on another number of threads."""
    with parallel_config(backend="sequential"), threadpool_limits(1):
        return [function(item) for item in items]

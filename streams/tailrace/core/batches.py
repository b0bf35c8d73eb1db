"""Going through a batch at the interpreter's full speed, in spite of a few misfits."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def each_or_none(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result | None]:
    """Apply a function to each item, with None where it raises.

    >>> each_or_none(int, ["1", "two", "3"])
    [1, None, 3]
    """
    results: list[_Result | None] = []
    remaining = iter(items)
    while len(results) < len(items):
        with suppress(Exception):
            results.extend(map(function, remaining))  # It keeps what came before an exception.
        if len(results) < len(items):
            results.append(None)
    return results

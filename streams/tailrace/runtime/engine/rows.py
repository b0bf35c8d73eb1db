"""Remembers what each row of a change stream last said, since an update often comes without the row before it.

Events that came with an idempotency key are remembered here too.
"""

from collections import OrderedDict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from tailrace.core.state import State
from tailrace.runtime.engine.intake import Row, Step

_ROWS = "rows"


class Rows:
    """Hashes of events by hashes of keys, the one that changed longest ago first."""

    def __init__(self) -> None:
        self._contents: OrderedDict[int, int] = OrderedDict()

    def repeats(self, row: Row) -> bool:
        return row.known_as is not None and self._contents.get(row.known_as) == row.content

    def note(self, steps: Sequence[Step[Any]], most: int) -> None:
        contents = self._contents
        for row in filter(None, map(attrgetter("row"), steps)):
            contents[row.key] = row.content
            contents.move_to_end(row.key)
        for _ in range(len(contents) - most):
            contents.popitem(last=False)

    def state(self) -> State:
        """It is empty without a change stream, so that other states stay as they were."""
        contents = self._contents
        return {_ROWS: [np.fromiter(each, np.int64) for each in (contents, contents.values())]} if contents else {}

    def restore(self, state: State) -> None:
        keys, contents = (each.tolist() for each in state[_ROWS]) if _ROWS in state else ([], [])
        self._contents = OrderedDict(zip(keys, contents, strict=True))

"""What each user has had, oldest first.

An entry packs the event's number (its tick) above the item's row. A row passes to another item on eviction, so an
entry counts only if it is no older than the tick at which its row was last given out.
"""

from array import array
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array

if TYPE_CHECKING:
    History: TypeAlias = array[int]
else:
    History = array

ROW_BITS = 24
ROW_MASK = (1 << ROW_BITS) - 1


def new_history() -> History:
    return array("q")


def drop_item(history: History, item: int) -> None:
    """Remove the latest entry for an item that is in the history."""
    del history[np.flatnonzero((np.array(history) & ROW_MASK) == item)[-1]]


@kernel
def newest_first(history: History, born: Array, most: int) -> tuple[Array, Array]:
    """Return the items and ticks of the latest entries that still count."""
    items, ticks = np.empty(min(len(history), most), np.int32), np.empty(min(len(history), most), np.int64)
    count = 0
    for position in range(len(history) - 1, len(history) - 1 - len(items), -1):
        item, tick = history[position] & ROW_MASK, history[position] >> ROW_BITS
        items[count], ticks[count] = item, tick
        count += tick >= born[item]
    return items[:count], ticks[:count]


def pack(histories: list[History]) -> State:
    return {
        "lengths": np.fromiter(map(len, histories), np.int32, len(histories)),
        "entries": np.frombuffer(b"".join(histories), np.int64),
    }


def unpack(state: State) -> list[History]:
    entries = state["entries"].tobytes()
    ends = (np.cumsum(state["lengths"], dtype=np.int64) * 8).tolist()
    return [array("q", entries[start:end]) for start, end in zip([0, *ends], ends, strict=False)]

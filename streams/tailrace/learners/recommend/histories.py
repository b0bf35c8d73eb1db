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


@kernel
def latest_entry(history: History | Array, item: int) -> int:
    """Return the position of the latest entry for an item that is in the history."""
    position = len(history) - 1
    while history[position] & ROW_MASK != item:
        position -= 1
    return position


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
    ends = np.cumsum(state["lengths"], dtype=np.int64)
    return cut(state["entries"], ends - state["lengths"], ends)


def cut(entries: Array, starts: Array, ends: Array) -> list[History]:
    raw = entries.tobytes()
    return [array("q", raw[8 * start : 8 * end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


@kernel
def spread(packed: Array, lengths: Array, extended: Array) -> tuple[Array, Array, Array]:
    """Copy packed histories, with room for an entry each time that one is named in `extended`. `cut` undoes it."""
    entries = np.empty(len(packed) + len(extended), np.int64)
    starts, ends, room = np.empty(len(lengths), np.int64), np.empty(len(lengths), np.int64), np.zeros_like(lengths)
    for history in extended:
        room[history] += 1
    read = written = 0
    for history, length in enumerate(lengths):
        starts[history], ends[history] = written, written + length
        for offset in range(length):
            entries[written + offset] = packed[read + offset]
        read += length
        written += length + room[history]
    return entries, starts, ends

"""Finding text that has been seen before: reposts, quotations and boilerplate."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.words.arrays import GAP, Hashes, Ids

_SHINGLE = 6
_MOST_SLOTS = 1 << 19


class CopyFilter:
    """Knows a document that comes again, and any run of six words that does.

    Both are tables of hashes, in which a newer hash overwrites the one that had its slot. Whole documents have their
    own table so that they are remembered for much longer.
    """

    def __init__(self) -> None:
        self._documents: Hashes = np.zeros(64, np.uint64)
        self._shingles: Hashes = np.zeros(64, np.uint64)
        self._documents_seen = 0
        self._tokens_seen = 0

    def blank_copies(self, ids: Ids, hashes: Hashes) -> int:
        """Turn the copied tokens of a document into gaps, and return how many they are."""
        self._documents_seen += 1
        self._documents = _with_slots(self._documents, 32 * self._documents_seen)
        if _blank_copies(ids, hashes, self._documents, len(ids)):
            return len(ids)
        self._tokens_seen += len(ids)
        self._shingles = _with_slots(self._shingles, 4 * self._tokens_seen)
        return _blank_copies(ids, hashes, self._shingles, _SHINGLE)

    def state(self) -> State:
        return {"tables": [self._documents, self._shingles], "seen": [self._documents_seen, self._tokens_seen]}

    def restore(self, state: State) -> None:
        self._documents, self._shingles = state["tables"]
        self._documents_seen, self._tokens_seen = state["seen"]


def _with_slots(table: Hashes, wanted: int) -> Hashes:
    while len(table) < wanted and len(table) < _MOST_SLOTS:
        held = table[table != 0]
        table = np.zeros(2 * len(table), np.uint64)
        table[held % np.uint64(len(table))] = held
    return table


@kernel
def _blank_copies(ids: Ids, hashes: Hashes, slots: Hashes, width: int) -> int:
    copied_until = 0
    copied = 0
    for start in range(len(ids)):
        if start + width <= len(ids):
            shingle = np.uint64(width)
            for position in range(start, start + width):
                shingle = (shingle ^ (shingle >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
                if ids[position] != GAP:
                    shingle += hashes[ids[position]]
            slot = shingle & np.uint64(len(slots) - 1)
            if slots[slot] == shingle:
                copied_until = start + width
            slots[slot] = shingle
        if start < copied_until:
            ids[start] = GAP
            copied += 1
    return copied

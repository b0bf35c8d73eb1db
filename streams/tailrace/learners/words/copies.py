"""Finding text that has been seen before: reposts, quotations and boilerplate."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.words.arrays import GAP, Hashes, Ids

_SHINGLE = 6
_BASE = np.uint64(0x9E3779B97F4A7C15)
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
    # A shingle's hash is a polynomial in its words' hashes, and so a difference of two running values.
    running = np.zeros(len(ids) + 1, np.uint64)
    power = np.uint64(1)
    for position, word in enumerate(ids):
        running[position + 1] = running[position] * _BASE + (np.uint64(1) if word == GAP else hashes[word])
        if position < width:
            power *= _BASE
    seen = np.zeros(len(ids), np.bool_)
    for start in range(len(ids) - width + 1 if width else 0):
        shingle = running[start + width] - running[start] * power
        slot = shingle & np.uint64(len(slots) - 1)
        seen[start], slots[slot] = slots[slot] == shingle, shingle
    copied = copied_until = 0
    for position in range(len(ids)):
        if seen[position]:
            copied_until = position + width
        if position < copied_until:
            ids[position] = GAP
            copied += 1
    return copied

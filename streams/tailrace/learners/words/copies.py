"""Finding text that has been seen before: reposts, quotations and boilerplate."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.words.arrays import GAP, Hashes, Ids

_SHINGLE = 6
_BASE = np.uint64(0x9E3779B97F4A7C15)
_BASE_TO_THE_SHINGLE = np.uint64(pow(int(_BASE), _SHINGLE, 2**64))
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
        self._tokens_seen += len(ids)
        self._documents = widened(self._documents, 32 * self._documents_seen)
        self._shingles = widened(self._shingles, 4 * self._tokens_seen)
        return _blank_copies(ids, hashes, self._documents, self._shingles)

    def state(self) -> State:
        return {"tables": [self._documents, self._shingles], "seen": [self._documents_seen, self._tokens_seen]}

    def restore(self, state: State) -> None:
        self._documents, self._shingles = state["tables"]
        self._documents_seen, self._tokens_seen = state["seen"]


def widened(table: Hashes, slots: int) -> Hashes:
    """Return a table of hashes with so many slots, up to a cap. A hash's low bits are its slot."""
    if not slots > len(table) < _MOST_SLOTS:
        return table
    wider = np.zeros(min(_MOST_SLOTS, 1 << slots.bit_length()), np.uint64)
    held = table[table != 0]
    wider[held % np.uint64(len(wider))] = held
    return wider


@kernel
def _blank_copies(ids: Ids, hashes: Hashes, documents: Hashes, shingles: Hashes) -> int:
    # A text's hash is a polynomial in its words' hashes, so a shingle's is a difference of two running values.
    running = np.zeros(len(ids) + 1, np.uint64)
    for position, word in enumerate(ids):
        running[position + 1] = running[position] * _BASE + (np.uint64(1) if word == GAP else hashes[word])
    if _swap_in(running[-1], documents):
        ids[:] = GAP
        return len(ids)
    seen = np.zeros(len(ids), np.bool_)
    for start in range(len(ids) - _SHINGLE + 1):
        seen[start] = _swap_in(running[start + _SHINGLE] - running[start] * _BASE_TO_THE_SHINGLE, shingles)
    copied = copied_until = 0
    for position in range(len(ids)):
        if seen[position]:
            copied_until = position + _SHINGLE
        if position < copied_until:
            ids[position] = GAP
            copied += 1
    return copied


@kernel
def _swap_in(value: np.uint64, table: Hashes) -> bool:
    """Store a hash, and say whether it was there already."""
    slot = value & np.uint64(len(table) - 1)
    was_there: bool = table[slot] == value
    table[slot] = value
    return was_there

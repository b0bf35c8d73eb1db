"""The words that are known, each with a small id and a stable hash."""

from collections.abc import Iterable

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import with_rows
from tailrace.learners.words.arrays import GAP, Counts, Hashes, Ids, Mask
from tailrace.learners.words.tokens import Tokens, scan

_EVICTED_SHARE = 0.2
_FADING = 0.8


class Vocabulary:
    """At most `capacity` words. The ids of evicted words are given out again."""

    def __init__(self, capacity: int, stop_words: Iterable[str]) -> None:
        self.capacity = capacity
        self.words: list[str] = []
        """By id; empty where the id is free."""
        self.hashes: Hashes = np.zeros(0, np.uint64)
        self.uses: Counts = np.zeros(0, np.int64)
        """Counts that fade at each eviction, so that words which were once common can go too."""
        self._free: list[int] = []
        self._slots: Ids = np.full(64, GAP, np.int32)
        self._stop_hashes: Hashes = np.sort(scan(" ".join(stop_words)).hashes)

    def __len__(self) -> int:
        return len(self.words) - len(self._free)

    def read(self, text: str) -> Tokens:
        """Return the tokens of a text that are not stop words."""
        tokens = scan(text)
        if not len(self._stop_hashes):
            return tokens
        nearest = self._stop_hashes.take(self._stop_hashes.searchsorted(tokens.hashes), mode="clip")
        kept = nearest != tokens.hashes
        return Tokens(tokens.text, tokens.spans[kept], tokens.hashes[kept])

    def look_up(self, tokens: Tokens) -> tuple[Ids, int]:
        """Return the id of each token, `GAP` for those not known, and the number of those."""
        ids = np.empty(len(tokens.hashes), np.int32)
        return ids, _look_up(tokens.hashes, self._slots, self.hashes, ids)

    def has_room(self, words: int) -> bool:
        return len(self.words) - len(self._free) + words <= self.capacity

    def add(self, tokens: Tokens, ids: Ids) -> None:
        """Take in new words for as long as there is room, and fill the gaps in `ids` with them."""
        added: dict[str, int] = {}
        for position in (ids == GAP).nonzero()[0].tolist():
            word = tokens.word(position)
            if word not in added and self.has_room(1):
                added[word] = self._enter(word, tokens.hashes[position])
            ids[position] = added.get(word, GAP)

    def _enter(self, word: str, word_hash: np.uint64) -> int:
        if self._free:
            word_id = self._free.pop()
            self.words[word_id] = word
        else:
            word_id = len(self.words)
            self.words.append(word)
        if word_id == len(self.hashes):
            self.hashes, self.uses = with_rows(self.hashes, word_id + 1), with_rows(self.uses, word_id + 1)
        self.hashes[word_id] = word_hash
        _insert(word_id, self._slots, self.hashes)
        if 3 * len(self.words) > len(self._slots):
            self._index()
        return word_id

    def _known(self) -> Ids:
        return np.delete(np.arange(len(self.words), dtype=np.int32), self._free)

    def _index(self) -> None:
        self._slots = np.full(max(64, 1 << (4 * len(self.words)).bit_length()), GAP, np.int32)
        _insert_all(self._known(), self._slots, self.hashes)

    def evict(self) -> Mask:
        """Forget the least used words, and return which ids they had."""
        known = self._known()
        excess = max(0, len(known) - int(self.capacity * (1 - _EVICTED_SHARE)))
        rarest = known[np.argsort(self.uses[known], kind="stable")[:excess]]
        for word_id in rarest.tolist():
            self.words[word_id] = ""
            self._free.append(word_id)
        self.uses[rarest] = 0
        self.uses = (self.uses * _FADING).astype(np.int64)
        self._index()
        gone = np.zeros(len(self.words), np.bool_)
        gone[rarest] = True
        return gone

    def state(self) -> State:
        size = len(self.words)
        arrays = {"hashes": self.hashes[:size], "uses": self.uses[:size]}
        return {"words": self.words, "free": self._free, **arrays}

    def restore(self, state: State) -> None:
        self.words, self._free = list(state["words"]), list(state["free"])
        self.hashes, self.uses = state["hashes"], state["uses"]
        self._index()


@kernel
def _look_up(wanted: Hashes, slots: Ids, hashes: Hashes, ids: Ids) -> int:
    last = np.uint64(len(slots) - 1)
    missing = 0
    for position, word_hash in enumerate(wanted):
        slot = word_hash & last
        while slots[slot] != GAP and hashes[slots[slot]] != word_hash:
            slot = (slot + np.uint64(1)) & last
        ids[position] = slots[slot]
        missing += slots[slot] == GAP
    return missing


@kernel
def _insert(word_id: int, slots: Ids, hashes: Hashes) -> None:
    last = np.uint64(len(slots) - 1)
    slot = hashes[word_id] & last
    while slots[slot] != GAP:
        slot = (slot + np.uint64(1)) & last
    slots[slot] = word_id


@kernel
def _insert_all(ids: Ids, slots: Ids, hashes: Hashes) -> None:
    for word_id in ids.astype(np.int64):
        _insert(word_id, slots, hashes)

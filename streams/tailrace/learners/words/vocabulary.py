"""The words that are known, each with a small id and a stable hash."""

import hashlib
from itertools import repeat

import numpy as np

from tailrace.core.state import State
from tailrace.learners.words.arrays import GAP, Counts, Hashes, Ids, Mask, grown

_EVICTED_SHARE = 0.2
_FADING = 0.8


class Vocabulary:
    """At most `capacity` words. The ids of evicted words are given out again."""

    def __init__(self, capacity: int, seed: int) -> None:
        self.capacity = capacity
        self.ids: dict[str, int] = {}
        self.words: list[str] = []
        """By id; empty where the id is free."""
        self.hashes: Hashes = np.zeros(0, np.uint64)
        self.uses: Counts = np.zeros(0, np.int64)
        """Counts that fade at each eviction, so that words which were once common can go too."""
        self._free: list[int] = []
        self._salt = b"%d " % seed

    def look_up(self, words: list[str]) -> Ids:
        return np.fromiter(map(self.ids.get, words, repeat(GAP)), np.int32, len(words))

    @staticmethod
    def missing(ids: Ids) -> list[int]:
        """Return the positions at which `look_up` found no word."""
        positions: list[int] = (ids == GAP).nonzero()[0].tolist()
        return positions

    def add(self, word: str) -> int:
        """Return a word's id, which is new if need be, or `GAP` if there is no room."""
        if word in self.ids or not self.room:
            return self.ids.get(word, GAP)
        if self._free:
            word_id = self._free.pop()
            self.words[word_id] = word
        else:
            word_id = len(self.words)
            self.words.append(word)
            self.hashes, self.uses = grown(self.hashes, word_id + 1), grown(self.uses, word_id + 1)
        self.ids[word] = word_id
        self.hashes[word_id] = int.from_bytes(hashlib.blake2b(self._salt + word.encode(), digest_size=8).digest())
        return word_id

    @property
    def room(self) -> int:
        return self.capacity - len(self.ids)

    def evict(self) -> Mask:
        """Forget the least used words, and return which ids they had."""
        known = np.array(sorted(self.ids.values()), np.int32)
        excess = max(0, len(known) - int(self.capacity * (1 - _EVICTED_SHARE)))
        rarest = known[np.argsort(self.uses[known], kind="stable")[:excess]]
        for word_id in rarest.tolist():
            del self.ids[self.words[word_id]]
            self.words[word_id] = ""
            self._free.append(word_id)
        self.uses[rarest] = 0
        self.uses = (self.uses * _FADING).astype(np.int64)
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
        self.ids = {word: word_id for word_id, word in enumerate(self.words) if word}

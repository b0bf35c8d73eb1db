"""The words and phrases that are known, each with a small id and a stable hash."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import with_rows
from tailrace.learners.words.arrays import CONTEXT, GAP, Counts, Hashes, Ids, Mask, Roles
from tailrace.learners.words.reader import Reader
from tailrace.learners.words.tokens import Tokens

_EVICTED_SHARE = 0.2
_FADING = 0.8
_WORDS_FOR_A_PHRASE = 5


class Vocabulary:
    """At most `capacity` words, and a fifth as many phrases. The ids of evicted terms are given out again."""

    def __init__(self, capacity: int, reader: Reader) -> None:
        self.capacity = capacity
        self.words: list[str] = []
        """By id, phrases included; empty where the id is free."""
        self.hashes: Hashes = np.zeros(0, np.uint64)
        self.roles: Roles = np.zeros(0, np.int8)
        self.is_tag: Mask = np.zeros(0, np.bool_)
        """Hashtags and handles."""
        self.uses: Counts = np.zeros(0, np.int64)
        """Counts that fade at each eviction, so that words which were once common can go too."""
        self.slots: Ids = np.full(64, GAP, np.int32)
        """The table that `find` searches."""
        self.phrases = 0
        self._free: list[int] = []
        self._reader = reader

    def __len__(self) -> int:
        return len(self.words) - len(self._free) - self.phrases

    def look_up(self, hashes: Hashes) -> tuple[Ids, int]:
        """Return the id of each term, `GAP` for those not known, and the number of those."""
        ids = np.empty(len(hashes), np.int32)
        return ids, _look_up(hashes, self.slots, self.hashes, ids)

    def has_room(self, words: int) -> bool:
        return len(self) + words <= self.capacity

    def has_room_for_phrase(self) -> bool:
        return self.phrases < self.capacity // _WORDS_FOR_A_PHRASE

    def add(self, tokens: Tokens, ids: Ids) -> None:
        """Take in new words for as long as there is room, and fill the gaps in `ids` with them."""
        added: dict[str, int] = {}
        for position in (ids == GAP).nonzero()[0].tolist():
            word = tokens.word(position)
            if word not in added and self.has_room(1):
                added[word] = self.enter(word, tokens.hashes[position], self._role(word))
            ids[position] = added.get(word, GAP)

    def _role(self, word: str) -> int:
        return 1 if self._reader.may_be_subject(word) else CONTEXT

    def enter(self, term: str, term_hash: np.uint64, role: int) -> int:
        if self._free:
            term_id = self._free.pop()
            self.words[term_id] = term
        else:
            term_id = len(self.words)
            self.words.append(term)
        if term_id == len(self.hashes):
            self.hashes, self.uses = with_rows(self.hashes, term_id + 1), with_rows(self.uses, term_id + 1)
            self.roles, self.is_tag = with_rows(self.roles, term_id + 1), with_rows(self.is_tag, term_id + 1)
        self.hashes[term_id], self.roles[term_id] = term_hash, role
        self.is_tag[term_id] = role <= 1 and term[0] in "#@"
        self.phrases += role > 1
        _insert(term_id, self.slots, self.hashes)
        if 3 * len(self.words) > len(self.slots):
            self._index()
        return term_id

    def _known(self) -> Ids:
        return np.delete(np.arange(len(self.words), dtype=np.int32), self._free)

    def _index(self) -> None:
        self.slots = np.full(max(64, 1 << (4 * len(self.words)).bit_length()), GAP, np.int32)
        _insert_all(self._known(), self.slots, self.hashes)

    def commonest(self, most: int) -> Counts:
        """Return the most used of the words that can be subjects."""
        return np.argsort(-self.uses * (self.roles == 1), kind="stable")[:most]

    def evict(self, phrases: bool) -> Mask:
        """Forget the least used words, or phrases, and return which ids they had."""
        known = self._known()
        known = known[(self.roles[known] > 1) == phrases]
        capacity = self.capacity // _WORDS_FOR_A_PHRASE if phrases else self.capacity
        excess = max(0, len(known) - int(capacity * (1 - _EVICTED_SHARE)))
        rarest = known[np.argsort(self.uses[known], kind="stable")[:excess]]
        for term_id in rarest.tolist():
            self.words[term_id] = ""
            self._free.append(term_id)
        self.phrases -= phrases * excess
        self.uses[rarest], self.roles[rarest] = 0, CONTEXT
        self.uses[known] = self.uses[known] * _FADING
        self._index()
        gone = np.zeros(len(self.words), np.bool_)
        gone[rarest] = True
        return gone

    def state(self) -> State:
        size = len(self.words)
        arrays = {"hashes": self.hashes[:size], "uses": self.uses[:size], "roles": self.roles[:size]}
        return {"words": self.words, "free": self._free, **arrays}

    def restore(self, state: State) -> None:
        self.words, self._free = list(state["words"]), list(state["free"])
        self.hashes, self.uses = state["hashes"], state["uses"]
        self.roles = state["roles"] if "roles" in state else np.array(list(map(self._role, self.words)), np.int8)
        self.is_tag = np.array([word.startswith(("#", "@")) for word in self.words], np.bool_) & (self.roles <= 1)
        self.phrases = int((self.roles > 1).sum())
        self._index()


@kernel
def find(term_hash: np.uint64, slots: Ids, hashes: Hashes) -> int:
    """Return a term's id, or `GAP`."""
    last = np.uint64(len(slots) - 1)
    slot = term_hash & last
    while slots[slot] != GAP and hashes[slots[slot]] != term_hash:
        slot = (slot + np.uint64(1)) & last
    found: int = slots[slot]
    return found


@kernel
def _look_up(wanted: Hashes, slots: Ids, hashes: Hashes, ids: Ids) -> int:
    missing = 0
    for position, term_hash in enumerate(wanted):
        ids[position] = find(term_hash, slots, hashes)
        missing += ids[position] == GAP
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

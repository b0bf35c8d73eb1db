"""Learning which words belong together, and finding those phrases in a document."""

from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array
from tailrace.learners.words.arrays import CONTEXT, GAP, Hashes, Ids, Mask, Roles
from tailrace.learners.words.copies import widened
from tailrace.learners.words.vocabulary import Vocabulary, find

LONGEST = 3
_FEWEST_DOCUMENTS = 4
_LEAST_SHARE = 0.2
"""Of the documents that have the rarer of its two parts."""
_TIMES_CHANCE = 10
_ONE = np.uint64(1 << 48)


class Woven(NamedTuple):
    """A document's terms: its words, with each phrase after its last word."""

    terms: Ids
    heads: Ids
    """For each word, the longest term that ends just before it and makes no known phrase with it, or `GAP`."""


class Proposal(NamedTuple):
    hash: np.uint64
    first: int
    """Like `last`, a position among the document's words."""
    last: int
    documents: int


def weave(ids: Ids, spans: Ids, vocabulary: Vocabulary) -> Woven:
    terms, heads = np.empty(LONGEST * len(ids), np.int32), np.empty(LONGEST * len(ids), np.int32)
    size = _weave(ids, spans, vocabulary.slots, vocabulary.hashes, vocabulary.roles, vocabulary.is_tag, terms, heads)
    return Woven(terms[:size], heads)


def hash_of(words: Hashes) -> Hashes:
    """Return the hash of the term that these words make, as an array of one."""
    term = words[:1].copy()
    for word in words[1:]:
        term[0] = _extended(term[0], word)
    return term


class Pairs:
    """Counts the documents of one period in which a word follows a term, until the two prove to be a phrase.

    A slot holds a count above the low bits of a hash. Another hash takes the slot once it has worn the count down.
    """

    def __init__(self) -> None:
        self._table: Hashes = np.zeros(64, np.uint64)
        self._seen = 0

    def count(self, woven: Woven, fresh: Mask, vocabulary: Vocabulary, rates: Array, total: float) -> list[Proposal]:
        """Count the `fresh` words. `rates` says how many documents of the period have each term, of `total` in all."""
        self._seen += len(fresh)
        self._table = widened(self._table, self._seen)
        roles, hashes = vocabulary.roles, vocabulary.hashes
        proposals: list[Proposal] = []
        position = 0
        while True:
            position, documents = _count(*woven, fresh, position, hashes, self._table, rates, total)
            if not documents:
                return proposals
            head, word = woven.heads[position], woven.terms[position]
            before = woven.terms[:position]
            last = position - int((roles[before[before >= 0]] > 1).sum())
            proposals.append(Proposal(hash_of(hashes[[head, word]])[0], last - int(roles[head]), last, documents))
            position += 1

    def state(self) -> State:
        return {"table": self._table, "seen": self._seen}

    def restore(self, state: State) -> None:
        self._table, self._seen = state["table"], state["seen"]


@kernel
def _extended(term: np.uint64, word: np.uint64) -> np.uint64:
    product = (term * np.uint64(0xD6E8FEB86659FD93) + word) * np.uint64(0x9E3779B97F4A7C15)
    return product ^ (product >> np.uint64(32))


@kernel
def _weave(ids: Ids, spans: Ids, slots: Ids, hashes: Hashes, roles: Roles, is_tag: Mask, terms: Ids, heads: Ids) -> int:
    size = previous = 0
    for position, word in enumerate(ids):
        own = size
        terms[own], heads[own] = word, GAP
        size += 1
        joined = position > 0 and spans[position, 2] == spans[position - 1, 1]
        if joined and word != GAP and roles[word] != CONTEXT and not is_tag[word]:
            for before in range(previous, own):
                head = terms[before]
                if head == GAP or is_tag[head] or not CONTEXT < roles[head] < LONGEST:
                    continue
                phrase = find(_extended(hashes[head], hashes[word]), slots, hashes)
                if phrase == GAP:
                    heads[own] = head
                else:
                    terms[size], heads[size] = phrase, GAP
                    size += 1
        previous = own
    return size


@kernel
def _count(
    terms: Ids, heads: Ids, fresh: Mask, start: int, hashes: Hashes, table: Hashes, rates: Array, total: float
) -> tuple[int, int]:
    """Stop at a word that completes a phrase, and return its position and the phrase's count."""
    for position in range(start, len(terms)):
        head, word = heads[position], terms[position]
        if head == GAP or not fresh[position] or word == head:
            continue
        pair = _extended(hashes[head], hashes[word]) % _ONE
        slot = pair & np.uint64(len(table) - 1)
        if table[slot] % _ONE != pair:
            table[slot] = table[slot] - _ONE if table[slot] // _ONE > 1 else pair + _ONE
            continue
        table[slot] += _ONE
        documents = int(np.int64(table[slot] // _ONE))
        first, second = rates[head].now, rates[word].now
        binds = documents >= _LEAST_SHARE * min(first, second) and documents * total >= _TIMES_CHANCE * first * second
        if documents >= _FEWEST_DOCUMENTS and binds:
            table[slot] = 0
            return position, documents
    return 0, 0

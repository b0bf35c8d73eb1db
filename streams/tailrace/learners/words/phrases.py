"""Learning which words belong together, and finding those phrases in a document."""

from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array
from tailrace.learners.words.arrays import CONTEXT, GAP, Counts, Hashes, Ids, Mask, Roles
from tailrace.learners.words.copies import widened
from tailrace.learners.words.vocabulary import Vocabulary, find

LONGEST = 3
_FEWEST_DOCUMENTS = 4
_LEAST_SHARE = 0.2
"""Of the documents that have the rarer of its two parts."""
_TIMES_CHANCE = 10
_ONE = np.uint64(1 << 48)


Lexicon = tuple[Ids, Hashes, Roles, Mask, Counts]
"""The vocabulary's `slots`, `hashes`, `roles`, `is_tag` and `uses`, as kernels take them."""


class Proposal(NamedTuple):
    first: int
    """Like `last`, a position among the document's words."""
    last: int
    documents: int


def lexicon_of(vocabulary: Vocabulary) -> Lexicon:
    return vocabulary.slots, vocabulary.hashes, vocabulary.roles, vocabulary.is_tag, vocabulary.uses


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

    def table_for(self, words: int) -> Hashes:
        """Return the table, with room for one more document."""
        self._seen += words
        self._table = widened(self._table, self._seen // 2)
        return self._table

    def state(self) -> State:
        return {"table": self._table, "seen": self._seen}

    def restore(self, state: State) -> None:
        self._table, self._seen = state["table"], state["seen"]


@kernel
def _extended(term: np.uint64, word: np.uint64) -> np.uint64:
    product = (term * np.uint64(0xD6E8FEB86659FD93) + word) * np.uint64(0x9E3779B97F4A7C15)
    return product ^ (product >> np.uint64(32))


@kernel
def weave(ids: Ids, spans: Ids, lexicon: Lexicon) -> tuple[Ids, Ids]:
    """Return a document's terms: its words, with each phrase after its last word.

    Beside each word goes its head: the longest term that ends just before it and makes no known phrase with it.
    """
    slots, hashes, roles, is_tag, _ = lexicon
    terms, heads = np.empty(LONGEST * len(ids), np.int32), np.full(LONGEST * len(ids), GAP, np.int32)
    size = previous = 0
    could_join = False
    for position, word in enumerate(ids):
        own = size
        terms[own] = word
        size += 1
        can_join = word != GAP and (roles[word] != CONTEXT) & (not is_tag[word])
        if can_join & could_join & (spans[position, 2] == spans[position - 1, 1]):
            for before in range(previous, min(own, previous + LONGEST - 1)):
                head = terms[before]
                phrase = find(_extended(hashes[head], hashes[word]), slots, hashes) if roles[head] < LONGEST else GAP
                if phrase != GAP:
                    terms[size] = phrase
                    size += 1
                elif roles[head] < LONGEST:
                    heads[own] = head
        previous, could_join = own, can_join
    return terms[:size], heads[:size]


@kernel
def count_pairs(
    terms: Ids, heads: Ids, fresh: Mask, lexicon: Lexicon, table: Hashes, rates: Array, total: float, proposals: Ids
) -> int:
    """Count the `fresh` words with their heads. Write a `Proposal` for each new phrase, and return their number.

    `rates` says how many documents of the period have each term, of `total` for all terms.
    """
    _, hashes, roles, _, _ = lexicon
    found = 0
    for position, head in enumerate(heads):
        word = terms[position]
        if head == GAP or not fresh[position] or word == head:
            continue
        pair = _extended(hashes[head], hashes[word]) % _ONE
        slot = pair & np.uint64(len(table) - 1)
        if table[slot] % _ONE != pair:
            table[slot] = table[slot] - _ONE if table[slot] // _ONE > 1 else pair + _ONE
            continue
        table[slot] += _ONE
        documents = np.int64(table[slot] // _ONE)
        first, second = rates[head].now, rates[word].now
        binds = documents >= _LEAST_SHARE * min(first, second) and documents * total >= _TIMES_CHANCE * first * second
        if documents >= _FEWEST_DOCUMENTS and binds and found < len(proposals):
            table[slot], last = 0, position
            for before in terms[:position]:
                last -= before != GAP and roles[before] > 1
            proposals[found, 0], proposals[found, 1], proposals[found, 2] = last - roles[head], last, documents
            found += 1
    return found

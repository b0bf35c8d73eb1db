"""Random indexing: a term's vector is the weighted sum of the index vectors of the words around it."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import with_rows
from tailrace.learners.words.arrays import ECHO, GAP, Counts, Floats, Hashes, Ids, Mask, Roles
from tailrace.learners.words.vectors import VectorTable
from tailrace.learners.words.vocabulary import Vocabulary

_COMMON = 0.001
"""The share of all tokens above which a context word weighs less than 1."""
_NON_ZEROS = 4
_MOST_WAITING = 30_000


class Index:
    """One period's counts and vectors, which hold everything only after `settle`.

    Documents wait, and are then added term by term, so that each vector is fetched from memory once. The sums come out
    the same wherever the waiting ends.
    """

    def __init__(self, dimensions: int, window: int, vocabulary: Vocabulary) -> None:
        self.tokens = 0
        self.counts: Counts = np.zeros(0, np.int64)
        self.table = VectorTable(dimensions)
        self.centre: Floats = np.zeros(dimensions, np.float32)
        self._window, self._vocabulary = window, vocabulary
        self._waiting: list[tuple[Ids, Ids, int]] = []
        self._waiting_terms = 0

    def add(self, counted: Ids, terms: Ids, tokens: int) -> None:
        """Count words, then learn the contexts in `terms` and count their phrases. The period grows by `tokens`."""
        self.tokens += tokens
        self._waiting.append((counted, terms, self.tokens))
        self._waiting_terms += len(counted) + self._window
        if self._waiting_terms > _MOST_WAITING:
            self.settle()

    def settle(self) -> None:
        if not self._waiting:
            return
        counted, terms, tokens = zip(*self._waiting, strict=True)
        self._waiting, self._waiting_terms = [], 0
        vocabulary, table = self._vocabulary, self.table
        documents = np.array([list(map(len, counted)), list(map(len, terms)), tokens], np.int64)
        all_counted, all_terms = np.concatenate(counted), np.concatenate(terms)
        self.counts = with_rows(self.counts, len(vocabulary.words))
        words = (vocabulary.hashes, vocabulary.roles)
        met, cells, weights, ends = _lay_out(
            all_counted, all_terms, documents, words, self.counts, self.centre, self._window
        )
        table.claim_rows(met, len(vocabulary.words))
        _add_contexts(all_terms, ends, cells, weights, vocabulary.roles, table.row_of, table.vectors, self._window)

    def forget(self, gone: Mask) -> None:
        known = min(len(gone), len(self.counts))
        self.counts[:known][gone[:known]] = 0
        self.table.forget(gone)

    def state(self) -> State:
        self.settle()
        counts = np.trim_zeros(self.counts, "b")
        return {"tokens": self.tokens, "centre": self.centre, "table": self.table.state(), "counts": counts}

    def restore(self, state: State) -> None:
        self.tokens, self.counts, self.centre = state["tokens"], state["counts"], state["centre"]
        self.table.restore(state["table"])


@kernel
def _lay_out(
    counted: Ids,
    terms: Ids,
    documents: Counts,
    words: tuple[Hashes, Roles],
    counts: Counts,
    centre: Floats,
    window: int,
) -> tuple[Ids, Ids, Floats, Ids]:
    """Count the documents in turn, and write out each word's index vector and weight, with empty ones between them.

    Return the terms that were new to the period, those two, and where each term's last word went.
    """
    hashes, roles = words
    size = len(terms) + window * (documents.shape[1] + 1)
    cells, weights = np.zeros((size, _NON_ZEROS), np.int32), np.zeros(size, np.float32)
    ends, met = np.empty_like(terms), np.empty(len(counted) + len(terms), np.int32)
    last, new, counted_start, start = -1, 0, 0, 0
    for document in range(documents.shape[1]):
        for word in counted[counted_start : counted_start + documents[0, document]]:
            if word != GAP:
                met[new] = word
                new += counts[np.uint32(word)] == 0
                counts[np.uint32(word)] += 1
        last += window
        for position in range(start, start + documents[1, document]):
            term = np.uint32(terms[position] & ~ECHO)
            is_phrase = terms[position] != GAP and roles[term] > 1
            last += not is_phrase
            ends[position] = last
            if is_phrase:
                met[new] = term
                new += counts[term] == 0
                counts[term] += 1
            elif terms[position] != GAP:
                weight = np.float32(min(1.0, np.sqrt(_COMMON * documents[2, document] / counts[term])))
                weights[last], bits = weight, hashes[term]
                for cell in range(_NON_ZEROS):
                    bits = bits * np.uint64(6364136223846793005) + np.uint64(1)
                    cells[last, cell] = column = ((bits >> np.uint64(32)) * np.uint64(len(centre))) >> np.uint64(32)
                    centre[column] += -weight if cell % 2 else weight
        counted_start, start = counted_start + documents[0, document], start + documents[1, document]
    return met[:new], cells, weights, ends


@kernel
def _add_contexts(
    terms: Ids, ends: Ids, cells: Ids, weights: Floats, roles: Roles, row_of: Ids, vectors: Floats, window: int
) -> None:
    first_use, next_use = np.full(len(roles), GAP, np.int32), np.empty_like(terms)
    for position in range(len(terms) - 1, -1, -1):
        if terms[position] != GAP:
            term = np.uint32(terms[position] & ~ECHO)
            next_use[position], first_use[term] = first_use[term], position
    for word in np.flatnonzero(first_use != GAP):
        row, length, use = np.uint32(row_of[word]), max(1, roles[word]), first_use[word]
        while use != GAP:
            last = ends[np.uint32(use)]
            for distance in range(window):
                for near in (np.uint32(last - length - distance), np.uint32(last + 1 + distance)):
                    for cell in range(0, _NON_ZEROS, 2):
                        vectors[row, np.uint32(cells[near, cell])] += weights[near]
                        vectors[row, np.uint32(cells[near, cell + 1])] -= weights[near]
            use = next_use[np.uint32(use)]

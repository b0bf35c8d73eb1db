"""Random indexing: a word's vector is the weighted sum of the index vectors of the words around it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import with_rows
from tailrace.learners.words.arrays import GAP, Counts, Floats, Hashes, Ids, Mask, Roles

COMMON = 0.001
"""The share of all tokens above which a context word weighs less than 1."""
_NON_ZEROS = 4


class VectorTable:
    """Vectors for some of the vocabulary's ids, in the order in which they were first needed."""

    def __init__(self, dimensions: int) -> None:
        self.size = 0
        self.vectors: Floats = np.zeros((0, dimensions), np.float32)
        self.row_of: Ids = np.zeros(0, np.int32)

    def claim_rows(self, ids: Ids, vocabulary_size: int) -> None:
        """Start a zero vector for each of `ids` that has none."""
        if vocabulary_size > len(self.row_of):
            self.row_of = with_rows(self.row_of, vocabulary_size, GAP)
        self.size = _claim_rows(ids, self.row_of, self.size)
        if self.size > len(self.vectors):
            self.vectors = with_rows(self.vectors, self.size)

    def of(self, ids: Ids) -> Floats:
        """Return the vectors of `ids`, with zeros for those that have none."""
        rows = with_rows(self.row_of, int(ids.max(initial=0)) + 1, GAP)[ids]
        vectors = np.zeros((len(ids), self.vectors.shape[1]), np.float32)
        vectors[rows != GAP] = self.vectors[rows[rows != GAP]]
        return vectors

    def _ids(self) -> Ids:
        return np.flatnonzero(self.row_of != GAP).astype(np.int32)

    def forget(self, gone: Mask) -> None:
        """Zero the vectors of evicted words. Their rows wait for the words that inherit the ids."""
        ids = self._ids()
        self.vectors[self.row_of[ids[gone[ids]]]] = 0

    def state(self) -> State:
        ids = self._ids()
        return {"ids": ids[np.argsort(self.row_of[ids])], "vectors": self.vectors[: self.size]}

    def restore(self, state: State) -> None:
        self.vectors = state["vectors"]
        self.claim_rows(state["ids"], int(state["ids"].max(initial=0)) + 1)


@kernel
def _claim_rows(ids: Ids, row_of: Ids, size: int) -> int:
    for word in ids:
        if word != GAP and row_of[word] == GAP:
            row_of[word] = size
            size += 1
    return size


@kernel
def count_words(ids: Ids, counts: Counts, all_time: Counts) -> None:
    for word in ids:
        if word != GAP:
            counts[word] += 1
            all_time[word] += 1


@kernel
def phrases_among(terms: Ids, roles: Roles) -> Ids:
    """Return a row for each phrase: its id, and the positions of its first and last among the words."""
    phrases = np.empty((len(terms), 3), np.int32)
    found = 0
    for position, term in enumerate(terms):
        if term != GAP and roles[term] > 1:
            last = position - found - 1
            phrases[found, 0], phrases[found, 1], phrases[found, 2] = term, last - roles[term] + 1, last
            found += 1
    return phrases[:found]


@kernel
def index_document(
    ids: Ids,
    phrases: Ids,
    row_of: Ids,
    hashes: Hashes,
    counts: Counts,
    tokens: int,
    window: int,
    vectors: Floats,
    centre: Floats,
) -> None:
    """Add each token's index vector to the words and phrases within `window` of it, and to the period's `centre`."""
    dimensions = np.uint64(len(centre))
    cells, weights = np.empty((len(ids), _NON_ZEROS), np.uint64), np.zeros(len(ids), np.float32)
    for position, context in enumerate(ids):
        if context == GAP:
            continue
        weights[position] = weight = np.float32(min(1.0, np.sqrt(COMMON * tokens / counts[context])))
        bits = hashes[context]
        for cell in range(_NON_ZEROS):
            bits = bits * np.uint64(6364136223846793005) + np.uint64(1)
            cells[position, cell] = ((bits >> np.uint64(32)) * dimensions) >> np.uint64(32)
            centre[cells[position, cell]] += -weight if cell % 2 else weight
    for index in range(len(ids) + len(phrases)):
        term, first, last = np.int64(GAP), index, index
        if index < len(ids):
            term = np.int64(ids[index])
        else:
            phrase = index - len(ids)
            term, first, last = np.int64(phrases[phrase, 0]), phrases[phrase, 1], phrases[phrase, 2]
        if term == GAP:
            continue
        row = np.uint64(row_of[term])
        for signed in range(max(0, first - window), min(len(ids), last + window + 1)):
            near = np.uint64(signed)
            if weights[near] and not first <= signed <= last:
                for cell in range(0, _NON_ZEROS, 2):
                    vectors[row, cells[near, cell]] += weights[near]
                    vectors[row, cells[near, cell + 1]] -= weights[near]


@kernel
def centred_cosines(vectors: NDArray[Any], rows: Ids, query: Floats, centre: Floats) -> Floats:
    """Compare rows with `query`, leaving out the unit direction `centre`, which `query` must lack already."""
    cosines = np.zeros(len(rows), np.float32)
    for index, row in enumerate(rows):
        along_query = along_centre = square = np.float32(0)
        for cell in range(len(query)):
            value = np.float32(vectors[row, cell])
            along_query += value * query[cell]
            along_centre += value * centre[cell]
            square += value * value
        rest = square - along_centre * along_centre
        if rest > 1e-4 * square:
            cosines[index] = along_query / np.sqrt(rest)
    return cosines


def unit(vectors: NDArray[Any]) -> Floats:
    """Scale each vector to length 1. Zero vectors stay zero."""
    floats = vectors.astype(np.float32)
    lengths = np.sqrt(np.einsum("...i,...i->...", floats, floats))
    floats /= np.maximum(lengths, np.float32(1e-20))[..., None]
    return floats


def cosines(first: NDArray[Any], second: NDArray[Any]) -> Floats:
    """Compare two matrices row by row. The cosine with a zero vector is NaN."""
    dot, first_square, second_square = (
        np.einsum("ij,ij->i", left, right, dtype=np.float32)
        for left, right in ((first, second), (first, first), (second, second))
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        result: Floats = np.clip(dot / np.sqrt(first_square) / np.sqrt(second_square), -1, 1)
    return result


def quantised(vectors: Floats) -> NDArray[np.int8]:
    """Keep each vector's direction in a quarter of the room."""
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-20)
    result: NDArray[np.int8] = np.rint(vectors * (127 / largest)).astype(np.int8)
    return result

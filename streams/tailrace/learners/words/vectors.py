"""Random indexing: a word's vector is the weighted sum of the index vectors of the words around it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import with_rows
from tailrace.learners.words.arrays import ECHO, GAP, Counts, Floats, Hashes, Ids, Mask, Roles

COMMON = 0.001
"""The share of all tokens above which a context word weighs less than 1."""
_NON_ZEROS = 4
_SETTLED = 500


class VectorTable:
    """Vectors for some of the vocabulary's ids, in the order in which they were first needed."""

    def __init__(self, dimensions: int) -> None:
        self.size = 0
        self.vectors: Floats = np.zeros((0, dimensions), np.float32)
        self.row_of: Ids = np.zeros(0, np.int32)

    def reserve(self, rows: int, vocabulary_size: int) -> None:
        """Make room for so many more rows."""
        if vocabulary_size > len(self.row_of):
            self.row_of = with_rows(self.row_of, vocabulary_size, GAP)
        if (wanted := min(self.size + rows, vocabulary_size)) > len(self.vectors):
            self.vectors = with_rows(self.vectors, wanted)

    def claim_rows(self, ids: Ids, vocabulary_size: int) -> None:
        """Start a zero vector for each of `ids`, which all differ, that has none."""
        new = ids[~self.has(ids)]
        self.reserve(len(new), max(vocabulary_size, self.size + len(new)))
        self.row_of[new] = np.arange(self.size, self.size + len(new))
        self.size += len(new)

    def has(self, ids: Ids) -> Mask:
        found: Mask = with_rows(self.row_of, int(ids.max(initial=0)) + 1, GAP)[ids] != GAP
        return found

    def of(self, ids: Ids) -> Floats:
        """Return the vectors of `ids`, with zeros for those that have none."""
        found, vectors = self.has(ids), np.zeros((len(ids), self.vectors.shape[1]), np.float32)
        vectors[found] = self.vectors[self.row_of[ids[found]]]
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
def count_words(ids: Ids, counts: Counts, all_time: Counts, row_of: Ids, rows: int) -> int:
    """Count terms and give each a row. Return how many rows are then in use."""
    for word in ids:
        if word != GAP:
            counts[word] += 1
            all_time[word] += 1
            if row_of[word] == GAP:
                row_of[word] = rows
                rows += 1
    return rows


@kernel
def index_document(
    terms: Ids,
    words: tuple[Hashes, Roles],
    counted: tuple[Counts, Counts, int],
    row_of: Ids,
    rows: int,
    vectors: Floats,
    centre: Floats,
    window: int,
) -> tuple[int, int]:
    """Add each word's index vector to the terms within `window` of it, and to the period's `centre`.

    It counts the phrases too. Return the rows in use, and for how many words this is the 2nd, 4th, 8th... use.
    """
    (hashes, roles), (counts, all_time, tokens) = words, counted
    dimensions = np.uint64(len(centre))
    # Rows of no weight before and after the words spare the loops below a check.
    cells = np.zeros((len(terms) + 2 * window, _NON_ZEROS), np.uint32)
    weights, ends, phrases = np.zeros(len(cells), np.float32), np.empty_like(terms), np.full_like(terms, GAP)
    last, worth = window - 1, 0
    for position, marked in enumerate(terms):
        term = np.uint32(marked & ~ECHO)
        if marked != GAP and roles[term] > 1:
            phrases[position] = term
        else:
            last += 1
            if marked != GAP:
                worth += (counts[term] > 1) & (counts[term] & (counts[term] - 1) == 0)
                weights[last] = weight = np.float32(min(1.0, np.sqrt(COMMON * tokens / counts[term])))
                bits = hashes[term]
                for cell in range(_NON_ZEROS):
                    bits = bits * np.uint64(6364136223846793005) + np.uint64(1)
                    cells[last, cell] = ((bits >> np.uint64(32)) * dimensions) >> np.uint64(32)
                    centre[cells[last, cell]] += -weight if cell % 2 else weight
        ends[position] = last
    rows = count_words(phrases, counts, all_time, row_of, rows)
    for position, marked in enumerate(terms):
        if marked == GAP:
            continue
        term = np.uint32(marked & ~ECHO)
        # A very common word's direction is soon settled, so from then on one use stands for 2, 4, 8...
        stride = 1
        while stride * _SETTLED < counts[term]:
            stride *= 2
        if (tokens + position) & (stride - 1):
            continue
        row, last = np.uint32(row_of[term]), ends[position]
        first = last + 1 - max(1, roles[term])
        for distance in range(1, window + 1):
            for near in (np.uint32(first - distance), np.uint32(last + distance)):
                weight = weights[near] * np.float32(stride)
                for cell in range(0, _NON_ZEROS, 2):
                    vectors[row, cells[near, cell]] += weight
                    vectors[row, cells[near, cell + 1]] -= weight
    return rows, worth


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

"""A period while it takes documents, and what is kept of it afterwards."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from tailrace.core.state import State
from tailrace.learners.arrays import with_rows
from tailrace.learners.words.arrays import Counts, Floats, Ids, Mask
from tailrace.learners.words.copies import CopyFilter
from tailrace.learners.words.results import Change
from tailrace.learners.words.sample import Sample
from tailrace.learners.words.vectors import (
    VectorTable,
    centred_cosines,
    count_words,
    index_document,
    phrases_among,
    unit,
)
from tailrace.learners.words.vocabulary import Vocabulary

USES_FOR_A_VECTOR = 5


class Space(NamedTuple):
    """A period's vectors: that of `ids[i]` is `vectors[rows[i]]`. The ids ascend."""

    ids: Ids
    rows: Ids
    vectors: NDArray[Any]
    centre: Floats
    """The sum of all contexts, which every vector leans towards."""

    def of(self, ids: Ids) -> NDArray[Any]:
        """Return the vectors of `ids`, with zeros for those that have none."""
        found, places = locate(self.ids, ids)
        vectors = np.zeros((len(ids), len(self.centre)), self.vectors.dtype)
        vectors[found] = self.vectors[self.rows[places]]
        return vectors

    def similarities(self, word: int) -> Floats:
        """Compare each of `ids` with a word."""
        centre, vector = unit(self.centre), unit(self.of(np.array([word], np.int32))[0])
        query = unit(vector - (vector * centre).sum() * centre)
        return np.minimum(centred_cosines(self.vectors, self.rows, query, centre), 1)


def locate(ascending: Ids, ids: Ids) -> tuple[Mask, NDArray[np.intp]]:
    """Return which of `ids` are in `ascending`, and where those are."""
    places = np.searchsorted(ascending, ids)
    found = places < len(ascending)
    found[found] = ascending[places[found]] == ids[found]
    return found, places[found]


class OpenPeriod:
    def __init__(self, number: int, dimensions: int, sample: Sample) -> None:
        self.number = number
        self.documents = 0
        self.tokens = 0
        self.counts: Counts = np.zeros(0, np.int64)
        self.table = VectorTable(dimensions)
        self.centre: Floats = np.zeros(dimensions, np.float32)
        self.copies = CopyFilter()
        self.sample = sample

    def admit(self, ids: Ids, vocabulary: Vocabulary) -> int:
        """Count all of a document's words, then blank those that are copies, and return how many they are."""
        self.documents += 1
        self.tokens += len(ids)
        self.count_terms(ids, vocabulary)
        return self.copies.blank_copies(ids, vocabulary.hashes)

    def count_terms(self, ids: Ids, vocabulary: Vocabulary) -> None:
        if len(vocabulary.words) > len(self.counts):
            self.counts = with_rows(self.counts, len(vocabulary.words))
        count_words(ids, self.counts, vocabulary.uses)
        self.table.claim_rows(ids, len(vocabulary.words))

    def learn(self, ids: Ids, terms: Ids, vocabulary: Vocabulary, window: int) -> None:
        """Learn the contexts of the words `ids` that were admitted, and of the phrases that `terms` has among them."""
        phrases = phrases_among(terms, vocabulary.roles)
        if len(terms) > len(ids):
            self.count_terms(phrases[:, 0].copy(), vocabulary)
        rows, vectors = self.table.row_of, self.table.vectors
        index_document(ids, phrases, rows, vocabulary.hashes, self.counts, self.tokens, window, vectors, self.centre)

    def count(self, word: int) -> int:
        return int(self.counts[word]) if word < len(self.counts) else 0

    def space(self) -> Space:
        ids = np.flatnonzero(self.counts >= USES_FOR_A_VECTOR).astype(np.int32)
        return Space(ids, self.table.row_of[ids], self.table.vectors, self.centre)

    def forget(self, gone: Mask) -> None:
        known = min(len(gone), len(self.counts))
        self.counts[:known][gone[:known]] = 0
        self.table.forget(gone)
        self.sample.forget(gone)

    def state(self) -> State:
        own = {"number": self.number, "documents": self.documents, "tokens": self.tokens, "centre": self.centre}
        parts = {"table": self.table.state(), "copies": self.copies.state(), "sample": self.sample.state()}
        return {**own, **parts, "counts": np.trim_zeros(self.counts, "b")}

    def restore(self, state: State) -> None:
        self.documents, self.tokens = state["documents"], state["tokens"]
        self.counts, self.centre = state["counts"], state["centre"]
        self.table.restore(state["table"])
        self.copies.restore(state["copies"])
        self.sample.restore(state["sample"])


MEASURES = ("frequency", "pointwise", "cumulative", "score", "effect")


@dataclass
class ClosedPeriod:
    number: int
    documents: int
    tokens: int
    ids: Ids
    """Every word that occurred, ascending."""
    counts: Counts
    measures: Floats
    """A row for each of `ids` and a column for each of `MEASURES`; NaN where there is no value."""
    vector_ids: Ids
    vectors: NDArray[np.int8]
    centre: Floats
    tested: int
    changes: list[Change]

    def count(self, word: int) -> int:
        return int(self.counts[locate(self.ids, np.array([word], np.int32))[1]].sum())

    def measure(self, name: str, ids: Ids) -> Floats:
        found, places = locate(self.ids, ids)
        values = np.full(len(ids), np.nan, np.float32)
        values[found] = self.measures[places, MEASURES.index(name)]
        return values

    def space(self) -> Space:
        return Space(self.vector_ids, np.arange(len(self.vector_ids), dtype=np.int32), self.vectors, self.centre)

    def forget(self, gone: Mask) -> None:
        kept = ~gone[self.ids]
        self.ids, self.counts, self.measures = self.ids[kept], self.counts[kept], self.measures[kept]
        kept = ~gone[self.vector_ids]
        if not kept.all():
            self.vector_ids, self.vectors = self.vector_ids[kept], self.vectors[kept]

    def erase(self, document_id: str) -> None:
        self.changes = [_without(change, document_id) for change in self.changes]

    def state(self) -> State:
        plain = {field.name: getattr(self, field.name) for field in fields(self)}
        return {**plain, "changes": msgspec.to_builtins(self.changes)}

    @classmethod
    def restored(cls, state: State) -> Self:
        changes: State = {"changes": msgspec.convert(state["changes"], list[Change])}
        return cls(**state | changes)


def _without(change: Change, document_id: str) -> Change:
    kept = [example for example in change.examples if example.id != document_id]
    if len(kept) == len(change.examples):
        return change
    example = change.example if any(each.text == change.example for each in kept) else ""
    return msgspec.structs.replace(change, examples=kept, example=example)

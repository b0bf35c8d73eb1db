"""One period's documents set against earlier ones, word by word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.words import shift
from tailrace.learners.words.arrays import END, Counts, Floats, Hashes, Ids
from tailrace.learners.words.vectors import COMMON

_FEWEST_DOCUMENTS = 3
_CONTEXTS_SHOWN = 8


class Explanation(NamedTuple):
    gained: list[int]
    lost: list[int]
    example: list[int]
    """A use from the new period that is rich in gained contexts."""


class Evidence:
    """`samples` holds the period in question and then earlier ones, newest first. A word draws on `depths[word]`."""

    def __init__(self, samples: Sequence[Ids], depths: Ids, hashes: Hashes, window: int) -> None:
        tokens = np.concatenate(samples)
        ends = np.cumsum([len(sample) for sample in samples])
        self._counts = _count(tokens, len(depths))
        self._uses = shift.find_uses(tokens, ends, depths, self._counts)
        self._hashes = hashes
        self._window = window
        self._scratch = np.zeros(len(depths), np.int32)

    def comparable(self, min_count: int) -> Ids:
        """Return the words with enough uses, in enough documents, both in the period and before it."""
        uses = self._uses
        documents = np.minimum(uses.documents_now, uses.documents_before)
        count = np.minimum(uses.splits - uses.starts, uses.ends - uses.splits)
        enough = (count >= min_count) | (documents >= shift.MOST_DOCUMENTS_NOW)
        return np.flatnonzero(enough & (documents >= _FEWEST_DOCUMENTS)).astype(np.int32)

    def effects(self, words: Ids, rounds: int) -> tuple[Floats, Floats]:
        """Return each word's effect, and a row of the effects that chance gave it."""
        dealt = shift.effects(self._uses, words, self._hashes, self._window, rounds)
        return dealt[:, 0, 0], dealt[:, :, 1:].reshape(len(words), rounds * (shift.DEALS - 1))

    def explain(self, word: int) -> Explanation:
        table = shift.tally(self._uses, word, self._window, self._scratch)
        is_now = table.rows < self._uses.documents_now[word]
        if is_now.all() or not is_now.any():
            return Explanation([], [], [])
        documents = np.bincount(table.columns)
        share = is_now.mean()
        excess = np.bincount(table.columns, is_now) - share * documents
        surprise = excess / np.sqrt((documents + 4) * share * (1 - share))
        # Function words shift too, but tell a reader little.
        interest = np.minimum(1, COMMON * len(self._uses.tokens) / self._counts[table.contexts]) ** 0.25
        order = np.argsort(surprise * interest, kind="stable")
        gained = table.contexts[order[(surprise[order] > 1) & (documents[order] > 1)][::-1][:_CONTEXTS_SHOWN]].tolist()
        lost = table.contexts[order[(surprise[order] < -1) & (documents[order] > 1)][:_CONTEXTS_SHOWN]].tolist()
        return Explanation(gained, lost, self._example(word, gained))

    def _example(self, word: int, gained: list[int]) -> list[int]:
        uses, window = self._uses, self._window
        positions = uses.positions[uses.starts[word] : uses.splits[word]]
        spans = uses.tokens.take(positions[:, None] + np.arange(-window, window + 1), mode="wrap")
        for side in (spans[:, window:], spans[:, window::-1]):
            side[np.logical_or.accumulate(side == END, axis=1)] = END
        richness = (spans == np.array(gained, np.int32)[:, None, None]).any(axis=2).sum(axis=0)
        best = spans[np.argmax(richness + (spans >= 0).mean(axis=1) ** 4 * 2)]
        example: list[int] = best[best != END].tolist()
        return example


@kernel
def _count(tokens: Ids, words: int) -> Counts:
    counts = np.zeros(words, np.int64)
    for word in tokens:
        if word >= 0:
            counts[word] += 1
    return counts

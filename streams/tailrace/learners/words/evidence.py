"""One period's documents set against earlier ones, word by word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.words import shift
from tailrace.learners.words.arrays import END, Counts, Floats, Hashes, Ids
from tailrace.learners.words.vectors import COMMON

_FEWEST_DOCUMENTS = 3
_DOCUMENTS_AT_A_GLANCE = 80
_DOCUMENTS_IN_A_STUDY = 300
_ROUNDS_IN_A_STUDY = 12
_CONTEXTS_SHOWN = 8


class Explanation(NamedTuple):
    gained: list[int]
    lost: list[int]
    example: list[int]
    """A use from the new period that is rich in gained contexts."""


class Evidence:
    """`samples` holds the period in question and then earlier ones, newest first. A word draws on `depths[word]`."""

    def __init__(self, samples: Sequence[Ids], depths: Ids, hashes: Hashes, window: int) -> None:
        self._tokens = np.concatenate(samples)
        self._ends = np.cumsum([len(sample) for sample in samples])
        self._depths = depths
        self._hashes = hashes
        self._window = window
        self._scratch = np.full(len(depths), -1, np.int32)
        self.counts = _count(self._tokens, len(depths))
        # The paper's weight: function words shift with style and genre, and say little of meaning.
        rarity = COMMON * len(self._tokens) / np.maximum(self.counts, 1)
        self._importance = np.sqrt(np.minimum(1, rarity), dtype=np.float32)
        self._uses = shift.find_uses(self._tokens, self._ends, depths, self.counts, _DOCUMENTS_AT_A_GLANCE)

    def comparable(self, min_count: int) -> Ids:
        """Return the words with enough uses, in enough documents, both in the period and before it."""
        uses = self._uses
        documents = np.minimum(uses.documents_now, uses.documents_before)
        count = np.minimum(uses.splits - uses.starts, uses.ends - uses.splits)
        enough = (count >= min_count) | (documents == _DOCUMENTS_AT_A_GLANCE)
        return np.flatnonzero(enough & (documents >= _FEWEST_DOCUMENTS)).astype(np.int32)

    def glance(self, words: Ids) -> tuple[Floats, Floats]:
        """Return each word's effect, and a row of the effects that chance gave it. It is rough, but cheap."""
        return self._effects(self._uses, words, rounds=1)

    def unread(self, words: Ids) -> Floats:
        """Estimate how many times as many uses of each word a study would read as a glance does."""
        glanced = (self._uses.ends - self._uses.starts)[words]
        ratio: Floats = np.minimum(self.counts[words] / glanced, _DOCUMENTS_IN_A_STUDY / _DOCUMENTS_AT_A_GLANCE)
        return ratio

    def study(self, words: Ids) -> tuple[Floats, Floats]:
        """Do as `glance` does, with more documents and enough chance effects to show the shape of their tail."""
        depths = np.zeros_like(self._depths)
        depths[words] = self._depths[words]
        uses = shift.find_uses(self._tokens, self._ends, depths, self.counts, _DOCUMENTS_IN_A_STUDY)
        return self._effects(uses, words, _ROUNDS_IN_A_STUDY)

    def _effects(self, uses: shift.Uses, words: Ids, rounds: int) -> tuple[Floats, Floats]:
        dealt = shift.effects(uses, words, self._hashes, self._importance, self._window, rounds)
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
        order = np.argsort(surprise * np.sqrt(self._importance[table.contexts]), kind="stable")
        gained = table.contexts[order[(surprise[order] > 1) & (documents[order] > 1)][::-1][:_CONTEXTS_SHOWN]].tolist()
        lost = table.contexts[order[(surprise[order] < -1) & (documents[order] > 1)][:_CONTEXTS_SHOWN]].tolist()
        return Explanation(gained, lost, self._example(word, gained))

    def _example(self, word: int, gained: list[int]) -> list[int]:
        uses = self._uses
        positions = uses.positions[uses.starts[word] : uses.splits[word]]
        spans = shift.windows(uses.tokens, positions, self._window)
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

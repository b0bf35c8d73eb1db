"""One period's documents set against earlier ones, word by word."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from tailrace.learners.words import shift
from tailrace.learners.words.arrays import Floats, Ids
from tailrace.learners.words.uses import Uses, find_uses, parted
from tailrace.learners.words.vocabulary import Vocabulary

_FEWEST_DOCUMENTS = 3
_DOCUMENTS_AT_A_GLANCE = 80
_DOCUMENTS_IN_A_STUDY = 300
_CONTEXTS_SHOWN = 8
_USES_FOR_THREADS, _MOST_THREADS = 50_000, 4
_COMMONEST = 0.01


class Explanation(NamedTuple):
    gained: list[int]
    lost: list[int]


class Evidence:
    """`samples` holds the period in question and then earlier ones, newest first. A word draws on `depths[word]`."""

    def __init__(self, samples: Sequence[Ids], depths: Ids, vocabulary: Vocabulary, window: int) -> None:
        self._lengths = vocabulary.roles * ~vocabulary.is_tag
        self._text = parted(samples, depths, vocabulary.roles, self._lengths)
        self._depths = depths
        self._hashes = vocabulary.hashes
        self._window = window
        self._scratch = np.full(len(depths), -1, np.int32)
        self.counts = self._text.counts
        # The commonest words stand near everything, so a context weighs as its rarity does in tf-idf.
        rarity = np.log(_COMMONEST * max(1, sum(self._text.sizes)) / np.maximum(self.counts, 1))
        self._importance = np.maximum(rarity, 1).astype(np.float32) ** 2
        self._uses = find_uses(self._text, depths, _DOCUMENTS_AT_A_GLANCE)

    def comparable(self, min_count: int) -> Ids:
        """Return the words with enough uses, in enough documents, both in the period and before it."""
        uses = self._uses
        documents = np.minimum(uses.documents_now, uses.documents_before)
        count = np.minimum(uses.splits - uses.starts, uses.ends - uses.splits)
        enough = (count >= min_count) | (documents == _DOCUMENTS_AT_A_GLANCE)
        return np.flatnonzero(enough & (documents >= _FEWEST_DOCUMENTS)).astype(np.int32)

    def documents(self, words: Ids) -> Ids:
        """Count each word's documents on the side that has fewer, up to those of a glance."""
        return np.minimum(self._uses.documents_now, self._uses.documents_before)[words]

    def rise(self, words: Ids) -> Floats:
        """Say by how many standard errors each word's frequency has risen, if uses were independent."""
        now, sizes = self._text.counts_now[words], self._text.sizes
        before = self.counts[words] - now
        rise: Floats = np.log(now / before * sum(sizes[1:]) / sizes[0]) / np.sqrt(1 / now + 1 / before)
        return rise.astype(np.float32)

    def glance(self, words: Ids) -> tuple[Floats, Floats]:
        """Return each word's effect, and a row of the effects that chance gave it. It is rough, but cheap."""
        return self._effects(self._uses, words, rounds=1)

    def unread(self, words: Ids) -> Floats:
        """Estimate how many times as many uses of each word a study would read as a glance does."""
        glanced = (self._uses.ends - self._uses.starts)[words]
        ratio: Floats = np.minimum(self.counts[words] / glanced, _DOCUMENTS_IN_A_STUDY / _DOCUMENTS_AT_A_GLANCE)
        return ratio

    def study(self, words: Ids, rounds: int) -> tuple[Floats, Floats]:
        """Do as `glance` does, with more documents and enough chance effects to show the shape of their tail."""
        depths = np.zeros_like(self._depths)
        depths[words] = self._depths[words]
        return self._effects(find_uses(self._text, depths, _DOCUMENTS_IN_A_STUDY), words, rounds)

    def _effects(self, uses: Uses, words: Ids, rounds: int) -> tuple[Floats, Floats]:
        def score(some: Ids) -> Floats:
            return shift.effects(uses, some, self._hashes, self._lengths, self._importance, self._window, rounds)

        if rounds * (uses.ends - uses.starts)[words].sum() < _USES_FOR_THREADS:
            dealt = score(words)
        else:  # Learning waits for this. Each word's result is its own, so threads change nothing.
            with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
                dealt = np.concatenate(list(threads.map(score, np.array_split(words, 16))))
        return dealt[:, 0, 0], dealt[:, :, 1:].reshape(len(words), rounds * (shift.DEALS - 1))

    def explain(self, word: int, deviations: float = 1) -> Explanation:
        """Name the contexts whose share has moved by so many standard deviations."""
        table = shift.tally(self._uses, word, int(self._lengths[word]), self._window, self._scratch)
        is_now = table.rows < self._uses.documents_now[word]
        if is_now.all() or not is_now.any():
            return Explanation([], [])
        documents = np.bincount(table.columns)
        share = is_now.mean()
        excess = np.bincount(table.columns, is_now) - share * documents
        surprise = excess / np.sqrt((documents + 4) * share * (1 - share))
        order = np.argsort(surprise * self._importance[table.contexts] ** 0.25, kind="stable")
        order = order[(np.abs(surprise[order]) > deviations) & (documents[order] > 1)]
        gained, lost = order[surprise[order] > 0][::-1], order[surprise[order] < 0]
        return Explanation(*(table.contexts[each[:_CONTEXTS_SHOWN]].tolist() for each in (gained, lost)))

"""Finds copied runs of words from the spectra of texts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.validation import check_is_fitted

from tailrace.offline.errors import Unsuitable
from tailrace.offline.text.alignment import LetterIndex, Letters, best_stretch, follow, plain_words, unhyphenated
from tailrace.offline.text.spectra import Coded, Coder
from tailrace.offline.text.words import check_texts, words

__all__ = ["Copy", "CopyClassifier", "CopyFinder"]

BLOCK, OVERLAP = 128, 32
_LENGTH = 2 * BLOCK
_MOST_BYTES = 1 << 30
_MOST_BLOCK_PAIRS = 20_000_000
_PAIRS_AT_ONCE = 8192
_SEEDS_PER_CANDIDATE = 10
Seed = tuple[int, int, int]
"""A source, a word of the query, and the word of the source that it matches."""


class Copy(NamedTuple):
    """A run that a query shares with a source. Places count words from 0, and lengths are in the query's."""

    query: int
    source: int
    query_start: int
    source_start: int
    length: int
    matches: int


class _Text(NamedTuple):
    coded: Coded
    letters: Letters


class CopyFinder(BaseEstimator):
    """Store the spectra of overlapping blocks of texts, and search them for runs of a query.

    `keep` is the share of frequencies that is stored. The `candidates` sharpest peaks for each block of a query are
    checked word by word. A run may have words replaced, and is reported if `min_words` of it match in either text.
    Only letters and digits count, so words may be hyphenated, joined or split. An index of letters finds the unaltered
    runs that the peaks miss, unless `paper` is set.

    >>> finder = CopyFinder(min_words=4).fit(["It rains.", "They say that all happy families are alike, you know."])
    >>> finder.search(["All happy families are alike."])
    [Copy(query=0, source=1, query_start=0, source_start=3, length=5, matches=5)]
    """

    def __init__(
        self,
        dimensions: int = 32,
        keep: float = 1.0,
        min_words: int = 10,
        candidates: int = 10,
        random_state: int = 0,
        paper: bool = False,
    ) -> None:
        self.dimensions = dimensions
        self.keep = keep
        self.min_words = min_words
        self.candidates = candidates
        self.random_state = random_state
        self.paper = paper

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        coder, texts = self._coder(), check_texts(X)
        self.blocks_ = _blocks(len(words(text)) for text in texts)
        if not len(self.blocks_):
            raise Unsuitable("the texts have no words")
        if (size := len(self.blocks_) * coder.bins(_LENGTH) * self.dimensions * 8) > _MOST_BYTES:
            raise Unsuitable(
                f"the spectra would take {size / 2**30:.1f} GiB, and the limit is 1; use less text or fewer dimensions"
            )
        self._sources = [self._read(text) for text in texts]
        self.spectra_ = self._spectra(self._sources, self.blocks_)
        return self

    def search(self, X: Iterable[str] | None = None) -> list[Copy]:
        """Give the runs, those of most matches first. Without queries, compare the stored texts with each other."""
        check_is_fitted(self)
        queries = self._sources if X is None else [self._read(text) for text in check_texts(X)]
        blocks = _blocks(len(each.coded.hashes) for each in queries)
        _check_pairs(len(blocks), len(self.blocks_))
        seeds: list[list[Seed]] = [[] for _ in queries]
        for query, start, source, offset in self._peaks(queries, blocks, within=X is None):
            near = range(start - BLOCK, start + 2 * BLOCK)
            for ours, theirs in self._check(queries[query].coded, self._sources[source].coded, offset, near):
                if X is None and query < source:
                    seeds[source].append((query, theirs, ours))
                else:
                    seeds[query].append((source, ours, theirs))
        return self._runs(queries, self._sources, seeds, within=X is None)

    def compare(self, query: str, source: str) -> list[Copy]:
        """Give the runs of two whole texts, by the sharpest peaks of `match_counts`. It needs no `fit`."""
        coder, texts = self._coder(), (self._read(query), self._read(source))
        first, second = (each.coded for each in texts)
        if not (len(first.hashes) and len(second.hashes)):
            return []
        peaks = np.argsort(-coder.sharpness(coder.counts(first.vectors, second.vectors)))[: self.candidates]
        offsets, whole = peaks + 1 - len(first.hashes), range(len(first.hashes))
        seeds = [(0, *each) for offset in offsets.tolist() for each in self._check(first, second, offset, whole)]
        return self._runs(texts[:1], texts[1:], [seeds], within=False)

    def match_counts(self, query: str, source: str) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Give the offsets (a word's place in `source` less its place in `query`), and estimated matches at each."""
        coder = self._coder()
        first, second = (coder.code(plain_words(text)).vectors for text in (query, source))
        return np.arange(1 - len(first), len(second)), coder.counts(first, second)

    def _coder(self) -> Coder:
        return Coder(self.dimensions, self.keep, self.random_state)

    def _read(self, text: str) -> _Text:
        plain = plain_words(text)
        return _Text(self._coder().code(plain), Letters(plain))

    def _spectra(self, texts: Sequence[_Text], blocks: NDArray[np.intp]) -> NDArray[np.complex64]:
        coder = self._coder()
        spectra = np.empty((coder.bins(_LENGTH), len(blocks), self.dimensions), np.complex64)
        for number, (text, start) in enumerate(blocks):
            spectra[:, number] = coder.spectrum(texts[text].coded.vectors[start : start + BLOCK], _LENGTH)
        return spectra

    def _peaks(
        self, queries: Sequence[_Text], blocks: NDArray[np.intp], within: bool
    ) -> Iterator[tuple[int, int, int, int]]:
        """Yield a query, the start of its block, a source and an offset."""
        # The second difference is a filter too, so it costs nothing when applied to the query's spectrum.
        sharpen = 1 - np.cos(2 * np.pi * self._coder().width * np.arange(len(self.spectra_)) / _LENGTH)
        step = max(8, _PAIRS_AT_ONCE // len(self.blocks_))
        for first in range(0, len(blocks), step):
            batch = blocks[first : first + step]
            asked = self._spectra(queries, batch).conj() * sharpen.astype(np.float32)[:, None, None]
            products = asked @ self.spectra_.transpose(0, 2, 1)
            for number, (query, start) in enumerate(batch.tolist()):
                sharpness = fft.irfft(products[:, number].T, _LENGTH)
                shifts = sharpness.argmax(axis=1)
                heights = sharpness[np.arange(len(shifts)), shifts]
                others = np.flatnonzero((self.blocks_[:, 0] != query) | (not within))
                for block in others[np.argsort(-heights[others], kind="stable")[: self.candidates]]:
                    source, source_start = self.blocks_[block].tolist()
                    yield query, start, source, source_start - start + (int(shifts[block]) + BLOCK) % _LENGTH - BLOCK

    def _check(self, query: Coded, source: Coded, peak: int, near: range) -> Iterator[tuple[int, int]]:
        """Look around a peak for the stretch in which matches most outnumber differences. Yield its first words."""
        blur = self._coder().width - 1
        # A joined word shifts the rest of a run, so a peak may show only a part.
        least = (self.min_words + 1) // 2
        for offset in range(peak - blur, peak + blur + 1):
            start, end = max(0, near.start, -offset), min(near.stop, len(query.hashes), len(source.hashes) - offset)
            if end - start < least:
                continue
            same = query.hashes[start:end] == source.hashes[start + offset : end + offset]
            if np.count_nonzero(same) < least:
                continue
            first, last = best_stretch(same)
            if same[first:last].sum() >= least:
                yield start + first, start + first + offset

    def _runs(
        self, queries: Sequence[_Text], sources: Sequence[_Text], seeds: list[list[Seed]], within: bool
    ) -> list[Copy]:
        """Follow each query's seeds from the peaks, and those from an index of letters."""
        index = None if self.paper else LetterIndex([each.letters for each in sources], self.min_words)
        found: set[Copy] = set()
        for number, (query, peaks) in enumerate(zip(queries, seeds, strict=True)):
            before = number if within else len(sources)
            exact = index.seeds(query.letters, before, _SEEDS_PER_CANDIDATE * self.candidates) if index else ()
            # A seed inside a run in both texts is part of it, or of a repetition that would match at every shift.
            covered: dict[int, list[tuple[range, range]]] = defaultdict(list)
            for source, ours, theirs in chain(exact, peaks):
                if any(ours in here and theirs in there for here, there in reversed(covered[source])):
                    continue
                steps = follow(query.letters, sources[source].letters, ours, theirs, self.min_words)
                same = [step for step in steps if step.same]
                matches = sum(step.end - step.start for step in same)
                if max(matches, sum(step.other_end - step.other_start for step in same)) >= self.min_words:
                    here, there = range(same[0].start, same[-1].end), range(same[0].other_start, same[-1].other_end)
                    covered[source].append((here, there))
                    found.add(Copy(number, source, here.start, there.start, len(here), matches))
        return sorted(found, key=lambda each: (-each.matches, each))


def check_search_size(queries: Iterable[str], sources: Iterable[str]) -> None:
    """Refuse a search that is too large, before its sources are stored."""
    _check_pairs(*(len(_blocks(len(words(text)) for text in texts)) for texts in (queries, sources)))


def _check_pairs(asked: int, stored: int) -> None:
    if asked * stored > _MOST_BLOCK_PAIRS:
        raise Unsuitable(
            f"{asked * stored:,} pairs of blocks are more than the limit of {_MOST_BLOCK_PAIRS:,}; the search is"
            " quadratic, so compare fewer texts at a time"
        )


def _blocks(lengths: Iterable[int]) -> NDArray[np.intp]:
    """List each block's text and first word."""
    starts = (range(0, max(1, length - OVERLAP), BLOCK - OVERLAP) if length else () for length in lengths)
    return np.array([(text, start) for text, each in enumerate(starts) for start in each], np.intp).reshape(-1, 2)


class CopyClassifier(ClassifierMixin, BaseEstimator):
    """Tell whether a pair of texts shares a run, by a linear SVM on `features`. Each row of X is two texts.

    >>> pairs = [("a b c d e f", "x a b c d e"), ("a b c d e f", "u v w x y z")] * 3
    >>> CopyClassifier().fit(pairs, [True, False] * 3).predict([("p q r s t u", "q r s t u v")]).tolist()
    [True]
    """

    def __init__(self, dimensions: int = 32, keep: float = 1.0, random_state: int = 0) -> None:
        self.dimensions = dimensions
        self.keep = keep
        self.random_state = random_state

    def fit(self, X: Iterable[Sequence[str]], y: ArrayLike) -> Self:
        self.svm_ = linear_svm(self.random_state).fit(self.features(X), y)
        self.classes_ = self.svm_.classes_
        return self

    def decision_function(self, X: Iterable[Sequence[str]]) -> Any:
        check_is_fitted(self)
        return self.svm_.decision_function(self.features(X))

    def predict(self, X: Iterable[Sequence[str]]) -> Any:
        check_is_fitted(self)
        return self.svm_.predict(self.features(X))

    def features(self, X: Iterable[Sequence[str]]) -> NDArray[np.float64]:
        """Give the logs of the sharpest and highest peak of the match counts, their mean and the shorter length."""
        coder = Coder(self.dimensions, self.keep, self.random_state)
        rows = []
        for pair in X:
            first, second = (coder.code(unhyphenated(text)).vectors for text in pair)
            shorter = min(len(first), len(second))
            counts = coder.counts(first, second) if shorter else np.zeros(1)
            # Without logs, a few whole copies would squeeze all other pairs together when features are scaled.
            peaks = np.log1p([coder.sharpness(counts).max(initial=0), counts.max(initial=0)])
            rows.append((*peaks, counts.mean(), shorter))
        return np.array(rows, float).reshape(-1, 4)


def linear_svm(seed: int) -> Any:
    return make_pipeline(StandardScaler(), LinearSVC(random_state=seed))

"""Finds copied runs of words from the spectra of texts."""

from collections.abc import Iterable, Iterator, Sequence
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
from tailrace.offline.text.spectra import Coded, Coder
from tailrace.offline.text.words import check_texts, words

__all__ = ["Copy", "CopyClassifier", "CopyFinder"]

BLOCK, OVERLAP = 128, 32
_LENGTH = 2 * BLOCK
_MOST_BYTES = 1 << 30
_MOST_BLOCK_PAIRS = 20_000_000
_PAIRS_AT_ONCE = 8192


class Copy(NamedTuple):
    """A run that a query shares with a source. Places and lengths are in words, counted from 0."""

    query: int
    source: int
    query_start: int
    source_start: int
    length: int
    matches: int


class CopyFinder(BaseEstimator):
    """Store the spectra of overlapping blocks of texts, and search them for runs of a query.

    `keep` is the share of frequencies that is stored. The `candidates` sharpest peaks for each block of a query are
    checked word by word. A run may have words replaced, and is reported if `min_words` of it match.

    >>> finder = CopyFinder(min_words=4).fit(["It rains.", "They say that all happy families are alike, you know."])
    >>> finder.search(["All happy families are alike."])
    [Copy(query=0, source=1, query_start=0, source_start=3, length=5, matches=5)]
    """

    def __init__(
        self, dimensions: int = 32, keep: float = 1.0, min_words: int = 10, candidates: int = 10, random_state: int = 0
    ) -> None:
        self.dimensions = dimensions
        self.keep = keep
        self.min_words = min_words
        self.candidates = candidates
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        coder = self._coder()
        listed = [words(text) for text in check_texts(X)]
        self.blocks_ = _blocks(map(len, listed))
        if not len(self.blocks_):
            raise Unsuitable("the texts have no words")
        if (size := len(self.blocks_) * coder.bins(_LENGTH) * self.dimensions * 8) > _MOST_BYTES:
            raise Unsuitable(
                f"the spectra would take {size / 2**30:.1f} GiB, and the limit is 1; use less text or fewer dimensions"
            )
        self._sources = [coder.code(each) for each in listed]
        self.spectra_ = self._spectra(self._sources, self.blocks_)
        return self

    def search(self, X: Iterable[str] | None = None) -> list[Copy]:
        """Give the runs, those of most matches first. Without queries, compare the stored texts with each other."""
        check_is_fitted(self)
        coder = self._coder()
        queries = self._sources if X is None else [coder.code(words(text)) for text in check_texts(X)]
        blocks = _blocks(len(each.hashes) for each in queries)
        _check_pairs(len(blocks), len(self.blocks_))
        found: list[Copy] = []
        for query, start, source, offset in self._peaks(queries, blocks, within=X is None):
            near = range(start - BLOCK, start + 2 * BLOCK)
            found += self._check((query, source), queries[query], self._sources[source], offset, near)
        if X is None:
            found = [each if each.query > each.source else _swapped(each) for each in found]
        return _joined(found, queries, self._sources)

    def compare(self, query: str, source: str) -> list[Copy]:
        """Give the runs of two whole texts, at the sharpest peaks of `match_counts`. It needs no `fit`."""
        coder = self._coder()
        first, second = coder.code(words(query)), coder.code(words(source))
        if not (len(first.hashes) and len(second.hashes)):
            return []
        peaks = np.argsort(-coder.sharpness(coder.counts(first.vectors, second.vectors)))[: self.candidates]
        offsets, whole = peaks + 1 - len(first.hashes), range(len(first.hashes))
        found = [each for offset in offsets.tolist() for each in self._check((0, 0), first, second, offset, whole)]
        return _joined(found, [first], [second])

    def match_counts(self, query: str, source: str) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        """Give the offsets (a word's place in `source` less its place in `query`), and estimated matches at each."""
        coder = self._coder()
        first, second = coder.code(words(query)).vectors, coder.code(words(source)).vectors
        return np.arange(1 - len(first), len(second)), coder.counts(first, second)

    def _coder(self) -> Coder:
        return Coder(self.dimensions, self.keep, self.random_state)

    def _spectra(self, texts: Sequence[Coded], blocks: NDArray[np.intp]) -> NDArray[np.complex64]:
        coder = self._coder()
        spectra = np.empty((coder.bins(_LENGTH), len(blocks), self.dimensions), np.complex64)
        for number, (text, start) in enumerate(blocks):
            spectra[:, number] = coder.spectrum(texts[text].vectors[start : start + BLOCK], _LENGTH)
        return spectra

    def _peaks(
        self, queries: Sequence[Coded], blocks: NDArray[np.intp], within: bool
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

    def _check(self, pair: tuple[int, int], query: Coded, source: Coded, peak: int, near: range) -> Iterator[Copy]:
        """Look word by word around a peak, for the stretch in which matches most outnumber differences."""
        blur = self._coder().width - 1
        for offset in range(peak - blur, peak + blur + 1):
            start, end = max(0, near.start, -offset), min(near.stop, len(query.hashes), len(source.hashes) - offset)
            if end - start < self.min_words:
                continue
            same = query.hashes[start:end] == source.hashes[start + offset : end + offset]
            if np.count_nonzero(same) < self.min_words:
                continue
            totals = np.concatenate([[0], np.cumsum(2 * same - 1)])
            last = int(np.argmax(totals - np.minimum.accumulate(totals)))
            first = last - int(np.argmin(totals[last::-1]))
            if (matches := int(same[first:last].sum())) >= self.min_words:
                yield Copy(*pair, start + first, start + first + offset, last - first, matches)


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


def _swapped(copy: Copy) -> Copy:
    return Copy(copy.source, copy.query, copy.source_start, copy.query_start, copy.length, copy.matches)


def _joined(pieces: list[Copy], queries: Sequence[Coded], sources: Sequence[Coded]) -> list[Copy]:
    """Join the pieces of one run, which several blocks found."""

    def diagonal(copy: Copy) -> tuple[int, int, int]:
        return copy.query, copy.source, copy.source_start - copy.query_start

    runs: list[Copy] = []
    for piece in sorted(pieces, key=lambda each: (diagonal(each), each.query_start)):
        if (
            runs
            and diagonal(last := runs[-1]) == diagonal(piece)
            and piece.query_start <= last.query_start + last.length
        ):
            runs[-1] = last._replace(length=max(last.length, piece.query_start + piece.length - last.query_start))
        else:
            runs.append(piece)
    for number, run in enumerate(runs):
        ours, theirs = queries[run.query].hashes[run.query_start :], sources[run.source].hashes[run.source_start :]
        runs[number] = run._replace(matches=int(np.sum(ours[: run.length] == theirs[: run.length])))
    return sorted(runs, key=lambda each: -each.matches)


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
            first, second = (coder.code(words(text)).vectors for text in pair)
            shorter = min(len(first), len(second))
            counts = coder.counts(first, second) if shorter else np.zeros(1)
            # Without logs, a few whole copies would squeeze all other pairs together when features are scaled.
            peaks = np.log1p([coder.sharpness(counts).max(initial=0), counts.max(initial=0)])
            rows.append((*peaks, counts.mean(), shorter))
        return np.array(rows, float).reshape(-1, 4)


def linear_svm(seed: int) -> Any:
    return make_pipeline(StandardScaler(), LinearSVC(random_state=seed))

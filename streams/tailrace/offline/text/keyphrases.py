"""The key phrases of texts, from any extractor."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tailrace.offline.errors import Unsuitable
from tailrace.offline.text.salience import Run, bigrams, noun_phrases, salience, without_parts
from tailrace.offline.text.words import check_texts, clauses, fold, is_content, stop_list, words

__all__ = ["Keyphrase", "KeyphraseExtractor"]

EXTRACTORS = ("bigram", "rake", "salience", "textrank", "tfidf")
_DAMPING = 0.85
_PAGERANK_ROUNDS = 30


class Keyphrase(NamedTuple):
    phrase: str
    score: float


class KeyphraseExtractor(TransformerMixin, BaseEstimator):
    """Score a phrase of n words by the sum of their tf-idf values, times 1 - alpha n.

    `extractors` propose the phrases, and their lists are pooled: "textrank" and "tfidf" take runs of English nouns and
    adjectives, and "rake" takes the runs between `stop_words` (English by default), in any language. "salience"
    takes short English noun phrases, and "bigram" pairs of words. Either of these two, alone, keeps its own scores,
    as does any lone extractor with `own_order`.

    >>> texts = ["The Kalman filter is a recursive estimator. We tune the Kalman filter.", "We sell a water filter."]
    >>> [found[0].phrase for found in KeyphraseExtractor().fit_transform(texts)]
    ['kalman filter', 'water filter']
    """

    def __init__(
        self,
        extractors: Sequence[str] = ("textrank",),
        top: int = 10,
        alpha: float = 0.1,
        window: int = 2,
        stop_words: Collection[str] | None = None,
        own_order: bool = False,
    ) -> None:
        self.extractors = extractors
        self.top = top
        self.alpha = alpha
        self.window = window
        self.stop_words = stop_words
        self.own_order = own_order

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Count the documents that each word and phrase is in."""
        if unknown := set(self.extractors) - set(EXTRACTORS):
            raise Unsuitable(f"there is no extractor {min(unknown)!r}; choose among {', '.join(EXTRACTORS)}")
        if self.own_order and len(set(self.extractors)) != 1:
            raise Unsuitable("only one extractor can keep its own order")
        texts = check_texts(X)
        self.n_documents_ = len(texts)
        self.document_counts_ = Counter(word for text in texts for word in set(words(text)))
        self.stop_words_ = stop_list(self.stop_words)
        if not self.document_counts_:
            raise Unsuitable("the texts have no words")
        self.phrase_counts_ = {
            name: Counter(run for text in texts for run in find(text, self.stop_words_))
            for name, find in (("salience", noun_phrases), ("bigram", bigrams))
            if name in self.extractors
        }
        return self

    @property
    def reranks(self) -> bool:
        return not self.own_order and set(self.extractors) not in ({"salience"}, {"bigram"})

    def transform(self, X: Iterable[str]) -> list[list[Keyphrase]]:
        if self.reranks:
            return [self.rank(text, self.propose(text).values()) for text in check_texts(X)]
        return [self._scored(text)[self.extractors[0]][: self.top] for text in check_texts(X)]

    def propose(self, text: str) -> dict[str, list[str]]:
        """Give each extractor's phrases, in its own order."""
        return {name: [each.phrase for each in found] for name, found in self._scored(text).items()}

    def _scored(self, text: str) -> dict[str, list[Keyphrase]]:
        check_is_fitted(self)
        parts = clauses(text)
        nouns = _noun_runs(parts, self.stop_words_) if {"textrank", "tfidf"} & set(self.extractors) else []
        scorers: dict[str, Callable[[], dict[Run, float]]] = {
            "bigram": lambda: self._bigrams(text),
            "salience": lambda: self._salience(text),
            "rake": lambda: _rake(parts, self.stop_words_),
            "textrank": lambda: _textrank(nouns, self.window),
            "tfidf": lambda: _mean_weights(nouns, self._weights(text)),
        }
        scored = {name: sorted(scorers[name]().items(), key=lambda each: -each[1]) for name in self.extractors}
        return {name: [Keyphrase(" ".join(run), score) for run, score in each] for name, each in scored.items()}

    def _bigrams(self, text: str) -> dict[Run, float]:
        counts = self.phrase_counts_["bigram"]
        return {run: count * self._idf(counts[run]) for run, count in bigrams(text, self.stop_words_).items()}

    def _salience(self, text: str) -> dict[Run, float]:
        counts, uses = self.phrase_counts_["salience"], noun_phrases(text, self.stop_words_)
        scores = {
            run: salience(run, use, self.n_documents_, counts[run], self.document_counts_) for run, use in uses.items()
        }
        return without_parts(scores, uses)

    def _idf(self, documents: int) -> float:
        return 1 + math.log((1 + self.n_documents_) / (1 + documents))

    def rank(self, text: str, proposals: Iterable[Iterable[str]]) -> list[Keyphrase]:
        """Pool lists of phrases for a text, and give the best. Equal scores keep their order."""
        check_is_fitted(self)
        weights = self._weights(text)
        runs = dict.fromkeys(tuple(words(phrase)) for phrases in proposals for phrase in phrases)
        scored = [
            Keyphrase(" ".join(run), sum(weights.get(word, 0.0) for word in run) * (1 - self.alpha * len(run)))
            for run in runs
            if run
        ]
        return sorted(scored, key=lambda each: -each.score)[: self.top]

    def _weights(self, text: str) -> dict[str, float]:
        """Give tf-idf values as scikit-learn does, but for new words too, which are the rarest of all."""
        raw = {word: count * self._idf(self.document_counts_[word]) for word, count in Counter(words(text)).items()}
        norm = math.hypot(*raw.values())
        return {word: value / norm for word, value in raw.items()}


def _runs(marked: Iterable[tuple[str, bool]]) -> list[Run]:
    """Join neighbouring words that are marked. A lone letter, as in a formula, is no phrase."""
    runs = (tuple(word for word, _ in run) for kept, run in groupby(marked, lambda each: each[1]) if kept)
    return [run for run in runs if len("".join(run)) > 1]


def _noun_runs(parts: list[list[str]], stop_words: frozenset[str]) -> list[Run]:
    # TextBlob takes a second to import, and RAKE does without it.
    from textblob.en import parser

    runs = []
    for clause in parts:
        tagged = [(fold(word), tag) for word, tag in parser.find_tags(clause)]
        runs += _runs((word, tag[:2] in ("NN", "JJ") and is_content(word, stop_words)) for word, tag in tagged)
    return runs


def _rake(parts: list[list[str]], stop_words: frozenset[str]) -> dict[Run, float]:
    """Score a word by the mean length of the runs that it is in, which is its degree over its frequency."""
    runs = [run for part in parts for run in _runs((word, is_content(word, stop_words)) for word in map(fold, part))]
    degree: Counter[str] = Counter()
    for run in runs:
        for word in run:
            degree[word] += len(run)
    frequency = Counter(word for run in runs for word in run)
    return {run: sum(degree[word] / frequency[word] for word in run) for run in runs}


def _textrank(runs: list[Run], window: int) -> dict[Run, float]:
    """Run PageRank over the nouns and adjectives, linking those within `window` of each other among their kind."""
    numbers: dict[str, int] = {}
    order = [numbers.setdefault(word, len(numbers)) for run in runs for word in run]
    links = {(a, b) for gap in range(1, window) for a, b in zip(order, order[gap:], strict=False) if a != b}
    sources, targets = np.array(sorted(links | {(b, a) for a, b in links}), np.intp).reshape(-1, 2).T
    passed_on = _DAMPING / np.bincount(sources)[sources]
    ranks = np.ones(len(numbers))
    for _ in range(_PAGERANK_ROUNDS):
        ranks[:] = 1 - _DAMPING + np.bincount(targets, ranks[sources] * passed_on, len(numbers))
    by_word = dict(zip(numbers, ranks.tolist(), strict=True))
    return {run: sum(by_word[word] for word in run) for run in runs}


def _mean_weights(runs: list[Run], weights: Mapping[str, float]) -> dict[Run, float]:
    return {run: sum(weights.get(word, 0.0) for word in run) / len(run) for run in runs}

"""WS4ABSA: aspects by a matrix factorisation that starts from seed words, and sentiment by counting words."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import snowballstemmer
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from tailrace.offline.errors import Unsuitable
from tailrace.offline.text.words import check_texts, clauses, fold, stop_list, words

__all__ = ["AspectTagger"]

Floats = NDArray[np.float64]
_NEGATIONS = ("no", "not", "never", "none", "nor", "neither", "nothing", "without", "hardly", "barely", "cannot")
_NEGATION_REACH = 3
_LOADING_ROUNDS = 50
_EMBEDDED_TERMS, _LEAST_TEXTS, _DIMENSIONS = 3000, 3, 100


class AspectTagger(TransformerMixin, BaseEstimator):
    """Factorise the tf-idf matrix A as WH, with a column of W for each aspect.

    The objective is |A - WH|² + prior |W - 1|² over the seeds + alpha |W|² + beta Σ (sum of a column of H)².
    `seeds` gives each aspect's words or phrases, and `sentiments` each aspect's words with their signs. Those are
    stemmed, and the general sentiment words of `lexicon` are not, as "friendly" says more than "friend".
    `extend` adds so many similar words for each seed. The vocabulary is those, and the `terms` of most tf-idf weight.
    More `rounds` lower the objective, but let an aspect drift from its seeds towards whatever words are frequent.

    >>> seeds = {"food": ["pizza"], "service": ["waiter"]}
    >>> tagger = AspectTagger(seeds, {"service": {"rude": -1}})
    >>> tagger = tagger.fit(["Pizza with a thin crust", "A rude waiter", "Fine pizza", "The waiter was slow"])
    >>> tagger.predict(["What a crust", "Never rude"]).tolist()
    [[True, False], [False, True]]
    >>> tagger.polarity(["So rude", "Never rude"])[:, 1].tolist()
    [-1, 1]
    """

    def __init__(
        self,
        seeds: Mapping[str, Sequence[str]] | None = None,
        sentiments: Mapping[str, Mapping[str, int]] | None = None,
        lexicon: Mapping[str, int] | None = None,
        threshold: float = 0.13,
        terms: int = 200,
        extend: int = 0,
        alpha: float = 1.0,
        beta: float = 0.1,
        prior: float = 1.0,
        rounds: int = 1,
        language: str | None = "english",
        stop_words: Collection[str] | None = None,
        negations: Collection[str] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.seeds = seeds
        self.sentiments = sentiments
        self.lexicon = lexicon
        self.threshold = threshold
        self.terms = terms
        self.extend = extend
        self.alpha = alpha
        self.beta = beta
        self.prior = prior
        self.rounds = rounds
        self.language = language
        self.stop_words = stop_words
        self.negations = negations
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        texts = check_texts(X)
        if self.seeds is None or len(self.seeds) < 2:
            raise Unsuitable("seed words are needed for at least two aspects")
        self.aspects_ = list(self.seeds)
        self._reader = reader = _Reader(self.language, self.stop_words)
        seeds = [{reader.keep(seed) for seed in each} for each in self.seeds.values()]
        given = [(self.sentiments or {}).get(aspect, {}) for aspect in self.aspects_]
        self._signs = [{reader.term(word): sign for word, sign in each.items()} for each in given]
        reader.lengths |= {term.count(" ") + 1 for signs in self._signs for term in signs}
        documents = [reader.read(text) for text in texts]
        present = {term for document in documents for term in document}
        for aspect, each in zip(self.aspects_, seeds, strict=True):
            if not each & present:
                raise Unsuitable(f"no seed word of {aspect!r} is in the texts; give words that they use")
        self.unused_seeds_ = sorted({s for each in self.seeds.values() for s in each if reader.term(s) not in present})
        counter = CountVectorizer(analyzer=list)
        counts, names = counter.fit_transform(documents), counter.get_feature_names_out()
        is_seed = np.array([[name in each for each in seeds] for name in names])
        start = self._extended(counts, names, is_seed) if self.extend else is_seed
        weight = np.asarray(TfidfTransformer().fit_transform(counts).sum(axis=0)).ravel()
        kept = np.union1d(np.flatnonzero(start.any(axis=1)), np.argsort(-weight, kind="stable")[: self.terms])
        self._counter = CountVectorizer(analyzer=list, vocabulary=names[kept])
        self._weigher = TfidfTransformer().fit(counts[:, kept])
        self.terms_ = reader.spellings(names[kept], texts)
        self.is_seed_, self.is_added_ = is_seed[kept], (start & ~is_seed)[kept]
        self._factorise(self._weigher.transform(counts[:, kept]), start[kept].astype(float))
        return self

    def transform(self, X: Iterable[str], hide_seeds: bool = False) -> Floats:
        """Give each aspect's share of each text. A text with no known word has none."""
        counts = self._count(X)
        if hide_seeds:
            counts = counts.multiply(~self.is_seed_.any(axis=1))
        weights = self.components_.T
        projected = self._weigher.transform(counts) @ weights
        loadings = np.zeros_like(projected)
        for _ in range(_LOADING_ROUNDS):
            _update_loadings(loadings, projected, weights.T @ weights + self.beta)
        shares: Floats = normalize(loadings, "l1")
        return shares

    def predict(self, X: Iterable[str]) -> NDArray[np.bool_]:
        """Say which of `aspects_` each text has."""
        return self.transform(X) >= self.threshold

    def match(self, X: Iterable[str]) -> NDArray[np.bool_]:
        """Say which aspects have a seed in each text."""
        return np.asarray(self._count(X) @ self.is_seed_ > 0)

    def polarity(self, X: Iterable[str]) -> NDArray[np.int64]:
        """Give 1, -1 or 0 for each text and aspect, whether or not the text has that aspect."""
        check_is_fitted(self)
        negations = frozenset(map(fold, _NEGATIONS if self.negations is None else self.negations))
        texts = check_texts(X)
        totals = np.zeros((len(texts), len(self.aspects_)), np.int64)
        signed, lexicon = set[str]().union(*self._signs), self.lexicon or {}
        for row, text in enumerate(texts):
            for clause in ([fold(word) for word in each] for each in clauses(text)):
                for place, term in self._reader.scan(clause):
                    general = 0 if " " in term else lexicon.get(clause[place], 0)
                    if general or term in signed:
                        before = clause[max(0, place - _NEGATION_REACH) : place]
                        flip = -1 if any(word in negations or word.endswith("n't") for word in before) else 1
                        totals[row] += [flip * signs.get(term, general) for signs in self._signs]
        return np.sign(totals)

    def _count(self, X: Iterable[str]) -> Any:
        check_is_fitted(self)
        return self._counter.transform([self._reader.read(text) for text in check_texts(X)])

    def _extended(self, counts: Any, names: NDArray[Any], is_seed: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Add the nearest words to each seed, and to each sentiment word of an aspect."""
        near = _neighbours(counts, self.extend, self.random_state)
        start = is_seed.copy()
        for signs in self._signs:
            signs |= {names[b]: signs[names[a]] for a in near if names[a] in signs for b in near[a]} | signs
        for term, others in near.items():
            start[others] |= is_seed[term]
        return start

    def _factorise(self, matrix: Any, weights: Floats) -> None:
        """Hierarchical alternating least squares: each step is the exact minimum for one aspect."""
        pull = self.prior * self.is_seed_
        loadings = (matrix @ weights > 0).astype(float)
        self.losses_ = []
        for _ in range(self.rounds):
            gram, projected = loadings.T @ loadings, matrix.T @ loadings
            for k in range(len(gram)):
                residual = projected[:, k] - weights @ gram[k] + weights[:, k] * gram[k, k]
                weights[:, k] = np.maximum(0, residual + pull[:, k]) / (gram[k, k] + pull[:, k] + self.alpha)
            gram, projected = weights.T @ weights + self.beta, matrix @ weights
            _update_loadings(loadings, projected, gram)
            misfit = np.sum(matrix.data**2) + np.sum(loadings * (loadings @ gram - 2 * projected))
            self.losses_.append(float(misfit + np.sum(pull * (weights - 1) ** 2) + self.alpha * np.sum(weights**2)))
        self.components_ = weights.T


def _update_loadings(loadings: Floats, projected: Floats, gram: Floats) -> None:
    for k in range(len(gram)):
        loadings[:, k] = np.maximum(0, loadings[:, k] + (projected[:, k] - loadings @ gram[k]) / gram[k, k])


def _neighbours(counts: Any, many: int, seed: int | None) -> dict[int, NDArray[np.intp]]:
    """Find similar terms by the SVD of their positive pointwise mutual information within texts."""
    present = (counts > 0).astype(float)
    texts = np.asarray(present.sum(axis=0)).ravel()
    common = np.argsort(-texts, kind="stable")[: min(_EMBEDDED_TERMS, np.sum(texts >= _LEAST_TEXTS))]
    if len(common) <= many:
        return {}
    together = (present[:, common].T @ present[:, common]).tocoo()
    totals = np.asarray(together.sum(axis=0)).ravel()
    together.data = np.maximum(0, np.log(together.data * totals.sum() / totals[together.row] / totals[together.col]))
    left, sizes, _ = randomized_svd(together.tocsr(), min(_DIMENSIONS, len(common)), random_state=seed)
    vectors = normalize(left * np.sqrt(sizes))
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -np.inf)
    return dict(zip(common.tolist(), common[np.argpartition(-likeness, many - 1)[:, :many]], strict=True))


class _Reader:
    """Turns texts into terms: stems, and the phrases of stems that were given as seeds."""

    def __init__(self, language: str | None, stop_words: Collection[str] | None) -> None:
        if language is not None and language not in snowballstemmer.algorithms():
            raise Unsuitable(
                f"there is no stemmer for {language!r}, only for {', '.join(snowballstemmer.algorithms())}"
            )
        self._stemmer = snowballstemmer.stemmer(language) if language else None
        self._stop_words = stop_list(stop_words if language == "english" else stop_words or ())
        self._stems: dict[str, str] = {}
        self._kept: set[str] = set()
        self.lengths = {1}

    def term(self, phrase: str) -> str:
        return " ".join(map(self._stem, words(phrase)))

    def keep(self, phrase: str) -> str:
        """Have a phrase read as a term, even if it is a stop word."""
        term = self.term(phrase)
        self._kept.add(term)
        self.lengths.add(term.count(" ") + 1)
        return term

    def scan(self, folded: list[str]) -> Iterator[tuple[int, str]]:
        stems = list(map(self._stem, folded))
        for length in self.lengths:
            yield from ((at, " ".join(stems[at : at + length])) for at in range(len(stems) - length + 1))

    def read(self, text: str) -> list[str]:
        folded = words(text)
        return [
            term
            for place, term in self.scan(folded)
            if term in self._kept or not (" " in term or folded[place] in self._stop_words or "'" in term)
        ]

    def spellings(self, terms: Iterable[str], texts: list[str]) -> list[str]:
        """Write each stem as its commonest word."""
        counted = Counter(word for text in texts for word in words(text)).most_common()
        spelling = {self._stem(word): word for word, _ in reversed(counted)}
        return [" ".join(spelling.get(stem, stem) for stem in term.split()) for term in terms]

    def _stem(self, word: str) -> str:
        if word not in self._stems:
            self._stems[word] = self._stemmer.stemWord(word) if self._stemmer else word
        return self._stems[word]


def english_sentiments() -> dict[str, int]:
    """Give the signs of the clearly positive and negative words in the lexicon that TextBlob bundles."""
    from textblob.en import sentiment

    strengths = {word: senses[None][0] for word, senses in sentiment.items()}
    return {word: 1 if strength > 0 else -1 for word, strength in strengths.items() if abs(strength) >= 0.25}

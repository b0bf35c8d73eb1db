"""A topic model in which a document draws its topics from its section and its authors."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tailrace.offline.errors import Unsuitable
from tailrace.offline.text.words import check_texts, is_content, stop_list, without_markup, words
from tailrace.offline.topics.kernels import Corpus, Floats, Ints, fold_in
from tailrace.offline.topics.sampler import Sampler

Names = Sequence[Sequence[str]] | None
_FEWEST_WORDS, _MOST_WORDS = 10, 20_000


class AuthorTopics(BaseEstimator):
    """After Alam et al., "Author Tree-Structured Hierarchical Dirichlet Process", 2018.

    `X` is a list of texts. `sections` gives each one's path from the root, such as `["sport", "tennis"]`, and
    `authors` its authors. With neither, this is a flat hierarchical Dirichlet process.

    Fitting sets `vocabulary_`, `components_` (the chances of its words, for each topic, largest topic first),
    `shares_`, `section_mixes_` by path, `author_mixes_` for authors of two texts or more, and `author_share_`.
    """

    def __init__(
        self,
        max_topics: int = 150,
        smoothing: float = 0.05,
        sweeps: int = 120,
        min_documents: int = 3,
        stop_words: Collection[str] | None = None,
        random_state: int = 0,
    ) -> None:
        self.max_topics = max_topics
        self.smoothing = smoothing
        self.sweeps = sweeps
        self.min_documents = min_documents
        self.stop_words = stop_words
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: None = None, *, sections: Names = None, authors: Names = None) -> Self:
        documents = _cut(X)
        self.vocabulary_ = self._choose_words(documents)
        paths = sorted({(), *(tuple(path[: end + 1]) for path in sections or () for end in range(len(path)))})
        written = Counter(chain.from_iterable(map(set, authors or ())))
        # One text cannot tell its author's topics from its own.
        names = sorted(name for name, count in written.items() if count > 1)
        self._sections = {path: number for number, path in enumerate(paths)}
        self._authors = {name: number for number, name in enumerate(names, len(paths))}
        parents = np.array([self._sections[path[:-1]] for path in paths] + [0] * len(names), np.int32)
        levels = np.array([len(path) for path in paths] + [-1] * len(names), np.int32)
        corpus = self._corpus(self._encode(documents), sections, authors)
        sampler = Sampler(corpus, parents, levels, self.max_topics, self.smoothing, self.random_state)
        counts, mixes = sampler.run(self.sweeps)
        order = np.argsort(-counts.sum(axis=0), kind="stable")
        counts, self._mixes = counts[:, order].T, np.ascontiguousarray(mixes[:, order])
        self.shares_ = counts.sum(axis=1) / counts.sum()
        self.components_ = (counts + self.smoothing) / (counts + self.smoothing).sum(axis=1, keepdims=True)
        self.frequencies_ = counts.sum(axis=0) / counts.sum()
        self.section_mixes_ = dict(zip(paths, self._mixes[: len(paths)], strict=True))
        self.author_mixes_ = dict(zip(names, self._mixes[len(paths) :], strict=True))
        self.concentration_, self.author_share_ = sampler.concentration, sampler.author_share if names else 0.0
        return self

    def transform(self, X: Iterable[str], *, sections: Names = None, authors: Names = None) -> Floats:
        """Give each text's mix of topics. An unknown section counts as the nearest known one above it."""
        return self._mix(self._encode(_cut(X)), sections, authors)

    def complete(self, X: Iterable[str], *, sections: Names = None, authors: Names = None) -> Floats:
        """Predict the second half of each text's known words from the first half.

        A row has the number of words predicted, their log-likelihood, and that by the words' frequencies alone.
        """
        documents = self._encode(_cut(X))
        mixes = self._mix([each[: len(each) // 2] for each in documents], sections, authors)
        hidden = (each[len(each) // 2 :] for each in documents)
        return np.array(
            [
                (len(rest), np.log(mix @ self.components_[:, rest]).sum(), np.log(self.frequencies_[rest]).sum())
                for mix, rest in zip(mixes, hidden, strict=True)
            ]
        )

    def top_words(self, count: int = 10) -> list[list[str]]:
        """Rank each topic's words by relevance (Sievert and Shirley, 2014), which marks down those common to all."""
        relevance = np.log(self.components_) - 0.4 * np.log(self.frequencies_)
        return [[self.vocabulary_[word] for word in np.argsort(-row, kind="stable")[:count]] for row in relevance]

    def _choose_words(self, documents: list[list[str]]) -> list[str]:
        stop, counts = stop_list(self.stop_words), Counter(chain.from_iterable(map(set, documents)))
        usable = [
            word
            for word, count in counts.items()
            if count >= self.min_documents and is_content(word, stop) and _is_word(word)
        ]
        if len(usable) < _FEWEST_WORDS:
            raise Unsuitable(
                f"only {len(usable)} words, other than stop words, are in {self.min_documents} texts or more;"
                f" topics need at least {_FEWEST_WORDS}"
            )
        return sorted(usable, key=lambda word: (-counts[word], word))[:_MOST_WORDS]

    def _encode(self, documents: list[list[str]]) -> list[list[int]]:
        check_is_fitted(self)
        numbers = {word: number for number, word in enumerate(self.vocabulary_)}
        return [[numbers[word] for word in document if word in numbers] for document in documents]

    def _corpus(self, documents: list[list[int]], sections: Names, authors: Names) -> Corpus:
        if any(given is not None and len(given) != len(documents) for given in (sections, authors)):
            raise Unsuitable("expected one path of sections, and one list of authors, for each text")
        nothing = [()] * len(documents)
        sources = []
        for given, names in zip(sections or nothing, authors or nothing, strict=True):
            if isinstance(given, str) or isinstance(names, str):
                raise Unsuitable("a text's path of sections and its authors must each be a list, not one text")
            path = tuple(given)
            while path not in self._sections:
                path = path[:-1]
            known = sorted({self._authors[name] for name in names if name in self._authors})
            sources.append([self._sections[path], *known])
        return Corpus(*_pack(documents), *_pack(sources))

    def _mix(self, documents: list[list[int]], sections: Names, authors: Names) -> Floats:
        corpus, chances = self._corpus(documents, sections, authors), np.ascontiguousarray(self.components_.T)
        weights = fold_in(corpus, chances, self._mixes, self.concentration_, self.author_share_)
        mixes: Floats = weights / weights.sum(axis=1, keepdims=True)
        return mixes


def _cut(texts: Iterable[str]) -> list[list[str]]:
    return [words(without_markup(text)) for text in check_texts(texts)]


def _is_word(word: str) -> bool:
    """A number is not, nor is a single Latin letter."""
    return any(map(str.isalpha, word)) and not (len(word) == 1 and word.isascii())


def _pack(lists: list[list[int]]) -> tuple[Ints, Ints]:
    return np.fromiter(chain.from_iterable(lists), np.int32), np.cumsum([0, *map(len, lists)], dtype=np.int32)

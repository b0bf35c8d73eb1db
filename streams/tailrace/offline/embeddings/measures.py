"""Measures of word vectors. Each gives a figure for every word or pair, so that gaps can be told from noise."""

from collections.abc import Collection, Sequence

import numpy as np
from gensim.models import KeyedVectors
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Pairs = Sequence[tuple[str, str]]
NEIGHBOURS = 10
_MOST_PAIRS = 10_000
_SHORTEST_STEM, _LONGEST_ENDING = 4, 2


def unit(vectors: KeyedVectors, words: Sequence[str]) -> Floats:
    rows = vectors[words].astype(float)
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    return scaled


def stability(first: KeyedVectors, second: KeyedVectors, words: Sequence[str]) -> Floats:
    """Give the share of each word's nearest neighbours, among `words`, on which two models agree."""
    nearest = []
    for rows in (unit(first, words), unit(second, words)):
        cosines = rows @ rows.T
        np.fill_diagonal(cosines, -np.inf)
        nearest.append(np.argpartition(-cosines, NEIGHBOURS, axis=1)[:, :NEIGHBOURS])
    shares: Floats = (nearest[0][:, :, None] == nearest[1][:, None, :]).sum(axis=(1, 2)) / NEIGHBOURS
    return shares


def company(passages: Sequence[Sequence[str]], words: Collection[str], seed: int) -> list[tuple[str, str]]:
    """Pair up different words of one passage, at random."""
    random, pairs = np.random.default_rng(seed), []
    for passage in passages:
        drawn = random.permutation(sorted({word for word in passage if word in words})).tolist()
        pairs += list(zip(drawn[::2], drawn[1::2], strict=False))
    return [pairs[position] for position in random.permutation(len(pairs))[:_MOST_PAIRS]]


def closeness(vectors: KeyedVectors, pairs: Pairs) -> Floats:
    """Give the share of the other pairs' second words that are further from a pair's first word than its own is.

    Vectors that know nothing, or only how frequent words are, score 0.5.
    """
    if len(pairs) < 2:
        return np.full(len(pairs), 0.5)
    first, second = (unit(vectors, words) for words in zip(*pairs, strict=True))
    own = np.einsum("ij,ij->i", first, second)
    others = [np.einsum("ij,ij->i", first, np.roll(second, shift, axis=0)) for shift in range(1, min(len(pairs), 21))]
    shares: Floats = (1 + np.sign(own - np.array(others)).mean(axis=0)) / 2
    return shares


def word_forms(words: Sequence[str]) -> list[tuple[str, str]]:
    """Pair words with those that add a short ending. word2vec never sees spelling, so this is evidence from outside.

    >>> word_forms(["model", "models", "modelling", "the", "then"])
    [('model', 'models')]
    """
    known, endings = set(words), range(1, _LONGEST_ENDING + 1)
    stems = ((word[:-cut], word) for word in words if word.isalpha() for cut in endings)
    return [(stem, word) for stem, word in stems if len(stem) >= _SHORTEST_STEM and stem in known][:2000]


def reciprocal_ranks(vectors: KeyedVectors, pairs: Pairs) -> Floats:
    """A pair scores 1 if its second word is the nearest to its first, 1/2 if it is the next, and so on."""
    every, ranks = vectors.get_normed_vectors(), []
    for batch in np.array_split([[vectors.get_index(word) for word in pair] for pair in pairs], len(pairs) // 100 + 1):
        cosines = every[batch[:, 0]] @ every.T
        # The first word itself is among those counted, which makes the rank start at 1.
        ranks.append((cosines > np.take_along_axis(cosines, batch[:, 1:], axis=1)).sum(axis=1))
    scores: Floats = 1 / np.maximum(np.concatenate(ranks), 1)
    return scores

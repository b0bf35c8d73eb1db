"""The loops over words. A *source* is a section or an author: something that a document draws its topics from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
_FOLD_IN_ROUNDS = 30


class Corpus(NamedTuple):
    """Document d has `words[starts[d] : starts[d + 1]]`, and likewise its sources: a section, then any authors."""

    words: Ints
    starts: Ints
    sources: Ints
    source_starts: Ints


class Seating(NamedTuple):
    """The state of the sampler, in the terms of the Chinese restaurant franchise."""

    topics: Ints
    """For each word of the corpus."""
    tables: Ints
    """For each word, the source that its topic was drawn from, or -1 if it repeats an earlier word's topic."""
    by_word: Ints
    """Counts, by vocabulary and topic."""
    draws: Floats
    """Counts of `tables`, by source and topic."""


@kernel
def source_weight(position: int, sources: int, author_share: float) -> float:
    if sources == 1:
        return 1.0
    return 1 - author_share if position == 0 else author_share / (sources - 1)


@kernel
def sweep(
    corpus: Corpus,
    seating: Seating,
    pseudo_counts: Floats,
    concentration: float,
    author_share: float,
    smoothing: float,
    random: np.random.Generator,
) -> None:
    """Draw each word's topic again. A word costs only as much as the topics that it has (Yao et al., 2009)."""
    topics, tables, by_word, draws = seating
    vocabulary, count = by_word.shape
    held, lengths = np.empty((vocabulary, count), np.int32), np.zeros(vocabulary, np.int32)
    sizes = np.full(count, vocabulary * smoothing)
    for word in range(vocabulary):
        for topic in range(count):
            if by_word[word, topic]:
                held[word, lengths[word]] = topic
                lengths[word] += 1
                sizes[topic] += by_word[word, topic]
    prior, used, factors, running = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for document in range(len(corpus.starts) - 1):
        first, last = corpus.starts[document], corpus.starts[document + 1]
        sources = corpus.sources[corpus.source_starts[document] : corpus.source_starts[document + 1]]
        prior[:], used[:] = 0.0, 0.0
        for at in range(first, last):
            used[topics[at]] += 1
            if tables[at] >= 0:
                draws[tables[at], topics[at]] -= 1
        scales = np.empty(len(sources))
        for position, source in enumerate(sources):
            total = 0.0
            for topic in range(count):
                total += draws[source, topic] + pseudo_counts[source, topic]
            scales[position] = concentration * source_weight(position, len(sources), author_share) / total
            for topic in range(count):
                prior[topic] += scales[position] * (draws[source, topic] + pseudo_counts[source, topic])
        all_factors = 0.0
        for topic in range(count):
            factors[topic] = (used[topic] + prior[topic]) / sizes[topic]
            all_factors += factors[topic]

        for at in range(first, last):
            word, topic = corpus.words[at], topics[at]
            by_word[word, topic] -= 1
            used[topic] -= 1
            sizes[topic] -= 1
            factor = (used[topic] + prior[topic]) / sizes[topic]
            all_factors += factor - factors[topic]
            factors[topic] = factor
            if by_word[word, topic] == 0:
                slot = 0
                while held[word, slot] != topic:
                    slot += 1
                lengths[word] -= 1
                held[word, slot] = held[word, lengths[word]]
            total = 0.0
            for slot in range(lengths[word]):
                total += factors[held[word, slot]] * by_word[word, held[word, slot]]
                running[slot] = total
            point = random.random() * (total + smoothing * all_factors)
            if point < total:
                slot = 0
                while running[slot] <= point:
                    slot += 1
                topic = held[word, slot]
            else:
                topic, point = 0, (point - total) / smoothing - factors[0]
                while point > 0 and topic < count - 1:
                    topic += 1
                    point -= factors[topic]
            if by_word[word, topic] == 0:
                held[word, lengths[word]] = topic
                lengths[word] += 1
            topics[at] = topic
            by_word[word, topic] += 1
            used[topic] += 1
            sizes[topic] += 1
            factor = (used[topic] + prior[topic]) / sizes[topic]
            all_factors += factor - factors[topic]
            factors[topic] = factor

        used[:] = 0.0
        for at in range(first, last):
            topic, tables[at] = topics[at], -1
            # Below the prior, the word opens a table, and the same point says which source serves it.
            point = random.random() * (prior[topic] + used[topic])
            used[topic] += 1
            if point < prior[topic]:
                for position, source in enumerate(sources):
                    tables[at] = source
                    point -= scales[position] * (draws[source, topic] + pseudo_counts[source, topic])
                    if point < 0:
                        break
        for at in range(first, last):
            if tables[at] >= 0:
                draws[tables[at], topics[at]] += 1


@kernel
def fold_in(corpus: Corpus, chances: Floats, mixes: Floats, concentration: float, author_share: float) -> Floats:
    """Weigh the topics of new documents, with all else fixed, by collapsed variational updates (CVB0).

    `chances` is by vocabulary and topic, and `mixes` by source and topic.
    """
    count = chances.shape[1]
    weights = np.zeros((len(corpus.starts) - 1, count))
    for document in range(len(weights)):
        words, weight = corpus.words[corpus.starts[document] : corpus.starts[document + 1]], weights[document]
        sources = corpus.sources[corpus.source_starts[document] : corpus.source_starts[document + 1]]
        for position, source in enumerate(sources):
            scale = concentration * source_weight(position, len(sources), author_share)
            for topic in range(count):
                weight[topic] += scale * mixes[source, topic]
        shares = np.zeros((len(words), count))
        for _ in range(_FOLD_IN_ROUNDS):
            for at, word in enumerate(words):
                total = 0.0
                for topic in range(count):
                    weight[topic] = max(weight[topic] - shares[at, topic], 1e-12)
                    shares[at, topic] = weight[topic] * chances[word, topic]
                    total += shares[at, topic]
                for topic in range(count):
                    shares[at, topic] /= total
                    weight[topic] += shares[at, topic]
    return weights

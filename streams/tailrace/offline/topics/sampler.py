"""Gibbs sampling for Dirichlet processes in a tree, by direct assignment (Teh et al., 2006)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import gammaln

from tailrace.offline.topics.kernels import Corpus, Floats, Ints, Seating, sweep

_TIDY_EVERY = 4
_AVERAGED = 0.4
"""The last share of the sweeps, whose counts make the estimates."""
_SMALLEST_TOPIC = 0.002
_MERGE_CANDIDATES = 3
_LEAST_OVERLAP = 0.2
"""Of two topics' words. On short texts, one draw's likelihood would merge topics that have little in common."""


class Sampler:
    """Source 0 is the root. Sources of one level share a concentration; authors are level -1, under the root."""

    def __init__(self, corpus: Corpus, parents: Ints, levels: Ints, topics: int, smoothing: float, seed: int) -> None:
        self.corpus, self.parents, self.smoothing = corpus, parents, smoothing
        self.random = np.random.default_rng(seed)
        self.lengths = np.diff(corpus.starts)
        self.documents = np.repeat(np.arange(len(self.lengths)), self.lengths)
        self.vocabulary = int(corpus.words.max()) + 1
        self.levels = [np.flatnonzero(levels == level) for level in np.unique(levels[1:])]
        self.is_author = levels < 0
        self.signed = (np.diff(corpus.source_starts) > 1)[self.documents]
        self.concentration, self.author_share = 10.0, 0.5
        self.concentrations = np.full(len(parents), 10.0)
        drawn = self.random.integers(topics, size=len(corpus.words))
        self._seat(drawn, np.full(len(drawn), -1), topics)
        self.pseudo_counts = np.full((len(parents), topics), 10 / topics)

    def run(self, sweeps: int) -> tuple[Floats, Floats]:
        """Give the counts by vocabulary and topic, and each source's mix of topics."""
        averaged = max(1, round(sweeps * _AVERAGED))
        for done in range(1, sweeps - averaged + 1):
            self._sweep(learn=done > sweeps * 0.1)
            if done % _TIDY_EVERY == 0 and done > sweeps * 0.2:
                self._tidy()
        counts, mixes = np.zeros(self.seating.by_word.shape), np.zeros(self.pseudo_counts.shape)
        for _ in range(averaged):
            self._sweep(learn=True)
            counts += self.seating.by_word
            mixes += _shares(self.seating.draws + self.pseudo_counts)
        return counts / averaged, mixes / averaged

    def _seat(self, topics: NDArray[Any], tables: NDArray[Any], count: int) -> None:
        opened = tables >= 0
        by_word = _tally(self.corpus.words, topics, self.vocabulary, count)
        draws = _tally(tables[opened], topics[opened], len(self.parents), count)
        self.seating = Seating(topics.astype(np.int32), tables.astype(np.int32), by_word.astype(np.int32), draws)

    def _sweep(self, learn: bool) -> None:
        settings = self.concentration, self.author_share, self.smoothing
        sweep(self.corpus, self.seating, self.pseudo_counts, *settings, self.random)
        if not learn:
            return
        tables, draws = self.seating.tables, self.seating.draws
        self.concentration = self._concentration(self.concentration, self.lengths, draws.sum())
        by_authors = draws[self.is_author].sum()
        self.author_share = self.random.beta(1 + by_authors, 1 + np.sum(self.signed & (tables >= 0)) - by_authors)
        self._pass_through_tree()

    def _pass_through_tree(self) -> None:
        """Send each source's tables up to its parent, and then each parent's mix down."""
        draws = self.seating.draws
        count = draws.shape[1]
        mixes, received = _shares(draws + self.pseudo_counts), np.zeros(draws.shape)
        for level in reversed(self.levels):
            customers = (draws[level] + received[level]).astype(int)
            rows, topics = np.nonzero(customers)
            sizes = customers[rows, topics]
            earlier = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            above, topics = np.repeat(self.parents[level][rows], sizes), np.repeat(topics, sizes)
            concentration = self.concentrations[level[0]]
            prior = concentration * mixes[above, topics]
            opens = self.random.random(len(prior)) * (prior + earlier) < prior
            np.add.at(received, (above[opens], topics[opens]), 1)
            self.concentrations[level] = self._concentration(concentration, customers.sum(axis=1), opens.sum())
        self.pseudo_counts[0] = received[0] + 1 / count
        for level in self.levels:
            above, which = np.unique(self.parents[level], return_inverse=True)
            inherited = self.concentrations[level[0]] * _shares(draws[above] + self.pseudo_counts[above])
            self.pseudo_counts[level] = received[level] + inherited[which]

    def _concentration(self, current: float, customers: Ints, tables: float) -> float:
        """Draw it given the tables, with a vague gamma prior, by the auxiliary variables of Teh et al."""
        customers = customers[customers > 0]
        lost = np.sum(self.random.random(len(customers)) * (customers + current) < customers)
        rate = 0.01 - np.log(self.random.beta(current + 1, customers)).sum()
        return float(self.random.gamma(1 + tables - lost) / rate)

    def _tidy(self) -> None:
        """Merge topics that are likelier as one, which single words' moves take very long to do. Drop tiny ones."""
        by_word = self.seating.by_word.astype(float)
        sizes = by_word.sum(axis=0)
        shape = len(self.lengths), len(sizes)
        by_document = sparse.csc_array((np.ones(len(self.documents)), (self.documents, self.seating.topics)), shape)
        by_document = by_document.toarray(order="F")
        prior = self.concentration * _shares(self.seating.draws[:1] + self.pseudo_counts[:1])[0]
        overlap = _cosines(np.sqrt(by_word))
        alike = overlap + _cosines(by_document)
        np.fill_diagonal(alike, -1)
        kept = sizes >= _SMALLEST_TOPIC * sizes.sum()
        kept[sizes.argmax()] = True
        alike[:, ~kept] = -1
        target = np.where(kept, np.arange(len(sizes)), alike.argmax(axis=1))

        def evidence(*topics: int) -> float:
            words, documents = (table[:, list(topics)].sum(axis=1) for table in (by_word, by_document))
            whole = _log_rising(self.vocabulary * self.smoothing, sizes[list(topics)].sum(keepdims=True))
            return _log_rising(self.smoothing, words) - whole + _log_rising(prior[list(topics)].sum(), documents)

        alone = {topic: evidence(topic) for topic in np.flatnonzero(kept).tolist()}
        nearest = np.argsort(-alike, axis=1, kind="stable")[:, :_MERGE_CANDIDATES].tolist()
        pairs = {(min(a, b), max(a, b)) for a in alone for b in nearest[a] if a != b and b in alone}
        pairs = {pair for pair in pairs if overlap[pair] >= _LEAST_OVERLAP}
        for gain, a, b in sorted(((evidence(a, b) - alone[a] - alone[b], a, b) for a, b in pairs), reverse=True):
            if gain > 0 and a in alone and b in alone:
                target[target == b] = a
                del alone[a], alone[b]
        left, target = np.unique(target, return_inverse=True)
        self._seat(target[self.seating.topics], self.seating.tables, len(left))
        self.pseudo_counts = np.column_stack(
            [self.pseudo_counts[:, target == topic].sum(axis=1) for topic in range(len(left))]
        )


def _log_rising(prior: float, counts: Floats) -> float:
    return float(np.sum(gammaln(counts[counts > 0] + prior) - gammaln(prior)))


def _tally(rows: Ints, columns: Ints, height: int, width: int) -> Floats:
    return (
        np.bincount(rows.astype(int) * width + columns, minlength=height * width).reshape(height, width).astype(float)
    )


def _shares(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=1, keepdims=True)
    return shares


def _cosines(columns: Floats) -> Floats:
    unit = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-12)
    # Rounded, so that the last bits of a matrix product decide nothing.
    cosines: Floats = np.round(unit.T @ unit, 6)
    return cosines

"""Ranking people for a query, with the publications that speak for each."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Array
from tailrace.learners.experts.network import AUTHOR, Network

MOST_LINKS = 12_000
"""How many links one query follows."""


class Evidence(NamedTuple):
    id: str
    title: str
    time: float


class Expert(NamedTuple):
    author: str
    score: float
    publications: int
    """How many they have in all."""
    evidence: list[Evidence]


def links_within_budget(network: Network, attributes: Sequence[int]) -> list[Array]:
    """Return each attribute's links. Where there are too many, the commonest attributes give only their newest."""
    links: dict[int, Array] = {}
    left = MOST_LINKS
    for done, position in enumerate(sorted(range(len(attributes)), key=lambda at: network.uses(attributes[at]))):
        links[position] = network.newest_links(attributes[position], max(1, left // (len(attributes) - done)))
        left -= len(links[position])
    return [links[position] for position in range(len(attributes))]


def barred(network: Network, people: Iterable[str], with_coauthors: Iterable[str]) -> Array:
    """Mark, among all attributes, the people who may not be named."""
    marks = np.zeros(network.attributes.size, np.bool_)
    for name in people:
        if (author := network.find(AUTHOR, name)) is not None:
            marks[author] = True
    for name in with_coauthors:
        if (author := network.find(AUTHOR, name)) is not None:
            rows = network.newest_links(author, len(network.rows))["row"].astype(np.int64)
            marks[_authorships(network.publications.data, network.links.data, rows)[1]] = True
    return marks


def rank_experts(
    network: Network, terms: Sequence[tuple[float, Array]], half_life: float, excluded: Array, n: int, evidence: int
) -> list[Expert]:
    """Rank authors, given each term's weight and the rows that have it.

    An author scores `weight * log(1 + 2 * credit)` for each term. A publication's credit halves with each
    `half_life` of age, and is divided by the square root of its number of authors.
    """
    if not terms:
        return []
    weights, lengths = np.array([weight for weight, _ in terms]), [len(rows) for _, rows in terms]
    rows = np.concatenate([rows for _, rows in terms], dtype=np.int64)
    starts, listed, times = _authorships(network.publications.data, network.links.data, rows)
    # Stop short of zero, so that very old work still ranks when nothing newer matches.
    freshness = np.exp2(-np.minimum((network.latest - times) / half_life, 100))
    authors, places = _renumber(listed, network.attributes.size)
    scores = _score(starts, places, len(authors), freshness, np.cumsum(lengths), weights)
    scores[excluded[authors]] = 0
    best = _first(scores, n)
    distinct, repeats = _renumber(rows, network.publications.size)
    relevance = np.bincount(repeats, np.repeat(weights, lengths) * (1 + freshness))
    chosen = np.zeros(len(authors), np.bool_)
    chosen[best] = True
    positions = np.flatnonzero(chosen[places])
    theirs = repeats[np.searchsorted(starts, positions, side="right") - 1]
    cited = _most_relevant(places[positions], distinct[theirs], relevance[theirs], evidence)
    return [
        Expert(network.names[author], score, network.uses(author), [_cite(network, row) for row in cited[place]])
        for place, author, score in zip(best.tolist(), authors[best].tolist(), scores[best].tolist(), strict=True)
    ]


def _first(scores: Array, n: int) -> Array:
    """Return the positions of the `n` highest scores above 0."""
    least = np.partition(scores, -n)[-n] if len(scores) > n else 0
    contenders = np.flatnonzero((scores >= least) & (scores > 0))
    return contenders.take(np.argsort(-scores[contenders], kind="stable")[:n])


def _most_relevant(authors: Array, rows: Array, relevance: Array, count: int) -> dict[int, list[int]]:
    """Return each author's `count` most relevant rows, given pairs of the two that may repeat."""
    order = np.lexsort((-rows, -relevance, authors))
    authors, rows = authors[order], rows[order]
    new_author = np.diff(authors, prepend=-1) != 0
    new_pair = new_author | (np.diff(rows, prepend=-1) != 0)
    bounds = pairwise([*np.flatnonzero(new_author[new_pair]).tolist(), int(new_pair.sum())])
    authors, rows = authors[new_pair], rows[new_pair]
    return {authors.item(start): rows[start:end][:count].tolist() for start, end in bounds}


def _cite(network: Network, row: int) -> Evidence:
    return Evidence(network.ids[row], network.titles[row], network.publications.data["time"].item(row))


@kernel
def _authorships(publications: Array, links: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Return where each row's authors start in one list, that list, and the rows' times.

    The loops are kept this plain so that the processor can overlap their reads, which mostly miss its cache.
    """
    firsts, starts, times = np.empty(len(rows), np.int64), np.zeros(len(rows) + 1, np.int64), np.empty(len(rows))
    for hit, row in enumerate(rows):
        firsts[hit], times[hit] = publications[row]["start"], publications[row]["time"]
        starts[hit + 1] = starts[hit] + publications[row]["topics"] - firsts[hit]
    authors = np.empty(starts[-1], np.int64)
    for hit in range(len(rows)):
        for place in range(starts[hit], starts[hit + 1]):
            authors[place] = firsts[hit] + place - starts[hit]
    for place in range(len(authors)):
        authors[place] = links[authors[place]]["attribute"]
    return starts, authors, times


@kernel
def _renumber(numbers: Array, size: int) -> tuple[Array, Array]:
    """Return the distinct numbers, all below `size`, in order of appearance, and each number's place among them."""
    seen, distinct, places = np.zeros(size, np.int32), np.empty(len(numbers), np.int64), np.empty_like(numbers)
    found = 0
    for position, number in enumerate(numbers):
        if seen[number] == 0:
            distinct[found] = number
            found += 1
            seen[number] = found
        places[position] = seen[number] - 1
    return distinct[:found], places


@kernel
def _score(starts: Array, places: Array, size: int, freshness: Array, ends: Array, weights: Array) -> Array:
    credits, scores = np.zeros(size), np.zeros(size)
    first = 0
    for term, end in enumerate(ends):
        for hit in range(first, end):
            credit = freshness[hit] / np.sqrt(starts[hit + 1] - starts[hit])
            for place in places[starts[hit] : starts[hit + 1]]:
                credits[place] += credit
        for place in places[starts[first] : starts[end]]:
            if credits[place] > 0:
                scores[place] += weights[term] * np.log1p(2 * credits[place])
                credits[place] = 0.0
        first = end
    return scores

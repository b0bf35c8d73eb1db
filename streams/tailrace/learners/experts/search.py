"""Ranking people for a query, with the publications that speak for each."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.experts.network import AUTHOR, Network
from tailrace.learners.experts.table import Array

MOST_LINKS = 30_000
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
            _mark_authors(network.publications.data, network.links.data, rows, marks)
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
    publications, links = network.publications.data, network.links.data
    weights, ends = np.array([weight for weight, _ in terms]), np.cumsum([len(rows) for _, rows in terms])
    rows = np.concatenate([rows for _, rows in terms], dtype=np.int64)
    authors, scores, relevance = _score(
        publications[: network.publications.size], links, rows, ends, weights, excluded, network.latest, half_life
    )
    contenders = np.flatnonzero(scores >= np.partition(scores, -n)[-n]) if len(scores) > n else np.arange(len(scores))
    best = contenders[np.argsort(-scores[contenders], kind="stable")[:n]]
    support = _support(publications, links, rows, relevance, authors[best], len(excluded), evidence)
    return [
        Expert(network.names[author], score, network.uses(author), [_cite(network, row) for row in cited if row >= 0])
        for author, score, cited in zip(authors[best].tolist(), scores[best].tolist(), support.tolist(), strict=True)
    ]


def _cite(network: Network, row: int) -> Evidence:
    return Evidence(network.ids[row], network.titles[row], network.publications.data["time"].item(row))


@kernel
def _mark_authors(publications: Array, links: Array, rows: Array, marks: Array) -> None:
    for row in rows:
        for position in range(publications[row]["start"], publications[row]["topics"]):
            marks[links[position]["attribute"]] = True


@kernel
def _score(
    publications: Array,
    links: Array,
    rows: Array,
    ends: Array,
    weights: Array,
    excluded: Array,
    now: float,
    half_life: float,
) -> tuple[Array, Array, Array]:
    """Return the authors met, their scores, and how well each publication matches."""
    size = len(excluded)
    places, authors, touched = np.zeros(size, np.int32), np.empty(size, np.int64), np.empty(size, np.int64)
    credits, scores, relevance = np.empty(size), np.empty(size), np.zeros(len(publications))
    met = start = 0
    for term, end in enumerate(ends):
        credited = 0
        for row in rows[start:end]:
            publication = publications[row]
            # Stop short of zero, so that very old work still ranks when nothing newer matches.
            freshness = np.exp2(-min((now - publication["time"]) / half_life, 100.0))
            relevance[row] += weights[term] * (1 + freshness)
            credit = freshness / np.sqrt(publication["topics"] - publication["start"])
            for position in range(publication["start"], publication["topics"]):
                author = links[position]["attribute"]
                if excluded[author]:
                    continue
                if not places[author]:
                    authors[met], credits[met], scores[met] = author, 0.0, 0.0
                    met += 1
                    places[author] = met
                place = places[author] - 1
                if not credits[place]:
                    touched[credited] = place
                    credited += 1
                credits[place] += credit
        for place in touched[:credited]:
            scores[place] += weights[term] * np.log1p(2 * credits[place])
            credits[place] = 0.0
        start = end
    return authors[:met], scores[:met], relevance


@kernel
def _support(
    publications: Array, links: Array, rows: Array, relevance: Array, authors: Array, size: int, count: int
) -> Array:
    """Return each author's `count` most relevant rows, filled up with -1."""
    places, seen = np.zeros(size, np.int32), np.zeros(len(relevance), np.bool_)
    for place, author in enumerate(authors):
        places[author] = place + 1
    support = np.full((len(authors) + 1, count + 1), -1, np.int64)
    for row in rows:
        if seen[row]:
            continue
        seen[row] = True
        for position in range(publications[row]["start"], publications[row]["topics"]):
            if place := places[links[position]["attribute"]]:
                cited, rank = support[place], count
                while rank and (cited[rank - 1] < 0 or relevance[cited[rank - 1]] < relevance[row]):
                    cited[rank] = cited[rank - 1]
                    rank -= 1
                cited[rank] = row
    return support[1:, :count]

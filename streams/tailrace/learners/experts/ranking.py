"""An area's leading authors, keywords and subjects, and the name made from them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Array
from tailrace.learners.experts.network import AUTHOR, KEYWORD, SUBJECT, Network
from tailrace.learners.experts.subnetwork import SLICE, Subnetwork, Work
from tailrace.learners.experts.text import stems

TOP = 10
DAMPING = 0.85
_ROUNDS = 20
_NAME_LENGTH = 3
_LONG_KEYWORD = 45
_LEAST_EXCESS = 0.02
_SUBJECT_MERIT = 0.25


class Ranking(NamedTuple):
    attributes: Array
    """For authors, keywords and subjects, the numbers of the first `TOP`, filled up with -1."""
    scores: Array
    name: str


def rank(network: Network, part: Subnetwork, uses: Array, parent_size: int) -> Work[Ranking]:
    """Rank and name an area. `uses` counts each attribute's publications in all areas."""
    scores = yield from pagerank(part)
    share = (len(part.starts) - 1) / parent_size
    kinds, merits = _merits(network.attributes.data, part.numbers, part.uses, uses, share, scores)
    naming, _ = _leaders(merits, np.minimum(kinds, KEYWORD), part.numbers)
    candidates = naming[KEYWORD if naming[KEYWORD, 0] >= 0 else AUTHOR].tolist()
    name = _name(network.names[number] for number in candidates if number >= 0)
    return Ranking(*_leaders(scores, kinds, part.numbers), name)


def pagerank(part: Subnetwork) -> Work[Array]:
    """Return PageRank where each publication joins its attributes in pairs, by the product of their link weights."""
    degrees, scores = _start(part.starts, part.attributes, part.weights, len(part.uses))
    at_once = max(1, 4 * SLICE // max(len(part.weights), 1))
    for done in range(0, _ROUNDS, at_once):
        rounds = min(at_once, _ROUNDS - done)
        _walk(part.starts, part.attributes, part.weights, degrees, scores, rounds)
        yield rounds * len(part.weights) // 4
    return scores


def _name(candidates: Iterable[str]) -> str:
    """Join the first few that each add a word. Long ones, which are mostly classification codes, come last."""
    name: list[str] = []
    said: set[str] = set()
    for candidate in sorted(candidates, key=lambda candidate: len(candidate) > _LONG_KEYWORD):
        parts = stems(candidate) or [candidate]
        if not said.issuperset(parts):
            said.update(parts)
            name.append(candidate)
            if len(name) == _NAME_LENGTH:
                break
    return ", ".join(name)


@kernel
def _merits(
    attributes: Array, numbers: Array, here: Array, everywhere: Array, share: float, scores: Array
) -> tuple[Array, Array]:
    """Return the attributes' kinds, and how well each would name an area that is `share` of its parent.

    A good name is used here more than the area's size explains, and little elsewhere. PageRank decides ties.
    """
    kinds, merits = np.empty(len(numbers), np.int8), np.empty(len(numbers))
    for attribute, number in enumerate(numbers):
        kinds[attribute] = attributes[number]["kind"]
        excess = max(here[attribute] - share * everywhere[number], _LEAST_EXCESS * here[attribute])
        merits[attribute] = excess * np.sqrt((here[attribute] + scores[attribute]) / everywhere[number])
        if kinds[attribute] == SUBJECT:
            merits[attribute] *= _SUBJECT_MERIT
    return kinds, merits


@kernel
def _start(starts: Array, attributes: Array, weights: Array, size: int) -> tuple[Array, Array]:
    degrees = np.zeros(size)
    for member in range(len(starts) - 1):
        total = 0.0
        for link in range(starts[member], starts[member + 1]):
            total += weights[link]
        for link in range(starts[member], starts[member + 1]):
            degrees[attributes[link]] += weights[link] * (total - weights[link])
    # Scores in proportion to degree are the answer without damping, and so a close first guess.
    scores, total = np.empty(size), degrees.sum()
    for attribute in range(size):
        scores[attribute] = degrees[attribute] / total if total else 1 / size
    return degrees, scores


@kernel
def _walk(starts: Array, attributes: Array, weights: Array, degrees: Array, scores: Array, rounds: int) -> None:
    size = len(scores)
    outflow = np.empty(size)
    for _ in range(rounds):
        restart = 1.0
        for attribute in range(size):
            walking = DAMPING * scores[attribute] if degrees[attribute] else 0.0
            outflow[attribute] = walking / degrees[attribute] if walking else 0.0
            restart -= walking
        for attribute in range(size):
            scores[attribute] = restart / size
        for member in range(len(starts) - 1):
            through = 0.0
            for link in range(starts[member], starts[member + 1]):
                through += weights[link] * outflow[attributes[link]]
            for link in range(starts[member], starts[member + 1]):
                scores[attributes[link]] += weights[link] * (through - weights[link] * outflow[attributes[link]])


@kernel
def _leaders(scores: Array, kinds: Array, numbers: Array) -> tuple[Array, Array]:
    leaders, best = np.full((SUBJECT + 1, TOP), -1, np.int32), np.zeros((SUBJECT + 1, TOP), np.float32)
    for attribute, kind in enumerate(kinds):
        score, place = np.float32(scores[attribute]), TOP
        while place and score > best[kind, place - 1]:
            if place < TOP:
                leaders[kind, place], best[kind, place] = leaders[kind, place - 1], best[kind, place - 1]
            place -= 1
        if place < TOP:
            leaders[kind, place], best[kind, place] = numbers[attribute], score
    return leaders, best

"""From what a user asks for to the attributes that the network knows."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Array
from tailrace.learners.experts.network import KEYWORD, SUBJECT, WORD, Network, key_of
from tailrace.learners.experts.text import keyword_key, likeness, signature, stems, symbols

_NEAR_KEYWORD = 0.5
_MISSPELLED_WORD = 0.6
_SHORTEST_TO_CORRECT = 5
_MOST_CORRECTIONS = 4
_CANDIDATES = 12
_MOST_TERMS = 64


class Match(NamedTuple):
    attribute: int
    likeness: float


def nearest_keyword(network: Network, keyword: str) -> Match | None:
    """Return the keyword or subject itself, or else the known one that is spelled most like it."""
    for kind in (KEYWORD, SUBJECT):
        if (attribute := network.find(kind, keyword)) is not None:
            return Match(attribute, 1.0)
    return _nearest(network, keyword_key(keyword), KEYWORD, SUBJECT, _NEAR_KEYWORD)


def query_terms(network: Network, keywords: Sequence[str], text: str) -> dict[int, float]:
    """Weigh the whole keywords and single words of a query by their rarity, and keep the weightiest."""
    counts = Counter(stems(" ".join([*keywords, text])))
    terms = {network.find(WORD, word): 1 + math.log(count) for word, count in counts.items()}
    terms |= {network.find(KEYWORD, keyword): 1.0 for keyword in keywords}
    for symbol in dict.fromkeys(symbols(" ".join([*keywords, text]))):
        terms |= {network.find(kind, symbol): 1.0 for kind in (KEYWORD, SUBJECT)}
    unknown = [word for word in counts if len(word) >= _SHORTEST_TO_CORRECT and network.find(WORD, word) is None]
    for word in unknown[:_MOST_CORRECTIONS]:
        if word.isalpha() and (match := _nearest(network, word, WORD, WORD, _MISSPELLED_WORD)):
            terms.setdefault(match.attribute, match.likeness)
    weights = {
        term: weight * math.log1p(len(network.rows) / network.uses(term))
        for term, weight in terms.items()
        if term is not None
    }
    return dict(sorted(weights.items(), key=lambda item: -item[1])[:_MOST_TERMS])


def _nearest(network: Network, key: str, first_kind: int, last_kind: int, least: float) -> Match | None:
    if not key:
        return None
    high, low = map(np.uint64, signature(key))
    numbers, estimates = _similar(network.attributes.used, high, low, first_kind, last_kind, least - 0.1)
    matches = [
        Match(number, likeness(key, key_of(first_kind, network.names[number])))
        for number in numbers[np.argsort(-estimates, kind="stable")[:_CANDIDATES]].tolist()
    ]
    close = [match for match in matches if match.likeness >= least]
    return max(close, key=lambda match: (match.likeness, network.uses(match.attribute)), default=None)


@kernel
def _count_bits(bits: np.uint64) -> int:
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@kernel
def _similar(
    attributes: Array, high: np.uint64, low: np.uint64, first_kind: int, last_kind: int, least: float
) -> tuple[Array, Array]:
    numbers, estimates = np.empty(len(attributes), np.int64), np.empty(len(attributes))
    own, found = _count_bits(high) + _count_bits(low), 0
    for number in range(len(attributes)):
        other = attributes[number]
        shared = 2 * (_count_bits(other["high_bits"] & high) + _count_bits(other["low_bits"] & low))
        both = own + _count_bits(other["high_bits"]) + _count_bits(other["low_bits"])
        if shared >= least * both and first_kind <= other["kind"] <= last_kind and other["uses"]:
            numbers[found], estimates[found] = number, shared / both
            found += 1
    return numbers[:found], estimates[:found]

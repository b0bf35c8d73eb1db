"""Heterogeneous pointwise mutual information (HPMI): how well an area's leading attributes go together."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations, combinations_with_replacement, product
from statistics import fmean

from tailrace.learners.experts.areas import Leaders
from tailrace.learners.experts.network import AUTHOR, KEYWORD, SUBJECT, Publication, key_of

_KINDS = (AUTHOR, KEYWORD, SUBJECT)
_SMOOTHING = 0.01


def hpmi(areas: Iterable[Leaders], publications: Sequence[Publication]) -> float:
    """Average `log(p(x, y) / (p(x) p(y)))` over pairs of leading attributes, then pairs of types, then areas.

    Probabilities are shares of `publications`. The joint one is mixed with 1% of independence, so that a pair
    that never meets scores `log(0.01)` and not minus infinity. The measure is from Wang and others,
    "Constructing Topical Hierarchies in Heterogeneous Information Networks", 2013.

    >>> papers = [Publication("1", ["Ada"], ["graphs"]), Publication("2", ["Cy"], ["volumes"])]
    >>> round(hpmi([Leaders({"Ada": 0.5}, {"graphs": 0.5}, {})], papers), 2)
    0.69
    >>> round(hpmi([Leaders({"Ada": 0.5}, {"volumes": 0.5}, {})], papers), 2)
    -4.61
    """
    holders: dict[tuple[int, str], set[int]] = defaultdict(set)
    for row, publication in enumerate(publications):
        for kind, names in zip(_KINDS, (publication.authors, publication.keywords, publication.subjects), strict=True):
            for name in names:
                holders[kind, key_of(kind, name)].add(row)
    scores = []
    for area in areas:
        leading = [[rows for name in area[kind] if (rows := holders[kind, key_of(kind, name)])] for kind in _KINDS]
        means = []
        for one, other in combinations_with_replacement(leading, 2):
            if pairs := list(combinations(one, 2) if one is other else product(one, other)):
                means.append(fmean(_pmi(*pair, len(publications)) for pair in pairs))
        if means:
            scores.append(fmean(means))
    return fmean(scores)


def _pmi(ones: set[int], others: set[int], total: int) -> float:
    lift = len(ones & others) * total / (len(ones) * len(others))
    return math.log((1 - _SMOOTHING) * lift + _SMOOTHING)

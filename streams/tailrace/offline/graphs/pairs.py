"""Compositional subgroups: the kinds of pairs in a network that interact more than chance."""

import math
from functools import partial
from itertools import combinations, product
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from tailrace.offline.errors import Unsuitable
from tailrace.offline.parallel import in_parallel

__all__ = ["PairSubgroups"]

Rule = tuple[tuple[int, bool], ...]
"""Attributes, each with whether a pair's ends agree in it."""
Floats = NDArray[np.float64]
_MOST_RULES = 20_000
_MOST_WORK = 10**10


class PairSubgroups(BaseEstimator):
    """Rank rules such as "same team and different site" by the z-score of their pairs' total weight.

    X has rows of two nodes and a weight, and `attributes` is indexed by node. A subgroup is all pairs that fit the
    rule, with 0 for those that never met, and is compared with as many pairs drawn at random. With `paper`, it is only
    those that met. With `multigraph`, each row of X is a draw of its own, where otherwise a pair's rows are summed.
    p-values come from `permutations` of the attributes over the nodes.

    >>> people = pd.DataFrame({"team": list("xxxyyy"), "desk": list("121212")}, index=list("abcdef"))
    >>> contacts = [("a", "b", 9), ("a", "c", 8), ("b", "c", 9), ("d", "e", 7), ("e", "f", 9), ("d", "f", 8)]
    >>> PairSubgroups().fit(contacts, attributes=people).subgroups_["rule"][0]
    'same team'
    """

    def __init__(
        self,
        max_conditions: int = 3,
        top: int = 20,
        multigraph: bool = False,
        paper: bool = False,
        missing_agree: bool = False,
        permutations: int = 199,
        random_state: int | None = 0,
    ) -> None:
        self.max_conditions = max_conditions
        self.top = top
        self.multigraph = multigraph
        self.paper = paper
        self.missing_agree = missing_agree
        self.permutations = permutations
        self.random_state = random_state

    def fit(self, X: Any, y: object = None, *, attributes: pd.DataFrame) -> Self:
        """Set the table `subgroups_`, and `shuffled_best_`, the highest z of each permutation."""
        network = _Network(pd.DataFrame(X), attributes.index, self.multigraph, self.paper)
        codes = np.array([self._codes(attributes.iloc[:, column]) for column in range(attributes.shape[1])])
        self._check_size(len(codes), len(network.first))
        rules = _Rules(codes, self.max_conditions)
        totals = rules.totals(codes, network)
        scores = network.z(rules.sizes, totals)
        random = check_random_state(self.random_state)
        beaten, self.shuffled_best_ = np.zeros(len(scores)), np.empty(self.permutations)
        shuffles = (codes[:, random.permutation(len(attributes))] for _ in range(self.permutations))
        for number, shuffled in enumerate(in_parallel(partial(_z_scores, rules, network), shuffles, batch=20)):
            beaten += shuffled >= scores - 1e-9
            self.shuffled_best_[number] = shuffled.max()
        best = np.argsort(-scores, kind="stable")[: self.top]
        beaten_by_any = (self.shuffled_best_ >= scores[best, None] - 1e-9).sum(axis=1)
        weight, met, contacts = totals[best].T
        self.rules_ = [tuple((attributes.columns[at], same) for at, same in rules.rules[each]) for each in best]
        self.n_rules_, self.mean_weight_ = len(scores), network.values[0].sum() / network.pairs
        self.subgroups_ = pd.DataFrame(
            {
                "rule": [" and ".join(f"{'same' if same else 'different'} {a}" for a, same in r) for r in self.rules_],
                "pairs": rules.sizes[best],
                "met": met.round().astype(int),
                "mean_weight": weight / rules.sizes[best],
                "z": scores[best],
                "p": (1 + beaten[best]) / (1 + self.permutations),
                "p_corrected": (1 + beaten_by_any) / (1 + self.permutations),
                "plain_quality": (weight - met * network.values[0].mean()) / np.sqrt(np.maximum(met, 1)),
            }
        )
        if self.paper:
            possible = np.array([network.pairs_among_touched(codes, rules.rules[each]) for each in best])
            self.subgroups_["mean_weight"] = weight / np.maximum(1, possible + self.multigraph * (contacts - met))
        return self

    def _codes(self, values: "pd.Series[Any]") -> NDArray[np.intp]:
        codes, known = pd.factorize(values)
        return np.where(codes >= 0, codes, len(known) + (0 if self.missing_agree else np.arange(len(codes))))

    def _check_size(self, attributes: int, edges: int) -> None:
        if not attributes:
            raise Unsuitable("the nodes have no attributes")
        depths = range(1, min(attributes, self.max_conditions) + 1)
        if (rules := sum(math.comb(attributes, depth) * 2**depth for depth in depths)) > _MOST_RULES:
            raise Unsuitable(
                f"{rules:,} rules are more than the limit of {_MOST_RULES:,}; use fewer attributes or conditions"
            )
        if sum(math.comb(attributes, depth) for depth in depths) * edges * (1 + self.permutations) > _MOST_WORK:
            raise Unsuitable(
                f"{rules:,} rules on {edges:,} pairs are above the limit of work; use fewer attributes, conditions or"
                " permutations"
            )


class _Network:
    """The pairs that met, each once, with their weight, a 1 and their number of contacts."""

    def __init__(self, edges: pd.DataFrame, nodes: "pd.Index[Any]", multigraph: bool, paper: bool) -> None:
        if edges.shape[1] != 3 or not nodes.is_unique or len(nodes) < 3:
            raise Unsuitable("expected rows of two nodes and a weight, and one row of attributes for 3 nodes or more")
        ends = np.sort([nodes.get_indexer(pd.Index(edges.iloc[:, side])) for side in (0, 1)], axis=0)
        weights = edges.iloc[:, 2].to_numpy(float)
        if (ends < 0).any() or (ends[0] == ends[1]).any() or not (np.isfinite(weights) & (weights >= 0)).all():
            raise Unsuitable(
                "each interaction needs two different nodes that have attributes, and a weight of 0 or more"
            )
        keys, pair = np.unique(ends[0] * len(nodes) + ends[1], return_inverse=True)
        self.first, self.second = np.divmod(keys, len(nodes))
        self.values = np.array([np.bincount(pair, weights), np.ones(len(keys)), np.bincount(pair)])
        self.pairs = math.comb(len(nodes), 2)
        draws = weights if multigraph else self.values[0]
        self._multigraph, self._paper = multigraph, paper
        self._population = self.pairs + len(draws) - len(keys)
        self._mean = draws.sum() / self._population
        self._variance = np.sum((draws - self._mean) ** 2) + (self.pairs - len(keys)) * self._mean**2
        self._variance /= self._population
        if self._variance <= 1e-24 * self._mean**2:
            raise Unsuitable("every pair has the same weight, so none can stand out")

    def z(self, sizes: NDArray[np.int64], totals: Floats) -> Floats:
        """Compare each total with a sum of draws without replacement, whose variance needs no sampling."""
        weight, met, contacts = totals.T
        draws = (met if self._paper else sizes) + self._multigraph * (contacts - met)
        spread = np.sqrt(self._variance * draws * (self._population - draws) / (self._population - 1))
        return np.asarray(np.divide(weight - draws * self._mean, spread, out=np.zeros(len(sizes)), where=spread > 0))

    def pairs_among_touched(self, codes: NDArray[np.intp], rule: Rule) -> int:
        covered = np.all([(codes[at, self.first] == codes[at, self.second]) == same for at, same in rule], axis=0)
        return math.comb(len(np.union1d(self.first[covered], self.second[covered])), 2)


class _Rules:
    """Every rule that covers pairs of its own.

    No list of all pairs is made. A sum over the pairs that agree in a set of attributes follows from the groups of
    nodes, and a sum for a rule with "different" in it follows from those by inclusion and exclusion.
    """

    def __init__(self, codes: NDArray[np.intp], depth: int) -> None:
        self._sets = [each for size in range(depth + 1) for each in combinations(range(len(codes)), size)]
        rules = [
            tuple(zip(each, signs, strict=True))
            for each in self._sets[1:]
            for signs in product((True, False), repeat=len(each))
        ]
        expansion = self._expand(rules)
        # A sum of products of random marks, which wraps around, tells different sets of pairs apart.
        marks = np.random.default_rng(0).integers(2**62, size=len(codes[0]))
        sums = np.array([_twice_the_pair_sums(codes[list(each)], marks) for each in self._sets])
        sizes, prints = (expansion @ sums).T
        _, firsts = np.unique(prints, return_index=True)
        kept = [each for each in np.sort(firsts) if 0 < sizes[each] < sums[0, 0]]
        if not kept:
            raise Unsuitable("no attribute tells pairs apart: each is the same for all nodes, or different for all")
        self.rules = [rules[each] for each in kept]
        self.sizes, self._expansion = sizes[kept] // 2, expansion[kept]

    def totals(self, codes: NDArray[np.intp], network: _Network) -> Floats:
        agree = codes[:, network.first] == codes[:, network.second]
        sums = [network.values @ agree[list(each)].all(axis=0) for each in self._sets]
        return np.asarray(self._expansion @ np.array(sums))

    def _expand(self, rules: list[Rule]) -> Any:
        numbers = {each: number for number, each in enumerate(self._sets)}
        entries = [
            ((-1) ** size, row, numbers[tuple(at for at, same in rule if same or at in forced)])
            for row, rule in enumerate(rules)
            for size in range(len(rule) + 1)
            for forced in combinations([at for at, same in rule if not same], size)
        ]
        signs, rows, columns = np.array(entries, np.int64).T
        return sparse.csr_array((signs, (rows, columns)))


def _twice_the_pair_sums(codes: NDArray[np.intp], marks: NDArray[np.int64]) -> NDArray[np.int64]:
    """Over the pairs that agree in all of `codes`: twice their number, and twice the sum of their marks' products."""
    groups = np.zeros(len(marks), np.intp)
    for column in codes:
        groups = pd.factorize(groups * (column.max() + 1) + column)[0]
    values = np.column_stack([np.ones_like(marks), marks])
    sums = np.zeros_like(values)
    np.add.at(sums, groups, values)
    return np.asarray((sums**2 - values**2).sum(axis=0))


def _z_scores(rules: _Rules, network: _Network, codes: NDArray[np.intp]) -> Any:
    return network.z(rules.sizes, rules.totals(codes, network))

"""The paper's searches for the rule list with the shortest code."""

import heapq
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from tailrace.offline.rule_list.candidates import Bits, Candidates

EPSILON = 1e-9


def data_bits(positives: Any, negatives: Any) -> Any:
    """The cost of the outcomes under a rule that predicts their frequency.

    >>> data_bits(np.array([4, 3]), np.array([4, 0])).round(6).tolist()
    [8.0, 0.0]
    """
    total = positives + negatives
    return (xlogy(total, total) - (xlogy(positives, positives) + xlogy(negatives, negatives))) / math.log(2)


def rule_bits(candidates: Candidates, rows: int) -> NDArray[np.float64]:
    """The cost of stating each candidate as a rule."""
    return np.asarray((1 + candidates.sizes) * math.log2(max(len(candidates.items), 1)) + math.log2(rows))


class Prefix(NamedTuple):
    length: float
    """In bits, with a default rule after it."""
    spent: float
    """In bits, without."""
    rules: tuple[int, ...]


class Search:
    def __init__(self, candidates: Candidates, rows: int) -> None:
        self._candidates = candidates
        item_bits, row_bits = math.log2(max(len(candidates.items), 1)), math.log2(rows)
        self._rule_bits = rule_bits(candidates, rows)
        self._cheapest_rule = 2 * item_bits + row_bits
        self.empty = Prefix(row_bits + float(data_bits(*candidates.totals(candidates.everyone))), row_bits, ())

    def greedy(self) -> Prefix:
        best = self.empty
        while len(self._rule_bits):
            lengths, spent, rates = self._extensions(best, self._uncovered(best))
            if lengths.min() >= best.length - EPSILON:
                break
            # A rule and its complement are equally short. The one that names the outcome reads better.
            rule = int(np.where(lengths <= lengths.min() + EPSILON, rates, -1).argmax())
            best = Prefix(float(lengths[rule]), float(spent[rule]), (*best.rules, rule))
        return best

    def exact(self, best: Prefix, max_prefixes: int) -> tuple[Prefix, bool]:
        """Improve on `best` by branch and bound. Say whether the result was proved the shortest."""
        queue = [self.empty]
        cheapest: dict[bytes, float] = {}
        cutoff = math.inf
        while queue and max_prefixes:
            prefix = heapq.heappop(queue)
            best = prefix if prefix.length < best.length - EPSILON else best
            if prefix.spent + self._cheapest_rule >= best.length:
                continue
            uncovered = self._uncovered(prefix)
            # Prefixes that leave the same rows have the same best continuation.
            if cheapest.get(key := uncovered.tobytes(), math.inf) <= prefix.spent + EPSILON:
                continue
            cheapest[key] = prefix.spent
            max_prefixes -= 1
            lengths, spent, _ = self._extensions(prefix, uncovered)
            hopeful = (np.minimum(lengths, spent + self._cheapest_rule) < best.length) & (lengths < cutoff)
            for rule in np.flatnonzero(hopeful).tolist():
                heapq.heappush(queue, Prefix(float(lengths[rule]), float(spent[rule]), (*prefix.rules, rule)))
            if len(queue) > 200_000:
                queue = heapq.nsmallest(100_000, queue)
                cutoff = queue[-1].length
        return min([best, *queue[:1]], key=lambda each: each.length), not queue and cutoff == math.inf

    def _uncovered(self, prefix: Prefix) -> Bits:
        return self._candidates.parts(prefix.rules, self._candidates.everyone)[-1]

    def _extensions(self, prefix: Prefix, uncovered: Bits) -> tuple[NDArray[np.float64], ...]:
        """For each candidate as the next rule: the length, the bits spent, and its rate of positives."""
        positives, negatives = self._candidates.counts(uncovered)
        all_positives, all_negatives = self._candidates.totals(uncovered)
        covered = positives + negatives
        spent = np.where(covered > 0, prefix.spent + self._rule_bits + data_bits(positives, negatives), np.inf)
        lengths = spent + data_bits(all_positives - positives, all_negatives - negatives)
        return lengths, spent, positives / np.maximum(covered, 1)

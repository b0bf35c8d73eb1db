"""Grows a rule list by putting each new rule wherever it helps most, so that a wide rule hides no narrow one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.offline.rule_list.candidates import Bits, Candidates, Counts, popcount
from tailrace.offline.rule_list.search import EPSILON, data_bits, rule_bits

Floats = NDArray[np.float64]
Rules = tuple[int, ...]
PENALTIES = (1.0, 0.7, 0.5, 0.35, 0.25)
_AUC_TOLERANCE = 0.003


class Setting(NamedTuple):
    max_items: int
    penalty: float
    """The share of its bits that a rule must save."""


class Grower:
    """Finds lists for the rows in `among`."""

    def __init__(self, candidates: Candidates, among: Bits, max_rules: int) -> None:
        self._candidates, self._among, self._max_rules = candidates, among, max_rules
        rows = sum(candidates.totals(among))
        self._bits = rule_bits(candidates, rows)
        counts = np.arange(rows + 1)
        self._n_log_n: Floats = np.log2(np.maximum(counts, 1)) * counts

    def lists(self, settings: Iterable[Setting]) -> dict[Setting, Rules]:
        """Give the shortest list found for each setting. The same paths of growth serve all the penalties."""
        wanted = list(settings)
        lowest = min(each.penalty for each in wanted)
        paths = {1: self._path((), 1, lowest)}
        for items in {each.max_items for each in wanted} - {1}:
            # Starting from single conditions gives broad splits to refine, which the best pair may have cut across.
            starts = dict.fromkeys([(), self._shortest(paths[1], 1.0)])
            paths[items] = [rules for start in starts for rules in self._path(start, items, lowest)]
        return {each: self._shortest(paths[each.max_items], each.penalty) for each in wanted}

    def length(self, rules: Rules, penalty: float = 1.0) -> float:
        """In bits, without those for the number of rules."""
        outcomes = data_bits(*self._candidates.under(rules, self._among).T).sum()
        return float(outcomes + penalty * self._bits[list(rules)].sum())

    def _shortest(self, lists: list[Rules], penalty: float) -> Rules:
        return self._trimmed(min(lists, key=lambda rules: self.length(rules, penalty)), penalty)

    def _path(self, start: Rules, max_items: int, penalty: float) -> list[Rules]:
        itemsets = self._candidates.itemsets[: np.searchsorted(self._candidates.sizes, max_items, side="right")]
        bits = self._bits[: len(itemsets)]
        path = [start]
        while len(itemsets) and len(rules := path[-1]) < self._max_rules:
            parts = np.array(self._candidates.parts(rules, self._among))
            items, ends, totals = _regroup(self._candidates.items, parts, self._candidates.boundary)
            savings, places, rates = _insertions(items, itemsets, ends, totals, self._n_log_n)
            gains = np.where(savings > penalty * bits + 1e-6, savings - bits, -np.inf)
            if gains.max() == -np.inf:
                break
            # A rule and its complement save as much. The one that names the outcome reads better.
            rule = int(np.where(gains >= gains.max() - EPSILON, rates, -1).argmax())
            path.append(self._trimmed((*rules[: places[rule]], rule, *rules[places[rule] :]), penalty))
        return path

    def _trimmed(self, rules: Rules, penalty: float) -> Rules:
        """Drop the rules that no longer pay for themselves."""
        shorter = [rules[:place] + rules[place + 1 :] for place in range(len(rules))]
        best = min([rules, *shorter], key=lambda each: self.length(each, penalty))
        return rules if best is rules else self._trimmed(best, penalty)


def validate(candidates: Candidates, settings: list[Setting], folds: list[Bits], max_rules: int) -> Setting:
    """Choose the earliest setting whose AUC is near the best, of those whose Brier score is as good as the first's."""
    errors, aucs = np.zeros(len(settings)), np.zeros(len(settings))
    for held_out in folds:
        train = candidates.everyone & ~held_out
        for number, rules in enumerate(Grower(candidates, train, max_rules).lists(settings).values()):
            learned, (positives, negatives) = candidates.under(rules, train), candidates.under(rules, held_out).T
            chances = (learned[:, 0] + 0.5) / (learned.sum(axis=1) + 1)
            errors[number] += positives @ (1 - chances) ** 2 + negatives @ chances**2
            ahead = (1 + np.sign(chances[:, None] - chances)) / 2
            aucs[number] += positives @ ahead @ negatives / (positives.sum() * negatives.sum() * len(folds))
    aucs[errors > errors[0]] = 0
    return settings[int(np.argmax(aucs >= aucs.max() - _AUC_TOLERANCE))]


@kernel
def _regroup(items: Bits, parts: Bits, boundary: int) -> tuple[Bits, Counts, Counts]:
    """Repack the rows by part and class, so that one pass counts them all. Give each group's last word and rows."""
    groups = 2 * len(parts)
    packed = np.zeros((len(items), items.shape[1] + groups), np.uint64)
    ends, totals = np.zeros(groups + 1, np.int64), np.zeros(groups, np.int64)
    words, shifts = np.empty(64 * items.shape[1], np.int64), np.empty(64 * items.shape[1], np.uint64)
    for group in range(groups):
        rows = 0
        for word in range(boundary if group % 2 else 0, items.shape[1] if group % 2 else boundary):
            for bit in range(64):
                if (parts[group // 2, word] >> np.uint64(bit)) & np.uint64(1):
                    words[rows], shifts[rows] = word, bit
                    rows += 1
        for item in range(len(items)):
            for row in range(rows):
                holds = (items[item, words[row]] >> shifts[row]) & np.uint64(1)
                packed[item, ends[group] + (row >> 6)] |= holds << np.uint64(row & 63)
        ends[group + 1], totals[group] = ends[group] + (rows + 63) // 64, rows
    return packed, ends, totals


@kernel
def _bits(n_log_n: Floats, positives: int, negatives: int) -> float:
    return float(n_log_n[positives + negatives] - n_log_n[positives] - n_log_n[negatives])


@kernel
def _insertions(
    items: Bits, itemsets: Counts, ends: Counts, totals: Counts, n_log_n: Floats
) -> tuple[Floats, Counts, Floats]:
    """For each itemset: the most bits of outcomes that it saves, at which place, and its rate of positives there."""
    savings, places, rates = np.zeros(len(itemsets)), np.zeros(len(itemsets), np.int64), np.zeros(len(itemsets))
    cover, taken = np.empty(ends[-1], np.uint64), np.zeros(2, np.int64)
    for index in range(len(itemsets)):
        first, last = itemsets[index, 0], itemsets[index, -1]
        for word in range(len(cover)):
            cover[word] = items[first, word] & items[last, word]
        for position in range(1, itemsets.shape[1] - 1):
            for word in range(len(cover)):
                cover[word] &= items[itemsets[index, position], word]
        positives, negatives, relieved = 0, 0, 0.0
        for place in range(len(totals) // 2 - 1, -1, -1):
            for side in range(2):
                count = np.int64(0)
                # Unsigned indexes spare the test for a negative one, so the loop is vectorised.
                for at in range(np.uint64(ends[2 * place + side]), np.uint64(ends[2 * place + side + 1])):
                    count += popcount(cover[at])
                taken[side] = count
            positives, negatives = positives + taken[0], negatives + taken[1]
            had = totals[2 * place], totals[2 * place + 1]
            relieved += _bits(n_log_n, had[0], had[1]) - _bits(n_log_n, had[0] - taken[0], had[1] - taken[1])
            saving = relieved - _bits(n_log_n, positives, negatives)
            if saving > savings[index] + EPSILON:
                savings[index], places[index], rates[index] = saving, place, positives / (positives + negatives)
    return savings, places, rates

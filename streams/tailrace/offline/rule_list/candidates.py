"""The itemsets that may become rules, over rows kept as bits."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.offline.errors import Unsuitable

Bits = NDArray[np.uint64]
Counts = NDArray[np.int64]

MOST_ITEMSETS = 2_000_000
MOST_WORDS = 2_000_000_000
"""Itemsets times rows / 64: the work of choosing one rule."""


@dataclass(frozen=True)
class Candidates:
    """The positive rows fill the first `boundary` words. An itemset shorter than the longest repeats its last item."""

    items: Bits
    everyone: Bits
    boundary: int
    itemsets: Counts
    sizes: Counts

    def cover(self, index: int) -> Bits:
        return np.asarray(np.bitwise_and.reduce(self.items[self.itemsets[index]], axis=0))

    def totals(self, rows: Bits) -> tuple[int, int]:
        counts = np.bitwise_count(rows)
        return int(counts[: self.boundary].sum()), int(counts[self.boundary :].sum())

    def parts(self, rules: Iterable[int], among: Bits) -> list[Bits]:
        """Give the rows that fall under each rule of a list, and last those that fall under none."""
        parts = [among]
        for cover in map(self.cover, rules):
            parts[-1:] = parts[-1] & cover, parts[-1] & ~cover
        return parts

    def under(self, rules: Iterable[int], among: Bits) -> Counts:
        """Count the positive and the negative rows of each of `parts`."""
        return np.add.reduceat(np.bitwise_count(self.parts(rules, among)), [0, self.boundary], axis=1, dtype=np.int64)

    def counts(self, among: Bits) -> tuple[Counts, Counts]:
        """Count the positive and the negative rows that each itemset covers."""
        positives, negatives, _ = _count(self.items, self.itemsets, among, self.boundary, False)
        return positives, negatives


def pack(holds: NDArray[np.bool_], y: NDArray[np.bool_]) -> Bits:
    halves = (np.packbits(holds[side]) for side in (y, ~y))
    return np.concatenate([np.pad(half, (0, -len(half) % 8)) for half in halves]).view(np.uint64)


def mine(items: Bits, y: NDArray[np.bool_], least_rows: int, max_items: int) -> Candidates:
    """Find the frequent free itemsets level by level, keeping the first for each cover."""
    everyone, boundary = pack(np.ones_like(y), y), -(-int(y.sum()) // 64)
    _, _, seen = _count(everyone[None], np.zeros((1, 1), np.int64), everyone, boundary, True)
    levels: list[Counts] = []
    itemsets = np.arange(len(items))[:, None]
    while True:
        positives, negatives, hashes = _count(items, itemsets, everyone, boundary, True)
        fresh = (positives + negatives >= least_rows) & ~np.isin(hashes, seen)
        itemsets, hashes = itemsets[fresh], hashes[fresh]
        levels.append(itemsets[np.sort(np.unique(hashes, return_index=True)[1])])
        seen = np.concatenate([seen, hashes])
        if len(levels) == max_items:
            break
        itemsets = _extend(levels[-1] if len(levels) == 1 else itemsets, levels[0][:, 0], len(everyone))
    padded = [np.pad(level, ((0, 0), (0, max_items - level.shape[1])), mode="edge") for level in levels]
    sizes = np.repeat(np.arange(1, max_items + 1), [len(level) for level in levels])
    return Candidates(items, everyone, boundary, np.concatenate(padded), sizes)


def _extend(itemsets: Counts, singles: Counts, words: int) -> Counts:
    """Add to each itemset each later item."""
    first = np.searchsorted(singles, itemsets[:, -1], side="right")
    choices = len(singles) - first
    total, most = int(choices.sum()), min(MOST_ITEMSETS, MOST_WORDS // words)
    if total > most:
        raise Unsuitable(
            f"there are {total:,} rules of {itemsets.shape[1] + 1} conditions to try, and the limit for this many rows"
            f" is {most:,}; use fewer features, bins or items, or a higher minimum support"
        )
    added = np.arange(total) + np.repeat(first - (np.cumsum(choices) - choices), choices)
    return np.column_stack([np.repeat(itemsets, choices, axis=0), singles[added]])


@kernel
def popcount(word: np.uint64) -> np.int64:
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def _count(items: Bits, itemsets: Counts, among: Bits, boundary: int, hashed: bool) -> tuple[Counts, Counts, Bits]:
    positives, negatives = np.zeros(len(itemsets), np.int64), np.zeros(len(itemsets), np.int64)
    hashes = np.zeros(len(itemsets), np.uint64)
    cover = np.empty_like(among)
    for index in range(len(itemsets)):
        for word in range(len(among)):
            cover[word] = among[word]
        for item in itemsets[index]:
            for word in range(len(among)):
                cover[word] &= items[item, word]
        for word in range(boundary):
            positives[index] += popcount(cover[word])
        for word in range(boundary, len(among)):
            negatives[index] += popcount(cover[word])
        for word in range(len(among) if hashed else 0):
            mixed = hashes[index] ^ cover[word]
            mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            hashes[index] = mixed ^ (mixed >> np.uint64(31))
    return positives, negatives, hashes

"""Gradient boosting without end: each new tree corrects the forest on a window, and old trees fade away."""

import math
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Floats, grown, room_for
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.splits import CUTS, DAMPING, DEPTH, LEAVES, Columns, Indices, grow, to_bins
from tailrace.learners.tabular.window import Window


class Habit(NamedTuple):
    """How a forest grows."""

    trees: int
    rate: float
    fade: float
    """What each new tree leaves of the earlier ones. The oldest has little weight left when it is dropped."""
    sample: int
    """About how many rows a tree is grown on."""
    favours_recent: bool
    smallest_leaf: float
    """As a share of those rows."""
    least_gain: float
    damping: float
    """How many times the usual damping a leaf has."""
    columns: int
    """About how many columns a tree may split on."""


QUICK = Habit(192, 0.2, 0.985, 1500, True, 0.0, 4.0, 1.0, 24)
STEADY = Habit(160, 0.18, 0.983, 6000, False, 0.01, 8.0, 5.0, 24)


class Forest(Plain):
    def __init__(self, classify: bool, seed: int, habit: Habit) -> None:
        self._classify = classify
        self._seed = seed
        self._habit = habit
        self.planted = 0
        self.columns = np.zeros((1, LEAVES), dtype=np.uint16)
        self.thresholds = np.zeros((1, LEAVES))
        self.leaves = np.zeros((1, LEAVES, 1))
        self.weights = np.zeros(1)
        self.scores = np.zeros((1, 1))
        """What the forest now says of each row in the window."""
        self.gains = np.zeros(0)
        """Each column's recent share of what splits have gained."""

    def resize(self, window: Window, outputs: int) -> None:
        self.leaves = grown(self.leaves, (len(self.leaves), LEAVES, outputs))
        self.scores = grown(self.scores, (len(window.targets), outputs))
        self.gains = grown(self.gains, (len(window.columns),))

    @property
    def trees(self) -> tuple[Columns, Floats, Floats, Floats]:
        return self.columns, self.thresholds, self.leaves, self.weights

    @property
    def is_growing(self) -> bool:
        """The next tree will need larger arrays."""
        return self.planted == len(self.weights) < self._habit.trees

    def plant(self, window: Window, base: Floats) -> None:
        habit, held, tree = self._habit, window.columns, self._make_room()
        scores, own = self.scores[: window.filled], (self.columns[tree], self.thresholds[tree], self.leaves[tree])
        if self.weights[tree]:
            _add_tree(*own, held, 1.0, -self.weights[tree], scores)
        key = (self._seed * 1_000_003 + self.planted) % 2**40 << 22
        newest = window.newest if habit.favours_recent else -1
        rows, samples, chosen, contrast = _draw(
            key, len(scores), newest, habit.sample, habit.columns, self.gains, len(base)
        )
        errors, curvatures, contrasted = _errors(
            scores, habit.fade, window.targets, rows, base, contrast, self._classify
        )
        gains, smallest = np.zeros(len(self.gains)), max(int(habit.smallest_leaf * len(rows)), 2)
        bins, cuts = to_bins(held, chosen, rows, samples)
        reached = grow(bins, cuts, chosen, contrasted, smallest, habit.least_gain, own[0], own[1], gains)
        _fill_leaves(reached, errors, curvatures, habit.rate, habit.damping, self._classify, own[2])
        _add_tree(*own, held, habit.fade, 1.0, scores)
        self.weights *= habit.fade
        self.weights[tree] = 1.0
        if (total := gains.sum()) > 0.0:
            self.gains += (gains / total - self.gains) / min(self.planted + 1, 100)
        self.planted += 1

    def blank_out(self, window: Window, columns: list[int], blank: Floats) -> None:
        """Make some columns blank in all of the window's rows, and score those that had a value anew."""
        held, absent = window.columns[columns, : window.filled], blank[columns, None]
        for place in np.flatnonzero(((held != absent) & ~np.isnan(held)).any(axis=0)):
            window.columns[columns, place] = blank[columns]
            score(*self.trees, window.columns[:, place].copy(), self.scores[place])

    def _make_room(self) -> int:
        """Return the place of the next tree."""
        tree = self.planted % self._habit.trees
        if self.is_growing:
            room = room_for(tree + 1, self._habit.trees)
            self.columns, self.thresholds = grown(self.columns, (room, LEAVES)), grown(self.thresholds, (room, LEAVES))
            self.leaves, self.weights = grown(self.leaves, (room, *self.leaves.shape[1:])), grown(self.weights, (room,))
        return tree


@kernel
def score(columns: Columns, thresholds: Floats, leaves: Floats, weights: Floats, row: Floats, out: Floats) -> None:
    """Give what the forest adds to each output's base: to a number, or to a class's logit."""
    nodes = np.empty(len(weights), dtype=np.uint32)
    for tree in range(len(nodes)):
        nodes[tree] = 2 + (row[columns[tree, 1]] > thresholds[tree, 1])
    # Level by level, so that the processor need not wait for one step to take the next.
    for _ in range(DEPTH - 1):
        for tree in range(len(nodes)):
            node = nodes[tree]
            nodes[tree] = 2 * node + (row[columns[tree, node]] > thresholds[tree, node])
    for output in range(len(out)):
        total = 0.0
        for tree in range(len(nodes)):
            total += weights[tree] * leaves[tree, np.uint32(nodes[tree] - LEAVES), output]
        out[output] = total


@kernel
def _add_tree(
    columns: Columns, thresholds: Floats, leaves: Floats, held: Floats, keep: float, weight: float, scores: Floats
) -> None:
    # The first two levels are read straight through, several rows at a time.
    nodes = np.empty(len(scores), dtype=np.uint32)
    root, left, right = held[columns[1]], held[columns[2]], held[columns[3]]
    at_root, at_left, at_right = thresholds[1], thresholds[2], thresholds[3]
    for index in range(len(nodes)):
        from_left, from_right = 4 + (left[index] > at_left), 6 + (right[index] > at_right)
        nodes[index] = from_right if root[index] > at_root else from_left
    for _ in range(DEPTH - 2):
        for index in range(len(nodes)):
            node = nodes[index]
            nodes[index] = 2 * node + (held[columns[node], index] > thresholds[node])
    for output in range(scores.shape[1]):
        for index in range(len(nodes)):
            leaf = leaves[np.uint32(nodes[index] - LEAVES), output]
            scores[index, output] = keep * scores[index, output] + weight * leaf


@kernel
def _uniform(key: int) -> float:
    """Turn a key into a number from 0 up to 1, as SplitMix64 does (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(key + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) / 2.0**53


@kernel
def _draw(
    key: int, filled: int, newest: int, sample: int, columns: int, gains: Floats, outputs: int
) -> tuple[Indices, Indices, Indices, Floats]:
    """Draw a tree's rows, those of them to cut at, its columns, and a contrast between the outputs.

    If there is a `newest` row, the recent ones are drawn more often.
    """
    rows, taken = np.empty(filled, dtype=np.uint32), 0
    reach = sample * sample / (4.0 * filled) * (1.0 + 3.0 * sample / filled)
    for row in range(filled):
        draw = _uniform(key + row)
        age = newest - row if row <= newest else newest - row + filled
        likely = draw * draw * age < reach if newest >= 0 else draw * filled < sample
        rows[taken] = row
        taken += (row == max(newest, 0)) | ((draw < 0.8) & likely)
    key += filled
    samples = np.empty(CUTS - 1, dtype=np.uint32)
    for index in range(len(samples)):
        samples[index] = rows[int(_uniform(key + index) * taken)]
    chosen, width = np.empty(len(gains), dtype=np.uint32), 0
    for column in range(len(gains)):
        chosen[width] = column
        width += _uniform(key + CUTS + column) < min(columns * (0.7 / len(gains) + 0.3 * gains[column]), 0.9)
    contrast = np.empty(outputs)
    for output in range(outputs):
        other = int(_uniform(key + CUTS + len(gains) + output) * (output + 1))
        contrast[output] = contrast[other]
        contrast[other] = 1.0 - 2.0 * output / max(outputs - 1, 1)
    return rows[:taken], samples, chosen[:width], contrast


@kernel
def _errors(
    scores: Floats, fade: float, targets: Floats, rows: Indices, base: Floats, contrast: Floats, classify: bool
) -> tuple[Floats, Floats, Floats]:
    """Return the loss's slope, negated, and its curvature: squared error for numbers, log loss for classes.

    One tree serves all classes. Its shape is fitted to the third array, a contrast between their slopes.
    """
    errors, curvatures = np.empty((len(rows), len(base))), np.empty((len(rows), len(base)))
    contrasted = np.zeros(len(rows))
    for index in range(len(rows)):
        row, total = rows[index], 0.0
        first = base[0] + fade * scores[row, 0]
        if not classify:
            errors[index, 0] = contrasted[index] = targets[row] - first
            curvatures[index, 0] = 1.0
            continue
        for output in range(len(base)):
            lead = min(base[output] + fade * scores[row, output] - first, 400.0)
            errors[index, output] = math.exp(lead) if output else 1.0
            total += errors[index, output]
        for output in range(len(base)):
            probability = errors[index, output] / total
            errors[index, output] = (output == targets[row]) - probability
            curvatures[index, output] = probability * (1.0 - probability)
            contrasted[index] += contrast[output] * errors[index, output]
    return errors, curvatures, contrasted


@kernel
def _fill_leaves(
    reached: Indices, errors: Floats, curvatures: Floats, rate: float, damping: float, classify: bool, leaves: Floats
) -> None:
    """Take a damped Newton step in each leaf."""
    outputs = errors.shape[1]
    sums = np.zeros((LEAVES, outputs, 2))
    for index in range(len(reached)):
        for output in range(outputs):
            sums[reached[index], output, 0] += errors[index, output]
            sums[reached[index], output, 1] += curvatures[index, output]
    for leaf in range(LEAVES):
        for output in range(outputs):
            step = sums[leaf, output, 0] / (sums[leaf, output, 1] + damping * (1.0 if classify else DAMPING))
            leaves[leaf, output] = rate * (min(max(step, -4.0), 4.0) * (1.0 - 1.0 / outputs) if classify else step)

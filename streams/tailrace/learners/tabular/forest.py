"""Gradient boosting without end: each new tree corrects the forest on the window, and old trees fade away."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.arrays import Floats, Integers, grown, room_for
from tailrace.learners.tabular.splits import CUTS, DAMPING, DEPTH, LEAVES, Columns, grow, to_bins
from tailrace.learners.tabular.window import Window

TREES = 192
RATE = 0.2
FADE = 0.985
"""What each new tree leaves of the earlier ones. The oldest has little weight left when it is dropped."""
EVENTS_PER_TREE = 24
SAMPLE = 1500
"""About how many rows a tree is grown on."""
COLUMNS_PER_TREE = 24


class Forest(Plain):
    def __init__(self, classify: bool, seed: int) -> None:
        self._classify = classify
        self._seed = seed
        self.planted = 0
        self.columns = np.zeros((1, LEAVES), dtype=np.uint16)
        self.thresholds = np.zeros((1, LEAVES))
        self.leaves = np.zeros((1, LEAVES, 1))
        self.weights = np.zeros(1)
        self.scores = np.zeros((1, 1))
        """What the forest now says of each row in the window."""
        self.gains = np.zeros(0)
        """Each column's recent share of what splits have gained."""

    def resize(self, width: int, outputs: int) -> None:
        self.leaves = grown(self.leaves, (len(self.leaves), LEAVES, outputs))
        self.scores = grown(self.scores, (len(self.scores), outputs))
        self.gains = grown(self.gains, (width,))

    def predict(self, row: Floats) -> Floats:
        """Return what the forest adds to each output's base: to a number, or to a class's logit."""
        return _score(self.columns, self.thresholds, self.leaves, self.weights, row)

    def learn(self, window: Window, scores: Floats, base: Floats) -> None:
        """Take the scores of the row that the window has just gained, and plant a tree if one is due."""
        self.scores = grown(self.scores, (len(window.targets), len(base)))
        self.scores[window.newest] = scores
        if window.count >= 4 and window.count % min(2 + window.count // 192, EVENTS_PER_TREE) == 0:
            self._plant(window, base)

    def _plant(self, window: Window, base: Floats) -> None:
        generator = np.random.default_rng([self._seed, self.planted])
        tree = self._make_room(window)
        rows = _sample(generator.random(window.filled), window.newest)
        errors, curvatures = _errors(self.scores, window.targets, rows, base, self._classify)
        # One tree serves all classes. Its shape is fitted to a random contrast between them.
        contrast = generator.permutation(np.linspace(1.0, -1.0, len(base)))
        chances = COLUMNS_PER_TREE * (0.7 / len(self.gains) + 0.3 * self.gains)
        chosen = np.flatnonzero(generator.random(len(chances)) < np.minimum(chances, 0.9))
        bins, cuts = to_bins(window.columns, chosen, rows, generator.random(CUTS - 1))
        gains = np.zeros(len(self.gains))
        contrasted = (errors * contrast).sum(axis=1)
        reached = grow(bins, cuts, chosen, contrasted, self.columns[tree], self.thresholds[tree], gains)
        _fill_leaves(reached, errors, curvatures, self._classify, self.leaves[tree])
        self._add(window, tree, 1.0)
        if (total := gains.sum()) > 0.0:
            self.gains += (gains / total - self.gains) / min(self.planted + 1, 100)
        self.planted += 1

    def _make_room(self, window: Window) -> int:
        """Fade the forest, and return the place of the next tree."""
        tree = self.planted % TREES
        if tree == len(self.weights):
            room = room_for(tree + 1, TREES)
            self.columns, self.thresholds = grown(self.columns, (room, LEAVES)), grown(self.thresholds, (room, LEAVES))
            self.leaves, self.weights = grown(self.leaves, (room, *self.leaves.shape[1:])), grown(self.weights, (room,))
        if self.weights[tree]:
            self._add(window, tree, -self.weights[tree])
        self.weights *= FADE
        self.scores *= FADE
        return tree

    def _add(self, window: Window, tree: int, weight: float) -> None:
        scores = self.scores[: window.filled]
        _add_tree(self.columns[tree], self.thresholds[tree], self.leaves[tree], weight, window.columns, scores)
        self.weights[tree] += weight


@kernel
def _score(columns: Columns, thresholds: Floats, leaves: Floats, weights: Floats, row: Floats) -> Floats:
    nodes = np.ones(len(weights), dtype=np.uint8)
    for _ in range(DEPTH):
        for tree in range(len(nodes)):
            node = nodes[tree]
            nodes[tree] = 2 * node + (row[columns[tree, node]] > thresholds[tree, node])
    scores = np.zeros(leaves.shape[2])
    for output in range(len(scores)):
        for tree in range(len(nodes)):
            scores[output] += weights[tree] * leaves[tree, nodes[tree] - LEAVES, output]
    return scores


@kernel
def _add_tree(
    columns: Columns, thresholds: Floats, leaves: Floats, weight: float, held: Floats, scores: Floats
) -> None:
    nodes = np.ones(len(scores), dtype=np.uint8)
    for _ in range(DEPTH):
        for index in range(len(nodes)):
            node = nodes[index]
            nodes[index] = 2 * node + (held[columns[node], index] > thresholds[node])
    for output in range(scores.shape[1]):
        for index in range(len(nodes)):
            scores[index, output] += weight * leaves[nodes[index] - LEAVES, output]


@kernel
def _sample(draws: Floats, newest: int) -> Integers:
    """Draw rows, the recent ones more often."""
    rows, taken = np.empty(len(draws), dtype=np.int64), 0
    reach = SAMPLE**2 / (4.0 * len(draws)) * (1.0 + 3.0 * SAMPLE / len(draws))
    for row, draw in enumerate(draws):
        age = newest - row if row <= newest else newest - row + len(draws)
        rows[taken] = row
        taken += age == 0 or (draw < 0.8 and draw * draw * age < reach)
    return rows[:taken]


@kernel
def _errors(scores: Floats, targets: Floats, rows: Integers, base: Floats, classify: bool) -> tuple[Floats, Floats]:
    """Return the loss's slope, negated, and its curvature: squared error for numbers, log loss for classes."""
    errors, curvatures = np.empty((len(rows), len(base))), np.ones((len(rows), len(base)))
    for index, row in enumerate(rows):
        if not classify:
            errors[index, 0] = targets[row] - base[0] - scores[row, 0]
            continue
        total = 0.0
        for output in range(len(base)):
            errors[index, output] = math.exp(min(max(base[output] + scores[row, output], -200.0), 200.0))
            total += errors[index, output]
        for output in range(len(base)):
            probability = errors[index, output] / total
            errors[index, output] = (output == targets[row]) - probability
            curvatures[index, output] = probability * (1.0 - probability)
    return errors, curvatures


@kernel
def _fill_leaves(reached: Integers, errors: Floats, curvatures: Floats, classify: bool, leaves: Floats) -> None:
    """Take a damped Newton step in each leaf."""
    outputs = errors.shape[1]
    damped = np.full((LEAVES, outputs), 1.0 if classify else DAMPING)
    leaves[:] = 0.0
    for index, leaf in enumerate(reached):
        for output in range(outputs):
            leaves[leaf, output] += errors[index, output]
            damped[leaf, output] += curvatures[index, output]
    for leaf in range(LEAVES):
        for output in range(outputs):
            step = leaves[leaf, output] / damped[leaf, output]
            leaves[leaf, output] = RATE * (min(max(step, -4.0), 4.0) * (1.0 - 1.0 / outputs) if classify else step)

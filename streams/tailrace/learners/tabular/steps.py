"""All that the members do for one event, in two kernels: a call from Python costs more than most members' work."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners import calibration
from tailrace.learners.arrays import Floats, Integers
from tailrace.learners.tabular import blend, encoder, forest, ridge, sparse, stack, targets, window
from tailrace.learners.tabular.members import AVERAGE, BLEND, HEAD, LAST, MIXED, PUBLISHED, ROWS, STEADY
from tailrace.learners.tabular.splits import Columns

MARK = -1.0
OPINIONS = 2 + HEAD
"""Where a memo's table of opinions starts, after `MARK`, the number of outputs and the head. The effects follow it."""

Trees = tuple[Columns, Floats, Floats, Floats]
Rows = tuple[Floats, Floats, Floats]
"""A window's columns and targets, and what its forest says of each row."""

_calibrate, _adjust = kernel(calibration.calibrate), kernel(calibration.adjust)


@kernel
def score(row: Floats, level: float, scores: Floats, quick: Trees, steady: Trees) -> None:
    """Give what each forest says. The steady one is told the targets' level in place of the event's number."""
    forest.score(*quick, row, scores[0])
    number, row[0] = row[0], level
    forest.score(*steady, row, scores[1])
    row[0] = number


@kernel
def forecast(
    cells: Floats, row: Floats, fill: bool, scores: Floats, memo: Floats, count: int, size: int, classify: bool,
    table: Integers, blank: Floats, effect_columns: Integers, average: Floats, base: Floats, steady_base: Floats,
    quick: Trees, steady: Trees, gains: Floats, held: Floats, held_targets: Floats,
    sparse_weights: Floats, moments: Floats, means: Floats, covariance: Floats, ridge_weights: Floats,
    target_means: Floats, slopes: Floats, regrets: Floats, stack_weights: Floats, terms: Floats,
) -> None:  # fmt: skip
    """Fill in the `scores`, the `memo`, and if asked to `fill`, the `row`."""
    if fill:
        encoder.fill_row(cells, table, blank, sparse_weights, row)
    outputs = len(base)
    memo[0], memo[1] = MARK, outputs
    for cell in range(HEAD):
        memo[2 + cell] = cells[cell]
    for place in range(len(effect_columns)):
        memo[OPINIONS + ROWS * outputs + place] = row[effect_columns[place]]
    opinions = np.zeros((ROWS, outputs))
    for output in range(outputs):
        opinions[AVERAGE, output] = average[output]
        opinions[LAST, output] = 1.0 * (output == row[1]) if classify else row[1]
    score(row, cells[0], scores, quick, steady)
    standard = ridge.standardise(row, means, covariance)
    ridge.predict(standard, covariance, ridge_weights, target_means, classify, opinions)
    newest, filled = (count - 1) % size, min(count, size)
    window.neighbours(held, held_targets, newest, filled, row, gains, covariance, classify, opinions)
    sparse.predict(sparse_weights, moments, table, cells, base, classify, opinions)
    blend.predict(slopes, regrets, standard, scores, base, steady_base, classify, opinions)
    for output in range(0 if steady[3][0] else outputs):
        # Until the steady forest has a tree, it seconds the blend.
        opinions[STEADY, output] = opinions[BLEND, output]
    stack.mix(stack_weights, opinions)
    if classify:
        for output in range(outputs):
            # No class that has been seen is impossible.
            opinions[MIXED, output] += (average[output] - opinions[MIXED, output]) / (2.0 + min(count, 1000))
        _calibrate(terms, opinions[MIXED], opinions[PUBLISHED])
    else:
        opinions[PUBLISHED, 0] = opinions[MIXED, 0]
    for member in range(ROWS):
        for output in range(outputs):
            memo[OPINIONS + member * outputs + output] = opinions[member, output]


@kernel
def learn(
    cells: Floats, row: Floats, scores: Floats, memo: Floats, target: float, count: int, age: int, share: float,
    scale: float, delay: int, usual_delay: float, searching: bool, place: int, steady_place: int, classify: bool,
    table: Integers, average: Floats, base: Floats, quick: Rows, steady: Rows,
    sparse_weights: Floats, moments: Floats,
    seen: Floats, means: Floats, covariance: Floats, target_means: Floats, cross: Floats,
    slopes: Floats, regrets: Floats, settings: Floats, losses: Floats, products: Floats, stack_weights: Floats,
    terms: Floats,
) -> bool:  # fmt: skip
    """Say whether a term is due a column. Opinions that the memo lacks are NaN.

    The stack's `age` is less than the `count` of labels in a model that release 0.1.0 began.
    """
    outputs = len(base)
    vector, opinions = np.empty(outputs), np.empty((ROWS, outputs))
    for output in range(outputs):
        vector[output] = 1.0 * (output == target) if classify else target
        for member in range(ROWS):
            opinions[member, output] = memo[OPINIONS + member * outputs + output]
    if not math.isnan(opinions[0, 0]):
        standard = ridge.standardise(row, means, covariance)
        blend.learn(
            slopes, regrets, settings, losses, standard, scores, base, opinions, vector, classify, delay, searching
        )
    if not math.isnan(opinions[MIXED, 0]):
        stack.learn(products, stack_weights, opinions, vector, age, usual_delay)
        if classify and opinions[MIXED, int(target)] > 0.0:
            _calibrate(terms, opinions[MIXED], opinions[PUBLISHED])
            _adjust(terms, opinions[MIXED], opinions[PUBLISHED], int(target))
    targets.move_average(average, base, vector, share, classify)
    sparse.learn(sparse_weights, moments, table, cells, base, classify, vector, scale, usual_delay)
    memory = ridge.MEMORY + ridge.MEMORY_PER_DELAY * usual_delay
    ridge.learn(row, vector, count, memory, seen, means, covariance, target_means, cross)
    _put(quick, place, row, target, scores[0])
    if steady_place >= 0:
        _put(steady, steady_place, row, target, scores[1])
        steady[0][0, steady_place] = cells[0]
    return encoder.count_sightings(cells, table, count)


@kernel
def _put(rows: Rows, place: int, row: Floats, target: float, scores: Floats) -> None:
    held, held_targets, held_scores = rows
    for column in range(len(row)):
        held[column, place] = row[column]
    held_targets[place] = target
    for output in range(len(scores)):
        held_scores[place, output] = scores[output]

"""Scores probabilities: how well they rank one class, whether they come true, and how that class is called."""

import bisect
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from tailrace.kinds.predict.scoreboard import BLOCK, LAST, PUBLISHED, TYPICAL, WINDOW
from tailrace.learners.arrays import Floats
from tailrace.learners.plain import Plain
from tailrace.learners.thresholds import BINS, EDGES
from tailrace.sdk.outputs import Mean

LEAST_PROBABILITY = 1e-15
"""As in scikit-learn's and River's log loss."""
TENTHS = 10
_SPLITS = np.cumsum([2 * BINS, TENTHS, 4])
_NOTHING = (math.nan,) * 4


class Odds(Plain):
    """Has the columns of the scoreboard. The `focus` is the class in question, or None for whichever was predicted."""

    def __init__(self) -> None:
        self.columns = [PUBLISHED, LAST, TYPICAL]
        self.noted: list[float] = []
        """For each label and column: its confusion cell, the focus's probability and its bin, and the log loss."""
        self.recent = np.empty((0, 3, 4))
        self.totals = np.zeros((3, _SPLITS[-1] + 1))

    def note(self, y: int, focus: int | None, guesses: Sequence[float], shares: Mapping[int, list[float]]) -> None:
        noted = self.noted
        for column, guess in zip(self.columns, guesses, strict=True):
            if guess != guess:
                noted += _NOTHING
                continue
            index = int(guess) if focus is None else focus
            cell = 2.0 * (y == index) + (guess == index)
            if (given := shares.get(column)) is None:
                noted += (cell, *_NOTHING[1:])
            else:
                share = given[index] if index < len(given) else 0.0
                noted += (cell, share, float(bisect.bisect_right(EDGES, share)), log_loss(given, y))
        if len(noted) >= BLOCK * 4 * len(self.columns):
            self._add_up()

    def rearrange(self, columns: Iterable[int]) -> None:
        self._add_up()
        columns = list(columns)
        places = [self.columns.index(column) if column in self.columns else -1 for column in columns]
        self.recent = np.hstack([self.recent, np.full((len(self.recent), 1, 4), math.nan)]).take(places, axis=1)
        self.totals = np.vstack([self.totals, np.zeros(self.totals.shape[1])]).take(places, axis=0)
        self.columns = columns

    def metrics(self, column: int, positive: bool | None, *, window: bool) -> dict[str, Mean]:
        """`positive` says whether the positive class is the focus or the other class. It is None if there is none."""
        place = self.columns.index(column)
        rows = self._noted_rows()[:, place]
        if window:
            return _means(_tally(np.vstack([self.recent[:, place], rows])[-WINDOW:]), positive)
        return _means(self.totals[place] + _tally(rows), positive)

    def reliability(self, column: int, flipped: bool) -> list[tuple[int, float, float]]:
        """For each tenth of probability that the latest labels were given: their count, its mean, and the hits' share.

        With `flipped`, it is about the class that is not the focus.
        """
        place = self.columns.index(column)
        rows = np.vstack([self.recent[:, place], self._noted_rows()[:, place]])[-WINDOW:]
        rows = rows[~np.isnan(rows[:, 1])]
        shares, hits = (1 - rows[:, 1], 1 - rows[:, 0] // 2) if flipped else (rows[:, 1], rows[:, 0] // 2)
        tenths = np.minimum(shares * TENTHS, TENTHS - 1).astype(np.int64)
        groups = (tenths == tenth for tenth in np.unique(tenths))
        return [(int(each.sum()), float(shares[each].mean()), float(hits[each].mean())) for each in groups]

    def _noted_rows(self) -> Floats:
        return np.array(self.noted, np.float64).reshape(-1, len(self.columns), 4)

    def _add_up(self) -> None:
        if not self.noted:
            return
        rows, self.noted = self._noted_rows(), []
        self.totals = self.totals + [_tally(rows[:, place]) for place in range(len(self.columns))]
        self.recent = np.vstack([self.recent, rows])[-WINDOW:]


def log_loss(shares: Sequence[float], y: int) -> float:
    return -math.log(max(shares[y] if y < len(shares) else 0.0, LEAST_PROBABILITY))


def _tally(rows: Floats) -> Floats:
    """Count other labels and the focus's by bin, each tenth's excess of probability, the confusion, and the loss."""
    confusion = np.bincount(rows[~np.isnan(rows[:, 0]), 0].astype(np.int64), minlength=4)
    cells, shares, bins, losses = rows[~np.isnan(rows[:, 1])].T
    hits = cells // 2
    histogram = np.bincount((hits * BINS + bins).astype(np.int64), minlength=2 * BINS)
    excess = np.bincount(np.minimum(shares * TENTHS, TENTHS - 1).astype(np.int64), shares - hits, TENTHS)
    return np.concatenate([histogram, excess, confusion, [math.fsum(losses.tolist())]])


def _means(tally: Floats, positive: bool | None) -> dict[str, Mean]:
    histogram, excess, confusion, [loss] = np.split(tally, _SPLITS)
    if not positive:
        histogram, confusion = histogram[::-1], confusion[::-1]
    others, cases = histogram.reshape(2, BINS)[:, ::-1]  # The likeliest first.
    count, found, called = float(histogram.sum()), cases.cumsum(), (cases + others).cumsum()
    ranked = count if positive is not None and cases.any() and others.any() else 0.0
    auc = (others * (found - cases / 2)).sum() / max(found[-1] * others.sum(), 1.0)
    average_precision = (cases * found / np.maximum(called, 1.0)).sum() / max(found[-1], 1.0)
    _, false_calls, missed, caught = (confusion * (positive is not None)).tolist()
    return {
        "log_loss": Mean(float(loss), count),
        "auc": Mean(float(auc) * ranked, ranked),
        "average_precision": Mean(float(average_precision) * ranked, ranked),
        "precision": Mean(caught, caught + false_calls),
        "recall": Mean(caught, caught + missed),
        "calibration_error": Mean(float(np.abs(excess).sum()), count),
    }

"""Deciding which words changed: the calibrated test, and the three rules of Basile and McGillivray (2018)."""

from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tailrace.core.kernels import kernel
from tailrace.learners.words.arrays import Counts, Floats, Ids, Mask
from tailrace.learners.words.evidence import Evidence

Detector = Literal["calibrated", "mean-shift", "valley", "variance"]
SeriesName = Literal["frequency", "pointwise", "cumulative"]

_MOST_STUDIED = 200
_FEWEST_TESTS = 1000
"""A thin period has few words to test, which is no reason to believe weaker evidence."""
_FEW_DOCUMENTS = 10
_RISE_BY_CHANCE, _MOST_SUPPORT = 2, 3
_ROUNDS_IN_A_STUDY, _ROUNDS_TO_CONFIRM = 10, 100
_BEYOND_DOUBT = 2
_NOISE_FLOOR = 0.0005
_USUAL_SKEW = 0.7
_COMMONEST = 20
_PERMUTATIONS = 1000


class Verdicts(NamedTuple):
    """What a detector says of each of `words`."""

    words: Ids
    scores: Floats
    effects: Floats
    changed: Mask


def calibrated(evidence: Evidence, words: Ids, false_alarms: float, min_effect: float) -> Verdicts:
    """Flag the words whose contexts moved further than chance, and than the language as a whole, would take them.

    Only that decides an alert. The ranking also allows for what else is known: a few documents often mislead, a word
    that gains a sense tends to gain uses, and where all words drift, the size of a change says more than its certainty.
    """
    observed, chance = evidence.glance(words)
    effects, noise = observed - chance.mean(axis=1), chance.std(axis=1, ddof=1)
    drift = _typical(effects, evidence.counts[words])
    effects -= drift
    scores = _as_normal(effects / (noise + _NOISE_FLOOR), np.full_like(effects, _USUAL_SKEW))
    documents = evidence.documents(words).astype(np.float32)
    trust = np.sqrt(documents / (documents + _FEW_DOCUMENTS))
    rise = evidence.rise(words)
    usual_rise = np.maximum(1, _typical(np.abs(rise), evidence.counts[words]) / NormalDist().inv_cdf(0.75))
    support = np.clip(rise / usual_rise - _RISE_BY_CHANCE, 0, _MOST_SUPPORT)

    def study(chosen: NDArray[np.intp], rounds: int) -> NDArray[np.intp]:
        """Score these words anew, and return those that are past the bar."""
        observed, chance = evidence.study(words[chosen], rounds)
        effects[chosen] = observed - chance.mean(axis=1) - drift[chosen]
        noise[chosen] = chance.std(axis=1, ddof=1)
        scores[chosen] = _as_normal(effects[chosen] / (noise[chosen] + _NOISE_FLOOR), _skews(chance))
        return chosen.compress((scores[chosen] > bar) & (effects[chosen] > min_effect))

    bar = -NormalDist().inv_cdf(false_alarms / max(_FEWEST_TESTS, len(words)))
    # A study goes where it may pay: to high scores, and the more so if the glance left much unread.
    promise = (effects / (noise + _NOISE_FLOOR) * evidence.unread(words) ** 0.75 + support) * trust
    leaders = np.argsort(-promise, kind="stable")[:_MOST_STUDIED]
    suspects = study(leaders[promise[leaders] > 1], _ROUNDS_IN_A_STUDY)
    # Two or three documents that are alike give chance a long tail, which only many deals show.
    doubtful = suspects[scores[suspects] < bar + _BEYOND_DOUBT]
    changed = np.zeros(len(words), np.bool_)
    changed[suspects], changed[doubtful] = True, False
    if len(doubtful):
        changed[study(doubtful, _ROUNDS_TO_CONFIRM)] = True
    scores *= (noise + _NOISE_FLOOR) / np.hypot(noise + _NOISE_FLOOR, drift)
    return Verdicts(words, (scores + support) * trust, np.clip(effects, 0, 1), changed)


def _skews(chance: Floats) -> Floats:
    """A small sample understates skew, so the estimate is raised by its standard error."""
    standard = (chance - chance.mean(axis=1, keepdims=True)) / (chance.std(axis=1, keepdims=True) + 1e-9)
    skews: Floats = np.maximum((standard**3).mean(axis=1), 0) + (6 / chance.shape[1]) ** 0.5
    return skews


def _typical(effects: Floats, counts: Counts) -> Floats:
    """Return the median among words of like frequency: a change of genre moves the commonest words most."""
    typical = np.zeros_like(effects)
    if len(effects) >= 2 * _COMMONEST:
        by_count = np.argsort(-counts, kind="stable")
        edges = [_COMMONEST * 3**band for band in range(10) if 2 * _COMMONEST * 3**band <= len(effects)]
        for band in np.split(by_count, edges):
            typical[band] = max(0.0, float(np.median(effects[band])))
    return typical


def _as_normal(deviations: Floats, skews: Floats) -> Floats:
    """Turn standard deviations above the mean of a skewed (gamma) law into normal ones, as Wilson and Hilferty do."""
    normal: Floats = 6 / skews * (np.cbrt(1 + skews * np.maximum(deviations, 0) / 2) - 1) + skews / 6
    return np.minimum(normal, deviations)


def valley(words: Ids, series: Floats) -> Verdicts:
    """Flag any fall. Like the two rules below it takes a row for each word, with NaN where a value is missing."""
    fall = previous(series) - series[:, -1]
    return _known(Verdicts(words, fall, np.abs(fall), fall > 0))


def variance(words: Ids, series: Floats, factor: float) -> Verdicts:
    """Flag a step larger than `factor` times the variance of the series."""
    step = np.abs(previous(series) - series[:, -1])
    spread = np.ma.masked_invalid(series).var(axis=1).filled(0).astype(np.float32)
    return _known(Verdicts(words, step / np.maximum(spread, 1e-9), step, step > factor * spread))


def mean_shift(words: Ids, series: Floats, false_alarms: float, either_way: bool, seed: int) -> Verdicts:
    """Flag a fall in the mean, at any pivot, that shuffling the series seldom matches."""
    shuffles = np.random.default_rng(seed).random((_PERMUTATIONS, series.shape[1])).argsort(axis=1)
    shifts, chances = np.full((2, len(words)), np.nan, np.float32)
    lengths = np.where(np.isnan(series[:, -1]), 0, np.isfinite(series).sum(axis=1))
    for length in np.unique(lengths[lengths > 1]).tolist():
        alike = series[lengths == length]
        values = alike[np.isfinite(alike)].reshape(-1, length)
        orders = shuffles[shuffles < length].reshape(-1, length).astype(np.int32)
        shifts[lengths == length], chances[lengths == length] = _best_pivots(values.T.copy(), orders, either_way)
    return _known(Verdicts(words, shifts * (1 - chances), np.abs(shifts), (chances <= false_alarms) & (shifts > 0)))


@kernel
def _best_pivots(values: Floats, orders: Ids, either_way: bool) -> tuple[Floats, Floats]:
    """For each column of `values`, find the shift that the fewest `orders` match, and the share of them that do."""
    length, words = values.shape
    totals = np.zeros(words, np.float32)
    for step in range(length):
        totals += values[step]
    shifts, matches = np.zeros((length - 1, words), np.float32), np.zeros((length - 1, words), np.int32)
    for trial in range(-1, len(orders)):
        head = np.zeros(words, np.float32)
        for pivot in range(length - 1):
            step = pivot if trial < 0 else orders[trial, pivot]
            for word in range(words):
                head[word] += values[step, word]
                fall = head[word] / (pivot + 1) - (totals[word] - head[word]) / (length - pivot - 1)
                fall = abs(fall) if either_way else fall
                if trial < 0:
                    shifts[pivot, word] = fall
                matches[pivot, word] += fall >= shifts[pivot, word] - 1e-5
    best_shifts, chances = np.empty(words, np.float32), np.empty(words, np.float32)
    for word in range(words):
        pivot = int(matches[:, word].argmin())
        best_shifts[word], chances[word] = shifts[pivot, word], matches[pivot, word] / (len(orders) + 1)
    return best_shifts, chances


def previous(series: Floats) -> Floats:
    """Return each row's last value before the final column."""
    previous = np.full(len(series), np.nan, np.float32)
    for column in series.T[:-1]:
        np.copyto(previous, column, where=np.isfinite(column))
    return previous


def _known(verdicts: Verdicts) -> Verdicts:
    known = np.isfinite(verdicts.scores)
    return Verdicts(verdicts.words[known], verdicts.scores[known], verdicts.effects[known], verdicts.changed[known])

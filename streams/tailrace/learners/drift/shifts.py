"""Saying how a feature has moved."""

import reprlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tailrace.learners.drift.histograms import BLOCK, Values, missing, unseen


class Shift(NamedTuple):
    feature: str
    distance: float
    """From 0 to 1: the total variation distance between the feature's histograms, then and now."""
    description: str
    before: float
    after: float
    """The figures that `description` quotes."""


def describe(feature: str, distance: float, then: Values, now: Values, codes: Mapping[str, float] | None) -> Shift:
    """Pick the figure that tells most: the share missing, a text value's share, the mean or the spread."""
    before, after = missing(then), missing(now)
    if abs(after - before) >= distance / 2 or 1.0 in (before, after):
        text = f"{feature} is missing from {after:.0%} of events, against {before:.0%} before"
        return Shift(feature, distance, text, before, after)
    if codes is not None:
        figures = {
            f"is {reprlib.repr(value)}": (float((then == code).mean()), float((now == code).mean()))
            for value, code in codes.items()
        }
        last = then[-BLOCK:]
        figures["has a new value"] = (unseen(last, then[:-BLOCK]) - missing(last), unseen(now, then) - after)
        words, (before, after) = max(figures.items(), key=lambda item: abs(item[1][1] - item[1][0]))
        text = f"{feature} {words} in {after:.0%} of events, against {before:.0%} before"
        return Shift(feature, distance, text, before, after)
    means, spreads = ((float(figure(then)), float(figure(now))) for figure in (np.nanmean, np.nanstd))
    moved_most = abs(means[1] - means[0]) >= abs(spreads[1] - spreads[0])
    name, (before, after) = ("mean", means) if moved_most else ("standard deviation", spreads)
    return Shift(feature, distance, f"the {name} of {feature} moved from {before:.4g} to {after:.4g}", before, after)


def far_out(feature: str, distance: float, then: Values, now: Values) -> list[Shift]:
    """Find a value too new to show in a histogram, yet far enough out to throw a scaled model."""
    then, now = then[~np.isnan(then)], now[~np.isnan(now)]
    if not len(then) or not len(now):
        return []
    mean = float(then.mean())
    value = float(now[np.abs(now - mean).argmax()])
    if then.min() <= value <= then.max() or abs(value - mean) <= 10 * then.std():
        return []
    return [Shift(feature, distance, f"{feature} has reached {value:.4g}, from a mean of {mean:.4g}", mean, value)]

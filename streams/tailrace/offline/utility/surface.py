"""What a prediction is worth, from -1 to 1. A utility is a function of true and predicted values that broadcasts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import LinearNDInterpolator, NearestNDInterpolator
from scipy.spatial import QhullError

from tailrace.offline.choices import Extremes
from tailrace.offline.errors import Unsuitable

Floats = NDArray[np.float64]
Utility = Callable[[Any, Any], Floats]


@dataclass(frozen=True)
class ExtremesUtility:
    """Rewards accurate predictions of extreme values, and charges for missed extremes and false alarms.

    Relevance rises from 0 at `typical` to 1 at `low` and at `high`; a side that is None has none. `border` parts the
    two sides. `miss_weight` is the share of the charge that falls on missed extremes, the paper's p.

    >>> utility = ExtremesUtility.from_sample([1, 2, 3, 4, 5, 6, 7, 8, 30], miss_weight=0.8)
    >>> utility.typical, utility.high, utility.relevance([5, 6.5, 30]).tolist()
    (5.0, 8.0, [0.0, 0.5, 1.0])
    >>> utility([30, 30, 5], [30, 5, 30]).round(2).tolist()
    [1.0, -0.8, -0.2]

    Ribeiro's surface, as used by Branco, Torgo and Ribeiro, "MetaUtil", 2018.
    """

    typical: float
    border: float
    low: float | None
    high: float | None
    miss_weight: float = 0.5

    @classmethod
    def from_sample(
        cls,
        y: Any,
        miss_weight: float = 0.5,
        extremes: Extremes = "both",
        low: float | None = None,
        high: float | None = None,
    ) -> Self:
        """Unless `low` or `high` is given, take the whiskers of the box plot, on the sides that have outliers."""
        values = np.sort(np.asarray(y, float))
        median = float(np.median(values))
        if low is None and high is None:
            mirrored = None if extremes == "high" else _upper_whisker(-values[::-1])
            low = None if mirrored is None else -mirrored
            high = None if extremes == "low" else _upper_whisker(values)
        if low is None and high is None:
            raise Unsuitable("the target has no outliers to take as its extremes; say where they start, as low or high")
        if (low is not None and low >= median) or (high is not None and high <= median):
            raise Unsuitable(f"low must be below the target's median of {median:g}, and high above it")
        far_end = values[0] if low is None else values[-1] if high is None else median
        return cls(median, float(median + far_end) / 2, low, high, miss_weight)

    def relevance(self, values: Any) -> Floats:
        away = np.asarray(values, float) - self.typical
        reach = np.max([away / (end - self.typical) for end in (self.low, self.high) if end is not None], axis=0)
        reach = np.clip(reach, 0, 1)
        return np.asarray(reach**2 * (3 - 2 * reach))

    def __call__(self, truth: Any, predicted: Any) -> Floats:
        truth, predicted = np.asarray(truth, float), np.asarray(predicted, float)
        low, high = (np.nan if end is None else end for end in (self.low, self.high))
        on_high_side = truth >= self.border
        near, far = np.where(on_high_side, high, low), np.where(on_high_side, low, high)
        tolerated = 2 * np.abs(np.where(np.isnan(near), far, near) - self.border)
        inwards = np.where(on_high_side, predicted < truth, predicted > truth)
        loss = np.abs(truth - predicted)
        benefit_ends = np.where(inwards, np.minimum(tolerated, np.abs(truth - self.border)), tolerated)
        cost_peaks = np.where(inwards, np.fmin(tolerated, np.abs(truth - far)), tolerated)
        matters, alarms = self.relevance(truth), self.relevance(predicted)
        stake = self.miss_weight * matters + (1 - self.miss_weight) * alarms
        return np.asarray(matters * (1 - _share(loss, benefit_ends)) - stake * _share(loss, cost_peaks))


def _share(loss: Floats, limit: Floats) -> Floats:
    return np.asarray(np.divide(loss, limit, out=np.ones(np.shape(loss)), where=loss < limit))


def _upper_whisker(values: Floats) -> float | None:
    """Of sorted values, by Tukey's hinges. None if nothing lies beyond it."""
    half = (len(values) + 1) // 2
    lower, upper = np.median(values[:half]), np.median(values[-half:])
    whisker = values[values <= upper + 1.5 * (upper - lower)][-1]
    if whisker == values[-1]:
        return None
    # Where most values are equal, the whisker falls on the median itself.
    return float(max(whisker, values[values > np.median(values)][0]))


class InterpolatedUtility:
    """Joins rows of (true value, prediction, utility) linearly. Outside them, the nearest row holds.

    >>> InterpolatedUtility([[0, 0, 0], [0, 10, -0.2], [10, 0, -1], [10, 10, 1]])([10, 20], [5, 20]).round(2).tolist()
    [0.0, 1.0]
    """

    def __init__(self, points: Any) -> None:
        points = np.asarray(points, float)
        if len(points) < 3 or np.abs(points[:, 2]).max() > 1:
            raise Unsuitable("a utility surface needs at least 3 points, with utilities from -1 to 1")
        try:
            self._inside = LinearNDInterpolator(points[:, :2], points[:, 2])
        except QhullError:
            raise Unsuitable("the points of a utility surface must not all lie on one line") from None
        self._outside = NearestNDInterpolator(points[:, :2], points[:, 2])

    def __call__(self, truth: Any, predicted: Any) -> Floats:
        inside = self._inside(truth, predicted)
        return np.asarray(np.where(np.isnan(inside), self._outside(truth, predicted), inside))

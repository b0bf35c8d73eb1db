"""Turns a column of numbers or categories into terms for a regression."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
OTHER = "(other)"
_MOST_CATEGORIES, _FEWEST_ROWS = 30, 5
_FEWEST_VALUES_TO_BEND = 3
_KNOTS, _MANY_KNOTS = (0.05, 0.35, 0.65, 0.95), (0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)


def tamed(numbers: Floats) -> Floats:
    """Pull in values far beyond the 1st and 99th percentiles, so that one reading of 9999 decides no regression."""
    low, high = np.quantile(numbers, [0.01, 0.99], method="inverted_cdf")
    return numbers.clip(2 * low - high, 2 * high - low) if low < high else numbers


class Column:
    """`terms(values)` has `straight` terms, and then for a number two that let its effect bend, or more if `supple`.

    A category has a term for each of its `levels` but the commonest. A gap counts as the column's mean.
    """

    def __init__(self, values: "pd.Series[Any]", supple: bool = False) -> None:
        known = values.dropna()
        self.numeric = pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)
        self.levels: list[Any] = []
        if self.numeric:
            numbers = tamed(known.to_numpy(float)) if len(known) else np.zeros(1)
            self._limits = numbers.min(), numbers.max()
            self._mean, self._scale = numbers.mean(), numbers.std() or 1.0
            distinct = np.unique(numbers)
            shares = _MANY_KNOTS if supple else _KNOTS
            knots = distinct if len(distinct) <= len(shares) else np.unique(np.quantile(numbers, shares))
            self._knots = (knots - self._mean) / self._scale
            self.straight = int(len(distinct) > 1)
        else:
            counts = known.astype(str).value_counts().sort_index().sort_values(ascending=False, kind="stable")
            common = counts[counts >= _FEWEST_ROWS][:_MOST_CATEGORIES]
            rest = counts.sum() - common.sum()
            self.levels = [*common.index, *[OTHER] * int(rest >= _FEWEST_ROWS)]
            self._means = np.append(common, rest)[1 : len(self.levels)] / max(len(known), 1)
            self.straight = len(self._means)

    def terms(self, values: "pd.Series[Any]") -> Floats:
        if not self.straight:
            return np.empty((len(values), 0))
        if not self.numeric:
            named = values.astype(str)
            levels = named.where(named.isin(self.levels), OTHER).to_numpy(object)
            marks = levels[:, None] == np.array(self.levels[1:], object)
            return np.array(np.where(values.isna().to_numpy()[:, None], self._means, marks), float)
        x = np.nan_to_num((values.to_numpy(float, na_value=np.nan).clip(*self._limits) - self._mean) / self._scale)
        if len(self._knots) < _FEWEST_VALUES_TO_BEND:
            return np.column_stack([x])
        # A natural cubic spline (Hastie et al., The Elements of Statistical Learning, section 5.2.1).
        cubes = np.maximum(x[:, None] - self._knots, 0) ** 3
        slopes = (cubes[:, :-1] - cubes[:, -1:]) / (self._knots[-1] - self._knots[:-1])
        return np.column_stack([x, slopes[:, :-1] - slopes[:, -1:]])

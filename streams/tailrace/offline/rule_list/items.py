"""The conditions that rules are made of."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_MOST_CODES = 60


class Item(NamedTuple):
    """Holds if low < value <= high. With NaN bounds, it holds if the value is missing."""

    column: int
    low: float
    high: float

    def holds(self, rows: Floats) -> NDArray[np.bool_]:
        values = rows[:, self.column]
        return np.isnan(values) if math.isnan(self.low) else (self.low < values) & (values <= self.high)

    @property
    def is_equality(self) -> bool:
        return self.low == math.nextafter(self.high, -math.inf)


def make_items(rows: Floats, bins: int, negations: bool) -> list[Item]:
    """List equalities first, so that of two items that cover the same rows the plainer is kept."""
    items = [item for column in range(rows.shape[1]) for item in _items_of(column, rows[:, column], bins, negations)]
    return sorted(items, key=lambda item: (not item.is_equality, item.high == 0))


def _items_of(column: int, values: Floats, bins: int, negations: bool) -> list[Item]:
    known = values[~np.isnan(values)]
    items = [Item(column, math.nan, math.nan)] if len(known) < len(values) else []
    distinct = np.unique(known)
    is_flag = set(distinct[:3].tolist()) <= {0.0, 1.0}
    if len(distinct) <= 2 or (len(distinct) <= _MOST_CODES and (distinct % 1 == 0).all()):
        codes = [value for value in distinct.tolist() if value or negations or not is_flag]
        items += [Item(column, math.nextafter(code, -math.inf), code) for code in codes]
    for cut in _cuts(known, distinct, bins) if len(distinct) > 2 else ():
        items += [Item(column, -math.inf, cut), Item(column, cut, math.inf)]
    return items


def _cuts(known: Floats, distinct: Floats, bins: int) -> list[float]:
    """Cut into bins of equal frequency, at numbers that are short to read."""
    if len(distinct) <= bins:
        return [float(value) for value in distinct[:-1]]
    cuts = np.unique(np.quantile(known, np.arange(1, bins) / bins, method="lower"))
    digits = 1 - math.floor(math.log10(np.diff(cuts).min() if len(cuts) > 1 else np.diff(distinct).min()))
    return sorted({round(cut, max(digits, 0)) for cut in cuts.tolist()})

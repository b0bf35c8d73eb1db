"""Encodes a table of numbers and categories for an estimator."""

from collections import Counter
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tailrace.offline.saved.encoding import Encoding, Feature, level

__all__ = ["TableEncoder"]


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turns a data frame into floats, by an `encoding_` that a saved model can keep.

    A numeric column is scaled to unit variance (`standard`), to [0, 1] (`range`) or not at all, and with `fill` its
    gaps take the median. Any other column gets a column of 0 and 1 for each of its `max_levels` commonest values.

    >>> table = pd.DataFrame({"size": [1.0, None, 3.0], "shop": ["a", "b", "a"]})
    >>> encoder = TableEncoder().fit(table)
    >>> encoder.get_feature_names_out().tolist(), encoder.transform(table)[1].tolist()
    (['size', 'shop = a', 'shop = b'], [2.0, 0.0, 1.0])
    """

    def __init__(
        self, scale: Literal["standard", "range"] | None = None, fill: bool = True, max_levels: int = 100
    ) -> None:
        self.scale = scale
        self.fill = fill
        self.max_levels = max_levels

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.encoding_ = Encoding([self._feature(str(name), _values(column)) for name, column in X.items()])
        return self

    def transform(self, X: pd.DataFrame) -> NDArray[np.float64]:
        check_is_fitted(self)
        columns = {str(name): column for name, column in X.items()}
        return np.hstack([feature.encode(_values(columns[feature.name])) for feature in self.encoding_.features])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        names = [name if value is None else f"{name} = {value}" for name, value in self.encoding_.columns()]
        return np.array(names, dtype=object)

    def _feature(self, name: str, values: NDArray[np.float64] | list[Any]) -> Feature:
        if isinstance(values, list):
            counts = Counter(filter(None, map(level, values)))
            return Feature(name, sorted(value for value, _ in counts.most_common(self.max_levels)))
        known = values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)
        spread = float(np.ptp(known))
        centre, scale = 0.0, 1.0
        if self.scale == "standard":
            centre, scale = float(known.mean()), float(known.std()) if spread else 1.0
        elif self.scale == "range":
            centre, scale = float(known.min()), spread
        return Feature(name, None, float(np.median(known)) if self.fill else None, centre, scale or 1.0)


def _values(column: "pd.Series[Any]") -> NDArray[np.float64] | list[Any]:
    if column.dtype.kind in "fiu":
        return column.to_numpy(dtype=float, na_value=np.nan)
    return [None if gap else value for value, gap in zip(column.tolist(), column.isna().tolist(), strict=True)]

"""How erratic the long values of a series of durations are. It describes typing, and is no diagnosis."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tailrace.offline.errors import Unsuitable
from tailrace.offline.sequences import Floats, SequenceEstimator

__all__ = ["HoldVariability"]

Statistic = Literal["macd", "std", "mean"]


class HoldVariability(TransformerMixin, SequenceEstimator):
    """Turns each recording of hold times into one number, in the unit of the holds.

    `macd` is the mean absolute difference of consecutive holds that both lie between the recording's `low` and `high`
    quantiles, from Milne and others, "Less is More", 2018. `std` and `mean` are its baselines. NaN marks a hold that
    is left out, whose neighbours do not become a pair. A recording with no pair scores NaN.

    >>> HoldVariability().fit_transform([[1, 1, 1, 1, 1, 8, 9, 1, 7, 10], [9, 1, 1, 1, 9]]).tolist()
    [[2.0], [nan]]
    """

    def __init__(self, low: float = 0.6, high: float = 1.0, statistic: Statistic = "macd") -> None:
        self.low = low
        self.high = high
        self.statistic = statistic

    def fit(self, X: Any, y: Any = None) -> Self:
        if not 0 <= self.low < self.high <= 1:
            raise Unsuitable(f"expected quantiles with 0 <= low < high <= 1, got {self.low} and {self.high}")
        if self.statistic not in ("macd", "std", "mean"):
            raise Unsuitable(f"the statistic is 'macd', 'std' or 'mean', not {self.statistic!r}")
        self.n_recordings_ = len(self._sequences(X, fitting=True, gaps=True))
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.array([[self._score(holds)] for holds in self._sequences(X, fitting=False, gaps=True)])

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array([self.statistic], dtype=object)

    def _score(self, holds: Floats) -> float:
        if holds.ndim != 1:
            raise Unsuitable(f"a recording is one list of durations, not an array of the shape {holds.shape}")
        known = holds[~np.isnan(holds)]
        if not len(known):
            return np.nan
        if self.statistic != "macd":
            return float(known.std() if self.statistic == "std" else known.mean())
        least, most = np.quantile(known, [self.low, self.high])
        inside = (holds >= least) & (holds <= most)
        changes = np.abs(np.diff(holds))[inside[1:] & inside[:-1]]
        return float(changes.mean()) if len(changes) else np.nan

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

"""Ranks algorithms for a data set as they ranked on the most similar past ones."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

Floats = NDArray[np.float64]


class AlgorithmRanker(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Predicts each algorithm's mean rank among the `n_neighbors` nearest data sets.

    A row is a data set: its statistics, then in the last `n_trials` columns each algorithm's score in a cheap trial,
    higher being better. NaN is a value not measured. The target has each algorithm's true rank, 1 being the best.

    >>> past = [[0.1, 0.30, 0.20], [0.2, 0.09, 0.01], [5.0, 0.10, 0.40]]
    >>> ranker = AlgorithmRanker(n_neighbors=1, n_trials=2).fit(past, [[1, 2], [1, 2], [2, 1]])
    >>> ranker.predict([[4.0, 0.01, 0.02], [0.0, np.nan, np.nan]]).tolist()
    [[2.0, 1.0], [1.0, 2.0]]

    Cunha, Soares and de Carvalho, "CF4CF-META: Hybrid Collaborative Filtering Algorithm Selection Framework", 2018.
    """

    def __init__(self, n_neighbors: int = 5, n_trials: int = 0) -> None:
        self.n_neighbors = n_neighbors
        self.n_trials = n_trials

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan", multi_output=True, y_numeric=True)
        statistics, self.trials_ = self._split(X)
        self.scaler_ = StandardScaler().fit(statistics)
        self.statistics_, self.ranks_ = self.scaler_.transform(statistics), np.asarray(y, float)
        return self

    def neighbours(self, X: Any) -> NDArray[np.intp]:
        """Return the positions of the nearest past data sets, nearest first."""
        check_is_fitted(self)
        statistics, trials = self._split(
            validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")
        )
        distances = map(self._distances, self.scaler_.transform(statistics), trials)
        return np.array([np.argsort(each, kind="stable")[: self.n_neighbors] for each in distances])

    def predict(self, X: Any) -> Floats:
        nearest = self.neighbours(X)
        return np.asarray(self.ranks_[nearest].mean(axis=1))

    def _split(self, rows: Floats) -> list[Floats]:
        return np.hsplit(rows, [rows.shape[1] - self.n_trials])

    def _distances(self, statistics: Floats, trials: Floats) -> Floats:
        """Past trials are ranked over just the algorithms that were tried now, so that the ratings compare."""
        gaps = self.statistics_ - statistics
        if (tried := ~np.isnan(trials)).sum() > 1:
            gaps = np.hstack([gaps, _ratings(self.trials_[:, tried]) - _ratings(trials[None, tried])])
        known = (~np.isnan(gaps)).sum(axis=1)
        return np.where(known > 0, np.nansum(gaps**2, axis=1) / np.maximum(known, 1), np.inf)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _ratings(scores: Floats) -> Floats:
    """Rate the best of each row 5 and the worst 1. A past trial that is missing counts as the worst."""
    positions = rankdata(-np.nan_to_num(scores, nan=-np.inf), axis=1)
    return np.asarray(5 - 4 * (positions - 1) / (scores.shape[1] - 1))

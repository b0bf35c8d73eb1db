"""MetaUtil: an ordinary regressor, trained on the targets that have the highest expected utility."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.choices import Extremes
from tailrace.offline.regressors import make_regressor
from tailrace.offline.saved.parts import Chain, Largest, LeafMeans, Linear, Part, Trees
from tailrace.offline.utility.surface import ExtremesUtility, Floats, Utility


class UtilityRegressor(RegressorMixin, BaseEstimator):
    """Replaces each training target by the value of highest expected utility, and fits `estimator` to those.

    `utility` is a function of true and predicted values. Without one, `ExtremesUtility.from_sample` makes it from the
    training targets, `miss_weight`, `extremes`, `low` and `high`. The target's distribution at a row is that of the
    training rows in the same leaves of `density_trees` bootstrapped trees. The candidates are `grid` even steps over
    the target's range, and as many quantiles. `targets_` holds the new targets.

    >>> X, y = np.zeros((100, 1)), np.repeat([1.0, 2.0, 3.0, 20.0], [30, 30, 25, 15])
    >>> model = UtilityRegressor(high=20, miss_weight=0.9, random_state=0).fit(X, y)
    >>> y.mean().item(), model.predict([[0]]).tolist()
    (4.65, [20.0])

    Branco, Torgo and Ribeiro, "MetaUtil: Meta Learning for Utility Maximization in Regression", 2018.
    """

    def __init__(
        self,
        estimator: Any = None,
        utility: Utility | None = None,
        miss_weight: float = 0.5,
        extremes: Extremes = "both",
        low: float | None = None,
        high: float | None = None,
        density_trees: int = 50,
        grid: int = 50,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.utility = utility
        self.miss_weight = miss_weight
        self.extremes = extremes
        self.low = low
        self.high = high
        self.density_trees = density_trees
        self.grid = grid
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        y = y.astype(float)
        self.utility_ = self.utility or ExtremesUtility.from_sample(
            y, self.miss_weight, self.extremes, self.low, self.high
        )
        quantiles = np.quantile(y, np.linspace(0, 1, self.grid), method="nearest")
        self.candidates_ = np.union1d(np.linspace(y.min(), y.max(), self.grid), quantiles)
        # Among values of equal utility, the most accurate wins.
        errors = np.abs(y[:, None] - self.candidates_) / (np.ptp(y) or 1)
        self.worth_ = self.utility_(y[:, None], self.candidates_) - 1e-6 * errors
        self.density_ = RandomForestRegressor(
            self.density_trees, min_samples_leaf=3, max_features=0.8, random_state=self.random_state
        ).fit(X, y)
        self.leaves_ = self.density_.apply(X)
        self.targets_ = self._best_in(self.leaves_)
        estimator = make_regressor("forest", self.random_state) if self.estimator is None else clone(self.estimator)
        self.estimator_ = estimator.fit(X, self.targets_)
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict(validate_data(self, X, reset=False)))

    def best_values(self, X: Any) -> Floats:
        """Maximise the expected utility for these rows directly (UtilOptim), without the fitted estimator."""
        check_is_fitted(self)
        return self._best_in(self.density_.apply(validate_data(self, X, reset=False)))

    def best_values_part(self) -> Part:
        """Give `best_values` in the form that can be saved."""
        trees = Trees.from_sklearn(self.density_)
        nodes = (self.leaves_ + trees.roots).ravel()
        members = np.argsort(nodes, kind="stable") // len(trees.roots)
        starts = np.append(0, np.bincount(nodes, minlength=len(trees.left)).cumsum())
        pick = Linear(self.candidates_[:, None], np.zeros(1))
        return Chain([LeafMeans(trees, members, starts, self.worth_), Largest(), pick])

    def _best_in(self, leaves: Any) -> Floats:
        expected, rows = np.zeros((len(leaves), len(self.candidates_))), np.arange(len(self.leaves_))
        for trained, asked in zip(self.leaves_.T, leaves.T, strict=True):
            members = csr_array((1 / np.bincount(trained)[trained], (trained, rows)))
            expected += (members @ self.worth_)[asked]
        return np.asarray(self.candidates_[expected.argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags

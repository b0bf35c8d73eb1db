"""The ordinary regressors that other methods are built on, each of which can be saved."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.choices import Learner
from tailrace.offline.errors import Unsuitable
from tailrace.offline.ordinary import OrdinaryRegressor
from tailrace.offline.saved import Chain, Kernel, Linear, Part, Trees

MOST_SVR_ROWS = 8000


def make_regressor(name: Learner, seed: int | None) -> Any:
    """`ridge` and `svr` expect standardised features."""
    return {
        "ridge": RidgeCV(np.logspace(-2, 5, 15)),
        "svr": KernelSVR(),
        "forest": RandomForestRegressor(min_samples_leaf=2, max_features=0.8, random_state=seed),
        "tree": DecisionTreeRegressor(max_leaf_nodes=32, min_samples_leaf=5, random_state=seed),
    }[name]


def regressor_part(model: Any) -> Part:
    """Give a fitted regressor of one of those kinds, or an ordinary one, in the form that can be saved."""
    if isinstance(model, OrdinaryRegressor):
        return model.as_part()
    if isinstance(model, KernelSVR):
        return model.function_
    if isinstance(model, RandomForestRegressor | DecisionTreeRegressor):
        return Trees.from_sklearn(model)
    return Linear(model.coef_.reshape(-1, 1), np.atleast_1d(model.intercept_))


class KernelSVR(RegressorMixin, BaseEstimator):
    """RBF support vector regression on a standardised target. One matrix product makes the whole kernel."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        if len(X) > MOST_SVR_ROWS:
            raise Unsuitable(f"svr is quadratic, and {len(X):,} rows are more than its limit of {MOST_SVR_ROWS:,}")
        gamma, centre, spread = 1 / X.shape[1], y.mean(), y.std() or 1.0
        svr = SVR(kernel="precomputed").fit(Kernel(X, gamma)(X), (y - centre) / spread)
        output = Linear(spread * svr.dual_coef_.T, spread * svr.intercept_ + centre)
        self.function_ = Chain([Kernel(X[svr.support_], gamma), output])
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self.function_(validate_data(self, X, reset=False, dtype=np.float64))[:, 0]

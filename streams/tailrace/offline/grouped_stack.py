"""Stacks regressors that each see one group of columns."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.choices import Combiner
from tailrace.offline.errors import Unsuitable
from tailrace.offline.parallel import in_parallel
from tailrace.offline.regressors import make_regressor, regressor_part
from tailrace.offline.saved import Chain, Columns, Linear, Part, Sum

__all__ = ["GroupedStack"]

Floats = NDArray[np.float64]


class GroupedStack(RegressorMixin, BaseEstimator):
    """Fits each of `estimators` to each group of columns in each fold, and learns how far to trust each.

    `column_groups` names the group of every column. Without it there is one group, which is the paper's framework A.
    A combiner is fitted to each fold's held-out predictions. A new row's predictions are averaged over the folds'
    models, and weighted by `weights_`, the mean of the combiners, with a row for each of `groups_`. The default
    estimators are ridge and support vector regression, which expect standardised features.

    >>> X = np.random.default_rng(0).normal(size=(100, 4))
    >>> stack = GroupedStack(["a", "a", "b", "b"], [RidgeCV()], random_state=0).fit(X, X[:, 0] - X[:, 1])
    >>> stack.groups_.tolist(), stack.weights_.round(1).tolist()
    (['a', 'b'], [[1.0], [0.0]])

    Orhobor, Alexandrov and King, "Predicting Rice Phenotypes with Meta-learning", 2018.
    """

    def __init__(
        self,
        column_groups: Sequence[Any] | None = None,
        estimators: Sequence[Any] | None = None,
        combiner: Combiner = "non-negative",
        folds: int = 5,
        random_state: int | None = None,
    ) -> None:
        self.column_groups = column_groups
        self.estimators = estimators
        self.combiner = combiner
        self.folds = folds
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, groups: Any = None, progress: Callable[[Collection[Any]], Iterable[Any]] = iter
    ) -> Self:
        """Rows with the same value in `groups` are related, and stay in one fold."""
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        names = np.zeros(X.shape[1], int) if self.column_groups is None else np.asarray(self.column_groups)
        if len(names) != X.shape[1]:
            raise Unsuitable(f"column_groups names {len(names)} columns, and there are {X.shape[1]}")
        self.groups_ = names[np.sort(np.unique(names, return_index=True)[1])]
        estimators = self.estimators or [make_regressor("ridge", None), make_regressor("svr", None)]
        self.columns_ = [np.flatnonzero(names == name) for name in self.groups_ for _ in estimators]
        folds = self._folds(X, np.arange(len(X)) if groups is None else groups)
        # The combiners have no intercept.
        self.intercept_ = float(y.mean())
        centred = y - self.intercept_
        members = list(zip(list(estimators) * len(self.groups_), self.columns_, strict=True))
        fitted = in_parallel(partial(_fit_members, members, X, centred), [train for train, _ in folds])
        self.models_: list[list[Any]] = []
        weights = []
        for (_, test), models in zip(progress(folds), fitted, strict=True):
            self.models_.append(models)
            weights.append(_combine(self.combiner, self._outputs(models, X[test]), centred[test]))
        self.weights_ = np.mean(weights, axis=0).reshape(len(self.groups_), -1)
        return self

    def member_predictions(self, X: Any) -> Floats:
        """Give what each estimator makes of each group, less `intercept_`, as (rows, groups, estimators)."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        outputs = np.mean([self._outputs(models, X) for models in self.models_], axis=0)
        return np.asarray(outputs).reshape(len(X), *self.weights_.shape)

    def predict(self, X: Any) -> Floats:
        return np.asarray((self.member_predictions(X) * self.weights_).sum(axis=(1, 2)) + self.intercept_)

    def as_part(self) -> Part:
        """Give the fitted stack in the form that can be saved. Models of no weight are left out."""
        shares = self.weights_.ravel() / len(self.models_)
        terms = [
            Chain([Columns(columns), regressor_part(model), Linear(np.array([[share]]), np.zeros(1))])
            for models in self.models_
            for model, columns, share in zip(models, self.columns_, shares, strict=True)
            if share
        ]
        return Sum([Linear(np.zeros((self.n_features_in_, 1)), np.array([self.intercept_])), *terms])

    def _folds(self, X: Floats, groups: Any) -> list[Any]:
        if (units := len(set(groups))) < self.folds:
            raise Unsuitable(f"there are too few unrelated rows for {self.folds} folds: {units}")
        if self.combiner != "average" and len(X) / self.folds <= len(self.columns_):
            raise Unsuitable(
                f"each combiner would learn {len(self.columns_):,} weights from {len(X) // self.folds:,} rows;"
                " use fewer folds, groups or learners, or the combiner 'average'"
            )
        return list(GroupKFold(self.folds, shuffle=True, random_state=self.random_state).split(X, groups=groups))

    def _outputs(self, models: list[Any], X: Floats) -> Floats:
        pairs = zip(models, self.columns_, strict=True)
        return np.column_stack([model.predict(X[:, columns]) for model, columns in pairs])


def _fit_members(members: list[tuple[Any, Any]], X: Floats, y: Floats, rows: NDArray[np.intp]) -> list[Any]:
    return [clone(each).fit(X[np.ix_(rows, columns)], y[rows]) for each, columns in members]


def _combine(combiner: Combiner, outputs: Floats, y: Floats) -> Any:
    match combiner:
        case "non-negative":
            return nnls(outputs, y)[0]
        case "least-squares":
            return np.linalg.lstsq(outputs, y)[0]
        case "ridge":
            return RidgeCV(np.logspace(-2, 3, 11) * (y.var() or 1), fit_intercept=False).fit(outputs, y).coef_
        case "average":
            return np.full(outputs.shape[1], 1 / outputs.shape[1])
    raise ValueError(f"combiner must be non-negative, least-squares, ridge or average, not {combiner!r}")

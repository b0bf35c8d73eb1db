"""Predicts sets of labels, by a dynamic chain on random trees or by an ordinary forest."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.choices import SetDistance
from tailrace.offline.errors import Unsuitable
from tailrace.offline.multilabel.growing import grow
from tailrace.offline.multilabel.sets import Floats, Sets, agreement, as_sets
from tailrace.offline.saved import LabelChain, Trees
from tailrace.offline.saved.parts import Indexes

CUTS = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.6)
_MOST_CHECKED = 300
_MOST_LEAVES = 2000


class _SetClassifier(ClassifierMixin, BaseEstimator):
    """`y` has a column of 0 and 1 for each label. A label is predicted if its probability is at least `cut_`."""

    cut_: float
    trees_: Any

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(self.trees_(validate_data(self, X, reset=False, dtype=float)))

    def predict(self, X: Any) -> Sets:
        return self.predict_proba(X) >= self.cut_

    def _read(self, X: Any, y: Any) -> tuple[Floats, Sets]:
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, ensure_min_samples=2)
        sets = as_sets(y)
        self.classes_ = np.arange(sets.shape[1])
        return X, sets

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags


def commonest_labels(y: Sets, measure: SetDistance) -> Sets:
    """Give the set that does best if it is predicted for every row."""
    places = np.argsort(np.argsort(-y.sum(axis=0), kind="stable"))
    return max((places < count for count in range(len(places) + 1)), key=lambda each: agreement(y, each, measure))


def _best_cut(truth: Sets, predict: Callable[[float], Sets], measure: SetDistance) -> float:
    return max(CUTS, key=lambda cut: agreement(truth, predict(cut), measure))


class DynamicChain(_SetClassifier):
    """Decides a row's labels one after another, the surest first, and lets each decision inform the rest.

    After Kulessa and Loza Mencía (2018). `order` fixes one order for all rows instead, on the same trees. Without a
    `cut`, the one that does best by `measure` on a part of the rows is taken.

    >>> X = np.arange(40.0)[:, None]
    >>> DynamicChain(random_state=0).fit(X, np.c_[X < 25, X > 15]).predict([[3], [20]]).tolist()
    [[True, False], [True, True]]
    """

    trees_: LabelChain

    def __init__(
        self,
        n_estimators: int = 100,
        label_share: float = 0.2,
        min_samples_split: int = 5,
        cut: float | None = None,
        measure: SetDistance = "f1",
        order: Sequence[int] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.label_share = label_share
        self.min_samples_split = min_samples_split
        self.cut = cut
        self.measure = measure
        self.order = order
        self.random_state = random_state

    def fit(self, X: Any, y: Any, feature_weight: Any = None) -> Self:
        """`feature_weight` says how often to test each feature, so that a category's columns can count as one."""
        X, y = self._read(X, y)
        if self.order is not None and sorted(self.order) != list(range(y.shape[1])):
            raise Unsuitable(f"order must hold each number from 0 to {y.shape[1] - 1} once")
        weights = np.ones(X.shape[1]) if feature_weight is None else np.asarray(feature_weight, float)
        if weights.shape != X.shape[1:] or weights.min() < 0 or not weights.sum() > 0:
            raise Unsuitable("feature_weight must have a number for each feature, none negative and not all 0")
        random = check_random_state(self.random_state)
        shape = (weights, self.n_estimators, self.label_share, self.min_samples_split, random)
        order = None if self.order is None else np.array(self.order)
        trees = grow(X, y, *shape)
        if self.cut is None:
            checked, rest = np.split(random.permutation(len(X)), [min(_MOST_CHECKED, (len(X) + 2) // 3)])
            trial = grow(X[rest], y[rest], *shape)
            self.cut_ = _best_cut(
                y[checked], lambda cut: replace(trial, cut=cut, order=order)(X[checked]) >= cut, self.measure
            )
        else:
            self.cut_ = float(self.cut)
        self.trees_ = replace(trees, cut=self.cut_, order=order)
        return self

    def decide(self, X: Any) -> tuple[Floats, Indexes]:
        """Give each label's probability at its turn, and each row's labels in the order decided."""
        check_is_fitted(self)
        return self.trees_.decide(validate_data(self, X, reset=False, dtype=float))


class LabelForest(_SetClassifier):
    """One random forest for all labels. Without a `cut`, the best by `measure` on out-of-bag rows is taken."""

    def __init__(
        self,
        n_estimators: int = 100,
        cut: float | None = None,
        measure: SetDistance = "f1",
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.cut = cut
        self.measure = measure
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._read(X, y)
        # On 0 and 1, squared error splits as Gini's index does, and a leaf holds each label's share.
        forest = RandomForestRegressor(
            self.n_estimators,
            max_features="sqrt",
            min_samples_leaf=2,
            max_leaf_nodes=_MOST_LEAVES,
            oob_score=self.cut is None,
            random_state=self.random_state,
        ).fit(X, y if y.shape[1] > 1 else y[:, 0])
        self.trees_ = Trees.from_sklearn(forest)
        if self.cut is None:
            self.cut_ = _best_cut(y, lambda cut: forest.oob_prediction_.reshape(y.shape) >= cut, self.measure)
        else:
            self.cut_ = float(self.cut)
        return self

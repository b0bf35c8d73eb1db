"""The strong ordinary model that a method is set beside: a random forest, or boosted trees on a large table."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.saved import Chain, Linear, Logistic, Part, Shares, Softmax, Trees

_BOOSTING = {"max_iter": 300, "learning_rate": 0.07, "max_leaf_nodes": 15, "early_stopping": True}
# The last limit keeps a saved forest well within what a pipeline takes.
_FOREST = {"min_samples_leaf": 2, "max_leaf_nodes": 1000}
_MOST_ROWS_OF_A_TREE = 10_000


class OrdinaryClassifier(ClassifierMixin, BaseEstimator):
    """With `balanced`, its probabilities are those of equally common classes, which suits balanced accuracy."""

    def __init__(self, boosted: bool = False, balanced: bool = False, random_state: int | None = None) -> None:
        self.boosted = boosted
        self.balanced = balanced
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        # Saved trees round a row to 32 bits, so the boosted ones must see it so too.
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        self.classes_, counts = np.unique(y, return_counts=True)
        self.weights_ = len(y) / counts if self.balanced else np.ones(len(counts))
        if self.boosted:
            self.trees_ = ensemble.HistGradientBoostingClassifier(**_BOOSTING, random_state=self.random_state)
        else:
            self.trees_ = ensemble.RandomForestClassifier(**_FOREST, n_jobs=1, random_state=self.random_state)
        self.trees_.fit(X, y)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        return Shares(self.weights_)(self.trees_.predict_proba(validate_data(self, X, reset=False, dtype=np.float32)))

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def as_part(self) -> Part:
        if not self.boosted:
            return Chain([Trees.from_sklearn(self.trees_), Shares(self.weights_)])
        link = Logistic() if len(self.classes_) == 2 else Softmax()
        return Chain([_boosted_part(self.trees_), link, Shares(self.weights_)])


class OrdinaryRegressor(RegressorMixin, BaseEstimator):
    """The forest also takes several targets at once."""

    def __init__(self, boosted: bool = False, random_state: int | None = None) -> None:
        self.boosted = boosted
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32, y_numeric=True, multi_output=not self.boosted)
        if self.boosted:
            self.trees_ = ensemble.HistGradientBoostingRegressor(**_BOOSTING, random_state=self.random_state)
        else:
            self.trees_ = ensemble.RandomForestRegressor(**_FOREST, n_jobs=1, random_state=self.random_state)
            self.trees_.max_samples = min(len(X), _MOST_ROWS_OF_A_TREE)
        # Breiman's third of the features for each split, which also makes a wide table affordable.
        self.trees_.set_params(max_features=1 / 3 if X.shape[1] > 9 else 1.0).fit(X, y)
        return self

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.trees_.predict(validate_data(self, X, reset=False, dtype=np.float32))

    def as_part(self) -> Part:
        return _boosted_part(self.trees_) if self.boosted else Trees.from_sklearn(self.trees_)


def _boosted_part(model: Any) -> Part:
    """Give the raw scores. scikit-learn has no public view of these trees, so a test compares the predictions."""
    trees = [tree.nodes for each_round in model._predictors for tree in each_round]
    sizes, outputs = [len(tree) for tree in trees], model.n_trees_per_iteration_
    nodes, roots = np.concatenate(trees), np.cumsum([0, *sizes[:-1]])
    left, right = (np.where(nodes["is_leaf"], -1, nodes[side] + np.repeat(roots, sizes)) for side in ("left", "right"))
    values = np.eye(outputs)[np.repeat(np.arange(len(trees)) % outputs, sizes)] * nodes["value"][:, None]
    mean = Trees(roots, nodes["feature_idx"].astype(np.int64), nodes["num_threshold"], left, right, values)
    return Chain([mean, Linear(len(trees) * np.eye(outputs), model._baseline_prediction.ravel())])

"""Clusters visits into ordered states, and describes those by rules."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.errors import Unsuitable

__all__ = ["OrderedStates"]

_Bounds = dict[tuple[int, str], float]


class OrderedStates(ClusterMixin, BaseEstimator):
    """k-means on standardised measures, with states numbered from 0 by their mean of the column `order_by`.

    A gap takes its column's median. `centres_` are in the units of `X`.

    >>> OrderedStates(random_state=0).fit_predict([[41], [22], [70], [36], [20]]).tolist()
    [1, 0, 2, 1, 0]
    """

    def __init__(self, n_clusters: int = 3, order_by: int = 0, descending: bool = False, random_state: Any = None):
        self.n_clusters = n_clusters
        self.order_by = order_by
        self.descending = descending
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
        if not 0 <= self.order_by < X.shape[1]:
            raise Unsuitable(f"order_by is {self.order_by}, but there are {X.shape[1]} columns")
        self._scale = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
        scaled = self._scale.fit_transform(X)
        if (distinct := len(pd.DataFrame(scaled).drop_duplicates())) < self.n_clusters:
            raise Unsuitable(f"{distinct} samples differ, which is too few for {self.n_clusters} states")
        self._kmeans = KMeans(self.n_clusters, n_init=10, random_state=self.random_state).fit(scaled)
        centres = self._scale[-1].inverse_transform(self._kmeans.cluster_centers_)
        order = np.argsort(centres[:, self.order_by] * (-1 if self.descending else 1), kind="stable")
        self._numbers = np.argsort(order)
        self.centres_, self.labels_ = centres[order], self._numbers[self._kmeans.labels_]
        return self

    def predict(self, X: Any) -> NDArray[np.intp]:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")
        return np.asarray(self._numbers[self._kmeans.predict(self._scale.transform(X))])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def state_rules(measures: pd.DataFrame, states: NDArray[np.intp]) -> pd.DataFrame:
    """Describe the states by the leaves of a tree, which has at most two for each state. A gap takes the median."""
    tree = DecisionTreeClassifier(max_leaf_nodes=2 * len(np.unique(states)), min_impurity_decrease=1e-3, random_state=0)
    nodes = tree.fit(measures.fillna(measures.median()).to_numpy(), states).tree_
    rows = [
        (tree.classes_[nodes.value[leaf].argmax()], rule, nodes.n_node_samples[leaf], nodes.value[leaf].max())
        for leaf, rule in _leaves(nodes, list(measures.columns), 0, {})
    ]
    table = pd.DataFrame(rows, columns=["state", "rule", "visits", "precision"])
    return table.sort_values(["state", "visits"], ascending=[True, False])


def _leaves(nodes: Any, names: Sequence[str], node: int, bounds: _Bounds) -> Iterator[tuple[int, str]]:
    if nodes.children_left[node] < 0:
        conditions = (f"{names[column]} {sign} {limit:.6g}" for (column, sign), limit in bounds.items())
        yield node, " and ".join(conditions) or "always"
        return
    for child, sign in ((nodes.children_left[node], "≤"), (nodes.children_right[node], ">")):
        yield from _leaves(nodes, names, child, bounds | {(nodes.feature[node], sign): nodes.threshold[node]})

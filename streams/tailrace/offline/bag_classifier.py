"""Classifies bags of rows by how well each class's autoencoder reproduces them."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.choices import Pooling, Representation
from tailrace.offline.errors import Unsuitable
from tailrace.offline.fitted import layer_parts, logistic_part, scaler_part
from tailrace.offline.ordinary import OrdinaryClassifier
from tailrace.offline.saved.parts import Chain, Join, Largest, Scale, Sum
from tailrace.offline.saved.samples import Pool, Sample

__all__ = ["BagClassifier"]

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
_PATIENCE, _LEAST_GAIN = 4, 0.01


class BagClassifier(ClassifierMixin, BaseEstimator):
    """Learns from bags of rows, when only whole bags have labels.

    Every method takes `bags`, an id for each row; without it each row is a bag. `y` and the predictions repeat a
    bag's value on each of its rows. A denoising autoencoder is trained for each class. A row is represented by their
    signed `errors`, by their bottleneck `code`, or `raw`. With `mean` pooling a logistic regression classifies the
    bag's mean. With `vote` it classifies the rows, and a second one classifies the shares of their votes.

    In the paper's names, errors with mean is MiAECe, errors with vote MiAECi, code with vote MiENC, raw with vote
    NoEncode, and raw with mean SimpleMi. `bottleneck` is a share of the features, and `deep` adds a layer on each side.

    >>> X, bags = [[0, 1], [1, 0], [0, 0], [8, 9], [9, 8], [9, 9]], [1, 1, 2, 3, 3, 4]
    >>> model = BagClassifier(random_state=0).fit(X, list("aaabbb"), bags)
    >>> model.predict([[8, 8], [9, 9]], bags=["new", "new"]).tolist()
    ['b', 'b']

    Kauschke, Mühlhäuser and Fürnkranz, "Leveraging Reproduction-Error Representations for Multi-Instance
    Classification", 2018.
    """

    def __init__(
        self,
        representation: Representation = "errors",
        pooling: Pooling = "vote",
        bottleneck: float = 0.1,
        deep: bool = False,
        noise: float = 0.1,
        dropout: float = 0.0,
        max_epochs: int = 100,
        random_state: int | None = None,
    ) -> None:
        self.representation = representation
        self.pooling = pooling
        self.bottleneck = bottleneck
        self.deep = deep
        self.noise = noise
        self.dropout = dropout
        self.max_epochs = max_epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, bags: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        bag = _numbered(bags, X)
        bag_codes = codes[np.unique(bag, return_index=True)[1]]
        if (mixed := np.flatnonzero(codes != bag_codes[bag])).size:
            raise Unsuitable(f"the bag {str(np.asarray(bags)[mixed[0]])!r} has more than one label")
        random = check_random_state(self.random_state)
        self.scaler_ = StandardScaler().fit(X)
        scaled = self.scaler_.transform(X)
        encoded = range(0 if self.representation == "raw" else len(self.classes_))
        self.autoencoders_ = [self._train_autoencoder(scaled[codes == code], random) for code in encoded]
        rows = self._represent(scaled)
        if self.pooling == "vote":
            self.row_model_ = _logistic().fit(rows, codes, logisticregression__sample_weight=1 / np.bincount(bag)[bag])
        self.bag_model_ = _logistic().fit(self._pool(rows, bag), bag_codes)
        return self

    def predict_proba(self, X: Any, bags: Any = None) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        bag, rows = _numbered(bags, X), self._represent(self.scaler_.transform(X))
        return np.asarray(self.bag_model_.predict_proba(self._pool(rows, bag))[bag])

    def predict(self, X: Any, bags: Any = None) -> NDArray[Any]:
        likeliest = self.predict_proba(X, bags).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def as_part(self) -> Sample:
        """Give the fitted classifier in the form that can be saved, which takes the rows of one bag."""
        layers = [layer_parts(network) for network in self.autoencoders_]
        steps = [scaler_part(self.scaler_)]
        if self.representation == "errors":
            negated = Scale(np.zeros(1), -np.ones(1))
            steps.append(Join([Sum([Chain(each), negated]) for each in layers]))
        elif self.representation == "code":
            steps.append(Join([Chain(each[: (len(each) + 1) // 2]) for each in layers]))
        if self.pooling == "vote":
            steps += [logistic_part(*self.row_model_), Largest()]
        return Sample(Chain([*steps, Pool(["mean"])]), logistic_part(*self.bag_model_))

    def _train_autoencoder(self, rows: Floats, random: np.random.RandomState) -> MLPRegressor:
        width = math.ceil(self.bottleneck * rows.shape[1])
        outer = (width + rows.shape[1]) // 2
        layers = (outer, width, outer) if self.deep else (width,)
        network = MLPRegressor(
            hidden_layer_sizes=layers, batch_size=min(32, len(rows)), learning_rate_init=0.003, random_state=random
        )
        for _ in range(self.max_epochs):
            kept = (random.rand(*rows.shape) >= self.dropout) / (1 - self.dropout)
            noisy = (rows + random.normal(0, self.noise, rows.shape)) * kept
            losses = network.partial_fit(noisy, rows if rows.shape[1] > 1 else rows[:, 0]).loss_curve_
            if len(losses) > _PATIENCE and losses[-1] > (1 - _LEAST_GAIN) * losses[-1 - _PATIENCE]:
                break
        return network

    def _represent(self, rows: Floats) -> Floats:
        match self.representation:
            case "errors":
                return np.hstack([network.predict(rows).reshape(rows.shape) - rows for network in self.autoencoders_])
            case "code":
                return np.hstack([_code(network, rows) for network in self.autoencoders_])
            case "raw":
                return rows
        raise ValueError(f"representation must be 'errors', 'code' or 'raw', not {self.representation!r}")

    def _pool(self, rows: Floats, bag: Indexes) -> Floats:
        if self.pooling == "vote":
            rows = np.eye(len(self.classes_))[self.row_model_.predict(rows)]
        return pd.DataFrame(rows).groupby(bag).mean().to_numpy()


class PooledForest(ClassifierMixin, BaseEstimator):
    """The ordinary model for bags: a random forest on the mean, least and most of each feature in a bag."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: Floats, y: NDArray[Any], bags: Any) -> Self:
        bag = _numbered(bags, X)
        labels = y[np.unique(bag, return_index=True)[1]]
        self.forest_ = OrdinaryClassifier(random_state=self.random_state).fit(self._pool(X, bag), labels)
        self.classes_ = self.forest_.classes_
        return self

    def predict_proba(self, X: Floats, bags: Any) -> Floats:
        bag = _numbered(bags, X)
        return self.forest_.predict_proba(self._pool(X, bag))[bag]

    def as_part(self) -> Sample:
        return Sample(Pool(["mean", "least", "most"]), self.forest_.as_part())

    def _pool(self, X: Floats, bag: Indexes) -> Floats:
        by_bag = pd.DataFrame(X).groupby(bag)
        return np.hstack([by_bag.mean(), by_bag.min(), by_bag.max()])


def _numbered(bags: Any, X: Floats) -> Indexes:
    if bags is None:
        return np.arange(len(X))
    check_consistent_length(X, bags)
    return np.unique(np.asarray(bags), return_inverse=True)[1]


def _logistic() -> Pipeline:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def _code(network: MLPRegressor, rows: Floats) -> Floats:
    for layer in range(len(network.coefs_) // 2):
        rows = np.maximum(rows @ network.coefs_[layer] + network.intercepts_[layer], 0)
    return rows

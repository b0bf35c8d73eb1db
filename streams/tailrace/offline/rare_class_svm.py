"""A least-squares SVM, with synthetic rows of the rare class in front of the class boundary."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.binary import BinaryClassifier
from tailrace.offline.choices import Rebalance
from tailrace.offline.errors import Unsuitable
from tailrace.offline.saved import Chain, Kernel, Linear, Logistic

__all__ = ["RareClassSVM"]

Floats = NDArray[np.float64]
MOST_ROWS = 4000
MOST_SYNTHETIC = 2000
_SMOTE_NEIGHBOURS = 5


class RareClassSVM(BinaryClassifier):
    """LS-SVM for two classes, with barricaded boundary minority oversampling. Standardise the features first.

    A synthetic row lies between a rare and a common row, nearer the rare one. `bbmo2` makes one for each pair whose
    RBF kernel is at least `threshold` (0.8) of the largest. `bbmo1` trains once, and pairs the rows whose multipliers
    are at least `threshold` (0.9) of their class's largest. The best pairs are kept: no more than would even the
    classes, and 2,000 at most. They are in `synthetic_`. `smote`, `weights` and `none` are the usual alternatives.

    `gamma` defaults to 1 / features. Training is cubic and takes up to 4,000 rows; `max_common` samples the common
    class. The probabilities are a logistic function of the score, and are not calibrated.

    >>> svm = RareClassSVM().fit([[0], [1], [2], [3], [4]], [0, 0, 0, 0, 1])
    >>> svm.synthetic_.tolist(), svm.predict([[2.5], [3.6]]).tolist()
    ([[3.625]], [0, 1])

    Partamian, Rizk and Awad, "Barricaded Boundary Minority Oversampling LS-SVM for a Biased Binary Classification",
    2018.
    """

    def __init__(
        self,
        rebalance: Rebalance = "bbmo2",
        threshold: float | None = None,
        kernel: Literal["rbf", "linear"] = "rbf",
        C: float = 10.0,  # noqa: N803
        gamma: float | None = None,
        max_common: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.rebalance = rebalance
        self.threshold = threshold
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.max_common = max_common
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        second = self._is_second_class(y)
        random = check_random_state(self.random_state)
        rare_is_second = bool(second.mean() <= 0.5)
        rare, common = X[second == rare_is_second], X[second != rare_is_second]
        if self.max_common is not None and len(common) > self.max_common:
            common = common[random.choice(len(common), self.max_common, replace=False)]
        check_size(len(rare) + len(common))
        self.rare_class_ = self.classes_[int(rare_is_second)]
        self.gamma_ = self.gamma or 1 / X.shape[1]
        self.synthetic_ = self._synthesise(rare, common, random)
        rare = np.vstack([rare, self.synthetic_])
        multipliers, bias = self._train(rare, common)
        sign = 1 if rare_is_second else -1
        rows, weights, biases = np.vstack([rare, common]), sign * multipliers[:, None], np.array([sign * bias])
        linear = self.kernel == "linear"
        self.function_ = Chain(
            [Linear(rows.T @ weights, biases)] if linear else [Kernel(rows, self.gamma_), Linear(weights, biases)]
        )
        return self

    def decision_function(self, X: Any) -> Floats:
        """A positive score favours the second class."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        return np.concatenate([self.function_(batch)[:, 0] for batch in np.array_split(X, len(X) // 2000 + 1)])

    def predict_proba(self, X: Any) -> Floats:
        return Logistic()(self.decision_function(X)[:, None])

    def as_part(self) -> Chain:
        """Give the fitted classifier in the form that can be saved."""
        return Chain([self.function_, Logistic()])

    def _train(self, rare: Floats, common: Floats) -> tuple[Floats, float]:
        """Return the signed multipliers and the bias, with the rare class positive."""
        rows, sizes = np.vstack([rare, common]), np.array([len(rare), len(common)])
        weights = len(rows) / (2 * sizes) if self.rebalance == "weights" else np.ones(2)
        system = rows @ rows.T if self.kernel == "linear" else Kernel(rows, self.gamma_)(rows)
        system[np.diag_indices(len(rows))] += np.repeat(1 / (self.C * weights), sizes)
        # Eliminating the bias leaves a positive definite system with two right-hand sides.
        sides = np.column_stack([np.repeat([1.0, -1.0], sizes), np.ones(len(rows))])
        for_labels, for_ones = solve(system, sides, assume_a="pos", overwrite_a=True).T
        bias = for_labels.sum() / for_ones.sum()
        return for_labels - bias * for_ones, float(bias)

    def _synthesise(self, rare: Floats, common: Floats, random: np.random.RandomState) -> Floats:
        most = min(len(common) - len(rare), MOST_SYNTHETIC)
        if self.rebalance in ("weights", "none") or most <= 0:
            return rare[:0]
        if self.rebalance == "smote":
            return _smote(rare, most, random)
        strength, threshold = self._pair_strength(rare, common)
        chosen = np.flatnonzero(strength >= (threshold if self.threshold is None else self.threshold))
        chosen = chosen[np.argsort(-strength.flat[chosen], kind="stable")[:most]]
        from_rare, from_common = np.unravel_index(chosen, strength.shape)
        nearness = 0.5 + len(rare) / (2 * len(common))
        return nearness * rare[from_rare] + (1 - nearness) * common[from_common]

    def _pair_strength(self, rare: Floats, common: Floats) -> tuple[Floats, float]:
        """Score each pair of a rare and a common row, 1 for the best. Also return the default threshold."""
        if self.rebalance == "bbmo2":
            squared = euclidean_distances(rare, common, squared=True)
            return np.exp(-self.gamma_ * (squared - squared.min())), 0.8
        if self.rebalance == "bbmo1":
            of_rare, of_common = np.split(self._train(rare, common)[0], [len(rare)])
            return np.minimum.outer(of_rare / of_rare.max(), of_common / of_common.min()), 0.9
        raise ValueError(f"rebalance must be bbmo2, bbmo1, smote, weights or none, not {self.rebalance!r}")


def check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise Unsuitable(
            f"{rows:,} rows are more than the limit of {MOST_ROWS:,}, since training is cubic;"
            " sample the common class with --max-common"
        )


def _smote(rare: Floats, count: int, random: np.random.RandomState) -> Floats:
    if len(rare) == 1:
        return np.repeat(rare, count, axis=0)
    nearest = NearestNeighbors(n_neighbors=min(_SMOTE_NEIGHBOURS, len(rare) - 1)).fit(rare).kneighbors()[1]
    starts = random.randint(len(rare), size=count)
    ends = nearest[starts, random.randint(nearest.shape[1], size=count)]
    return np.asarray(rare[starts] + random.rand(count, 1) * (rare[ends] - rare[starts]))

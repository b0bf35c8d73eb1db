"""COBRAS-TS as an estimator."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import validate_data

from tailrace.offline.choices import Distance
from tailrace.offline.cobras.refinement import Oracle, Refinement
from tailrace.offline.cobras.spaces import ShapeSpace, Space, WarpedSpace
from tailrace.offline.errors import Unsuitable
from tailrace.offline.sequences import Floats

_PAPER_GAMMA = 0.5
_USUAL_LENGTH = 128


class CobrasTS(ClusterMixin, BaseEstimator):
    """Clusters the rows of `X` from at most `questions` answers about pairs.

    `oracle(a, b)` says whether two rows belong together, or returns None to stop. Or else the labels `y` answer, and
    a row labelled -1 is clustered but never asked about. `window` is DTW's band as a share of the length, and
    affinity is exp(-`gamma` * distance). `normalise` removes each series' own level and scale.

    After `fit` there are `labels_`, `answers_` as (a, b, same), and `representatives_`, the rows that stand for the
    super-instances. The method is that of Van Craenendonck, Meert, Dumančić and Blockeel, "COBRAS-TS: A New Approach
    to Semi-supervised Clustering of Time Series", 2018.

    >>> steps = np.linspace(0, 6, 40)
    >>> X = np.array([np.sin(speed * steps + phase) for speed in (1, 2, 4) for phase in (0, 0.1, 0.2)])
    >>> CobrasTS(random_state=0).fit(X, oracle=lambda a, b: (a // 3 == 1) == (b // 3 == 1)).labels_.tolist()
    [0, 0, 0, 1, 1, 1, 0, 0, 0]
    """

    def __init__(
        self,
        questions: int = 50,
        distance: Distance = "dtw",
        window: float = 0.1,
        gamma: float | None = None,
        normalise: bool = True,
        random_state: Any = None,
    ) -> None:
        self.questions = questions
        self.distance = distance
        self.window = window
        self.gamma = gamma
        self.normalise = normalise
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, oracle: Oracle | None = None) -> Self:
        X = validate_data(self, X, dtype=float, order="C")
        askable = np.ones(len(X), bool)
        if oracle is None:
            labels = np.asarray([] if y is None else y)
            askable = labels != -1
            if not askable.any():
                raise Unsuitable("give an oracle, or labels y that can answer for one")
            check_consistent_length(X, labels)
            oracle = label_oracle(labels)
        found = Refinement(self._space(X), oracle, self.questions, askable)
        self.labels_ = found.labels()
        self.answers_ = found.answers
        self.representatives_ = np.array([part.representative for part in found.parts])
        return self

    def fit_predict(self, X: Any, y: Any = None, oracle: Oracle | None = None) -> NDArray[np.intp]:
        return self.fit(X, y, oracle).labels_

    def _space(self, X: Floats) -> Space:
        seed = check_random_state(self.random_state).randint(2**31)
        return make_space(X, self.distance, self.window, self.gamma, self.normalise, seed)


def label_oracle(labels: NDArray[Any]) -> Oracle:
    return lambda a, b: bool(labels[a] == labels[b])


def make_space(
    X: Floats,
    distance: Distance,
    window: float,
    gamma: float | None,
    normalise: bool,
    seed: int,
    show: Callable[[float], None] = lambda _share: None,
) -> Space:
    if distance not in ("dtw", "k-shape"):
        raise Unsuitable(f"the distance is 'dtw' or 'k-shape', not {distance!r}")
    if distance == "k-shape" and not normalise:
        raise Unsuitable("k-shape ignores level and scale; to keep them, use the dtw distance")
    # Without `normalise`, one scale for all keeps their differences, and still lets gamma suit any unit.
    axis = 1 if normalise else None
    spread = np.where(np.ptp(X, axis, keepdims=True) > 0, X.std(axis, keepdims=True), np.inf)
    series = np.ascontiguousarray((X - X.mean(axis, keepdims=True)) / spread)
    if distance == "k-shape":
        return ShapeSpace(series, seed)
    # Distances grow with the root of the length, and would leave long series with no affinity at all.
    gamma = gamma or _PAPER_GAMMA * min(1.0, (_USUAL_LENGTH / X.shape[1]) ** 0.5)
    return WarpedSpace(series, seed, window, gamma, show)

"""Describes a single stroke by Bezier curves, and classifies it."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom
from sklearn.base import ClassifierMixin
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted

from tailrace.offline.errors import Unsuitable
from tailrace.offline.gestures.stateless import Stateless
from tailrace.offline.sequences import Floats, SequenceEstimator

__all__ = ["BezierFeatures", "StrokeClassifier"]

FRAME = 64
_STEPS = 20
_BERNSTEIN = binom.pmf(np.arange(4), 3, np.linspace(0, 1, _STEPS + 1)[:, None])
_SOLVE_INNER = np.linalg.pinv(_BERNSTEIN[:, 1:3])


def resample(stroke: Floats, count: int) -> Floats:
    """Centre a stroke in the frame, keeping its proportions, and space `count` points evenly along it.

    >>> resample(np.array([[5, 0], [6, 0], [9, 0]]), 3).tolist()
    [[0.0, 32.0], [32.0, 32.0], [64.0, 32.0]]
    """
    if stroke.ndim != 2 or stroke.shape[1] != 2 or not len(stroke):
        raise Unsuitable(f"a stroke is a list of (x, y) points, not an array of the shape {stroke.shape}")
    least, size = stroke.min(axis=0), np.ptp(stroke, axis=0)
    framed = ((stroke - least - size / 2) / (size.max() or 1) + 0.5) * FRAME
    along = np.append(0, np.linalg.norm(np.diff(framed, axis=0), axis=1).cumsum())
    wanted = np.linspace(0, along[-1], count)
    return np.column_stack([np.interp(wanted, along, axis) for axis in framed.T])


class BezierFeatures(Stateless):
    """Fits `pieces` joined cubic curves to each stroke, and gives x and y of their 3 * pieces + 1 control points.

    Each piece covers an equal length and has its ends on the stroke. A stroke's place, size and speed play no part;
    its direction and proportions do.
    """

    def __init__(self, pieces: int = 10) -> None:
        self.pieces = pieces

    def transform(self, X: Any) -> Floats:
        if self.pieces < 1:
            raise Unsuitable("a stroke needs at least one piece")
        return np.array([self._controls(each).ravel() for each in self._sequences(list(X), fitting=False)])

    def inverse_transform(self, X: Any) -> Floats:
        """Draw the curves, as (strokes, 20 * pieces + 1, 2)."""
        controls = np.reshape(X, (len(X), -1, 2))
        curves = _BERNSTEIN[:-1] @ controls[:, 3 * np.arange(self.pieces)[:, None] + np.arange(4)]
        return np.concatenate([curves.reshape(len(X), -1, 2), controls[:, -1:]], axis=1)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array([f"{axis}{point}" for point in range(3 * self.pieces + 1) for axis in "xy"], dtype=object)

    def _controls(self, stroke: Floats) -> Floats:
        points = resample(stroke, _STEPS * self.pieces + 1)
        pieces = points[_STEPS * np.arange(self.pieces)[:, None] + np.arange(_STEPS + 1)]
        inner = _SOLVE_INNER @ (pieces - _BERNSTEIN[:, [0, 3]] @ pieces[:, [0, -1]])
        return np.vstack([np.concatenate([pieces[:, :1], inner], axis=1).reshape(-1, 2), points[-1]])


class StrokeClassifier(ClassifierMixin, SequenceEstimator):
    """A one-against-one RBF support vector machine on `BezierFeatures`. `X` is a list of strokes of any lengths.

    `tune` searches around `cost` and the kernel's width, by three folds of the training strokes.

    >>> model = StrokeClassifier().fit([[(0, 0), (9, 0)], [(0, 0), (0, 9)]], ["across", "up"])
    >>> model.predict([[(50, 50), (51, 70), (50, 90)]]).tolist()
    ['up']
    """

    def __init__(self, pieces: int = 10, cost: float = 10.0, tune: bool = False) -> None:
        self.pieces = pieces
        self.cost = cost
        self.tune = tune

    def fit(self, X: Any, y: Any) -> Self:
        features = BezierFeatures(self.pieces).transform(X)
        counts = np.unique(y, return_counts=True)[1]
        if len(counts) < 2:
            raise Unsuitable("the strokes to learn from are all of one class")
        gamma = 1 / (features.shape[1] * (features.var() or 1))
        svm = SVC(C=self.cost, gamma=gamma)
        if self.tune:
            if counts.min() < 3:
                raise Unsuitable("tuning needs at least 3 strokes of each class to learn from")
            # The first of equal scores wins, so the untuned values lead.
            grid = {"C": self.cost * np.array([1, 0.1, 10]), "gamma": gamma * np.array([1, 0.25, 4])}
            self.svm_ = GridSearchCV(svm, grid, cv=3).fit(features, y).best_estimator_
        else:
            self.svm_ = svm.fit(features, y)
        self.classes_ = self.svm_.classes_
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(self.svm_.predict(BezierFeatures(self.pieces).transform(X)))

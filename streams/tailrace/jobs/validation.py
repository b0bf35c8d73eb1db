"""Cross-validates a method and its baselines on the same folds."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics, model_selection
from sklearn.base import clone

from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError
from tailrace.jobs.result import Headline

__all__ = ["ACCURACY", "AUC", "BALANCED_ACCURACY", "R2", "Comparison", "Metric", "cross_validate", "make_folds"]

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True)
class Metric:
    name: str
    score: Callable[[Any, Any], float]
    """Takes the true values and the predictions."""
    higher_is_better: bool = True


ACCURACY = Metric("accuracy", metrics.accuracy_score)
BALANCED_ACCURACY = Metric("balanced accuracy", metrics.balanced_accuracy_score)
R2 = Metric("R²", metrics.r2_score)
AUC = Metric("AUC", lambda truth, chances: metrics.roc_auc_score(truth, chances[:, 1]))
"""For two classes, with `response="predict_proba"`."""


def make_folds(
    y: NDArray[Any], folds: int, seed: int, stratify: bool = False, groups: NDArray[Any] | None = None, repeats: int = 1
) -> list[Fold]:
    """Shuffle rows, or whole `groups`, into pairs of training and test rows."""
    units, what = (len(y), "rows") if groups is None else (len(set(groups.tolist())), "groups")
    if units < folds:
        raise JobError(f"there are too few {what} for {folds} folds: {units}")
    if groups is None:
        splitter = model_selection.StratifiedKFold if stratify else model_selection.KFold
    else:
        splitter = model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold
    rounds = (splitter(folds, shuffle=True, random_state=(seed + repeat) % 2**32) for repeat in range(repeats))
    return [fold for each in rounds for fold in each.split(y, y, groups)]


@dataclass(frozen=True)
class Comparison:
    """Predictions for held-out rows, fold after fold. `rows` are their positions, and `truth` their targets."""

    rows: NDArray[np.intp]
    truth: NDArray[Any]
    predictions: dict[str, NDArray[Any]]
    measured: str
    folds: Sequence[Fold]

    @classmethod
    def of(cls, folds: Sequence[Fold], y: NDArray[Any], predicted: Mapping[str, Sequence[NDArray[Any]]]) -> Self:
        """`predicted` holds each method's predictions for each fold."""
        rows = np.concatenate([test for _, test in folds])
        repeats = max(1, len(rows) // len(y))
        measured = f"{f'{repeats} × ' if repeats > 1 else ''}{len(folds) // repeats}-fold cross-validation"  # noqa: RUF001
        return cls(rows, y[rows], {name: np.concatenate(each) for name, each in predicted.items()}, measured, folds)

    def scores(self, metric: Metric) -> dict[str, float]:
        return {name: float(metric.score(self.truth, each)) for name, each in self.predictions.items()}

    def headline(self, metric: Metric, floor: str | None = None) -> Headline:
        parts = np.split(np.arange(len(self.rows)), np.cumsum([len(test) for _, test in self.folds])[:-1])
        by_fold = {
            name: [_fold_score(metric, self.truth[part], each[part]) for part in parts]
            for name, each in self.predictions.items()
        }
        scores = self.scores(metric)
        return Headline(
            metric.name, scores, self.measured, metric.higher_is_better, by_fold, overlap(self.folds), floor
        )

    def table(self, *wanted: Metric) -> pd.DataFrame:
        columns = {metric.name: list(self.scores(metric).values()) for metric in wanted}
        return pd.DataFrame({"method": list(self.predictions), **columns})


def overlap(folds: Sequence[Fold]) -> float:
    """Divide the test rows by the training rows, for a `Headline`."""
    return sum(len(test) for _, test in folds) / sum(len(train) for train, _ in folds)


def _fold_score(metric: Metric, truth: NDArray[Any], predictions: NDArray[Any]) -> float:
    """A small fold may lack a class, and then has no score."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return float(metric.score(truth, predictions))
        except ValueError:
            return math.nan


def cross_validate(
    context: Context,
    estimators: Mapping[str, Any],
    features: pd.DataFrame | NDArray[Any],
    y: NDArray[Any],
    folds: Sequence[Fold],
    response: str = "predict",
) -> Comparison:
    """Fit a clone of each estimator in each fold. The job's method comes first."""
    tasks = list(product(folds, map(clone, estimators.values())))
    found = context.map(partial(_held_out, features, y, response), tasks, "Cross-validating")
    return Comparison.of(folds, y, {name: found[at :: len(estimators)] for at, name in enumerate(estimators)})


def _held_out(features: pd.DataFrame | NDArray[Any], y: NDArray[Any], response: str, task: tuple[Fold, Any]) -> Any:
    (train, test), estimator = task
    table = features.iloc if isinstance(features, pd.DataFrame) else features
    return getattr(clone(estimator).fit(table[train], y[train]), response)(table[test])

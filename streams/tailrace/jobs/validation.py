"""Cross-validates a method and its baselines on the same folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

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

    def headline(self, metric: Metric) -> Headline:
        scores = {name: float(metric.score(self.truth, each)) for name, each in self.predictions.items()}
        return Headline(metric.name, scores, self.measured, metric.higher_is_better)

    def table(self, *wanted: Metric) -> pd.DataFrame:
        columns = {metric.name: list(self.headline(metric).scores.values()) for metric in wanted}
        return pd.DataFrame({"method": list(self.predictions), **columns})


def cross_validate(
    context: Context,
    estimators: Mapping[str, Any],
    features: pd.DataFrame | NDArray[Any],
    y: NDArray[Any],
    folds: Sequence[Fold],
    response: str = "predict",
) -> Comparison:
    """Fit a clone of each estimator in each fold. The job's method comes first."""
    table = features.iloc if isinstance(features, pd.DataFrame) else features
    parts: dict[str, list[NDArray[Any]]] = {name: [] for name in estimators}
    for (train, test), name in context.steps(list(product(folds, estimators)), "Cross-validating"):
        fitted = clone(estimators[name]).fit(table[train], y[train])
        parts[name].append(getattr(fitted, response)(table[test]))
    rows = np.concatenate([test for _, test in folds])
    repeats = max(1, len(rows) // len(y))
    measured = f"{f'{repeats} × ' if repeats > 1 else ''}{len(folds) // repeats}-fold cross-validation"  # noqa: RUF001
    return Comparison(rows, y[rows], {name: np.concatenate(each) for name, each in parts.items()}, measured)

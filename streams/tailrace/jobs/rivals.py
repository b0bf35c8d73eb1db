"""The strong ordinary model for a table, and the saving of whichever baseline wins."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import BaseDecisionTree

from tailrace.offline.encoder import TableEncoder
from tailrace.offline.ordinary import OrdinaryClassifier, OrdinaryRegressor
from tailrace.offline.saved import SavedModel, Trees

__all__ = ["BOOSTED", "FOREST", "ordinary_classifier", "ordinary_regressor", "savers"]

FOREST, BOOSTED = "random forest", "boosted trees"
# Boosting sets rows of each class aside to know when to stop, and grows a tree for each class in each round.
_LEAST_ROWS, _LEAST_OF_A_CLASS, _MOST_CLASSES = 1000, 100, 10
_TREES = (BaseDecisionTree, RandomForestClassifier, RandomForestRegressor)


def ordinary_classifier(y: NDArray[Any], seed: int, balanced: bool = False) -> dict[str, Pipeline]:
    """Give one model by its name. Ask for a `balanced` one if the metric weighs the classes equally."""
    counts = Counter(y.tolist()).values()
    boosted = len(y) >= _LEAST_ROWS and min(counts) >= _LEAST_OF_A_CLASS and len(counts) <= _MOST_CLASSES
    return {BOOSTED if boosted else FOREST: make_pipeline(TableEncoder(), OrdinaryClassifier(boosted, balanced, seed))}


def ordinary_regressor(y: NDArray[Any], seed: int) -> dict[str, Pipeline]:
    boosted = len(y) >= _LEAST_ROWS
    return {BOOSTED if boosted else FOREST: make_pipeline(TableEncoder(), OrdinaryRegressor(boosted, seed))}


def savers(
    estimators: Mapping[str, Any], features: pd.DataFrame, y: NDArray[Any]
) -> dict[str, Callable[[], SavedModel]]:
    """Make `Result.rivals`, from each pipeline of a `TableEncoder` and an estimator that can be saved."""
    return {
        name: partial(_train, each, features, y)
        for name, each in estimators.items()
        if isinstance(each, Pipeline) and len(each) == 2 and isinstance(each[0], TableEncoder)
        if hasattr(each[1], "as_part") or isinstance(each[1], _TREES)
    }


def _train(pipeline: Pipeline, features: pd.DataFrame, y: NDArray[Any]) -> SavedModel:
    encoder, model = clone(pipeline).fit(features, y)
    part = Trees.from_sklearn(model) if isinstance(model, _TREES) else model.as_part()
    return SavedModel(encoder.encoding_, part, model.classes_.tolist() if is_classifier(model) else None)

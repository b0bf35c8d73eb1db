"""Runs `bag-classifier`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from sklearn.base import clone

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.bag_classifier import Options
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.tabular import class_labels, feature_table
from tailrace.jobs.validation import make_folds
from tailrace.offline.bag_classifier import BagClassifier
from tailrace.offline.encoder import TableEncoder

MOST_CELLS = 50_000_000
_SHOWN = {"errors": "reproduction errors", "code": "autoencoder codes", "raw": "raw rows"}


def run(context: Context, options: Options) -> Result:
    data = context.data.complete(options.bag)
    data.require_rows(2 * options.folds)
    names, bag = np.unique(data.ids(options.bag), return_inverse=True)
    known, labels = _bag_labels(data, options, bag)
    features = feature_table(data, options, used=[options.target, options.bag])
    width = len(TableEncoder().fit(features).encoding_.columns())
    at_most(len(bag) * width * len(set(labels)), MOST_CELLS, "values of errors", "use fewer rows or features")
    y = pd.Series(labels, known, dtype=object).reindex(bag).to_numpy()

    def chances(model: BagClassifier, train: NDArray[np.intp], test: NDArray[np.intp]) -> pd.DataFrame:
        seen, asked = np.isin(bag, train), np.isin(bag, test)
        encoder = TableEncoder().fit(features[seen])
        fitted = clone(model).fit(encoder.transform(features[seen]), y[seen], bag[seen])
        by_row = fitted.predict_proba(encoder.transform(features[asked]), bag[asked])
        return pd.DataFrame(by_row, columns=fitted.classes_).groupby(bag[asked]).first()

    models, folds = _models(options), make_folds(labels, options.folds, options.seed, stratify=True)
    held_out = {
        name: pd.concat(chances(model, known[train], known[test]) for train, test in context.steps(folds, name))
        for name, model in models.items()
    }
    scores = {name: float(np.mean(each.idxmax(axis=1).sort_index() == labels)) for name, each in held_out.items()}
    method, unknown = next(iter(models)), np.setdiff1d(np.arange(len(names)), known)
    parts = [held_out[method], *([chances(models[method], known, unknown)] if unknown.size else [])]
    table = _bag_table(pd.concat(parts).sort_index(), names, bag, dict(zip(known, labels, strict=True)))
    return Result(
        summary=f"Of {len(known):,} labelled bags, {scores[method]:.1%} are classified rightly when held out."
        + f" {len(unknown):,} bags with no label are predicted in bags.csv." * bool(unknown.size),
        headline=Headline("accuracy", scores, f"{options.folds}-fold cross-validation over bags"),
        figures=[_confusion(table)],
        details={"labelled_bags": len(known), "unlabelled_bags": len(unknown)},
        files={"bags.csv": table},
        notes=[f"One bag is {100 / len(known):.2g} points of accuracy."],
    )


def _bag_labels(data: Data, options: Options, bag: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Give the numbers of the bags that have a label, and their labels."""
    labels = data.column(options.target, "id", missing=True)
    first_row: dict[int, int] = {}
    for row, label in enumerate(labels):
        if label is not None and label != (earlier := labels[first_row.setdefault(bag[row], row)]):
            raise data.error(row, f"its label is {label!r}, but an earlier row of its bag has {earlier!r}")
    known = sorted(first_row)
    try:
        one_each = data.take([first_row[each] for each in known])
        return np.array(known), class_labels(one_each, options.target, least=options.folds)
    except JobError as error:
        raise JobError(f"counting each bag as one row, {error}") from None


def _models(options: Options) -> dict[str, BagClassifier]:
    settings = options.model_dump(include=set(BagClassifier().get_params()))
    model = BagClassifier(**settings, random_state=options.seed)
    return {
        f"{pooling} of {_SHOWN[shown]}": clone(model).set_params(representation=shown, pooling=pooling)
        for shown, pooling in ((options.representation, options.pooling), ("raw", "mean"), ("raw", "vote"))
    }


def _bag_table(
    chances: pd.DataFrame, names: NDArray[Any], bag: NDArray[np.intp], labels: dict[int, str]
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "bag": names,
            "rows": np.bincount(bag),
            "label": [labels.get(each) for each in range(len(names))],
            "prediction": chances.idxmax(axis=1),
            "probability": chances.max(axis=1),
        }
    )


def _confusion(table: pd.DataFrame) -> go.Figure:
    counts = pd.crosstab(table["label"], table["prediction"])
    figure = plots.heatmap("Held-out bags", counts.to_numpy(), counts.index, counts.columns, x="prediction", y="label")
    return figure.update_traces(texttemplate="%{z}")

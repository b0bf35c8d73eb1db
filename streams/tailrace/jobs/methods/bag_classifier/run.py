"""Runs `bag-classifier`."""

from dataclasses import dataclass, replace
from functools import partial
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
from tailrace.jobs.result import Result
from tailrace.jobs.rivals import FOREST
from tailrace.jobs.scoring import encode, score_samples
from tailrace.jobs.sequences import group_rows
from tailrace.jobs.tabular import class_labels, feature_table
from tailrace.jobs.validation import ACCURACY, Comparison, make_folds
from tailrace.offline.bag_classifier import BagClassifier, PooledForest
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.saved import SavedModel

MOST_CELLS = 50_000_000
_SHOWN = {"errors": "reproduction errors", "code": "autoencoder codes", "raw": "raw rows"}


@dataclass(frozen=True)
class _Bags:
    """The features, label and bag's number of each row. The methods take the numbers of bags."""

    features: pd.DataFrame
    y: NDArray[Any]
    bag: NDArray[np.intp]

    def fit(self, model: Any, train: NDArray[np.intp]) -> tuple[TableEncoder, Any]:
        seen = np.isin(self.bag, train)
        encoder = TableEncoder().fit(self.features[seen])
        return encoder, clone(model).fit(encoder.transform(self.features[seen]), self.y[seen], self.bag[seen])

    def ask(self, encoder: TableEncoder, fitted: Any, test: NDArray[np.intp]) -> pd.DataFrame:
        asked = np.isin(self.bag, test)
        by_row = fitted.predict_proba(encoder.transform(self.features[asked]), self.bag[asked])
        return pd.DataFrame(by_row, columns=fitted.classes_).groupby(self.bag[asked]).first()

    def chances(self, task: tuple[Any, NDArray[np.intp], NDArray[np.intp]]) -> pd.DataFrame:
        model, train, test = task
        return self.ask(*self.fit(model, train), test)

    def train(self, model: Any, train: NDArray[np.intp]) -> SavedModel:
        return _saved(*self.fit(model, train))


def run(context: Context, options: Options) -> Result:
    data = context.data.complete(options.bag)
    data.require_rows(2 * options.folds)
    names, bag = np.unique(data.ids(options.bag), return_inverse=True)
    known, labels = _bag_labels(data, options, bag)
    features = feature_table(data, options, used=[options.target, options.bag])
    width = len(TableEncoder().fit(features).encoding_.columns())
    at_most(len(bag) * width * len(set(labels)), MOST_CELLS, "values of errors", "use fewer rows or features")
    y = pd.Series(labels, known, dtype=object).reindex(bag).to_numpy()

    bags = _Bags(features, y, bag)
    models, folds = _models(options), make_folds(labels, options.folds, options.seed, stratify=True)
    tasks = [(model, known[train], known[test]) for train, test in folds for model in models.values()]
    found = context.map(bags.chances, tasks, "Cross-validating")
    held_out = {name: found[at :: len(models)] for at, name in enumerate(models)}
    predicted = {name: [fold.idxmax(axis=1).to_numpy() for fold in each] for name, each in held_out.items()}
    headline = Comparison.of(folds, labels, predicted).headline(ACCURACY)
    method, unknown = next(iter(models)), np.setdiff1d(np.arange(len(names)), known)
    with context.terminal.progress("Training", None):
        encoder, final = bags.fit(models[method], known)
    parts = [*held_out[method], *([bags.ask(encoder, final, unknown)] if unknown.size else [])]
    table = _bag_table(pd.concat(parts).sort_index(), names, bag, dict(zip(known, labels, strict=True)))
    commonest = np.unique(labels, return_counts=True)[1].max() / len(labels)
    return Result(
        summary=f"{data.resolve(options.target)} is predicted rightly for {headline.scores[method]:.1%} of"
        f" {len(known):,} held-out bags, where always guessing the commonest class gives {commonest:.1%}."
        + f" {len(unknown):,} bags with no label are predicted in bags.csv." * bool(unknown.size)
        + f"\n{headline.advice()}",
        headline=replace(headline, measured=f"{headline.measured} over bags"),
        figures=[_confusion(table)],
        details={"labelled_bags": len(known), "unlabelled_bags": len(unknown)},
        files={"bags.csv": table},
        notes=[f"One bag is {100 / len(known):.2g} points of accuracy."],
        model=_saved(encoder, final),
        rivals={name: partial(bags.train, model, known) for name, model in models.items()},
    )


def apply(context: Context, options: Options, model: SavedModel) -> pd.DataFrame:
    rows, bags = encode(context.data, model.encoding), group_rows(context.data, [options.bag])
    names = pd.DataFrame(list(bags), columns=[options.bag], dtype=object)
    return pd.concat([names, score_samples(model, [rows[each] for each in bags.values()])], axis=1)


def _saved(encoder: TableEncoder, model: Any) -> SavedModel:
    return SavedModel(encoder.encoding_, model.as_part(), model.classes_.tolist(), kind="bag")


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


def _models(options: Options) -> dict[str, Any]:
    settings = options.model_dump(include=set(BagClassifier().get_params()))
    model = BagClassifier(**settings, random_state=options.seed)
    return {
        f"{pooling} of {_SHOWN[shown]}": clone(model).set_params(representation=shown, pooling=pooling)
        for shown, pooling in ((options.representation, options.pooling), ("raw", "mean"), ("raw", "vote"))
    } | {FOREST: PooledForest(options.seed)}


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

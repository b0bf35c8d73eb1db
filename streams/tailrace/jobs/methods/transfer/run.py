"""Runs `transfer`."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.transfer import Options
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.tabular import class_labels, feature_table
from tailrace.jobs.validation import make_folds
from tailrace.offline.choices import Borrowing
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.saved import SavedModel, Trees
from tailrace.offline.transfer import MEASURES, TransferClassifier

_Trial = tuple[NDArray[np.intp], pd.DataFrame, NDArray[Any]]
"""The target rows to train on, and the features and labels to score on."""
_NAMES: dict[Borrowing, str] = {
    "balanced": "similar rows, balanced",
    "similar": "similar rows",
    "all": "all source rows",
    "none": "target rows only",
}


@dataclass(frozen=True)
class _Sources:
    features: pd.DataFrame
    y: NDArray[Any]
    files: NDArray[Any]


def run(context: Context, options: Options) -> Result:
    data = context.data.complete(options.target)
    data.require_rows(2)
    y = class_labels(data, options.target, least=1 if options.test else 2)
    features = feature_table(data, options, used=[options.target])
    sources = _read_sources(context, options, features, set(y))

    trials, measured = _trials(context, options, features, y)
    ways = list(dict.fromkeys([options.borrow, *_NAMES]))
    hits = context.map(partial(_hits, options, features, y, sources), list(product(ways, trials)), "Scoring")
    by_row = dict(zip(map(_NAMES.__getitem__, ways), np.concatenate(hits).reshape(len(ways), -1).tolist(), strict=True))
    scores = {name: float(np.mean(found)) for name, found in by_row.items()}
    headline = Headline("accuracy", scores, measured, by_fold=by_row)

    encoder, model = _fit(options, options.borrow, features, y, sources)
    if options.borrow != "none" and (lacking := sorted(set(y) - set(sources.y[model.similar_]))):
        result = "so nothing is borrowed" if options.borrow == "balanced" else "so the borrowed rows are one-sided"
        context.warn(f"no source row of the class {lacking[0]!r} is similar enough, {result}; lower --threshold")
    lent = _lent_table(sources, model)
    return Result(
        summary=f"With {len(model.borrowed_):,} of {len(sources.y):,} source rows beside its own {len(y):,}, a random"
        f" forest gets {data.resolve(options.target)} right in {scores[_NAMES[options.borrow]]:.1%} of held-out rows."
        f" With none, it gets {scores[_NAMES['none']]:.1%}.\n{headline.advice()}",
        headline=headline,
        figures=[_lent_figure(lent)],
        tables={"sources": lent},
        details={"similar_rows": len(model.similar_), "borrowed_rows": len(model.borrowed_)},
        model=_saved(encoder, model),
        rivals={_NAMES[way]: partial(_train, options, way, features, y, sources) for way in ways},
    )


def _saved(encoder: TableEncoder, model: TransferClassifier) -> SavedModel:
    return SavedModel(encoder.encoding_, Trees.from_sklearn(model.estimator_), model.classes_.tolist())


def _train(*arguments: Any) -> SavedModel:
    return _saved(*_fit(*arguments))


def _hits(
    options: Options, features: pd.DataFrame, y: NDArray[Any], sources: _Sources, task: tuple[Borrowing, _Trial]
) -> Any:
    borrow, (train, asked, truth) = task
    encoder, model = _fit(options, borrow, features.iloc[train], y[train], sources)
    return model.predict(encoder.transform(asked)) == truth


def _fit(
    options: Options, borrow: Borrowing, features: pd.DataFrame, y: NDArray[Any], sources: _Sources
) -> tuple[TableEncoder, TransferClassifier]:
    encoder = TableEncoder("range").fit(pd.concat([features, sources.features]))
    thresholds = dict.fromkeys(options.measures or MEASURES, options.threshold)
    model = TransferClassifier(borrow=borrow, threshold=thresholds, random_state=options.seed)
    return encoder, model.fit(encoder.transform(features), y, encoder.transform(sources.features), sources.y)


def _labelled(data: Data, target: str, like: pd.DataFrame) -> tuple[pd.DataFrame, NDArray[Any]]:
    """Read another table with the columns of the first, and their types."""
    data = data.complete(target)
    data.require_rows(1)
    columns = {
        name: pd.Series(data.column(name, missing=True), dtype=object)
        if like[name].dtype == object
        else pd.Series(data.numbers(name, missing=True))
        for name in like.columns
    }
    return pd.DataFrame(columns), data.ids(target)


def _read_sources(context: Context, options: Options, like: pd.DataFrame, classes: set[str]) -> _Sources:
    renamed = dict(pair.rsplit("=", 1) for pair in options.relabel)
    tables, labels = zip(*(_labelled(context.read(path), options.target, like) for path in options.source), strict=True)
    y = np.array([renamed.get(label, label) for label in np.concatenate(labels)], dtype=object)
    files = np.repeat(list(map(str, options.source)), list(map(len, labels)))
    usable = np.array([label in classes for label in y])
    if not usable.all():
        message = f"{np.sum(~usable):,} source rows have a class that the target lacks, such as {y[~usable][0]!r}"
        if not usable.any():
            raise JobError(f"all {message}; map them with --relabel OLD=NEW")
        context.warn(f"{message}, and are left out; see --relabel")
    return _Sources(pd.concat(tables)[usable], y[usable], files[usable])


def _trials(context: Context, options: Options, features: pd.DataFrame, y: NDArray[Any]) -> tuple[list[_Trial], str]:
    if options.test:
        asked, truth = _labelled(context.read(options.test), options.target, features)
        return [(np.arange(len(y)), asked, truth)], f"on the {len(truth):,} rows of {options.test.name}"
    count = min(options.folds, int(np.unique(y, return_counts=True)[1].min()))
    folds = make_folds(y, count, options.seed, stratify=True)
    if len(y) < 30:
        context.warn(f"the scores rest on only {len(y)} rows, and say little; give --test if you can")
    return [(train, features.iloc[test], y[test]) for train, test in folds], f"{count}-fold cross-validation"


def _lent_table(sources: _Sources, model: TransferClassifier) -> pd.DataFrame:
    rows = np.arange(len(sources.y))
    counts = {"rows": 1, "similar": np.isin(rows, model.similar_), "borrowed": np.isin(rows, model.borrowed_)}
    table = pd.DataFrame({"source": sources.files, "class": sources.y, **counts})
    return table.groupby(["source", "class"], as_index=False).sum()


def _lent_figure(lent: pd.DataFrame) -> go.Figure:
    names = [f"{Path(source).name}: {label}" for source, label in zip(lent["source"], lent["class"], strict=True)]
    bars = (go.Bar(x=names, y=lent[count].tolist(), name=count) for count in ("rows", "similar", "borrowed"))
    return plots.figure("What each source lends, by class", *bars, y="rows")

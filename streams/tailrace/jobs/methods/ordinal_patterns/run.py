"""Runs `ordinal-patterns`."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.ordinal_patterns import Options
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.sequences import Rows, group_rows, numeric_features
from tailrace.jobs.validation import Fold, make_folds
from tailrace.offline.ordinal_patterns import OrdinalPatterns
from tailrace.offline.sequences import Floats

MOST_WORK = 1_000_000_000
MOST_SAMPLES = 50_000
MOST_CLASSES = 100
_METHOD = "selected patterns"
_NEIGHBOURS = 5
_SYMBOLS_SHOWN = 3


@dataclass(frozen=True)
class _Samples:
    channels: list[str]
    values: list[Floats]
    table: pd.DataFrame
    """A row for each: `sample`, `first_row`, `split` and `label`."""

    def take(self, positions: Rows) -> tuple[list[Floats], NDArray[Any]]:
        return [self.values[each] for each in positions], self.table["label"].to_numpy()[positions]


def run(context: Context, options: Options) -> Result:
    at_most(len(context.data) * options.draws, MOST_WORK, "rows times draws", "use fewer --draws, or part of the rows")
    samples = _read(context.data, options)
    folds, measured = _folds(samples.table, options)
    models = _models(options, neighbours=min(_NEIGHBOURS, *(len(train) for train, _ in folds)))
    accuracy = _evaluate(context, models, samples, folds, options.seed)
    learned = np.unique(np.concatenate([train for train, _ in folds]))
    final = clone(models[_METHOD]).fit(*samples.take(learned))
    features = pd.DataFrame(final[0].transform(samples.values), columns=final[0].get_feature_names_out())
    patterns = _pattern_table(final[0], samples.channels)
    described = samples.table.dropna(axis=1, how="all").assign(prediction=final[1].predict(features.to_numpy()))
    return Result(
        summary=f"{len(patterns)} patterns classify {accuracy['accuracy'].iloc[0]:.1%} of held-out samples rightly."
        f"\nThe most relevant: {patterns['description'].iloc[0]}.",
        headline=Headline("accuracy", dict(zip(accuracy["method"], accuracy["accuracy"], strict=True)), measured),
        figures=_figures(features.iloc[learned], samples.table["label"].iloc[learned]),
        tables={"patterns": patterns, "accuracy": accuracy},
        details={
            "samples": len(features),
            "symbols": [{samples.channels[c]: allowed for c, allowed in each.items()} for each in final[0].patterns_],
        },
        files={"features.csv": pd.concat([described, features], axis=1)},
        notes=[
            "A symbol lists the ranks of consecutive values, so 012 is a rise. A flat stretch counts as a rise.",
            "Patterns ignore level and amplitude. 'rescaled' is the accuracy once each channel of each held-out sample"
            " has a random gain (0.5 to 2) and offset (about one standard deviation).",
        ],
    )


def _read(data: Data, options: Options) -> _Samples:
    channels = numeric_features(data, options, [options.target, options.sample, options.time, options.split])
    values, labels = data.matrix(list(channels.columns)), data.column(options.target, "id", missing=True)
    arrays, described = [], []
    for key, rows in group_rows(data, [options.sample, options.split], options.time).items():
        length = options.window or len(rows)
        if length < options.degree:
            raise data.error(rows[0], f"its sample has {length} rows, fewer than --degree, {options.degree}")
        for window in rows[: len(rows) // length * length].reshape(-1, length):
            votes = Counter(labels[row] for row in window if labels[row] is not None)
            label = max(votes, key=votes.__getitem__, default=None)
            arrays.append(values[window].T)
            described.append((key[0] if options.sample else None, window[0] + 1, options.split and key[-1], label))
    at_most(len(arrays), MOST_SAMPLES, "samples", "use a longer --window, or part of the rows")
    if len(arrays) < 2:
        raise JobError(f"{data.name} has too few rows: they form {len(arrays)} samples, and this job needs at least 2")
    table = pd.DataFrame(described, columns=["sample", "first_row", "split", "label"], dtype=object)
    if not 2 <= (classes := table["label"].nunique()) <= MOST_CLASSES:
        raise JobError(f"expected 2 to {MOST_CLASSES} classes among the {len(table):,} samples, found {classes:,}")
    return _Samples(list(channels.columns), arrays, table)


def _folds(table: pd.DataFrame, options: Options) -> tuple[list[Fold], str]:
    known = np.flatnonzero(table["label"].notna())
    if options.split:
        train, test = (known[table["split"].to_numpy()[known] == part] for part in (options.train, options.test))
        if not (len(train) and len(test)):
            absent = options.test if len(train) else options.train
            raise JobError(f"no labelled sample has {absent!r} in {options.split!r}; set --train and --test")
        return [(train, test)], f"{len(test):,} samples of {options.test}, after learning from {options.train}"
    labels, recordings = table["label"].to_numpy()[known], table["sample"].to_numpy()[known]
    if options.window is None:
        if (rarest := Counter(labels).most_common()[-1])[1] < options.folds:
            raise JobError(f"the class {rarest[0]!r} has {rarest[1]} samples, too few for {options.folds} folds")
        folds, over = make_folds(labels, options.folds, options.seed, stratify=True), "samples"
    # Neighbouring windows are alike, so they are held out together.
    elif len(set(recordings)) >= options.folds:
        folds, over = make_folds(labels, options.folds, options.seed, groups=recordings), "whole recordings"
    else:
        blocks = np.arange(len(known)) * options.folds // len(known)
        folds, over = make_folds(labels, options.folds, options.seed, groups=blocks), "runs of windows"
    return [(known[train], known[test]) for train, test in folds], f"{options.folds}-fold cross-validation over {over}"


def _models(options: Options, neighbours: int) -> dict[str, Any]:
    shared = options.model_dump(include={"degree", "max_channels", "mass", "relevance"})
    selected = OrdinalPatterns(options.patterns, options.draws, random_state=options.seed, **shared)
    steps = {
        _METHOD: [selected],
        "random patterns": [clone(selected).set_params(n_draws=options.patterns)],
        "mean and deviation": [FunctionTransformer(_levels), StandardScaler()],
    }
    return {name: make_pipeline(*each, KNeighborsClassifier(neighbours)) for name, each in steps.items()}


def _levels(samples: list[Floats]) -> Floats:
    return np.array([np.concatenate([each.mean(axis=1), each.std(axis=1)]) for each in samples])


def _evaluate(
    context: Context, models: dict[str, Any], samples: _Samples, folds: list[Fold], seed: int
) -> pd.DataFrame:
    random, spread = np.random.default_rng(seed), np.hstack(samples.values).std(axis=1, keepdims=True)
    hits = np.zeros((len(models), 2))
    for train, test in context.steps(folds, "Selecting patterns"):
        held, truth = samples.take(test)
        rescaled = [each * 2 ** random.uniform(-1, 1, spread.shape) + random.normal(0, spread) for each in held]
        for row, model in enumerate(models.values()):
            fitted = clone(model).fit(*samples.take(train))
            hits[row] += [np.sum(fitted.predict(each) == truth) for each in (held, rescaled)]
    hits /= sum(len(test) for _, test in folds)
    return pd.DataFrame({"method": list(models), "accuracy": hits[:, 0], "rescaled": hits[:, 1]})


def _pattern_table(model: OrdinalPatterns, channels: list[str]) -> pd.DataFrame:
    descriptions = [
        ", while ".join(f"{channels[channel]} {_in_words(symbols)}" for channel, symbols in pattern.items())
        for pattern in model.patterns_
    ]
    columns = {"description": descriptions, "relevance": model.relevance_, "redundancy": model.redundancy_}
    return pd.DataFrame({"pattern": model.get_feature_names_out()} | columns)


def _in_words(symbols: list[str]) -> str:
    """Name the commonest symbols, or all if that is hardly longer.

    >>> _in_words(["012", "021", "210", "102"])
    'rises or is flat (012) or peaks (021) or falls (210) or dips (102)'
    """
    count = len(symbols) if len(symbols) <= _SYMBOLS_SHOWN + 2 else _SYMBOLS_SHOWN
    shown = " or ".join(f"{_movement(symbol)} ({symbol})" for symbol in symbols[:count])
    return shown + f" or shows one of {len(symbols) - count} rarer orders" * (count < len(symbols))


def _movement(symbol: str) -> str:
    rising = np.diff([int(rank) for rank in symbol]) > 0
    turns = int(np.sum(rising[1:] != rising[:-1]))
    return [("falls", "rises or is flat"), ("dips", "peaks"), ("zigzags", "zigzags")][min(turns, 2)][int(rising[0])]


def _figures(features: pd.DataFrame, labels: "pd.Series[Any]") -> list[go.Figure]:
    means = features.groupby(labels).mean()
    boxes = [go.Box(y=each.iloc[:, 0], name=str(label), showlegend=False) for label, each in features.groupby(labels)]
    excess = (means - features.mean()).T
    title = "How much more of its steps a class spends in each pattern"
    return [
        plots.heatmap(title, excess.to_numpy(), excess.index, excess.columns, x="class", signed=True),
        plots.figure("The most relevant pattern, by class", *boxes, y="share of steps", xaxis={"type": "category"}),
    ]

"""Runs `ordinal-patterns`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.ordinal_patterns import Options
from tailrace.jobs.methods.ordinal_patterns.samples import Samples, read_samples, sample_folds, windows
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.rivals import FOREST
from tailrace.jobs.scoring import require_features, score_samples
from tailrace.jobs.sequences import Rows
from tailrace.jobs.validation import Fold, overlap
from tailrace.offline.fitted import neighbours_part, scaler_part
from tailrace.offline.ordinal_patterns import OrdinalPatterns
from tailrace.offline.ordinary import OrdinaryClassifier
from tailrace.offline.saved import Chain, Encoding, Feature, Sample, SavedModel
from tailrace.offline.saved.samples import STATISTICS, Pool
from tailrace.offline.sequences import Floats

MOST_WORK = 1_000_000_000
_METHOD = "selected patterns"
_NEIGHBOURS = 5
_SYMBOLS_SHOWN = 3


def run(context: Context, options: Options) -> Result:
    at_most(len(context.data) * options.draws, MOST_WORK, "rows times draws", "use fewer --draws, or part of the rows")
    samples = read_samples(context.data, options)
    folds, measured = sample_folds(samples.table, options)
    models = _models(options, neighbours=min(_NEIGHBOURS, *(len(train) for train, _ in folds)))
    headline, accuracy = _evaluate(context, models, samples, folds, options.seed)
    learned = np.unique(np.concatenate([train for train, _ in folds]))
    final = clone(models[_METHOD]).fit(*samples.take(learned))
    features = pd.DataFrame(final[0].transform(samples.values), columns=final[0].get_feature_names_out())
    patterns = _pattern_table(final[0], samples.channels)
    described = samples.table.dropna(axis=1, how="all").assign(prediction=final[1].predict(features.to_numpy()))
    return Result(
        summary=f"{len(patterns)} patterns predict {context.data.resolve(options.target)} rightly for"
        f" {headline.scores[_METHOD]:.1%} of held-out samples.\nThe most relevant: {patterns['description'].iloc[0]}."
        f"\n{headline.advice()}{_if_rescaled(headline, accuracy)}",
        headline=replace(headline, measured=measured),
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
        model=_train(final, samples, learned, fitted=True),
        rivals={name: partial(_train, model, samples, learned) for name, model in models.items()},
    )


def apply(context: Context, options: Options, model: SavedModel) -> pd.DataFrame:
    data = context.data
    require_features(data, model.encoding)
    values = data.matrix([feature.name for feature in model.encoding.features])
    found = list(windows(data, options.model_copy(update={"split": None})))
    if not found:
        raise JobError(f"{data.name} has too few rows for a window of {options.window}")
    if unused := len(data) - sum(len(rows) for _, rows in found):
        context.warn(f"{unused:,} rows are left over after the last whole window, and are not scored")
    columns: dict[str, list[Any]] = {options.sample: [key[0] for key, _ in found]} if options.sample else {}
    if options.time:
        times = data.texts(options.time)
        columns[options.time] = [times[rows[0]] for _, rows in found]
    names = pd.DataFrame(columns | {"first_row": [rows[0] + 1 for _, rows in found]}, dtype=object)
    return pd.concat([names, score_samples(model, [values[rows] for _, rows in found])], axis=1)


class _Statistics(TransformerMixin, BaseEstimator):
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: list[Floats]) -> Floats:
        return np.vstack([self.as_part()(each.T) for each in X])

    def as_part(self) -> Pool:
        return Pool(self.names)


def _models(options: Options, neighbours: int) -> dict[str, Pipeline]:
    shared = options.model_dump(include={"degree", "max_channels", "mass", "relevance"})
    selected = OrdinalPatterns(options.patterns, options.draws, random_state=options.seed, **shared)
    steps = {
        _METHOD: [selected],
        "random patterns": [clone(selected).set_params(n_draws=options.patterns)],
        "mean and deviation": [_Statistics(["mean", "deviation"]), StandardScaler()],
    }
    forest = make_pipeline(_Statistics(list(STATISTICS)), OrdinaryClassifier(random_state=options.seed))
    models = {name: make_pipeline(*each, KNeighborsClassifier(neighbours)) for name, each in steps.items()}
    return models | {FOREST: forest}


def _train(model: Pipeline, samples: Samples, learned: Rows, fitted: bool = False) -> SavedModel:
    values, labels = samples.take(learned)
    model = model if fitted else clone(model).fit(values, labels)
    describe, *scalers, last = model
    if isinstance(last, OrdinaryClassifier):
        decide = last.as_part()
    else:
        rows = model[:-1].transform(values)
        decide = Chain([*map(scaler_part, scalers), neighbours_part(rows, labels, last.n_neighbors)])
    encoding = Encoding([Feature(name) for name in samples.channels])
    return SavedModel(encoding, Sample(describe.as_part(), decide), last.classes_.tolist(), kind="sample")


def _evaluate(
    context: Context, models: dict[str, Pipeline], samples: Samples, folds: list[Fold], seed: int
) -> tuple[Headline, pd.DataFrame]:
    random, spread = np.random.default_rng(seed), np.hstack(samples.values).std(axis=1, keepdims=True)
    tasks = []
    for train, test in folds:
        held, truth = samples.take(test)
        rescaled = [each * 2 ** random.uniform(-1, 1, spread.shape) + random.normal(0, spread) for each in held]
        tasks.append((samples.take(train), (held, rescaled), truth))
    hits = context.map(partial(_hits, list(models.values())), tasks, "Selecting patterns")
    as_read, after_rescaling = np.concatenate(hits, axis=2).mean(axis=2).T
    # With one split, the noise of a gap shows between the samples.
    units = hits[0][:, 0] if len(folds) == 1 else np.transpose([each[:, 0].mean(axis=1) for each in hits])
    scores, by_fold = (dict(zip(models, each.tolist(), strict=True)) for each in (as_read, units))
    headline = Headline("accuracy", scores, "", by_fold=by_fold, overlap=overlap(folds) if len(folds) > 1 else 0)
    return headline, pd.DataFrame({"method": list(models), "accuracy": as_read, "rescaled": after_rescaling})


def _hits(models: list[Pipeline], task: tuple[Any, Any, NDArray[Any]]) -> NDArray[np.bool_]:
    """Say for each model, form of the held-out samples and sample whether it is classified rightly."""
    known, forms, truth = task
    fitted = (clone(model).fit(*known) for model in models)
    return np.array([[each.predict(form) == truth for form in forms] for each in fitted])


def _if_rescaled(headline: Headline, accuracy: pd.DataFrame) -> str:
    best, rescaled = headline.ranked()[0], dict(zip(accuracy["method"], accuracy["rescaled"], strict=True))
    if rescaled[best] >= rescaled[_METHOD]:
        return ""
    return f" If a sensor's gain and offset change, {best} falls to {rescaled[best]:.1%}, below the patterns."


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

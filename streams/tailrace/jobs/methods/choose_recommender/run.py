"""Runs `choose-recommender`."""

import math
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from scipy.stats import kendalltau, rankdata
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tailrace.core.limits import Limits
from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.files import read_file
from tailrace.jobs.methods.choose_recommender import Options
from tailrace.jobs.options import InputOptions
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.rivals import FOREST
from tailrace.offline.ordinary import OrdinaryRegressor
from tailrace.offline.selection import MODELS, AlgorithmRanker, hit_rate, metafeatures, trial_rows

Floats = NDArray[np.float64]
PAST = Path(__file__).with_name("past.csv")
_LEAST_EVENTS, _MOST_PAST = 500, 2000
_MOST_FORESTS = 100
_METRIC = "Kendall's tau with the true ranking"


class Past(NamedTuple):
    """`rows` are as `AlgorithmRanker` takes them. Data sets with one source are tested together."""

    names: NDArray[Any]
    sources: NDArray[Any]
    statistics: list[str]
    algorithms: list[str]
    rows: Floats
    ranks: Floats


def run(context: Context, options: Options) -> Result:
    if any(name.startswith("rank_") for name in context.data.columns) and not context.data.has(options.user):
        return _test_method(context, _read_past(context.data), options)
    users, items = _read_interactions(context.data, options)
    # The flags that say how to read the user's files do not apply to ours.
    known = context.read(options.past) if options.past else read_file(str(PAST), InputOptions(), Limits(), context.warn)
    past = _read_past(known)
    statistics = describe(users, items, options.repeats)
    if unknown := {*past.statistics, *past.algorithms} - {*statistics, *MODELS}:
        raise JobError(f"{known.name} has {min(unknown)!r}, which this job cannot measure; give a past.csv of its own")
    sample = trial_rows(users, options.trial_events, options.seed)
    trials = _hit_rates(context, users[sample], items[sample], past.algorithms, options.repeats, "Trying")
    row = np.array([[*map(statistics.get, past.statistics), *trials]])
    ranker = AlgorithmRanker(options.neighbours, len(trials)).fit(past.rows, past.ranks)
    guesses = _guesses(ranker, _forest(past, slice(None), options.seed), past.ranks, row)
    headline = _headline(_held_out_taus(context, past, options), past)
    trusted = headline.ranked()[0]
    table = pd.DataFrame({"model": past.algorithms, "trial_hit_rate": trials, "cf4cf_rank": guesses["CF4CF-META"]})
    order = np.lexsort((guesses["CF4CF-META"], guesses[trusted]))
    expected = table["model"][order].tolist()
    summary = [
        f"For the best hit rate on this log, try {expected[0]}. Expected order, best first: {', '.join(expected)}."
    ]
    files = {}
    if options.verify:
        table["hit_rate"] = full = _hit_rates(context, users, items, past.algorithms, options.repeats, "Running")
        summary.append(f"Measured order: {', '.join(table['model'][np.argsort(-full)])}.")
        taus = {name: _tau(guess, rankdata(-full)) for name, guess in guesses.items()}
        headline = Headline(_METRIC, taus, "against full runs on this input")
        added = past_row(context.data.name, context.data.name, statistics, past.algorithms, trials, full)
        files["past.csv"] = pd.concat([known.table(), pd.DataFrame([added])], join="inner")
    return Result(
        summary="\n".join(summary),
        headline=headline,
        figures=[_plot_hit_rates(table.iloc[order])],
        tables={"ranking": table.iloc[order], "similar_data_sets": _similar(past, ranker.neighbours(row)[0])},
        details={"forecast": trusted, "statistics": statistics},
        files=files,
        notes=[f"The expected order follows the forecast that did best on past data sets: {trusted}."],
    )


def _similar(past: Past, nearest: NDArray[np.intp]) -> pd.DataFrame:
    orders = [", ".join(past.algorithms[each] for each in np.argsort(ranks)) for ranks in past.ranks[nearest]]
    return pd.DataFrame({"data set": past.names[nearest], "order": orders})


def _read_interactions(data: Data, options: Options) -> tuple[NDArray[Any], NDArray[Any]]:
    data = data.complete(options.user, options.item)
    data.require_rows(_LEAST_EVENTS)
    order = slice(None) if options.time is None else np.argsort(data.times(options.time), kind="stable")
    return data.ids(options.user)[order], data.ids(options.item)[order]


def describe(users: NDArray[Any], items: NDArray[Any], repeats: bool) -> dict[str, float]:
    return metafeatures(users, items) | {"repeats_allowed": float(repeats)}


def _hit_rates(
    context: Context, users: NDArray[Any], items: NDArray[Any], models: list[str], repeats: bool, doing: str
) -> Floats:
    events = list(zip(users, items, strict=True))
    rates = np.array([hit_rate(model, context.steps(events, f"{doing} {model}"), repeats) for model in models])
    if np.isnan(rates).any():
        raise JobError(f"no user in {len(events):,} events of {context.data.name} comes back for another item")
    return rates


def past_row(
    name: str, source: str, statistics: dict[str, float], models: list[str], trials: Floats, full: Floats
) -> dict[str, Any]:
    row: dict[str, Any] = {"dataset": name, "source": source} | {f"mf_{key}": each for key, each in statistics.items()}
    for prefix, values in (("landmark", trials), ("rank", rankdata(-full))):
        row |= {f"{prefix}_{model}": float(value) for model, value in zip(models, values, strict=True)}
    return row


def _read_past(data: Data) -> Past:
    at_most(len(data), _MOST_PAST, "past data sets", "each is compared with every other")
    statistics, ranked = data.select(["mf_*"]), data.select(["rank_*"])
    algorithms = [name.removeprefix("rank_") for name in ranked]
    rows = data.matrix([*statistics, *(f"landmark_{name}" for name in algorithms)], missing=True)
    ranks = np.nan_to_num(data.matrix(ranked, missing=True), nan=(len(ranked) + 1) / 2)
    sources = data.ids("source" if data.has("source") else "dataset")
    if len(set(sources)) < 2 or len(algorithms) < 2:
        raise JobError(f"{data.name} needs data sets from at least two sources, and at least two rank_ columns")
    return Past(
        data.ids("dataset"), sources, [name.removeprefix("mf_") for name in statistics], algorithms, rows, ranks
    )


def _forest(past: Past, known: Any, seed: int) -> Any:
    """The ordinary model learns the ranks from the statistics and the order of the trials."""
    if len(set(past.sources)) > _MOST_FORESTS:
        return None
    inputs = FunctionTransformer(partial(_forest_inputs, len(past.algorithms)))
    model = make_pipeline(
        inputs, SimpleImputer(strategy="median", keep_empty_features=True), OrdinaryRegressor(random_state=seed)
    )
    return model.fit(past.rows[known], past.ranks[known])


def _forest_inputs(trials: int, rows: Floats) -> Floats:
    return np.hstack([rows[:, :-trials], rankdata(-np.nan_to_num(rows[:, -trials:], nan=-np.inf), axis=1)])


def _guesses(ranker: AlgorithmRanker, forest: Any, past_ranks: Floats, row: Floats) -> dict[str, Floats]:
    """Give the ranks that the method and each baseline expect for one data set."""
    count = ranker.n_trials
    untried = np.hstack([row[:, :-count], np.full((1, count), np.nan)])
    return {
        "CF4CF-META": ranker.predict(row)[0],
        "order of the trials": rankdata(-np.nan_to_num(row[0, -count:], nan=-np.inf)),
        "statistics alone": ranker.predict(untried)[0],
        "average ranking": past_ranks.mean(axis=0),
    } | ({} if forest is None else {FOREST: forest.predict(row)[0]})


def _tau(guess: Floats, truth: Floats) -> float:
    tau = float(kendalltau(guess, truth).statistic)
    return 0.0 if math.isnan(tau) else tau


def _held_out_taus(context: Context, past: Past, options: Options) -> pd.DataFrame:
    by_source = context.map(partial(_source_taus, past, options), sorted(set(past.sources)), "Testing")
    return pd.concat(by_source).sort_index()


def _source_taus(past: Past, options: Options, source: str) -> pd.DataFrame:
    others = past.sources != source
    ranker = AlgorithmRanker(options.neighbours, len(past.algorithms)).fit(past.rows[others], past.ranks[others])
    guesses = partial(_guesses, ranker, _forest(past, others, options.seed), past.ranks[others])
    held = np.flatnonzero(~others)
    taus = [{name: _tau(guess, past.ranks[at]) for name, guess in guesses(past.rows[[at]]).items()} for at in held]
    return pd.DataFrame(taus, index=held)


def _headline(taus: pd.DataFrame, past: Past) -> Headline:
    measured = (
        f"the mean over {len(taus)} past data sets, leaving out one of {len(set(past.sources))} sources at a time"
    )
    scores = {str(name): float(tau) for name, tau in taus.mean().items()}
    by_source = {name: taus[name].groupby(past.sources).mean().tolist() for name in scores}
    return Headline(_METRIC, scores, measured, by_fold=by_source, overlap=1 / (len(set(past.sources)) - 1))


def _test_method(context: Context, past: Past, options: Options) -> Result:
    taus = _held_out_taus(context, past, options)
    headline = _headline(taus, past)
    boxes = (go.Box(y=taus[name].tolist(), name=name, boxpoints="all", boxmean=True) for name in headline.scores)
    return Result(
        summary=f"The ranking of {len(past.algorithms)} algorithms was forecast on each of {len(taus)} data sets."
        f"\n{headline.advice()}",
        headline=headline,
        figures=[plots.figure("Agreement on each data set", *boxes, y="Kendall's tau", showlegend=False)],
        tables={"data_sets": pd.concat([pd.DataFrame({"data set": past.names}), taus], axis=1)},
    )


def _plot_hit_rates(table: pd.DataFrame) -> go.Figure:
    names = {"trial_hit_rate": "in the trial", "hit_rate": "on all of the input"}
    bars = (
        go.Bar(x=table["model"].tolist(), y=table[column].tolist(), name=name, texttemplate="%{y:.3f}")
        for column, name in names.items()
        if column in table
    )
    return plots.figure("Hit rate at 20, in the expected order", *bars, showlegend=True)

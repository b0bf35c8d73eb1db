"""Runs `ranking-significance`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects as go

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.methods.ranking_significance import Options
from tailrace.jobs.rankings import read_rankings
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.rivals import FOREST
from tailrace.jobs.validation import Metric, cross_validate
from tailrace.offline.choices import Aggregation
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.ordinary import OrdinaryRegressor
from tailrace.offline.preferences import RankingPermutationTest
from tailrace.offline.preferences.ranks import Floats, kendall_tau
from tailrace.offline.saved import SavedModel
from tailrace.offline.saved.parts import Nearest, Part

_LEVEL = 0.05
_LABELS_NAMED = 5
_CONSTANT = "one ranking for all"


def run(context: Context, options: Options) -> Result:
    rankings = read_rankings(context.data, options)
    labels, tests = rankings.labels, _tests(options, len(rankings.labels))
    for test in tests.values():
        test.check_size(*rankings.ranks.shape)
    encoder, ranks = TableEncoder("standard"), rankings.ranks
    X = encoder.fit_transform(rankings.features)
    for name, test in tests.items():
        test.fit(X, rankings.ranks, partial(context.steps, description=f"Shuffling for {name}"))

    main = tests[options.learner]
    verdict = "The features say something" if main.p_value_ <= _LEVEL else "No sign that the features say anything"
    named = ", ".join(labels[:_LABELS_NAMED]) + f" and {len(labels) - _LABELS_NAMED} more" * (
        len(labels) > _LABELS_NAMED
    )
    summary = (
        f"{verdict} about the rankings of {named}: Kendall's τ is {main.tau_:.3f}, and {main.null_.mean():.3f} on"
        f" shuffled rankings (p = {main.p_value_:.2g})."
    )
    figures, tables = [_null_figure(main)], {"learners": _learner_table(tests)}
    if options.labelwise:
        table = tables["labels"] = _label_table(main, labels)
        falls = dict(zip(table["label"], table["fall in tau"], strict=True))
        figures.append(plots.bars("Fall in τ when one label's position is shuffled", falls))
        summary += f"\nLabels that matter: {', '.join(table['label'][table['p (Holm)'] <= _LEVEL]) or 'none shown'}."
        if len(labels) > _LEVEL * (main.shuffles + 1):
            context.warn(f"no label can reach p = {_LEVEL} with fewer than {20 * len(labels)} shuffles")
    forest = OrdinaryRegressor(random_state=options.seed)
    headline = _headline(context, main, forest, X, ranks)

    def saved(part: Part) -> SavedModel:
        return SavedModel(encoder.encoding_, part, labels, kind="ranking")

    return Result(
        summary=f"{summary}\n{headline.advice()}",
        headline=headline,
        figures=figures,
        tables=tables,
        details={"p_value": main.p_value_, "shuffles": main.shuffles, "null": main.null_},
        notes=["Moving a label also moves the others, so read a label's test as importance."] * options.labelwise,
        model=saved(Nearest(X, ranks, min(options.neighbours, len(X)))) if options.learner == "mean-rank" else None,
        rivals={FOREST: lambda: saved(forest.fit(X, ranks).as_part())},
    )


def _headline(context: Context, test: RankingPermutationTest, forest: Any, X: Floats, ranks: Floats) -> Headline:
    found = cross_validate(context, {FOREST: forest}, X, ranks, test.folds_)
    constant = np.broadcast_to(ranks.mean(axis=0), ranks.shape)
    predictions = {"nearest rows": test.held_out_[found.rows], **found.predictions, _CONSTANT: constant}
    headline = replace(found, predictions=predictions).headline(Metric("Kendall's τ", kendall_tau), floor=_CONSTANT)
    return replace(headline, scores={**headline.scores, "shuffled rankings": float(test.null_.mean())})


def _tests(options: Options, labels: int) -> dict[str, RankingPermutationTest]:
    shuffles = options.shuffles or max(199, 25 * labels * options.labelwise)
    other: Aggregation = "plackett-luce" if options.learner == "mean-rank" else "mean-rank"
    labelwise = {options.learner: options.labelwise} | ({other: False} if options.both_learners else {})
    return {
        name: RankingPermutationTest(
            options.neighbours, name, shuffles, options.folds, options.block, by_label, options.seed
        )
        for name, by_label in labelwise.items()
    }


def _learner_table(tests: dict[str, RankingPermutationTest]) -> pd.DataFrame:
    rows = [(name, test.tau_, test.null_.mean(), test.null_.max(), test.p_value_) for name, test in tests.items()]
    return pd.DataFrame(rows, columns=["learner", "tau", "shuffled mean", "shuffled maximum", "p"])


def _label_table(test: RankingPermutationTest, labels: list[str]) -> pd.DataFrame:
    falls = test.tau_ - test.label_nulls_.mean(axis=1)
    table = pd.DataFrame({"label": labels, "fall in tau": falls, "p (Holm)": test.label_p_values_})
    return table.sort_values("fall in tau", ascending=False, kind="stable")


def _null_figure(test: RankingPermutationTest) -> go.Figure:
    shuffled = go.Histogram(x=test.null_, name="shuffled rankings", nbinsx=20)
    real = go.Scatter(x=[test.tau_], y=[0], name="real rankings", mode="markers", marker_size=16, cliponaxis=False)
    return plots.figure("The real τ among the shuffled ones", shuffled, real, x="Kendall's τ", y="shuffles")

"""Runs `rule-list`."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.rule_list import Options
from tailrace.jobs.mistakes import read_outcomes
from tailrace.jobs.result import Result
from tailrace.jobs.rivals import ordinary_classifier, savers
from tailrace.jobs.tabular import class_labels, feature_table
from tailrace.jobs.validation import AUC, cross_validate, make_folds
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.rule_list import Item, RuleListClassifier
from tailrace.offline.saved import SavedModel

_LEAST_ROWS = 20
_FLOOR = "no rule"


class _Question(NamedTuple):
    features: pd.DataFrame
    y: NDArray[Any]
    positive: Any
    outcome: str
    """What a positive row is, in words."""
    errors: NDArray[np.float64] | None = None


def run(context: Context, options: Options) -> Result:
    question = _mistakes(context, options) if options.target is None else _table(context, options, options.target)
    encoder = TableEncoder(fill=False).fit(question.features)
    model = RuleListClassifier(
        **options.model_dump(include=set(RuleListClassifier().get_params())), random_state=options.seed
    )
    rows = encoder.transform(question.features)
    with context.terminal.progress("Searching", None):
        model.fit(rows, question.y)
    rules = _rule_table(model, encoder.encoding_.columns(), model.apply(rows), question)
    lines = [f"  {each.rule}: {each.share:.1%} of {each.rows:,} rows" for each in rules.itertuples()]
    nothing = (
        f"No rule says where {question.outcome}. The share is {rules['share'].iloc[-1]:.1%} of {len(rows):,} rows."
    )
    unproved = "The exact search stopped at --max-prefixes, so a shorter list may exist."
    found = [f"Where {question.outcome}:", *lines] if model.rules_ else [nothing]
    estimators = _estimators(options, question.y, encoder, model)
    folds = make_folds(question.y, options.folds, options.seed, stratify=True)
    comparison = cross_validate(context, estimators, question.features, question.y, folds, "predict_proba")
    headline = comparison.headline(AUC, floor=_FLOOR)
    return Result(
        # Rules about a pipeline's mistakes are an explanation, so there is no model to choose.
        summary="\n".join([*found, headline.advice()] if options.target else found),
        headline=headline,
        figures=[_plot(rules, question.outcome)],
        tables={"rules": rules},
        details={
            "bits": model.length_,
            "bits_greedy": model.greedy_length_,
            "bits_with_no_rule": model.empty_length_,
            "proved_shortest": model.optimal_,
            "penalty": model.penalty_,
        },
        notes=[unproved] if options.exact and not model.optimal_ else [],
        model=SavedModel(encoder.encoding_, model.as_part(), model.classes_.tolist()) if options.target else None,
        rivals=savers(estimators, question.features, question.y) if options.target else {},
    )


def _table(context: Context, options: Options, target: str) -> _Question:
    data = context.data.complete(target)
    data.require_rows(_LEAST_ROWS)
    y = class_labels(data, target, least=options.folds, most_classes=2)
    positive = options.positive or max(y)
    if positive not in y:
        raise JobError(f"--positive {positive} is not a class of {target!r}, which has {min(y)!r} and {max(y)!r}")
    return _Question(feature_table(data, options, used=[target]), y, positive, f"{data.resolve(target)} is {positive}")


def _mistakes(context: Context, options: Options) -> _Question:
    pipeline = context.pipeline
    if context.settings is None or pipeline is None or (supervision := pipeline.kind.supervision()) is None:
        raise JobError(f"{context.data.name} is no predict pipeline, so name its column of outcomes with --target")
    outcomes = read_outcomes(context, context.settings, pipeline, supervision)
    outcomes.features.require_rows(_LEAST_ROWS, "a search among its labelled predictions")
    errors = None
    if class_of := supervision.class_of:
        pairs = zip(outcomes.predictions, outcomes.targets, strict=True)
        wrong, outcome = np.array([class_of(said) != class_of(true) for said, true in pairs]), "is wrong"
    else:
        errors = np.array(outcomes.predictions, float) - np.array(outcomes.targets, float)
        # The median stays put while a fault touches less than half of the events.
        limit = float(f"{3 * np.median(abs(errors)):.2g}") if options.error_above is None else options.error_above
        wrong, outcome = abs(errors) > limit, f"is off by more than {limit:g}"
    if min(wrong.sum(), (~wrong).sum()) < options.folds:
        counted = f"{pipeline.name} {outcome} in {wrong.sum():,} of {len(wrong):,} predictions"
        advice = "choose a longer range" + ("" if errors is None else ", or another --error-above")
        raise JobError(f"{counted}, and rules need at least {options.folds} each way; {advice}")
    return _Question(feature_table(outcomes.features, options), wrong, True, f"{pipeline.name} {outcome}", errors)


def _estimators(options: Options, y: NDArray[Any], encoder: TableEncoder, model: RuleListClassifier) -> dict[str, Any]:
    tree = DecisionTreeClassifier(max_leaf_nodes=max(2, len(model.counts_)), random_state=options.seed)
    return {
        "rule list": make_pipeline(encoder, model),
        # A saved tree has no branch for a gap.
        "tree with as many leaves": make_pipeline(TableEncoder(), tree),
        **ordinary_classifier(y, options.seed),
        _FLOOR: make_pipeline(encoder, DummyClassifier(strategy="uniform")),
    }


def _rule_table(
    model: RuleListClassifier, columns: list[tuple[str, str | None]], under: NDArray[np.int64], question: _Question
) -> pd.DataFrame:
    texts = [" and ".join(_condition(item, *columns[item.column]) for item in rule) for rule in model.rules_]
    names = [f"{'else if' if number else 'if'} {text}" for number, text in enumerate(texts)]
    rows = model.counts_.sum(axis=1)

    def mean(values: NDArray[Any]) -> Any:
        return np.bincount(under, values, len(rows)) / np.maximum(rows, 1)

    table = pd.DataFrame({"rule": [*names, "otherwise"], "rows": rows, "share": mean(question.y == question.positive)})
    if question.errors is not None:
        table["mae"], table["bias"] = mean(abs(question.errors)), mean(question.errors)
    return table


def _condition(item: Item, name: str, level: str | None) -> str:
    if level is not None:
        return f"{name} {'=' if item.high else '!='} {level}"
    if math.isnan(item.low):
        return f"{name} is missing"
    if item.high == math.inf:
        return f"{name} > {item.low:.15g}"
    return f"{name} {'=' if item.is_equality else '<='} {item.high:.15g}"


def _plot(rules: pd.DataFrame, outcome: str) -> go.Figure:
    figure = plots.bars(f"Share of rows where {outcome}", dict(zip(rules["rule"], rules["share"], strict=True)))
    figure.update_traces(texttemplate="%{x:.1%} of %{customdata:,}", customdata=rules["rows"].tolist())
    overall = np.average(rules["share"], weights=rules["rows"])
    figure.add_vline(
        overall, line={"dash": "dot", "color": "#6b7785"}, annotation_text="all rows", annotation_position="top"
    )
    return figure.update_xaxes(tickformat=".0%", range=[0, 1])

"""`tailrace job rule-list`."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.job import Job
from tailrace.jobs.options import TargetOptions
from tailrace.jobs.result import Result
from tailrace.jobs.tabular import class_labels, feature_table
from tailrace.jobs.validation import AUC, cross_validate, make_folds
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.rule_list import Item, RuleListClassifier
from tailrace.offline.saved import Encoding, SavedModel


class Options(TargetOptions):
    """Say in a few if / else-if rules where a yes-or-no outcome is likely."""

    max_items: int = Field(2, ge=1, le=6)
    """The most conditions in one rule."""
    min_support: float = Field(0.005, ge=0, le=1)
    """The share of all rows that a rule's conditions must hold for."""
    bins: int = Field(10, ge=2, le=100)
    """The number of ranges that a numeric column is cut into."""
    negations: bool = True
    """Also test that a column of 0 and 1 is 0, and that a category is not some value."""
    exact: bool = False
    """Go on from the greedy list by branch and bound."""
    max_prefixes: int = Field(2000, ge=1, le=1_000_000)
    """Where the exact search gives up its proof."""


def run(context: Context, options: Options) -> Result:
    data = context.data.complete(options.target)
    data.require_rows(20)
    y = class_labels(data, options.target, least=options.folds, most_classes=2)
    features = feature_table(data, options, used=[options.target])

    encoder = TableEncoder(fill=False).fit(features)
    model = RuleListClassifier(**options.model_dump(include=set(RuleListClassifier().get_params())))
    model.fit(encoder.transform(features), y)
    tree = DecisionTreeClassifier(max_leaf_nodes=max(2, len(model.counts_)), random_state=options.seed)
    rivals = {"rule list": model, "tree with as many leaves": tree, "no rule": DummyClassifier()}
    estimators = {name: make_pipeline(encoder, estimator) for name, estimator in rivals.items()}
    folds = make_folds(y, options.folds, options.seed, stratify=True)
    comparison = cross_validate(context, estimators, features, y, folds, "predict_proba")

    rules = _rule_table(model, encoder.encoding_)
    return Result(
        summary="\n".join(f"{rule}: {share:.1%}" for rule, share in zip(rules["rule"], rules["share"], strict=True)),
        headline=comparison.headline(AUC),
        figures=[plots.bars("Share under each rule", dict(zip(rules["rule"], rules["share"], strict=True)))],
        tables={"rules": rules},
        details={"bits": model.length_, "bits_with_no_rule": model.empty_length_},
        model=SavedModel(encoder.encoding_, model.as_part(), model.classes_.tolist()),
    )


def _rule_table(model: RuleListClassifier, encoding: Encoding) -> pd.DataFrame:
    columns = encoding.columns()
    texts = [" and ".join(_condition(item, *columns[item.column]) for item in rule) for rule in model.rules_]
    counts: NDArray[Any] = model.counts_
    rows = counts.sum(axis=1)
    return pd.DataFrame({"rule": [*texts, "otherwise"], "rows": rows, "share": counts[:, 1] / np.maximum(rows, 1)})


def _condition(item: Item, name: str, level: str | None) -> str:
    if level is not None:
        return f"{name} {'=' if item.high else '!='} {level}"
    if math.isnan(item.low):
        return f"{name} is missing"
    if item.high == math.inf:
        return f"{name} > {item.low:.15g}"
    return f"{name} {'=' if item.is_equality else '<='} {item.high:.15g}"


JOB = Job(
    Options,
    run,
    example="customers.csv --target churned",
    method='Aoga, Guns, Nijssen and Schaus, "Finding Probabilistic Rule Lists using the Minimum Description Length'
    ' Principle", 2018',
)

"""Runs `grouped-stack`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from plotly import graph_objects as go
from sklearn.base import clone
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import GroupShuffleSplit

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.grouped_stack import Options
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.rivals import ordinary_regressor
from tailrace.jobs.tabular import feature_table
from tailrace.offline.choices import Learner
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.grouped_stack import Floats, GroupedStack
from tailrace.offline.regressors import MOST_SVR_ROWS, make_regressor, regressor_part
from tailrace.offline.saved import Chain, Linear, SavedModel, Sum

_GROUPED, _UNGROUPED, _AVERAGE = "grouped stack", "ungrouped stack", "their average"
_DEFAULT_LEARNERS: list[Learner] = ["ridge", "svr"]


def run(context: Context, options: Options) -> Result:
    data = context.data.complete(options.target, *filter(None, [options.together]))
    data.require_rows(40)
    learners = list(dict.fromkeys(options.learners or _DEFAULT_LEARNERS))
    if "svr" in learners:
        at_most(len(data), MOST_SVR_ROWS, "rows", "svr is quadratic, so take a sample or choose other --learners")
    if not np.ptp(y := data.numbers(options.target)):
        raise JobError(f"{options.target!r} is the same in every row, so there is nothing to predict")
    related = data.ids(options.together) if options.together else np.arange(len(y))
    if len(set(related)) < 2 * options.folds:
        raise JobError(f"{options.folds} folds and a holdout need at least {2 * options.folds} unrelated sets of rows")
    features = feature_table(data, options, used=[options.target, options.together])
    group_of = _groups(data, options, list(features.columns))

    def fit(name: str, rows: NDArray[np.intp]) -> tuple[TableEncoder, GroupedStack]:
        encoder = TableEncoder("standard").fit(features.iloc[rows])
        groups = [group_of[column] for column, _ in encoder.encoding_.columns()] if name == _GROUPED else None
        estimators = [make_regressor(learner, options.seed) for learner in learners]
        stack = GroupedStack(groups, estimators, options.combiner, options.folds, options.seed)
        steps = partial(context.steps, description=f"Fitting the {name} to {len(rows):,} rows")
        return encoder, stack.fit(encoder.transform(features.iloc[rows]), y[rows], related[rows], steps)

    train, test = next(GroupShuffleSplit(1, test_size=options.holdout, random_state=options.seed).split(y, y, related))
    encoder, grouped = fit(_GROUPED, train)
    seen, asked = encoder.transform(features.iloc[train]), encoder.transform(features.iloc[test])
    alone = {f"{learner} alone": make_regressor(learner, options.seed) for learner in learners}
    plain = alone | {name: each[-1] for name, each in ordinary_regressor(y, options.seed).items()}
    found = context.map(partial(_predict, seen, y[train], asked), list(plain.values()), "Fitting the baselines")
    predicted = {_GROUPED: grouped.predict(asked), _UNGROUPED: fit(_UNGROUPED, train)[1].predict(asked)}
    predicted |= dict(zip(alone, found, strict=False))
    if len(alone) > 1:
        predicted[_AVERAGE] = np.mean(found[:-1], axis=0)
    predicted[list(plain)[-1]] = found[-1]
    headline = _headline(y[test], predicted, related[test])
    scores = headline.scores
    errors = [root_mean_squared_error(y[test], values) for values in predicted.values()]

    def train_on_all(name: str) -> SavedModel:
        if name in (_GROUPED, _UNGROUPED):
            encoder, stack = fit(name, np.arange(len(y)))
            return SavedModel(encoder.encoding_, stack.as_part())
        encoder = TableEncoder("standard").fit(features)
        members = alone.values() if name == _AVERAGE else [plain[name]]
        parts = [regressor_part(clone(each).fit(encoder.transform(features), y)) for each in members]
        return SavedModel(encoder.encoding_, Chain([Sum(parts), Linear(np.array([[1 / len(parts)]]), np.zeros(1))]))

    chosen = max((_GROUPED, _UNGROUPED) if options.keep == "own" else scores, key=scores.__getitem__)
    trust = _group_table(grouped, learners, asked)
    return Result(
        summary=f"The grouped stack explains {max(0, scores[_GROUPED]):.0%} of the variance of"
        f" {data.resolve(options.target)} in held-out rows. Of {len(trust)} groups, these move it most:"
        f" {', '.join(trust['group'][:3])}.\n{headline.advice()}",
        headline=headline,
        figures=[_weight_figure(grouped, learners)],
        tables={"methods": pd.DataFrame({"method": list(scores), "R²": list(scores.values()), "RMSE": errors})}
        | {"groups": trust},
        details={"saved": chosen},
        notes=["The grouped stack cannot learn an effect that needs columns of two groups at once."],
        model=train_on_all(chosen),
        rivals={name: partial(train_on_all, name) for name in scores},
        model_of=chosen,
    )


def _groups(data: Data, options: Options, columns: list[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for name, patterns in (given.split("=", 1) for given in options.group):
        for column in data.select([patterns]):
            if named.setdefault(column, name) != name:
                raise JobError(f"the column {column!r} is in two groups, {named[column]!r} and {name!r}")
    if separator := options.separator:
        named = {column: column.partition(separator)[0] for column in columns if separator in column} | named
    group_of = {column: named.get(column, "other") for column in columns}
    if len(set(group_of.values())) < 2:
        raise JobError(f"all features are in one group, {group_of[columns[0]]!r}; check --separator or --group")
    return group_of


def _predict(seen: Floats, y: Floats, asked: Floats, estimator: Any) -> Any:
    return clone(estimator).fit(seen, y).predict(asked)


def _headline(y: Floats, predicted: dict[str, Floats], related: NDArray[Any]) -> Headline:
    """Related rows err together, so each set of them counts once towards the noise of a gap."""
    sets = np.unique(related, return_inverse=True)[1]
    spread = (y.var() or 1) * len(y) / (sets.max() + 1)
    by_set = {name: (1 - np.bincount(sets, (y - each) ** 2) / spread).tolist() for name, each in predicted.items()}
    scores = {name: float(r2_score(y, each)) for name, each in predicted.items()}
    return Headline("R²", scores, f"on {len(y):,} held-out rows", by_fold=by_set)


def _group_table(stack: GroupedStack, learners: Sequence[str], asked: Floats) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "group": stack.groups_,
            "columns": [len(columns) for columns in stack.columns_[:: len(learners)]],
            "spread of its part": (stack.member_predictions(asked) * stack.weights_).sum(axis=2).std(axis=0),
            **{f"{name} weight": weights for name, weights in zip(learners, stack.weights_.T, strict=True)},
        }
    )
    return table.sort_values("spread of its part", ascending=False, kind="stable", ignore_index=True)


def _weight_figure(stack: GroupedStack, learners: Sequence[str]) -> go.Figure:
    pairs = zip(learners, stack.weights_.T, strict=True)
    bars = (go.Bar(x=stack.groups_.tolist(), y=weights, name=name) for name, weights in pairs)
    return plots.figure("The weight of each group and learner", *bars, y="weight", barmode="relative")

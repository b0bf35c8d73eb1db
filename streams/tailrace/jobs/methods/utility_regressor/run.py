"""Runs `utility-regressor`."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import at_most
from tailrace.jobs.methods.utility_regressor import Options
from tailrace.jobs.result import Result, figure
from tailrace.jobs.rivals import FOREST, ordinary_regressor
from tailrace.jobs.tabular import feature_table
from tailrace.jobs.validation import Comparison, Fold, Metric, make_folds
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.regressors import MOST_SVR_ROWS, make_regressor, regressor_part
from tailrace.offline.saved import SavedModel
from tailrace.offline.utility import ExtremesUtility, InterpolatedUtility, UtilityRegressor
from tailrace.offline.utility.surface import Floats, Utility

MOST_ROWS = 200_000
_RARE = 0.8
_METRIC = "normalised mean utility"


def run(context: Context, options: Options) -> Result:
    data = context.data.complete(options.target)
    data.require_rows(max(20, options.folds))
    at_most(len(data), MOST_SVR_ROWS if options.learner == "svr" else MOST_ROWS, "rows", "take a sample")
    y = data.numbers(options.target)
    features = feature_table(data, options, used=[options.target])
    model = UtilityRegressor(make_regressor(options.learner, options.seed), random_state=options.seed)
    model.set_params(**options.model_dump(include={"miss_weight", "extremes", "low", "high", "grid"}))
    if options.utility:
        model.utility = InterpolatedUtility(context.read(options.utility).matrix(["actual", "predicted", "utility"]))

    encoder = TableEncoder("standard").fit(features)
    with context.terminal.progress("Training", None):
        utility = model.fit(encoder.transform(features), y).utility_
    plain = {f"plain {options.learner}": make_pipeline(encoder, model.estimator)}
    ordinary = ordinary_regressor(y, options.seed)
    if options.learner != "forest" or FOREST not in ordinary:
        plain |= ordinary
    folds = make_folds(y, options.folds, options.seed)
    by_fold = context.map(partial(_held_out, model, plain, features, y), folds, "Cross-validating")
    comparison = Comparison.of(folds, y, {name: [each[name] for each in by_fold] for name in by_fold[0]})
    headline = comparison.headline(Metric(_METRIC, partial(_mean_utility, utility)))
    predicted = {name: each[np.argsort(comparison.rows)] for name, each in comparison.predictions.items()}
    table, details = _method_table(utility, y, predicted), {}
    if isinstance(utility, ExtremesUtility):
        details = asdict(utility) | {"rare_rows": int(np.sum(utility.relevance(y) > _RARE))}
    return Result(
        summary=f"{_findings(data.resolve(options.target), utility, table)}\n{headline.advice()}",
        headline=headline,
        figures=[_prediction_figure(y, predicted), _surface_figure(utility, y)],
        tables={"methods": table},
        details=details,
        files={"predictions.csv": pd.DataFrame({"actual": y, "new target": model.targets_, **predicted})},
        notes=["Utility lies near 0.5 when most rows are ordinary, so a difference of 0.01 is large."],
        model=SavedModel(encoder.encoding_, regressor_part(model.estimator_)),
        rivals={name: partial(_train, each, features, y) for name, each in plain.items()}
        | {"UtilOptim": lambda: SavedModel(encoder.encoding_, model.best_values_part())},
    )


def _held_out(
    model: UtilityRegressor, plain: dict[str, Pipeline], features: pd.DataFrame, y: Floats, fold: Fold
) -> dict[str, Floats]:
    """Every fold aims at the utility of all rows, which states what matters and is the one that is scored."""
    seen, known, unseen = features.iloc[fold[0]], y[fold[0]], features.iloc[fold[1]]
    encoder = TableEncoder("standard").fit(seen)
    fitted = clone(model).set_params(utility=model.utility_).fit(encoder.transform(seen), known)
    asked = encoder.transform(unseen)
    others = {name: clone(each).fit(seen, known).predict(unseen) for name, each in plain.items()}
    return {"MetaUtil": fitted.predict(asked), "UtilOptim": fitted.best_values(asked), **others}


def _train(pipeline: Pipeline, features: pd.DataFrame, y: Floats) -> SavedModel:
    encoder, model = clone(pipeline).fit(features, y)
    return SavedModel(encoder.encoding_, regressor_part(model))


def _mean_utility(utility: Utility, y: Floats, predicted: Floats) -> float:
    return float(1 + utility(y, predicted).mean()) / 2


def _method_table(utility: Utility, y: Floats, predicted: dict[str, Floats]) -> pd.DataFrame:
    def describe(values: Floats) -> dict[str, Any]:
        row = {_METRIC: _mean_utility(utility, y, values), "MAE": np.abs(y - values).mean()}
        if isinstance(utility, ExtremesUtility):
            rare, called = utility.relevance(y) > _RARE, utility.relevance(values) > _RARE
            found = rare & called & ((y > utility.typical) == (values > utility.typical))
            row |= {"extremes found": found.sum(), "extremes missed": (rare & ~found).sum()}
            row["false alarms"] = (called & ~found).sum()
        return row

    return pd.DataFrame([{"method": name} | describe(values) for name, values in predicted.items()])


def _findings(target: str, utility: Utility, table: pd.DataFrame) -> str:
    """Set the method beside the last model in the table, which is an ordinary one."""
    opening, lines = f"{target} is predicted for the most utility, as your table gives it.", []
    if isinstance(utility, ExtremesUtility):
        ends = {"down": utility.low, "up": utility.high}
        ranges = " and ".join(f"from {end:g} {way}" for way, end in ends.items() if end is not None)
        opening = f"Values of {target} matter fully {ranges}, and not at all at {utility.typical:g}."
    for row in table.iloc[[0, -1]].to_dict("records"):
        found = ""
        if "extremes found" in row:
            extremes = row["extremes found"] + row["extremes missed"]
            alarms = f"{row['false alarms']:,} false alarm{'s' * (row['false alarms'] != 1)}"
            found = f"finds {row['extremes found']:,} of {extremes:,} extremes with {alarms}, and "
        lines.append(f"  {row['method']} {found}is off by {figure(row['MAE'])} on average.")
    return "\n".join([f"{opening} On held-out rows:", *lines])


def _prediction_figure(y: Floats, predicted: dict[str, Floats]) -> go.Figure:
    bins = np.digitize(y, np.linspace(y.min(), y.max(), 21)[1:-1])
    means = pd.DataFrame({**predicted, "perfect": y}).groupby(bins).mean()
    series = {name: (means["perfect"].tolist(), means[name].tolist()) for name in means.columns}
    return plots.lines("Mean held-out prediction, by actual value", series, x="actual", y="predicted")


def _surface_figure(utility: Utility, y: Floats) -> go.Figure:
    steps = np.linspace(y.min(), y.max(), 80)
    trace = go.Heatmap(x=steps, y=steps, z=utility(steps, steps[:, None]), colorscale="RdBu", zmin=-1, zmax=1)
    return plots.figure("What a prediction is worth", trace, x="actual", y="predicted")

"""Runs `utility-regressor`."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from sklearn.base import clone

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import at_most
from tailrace.jobs.methods.utility_regressor import Options
from tailrace.jobs.result import Headline, Result
from tailrace.jobs.tabular import feature_table
from tailrace.jobs.validation import make_folds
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
    predicted = _held_out(context, options, model, features, y)
    table, details = _method_table(utility, y, predicted), {}
    method, plain = table.iloc[0], table.iloc[-1]
    summary = f"The mean absolute error is {method['MAE']:.3g}, against {plain['MAE']:.3g} for the {plain['method']}."
    if isinstance(utility, ExtremesUtility):
        details = asdict(utility) | {"rare_rows": int(np.sum(utility.relevance(y) > _RARE))}
        summary = f"{_extremes(utility)} {summary}"
    scores = dict(zip(table["method"], table[_METRIC], strict=True))
    return Result(
        summary=summary,
        headline=Headline(_METRIC, scores, f"{options.folds}-fold cross-validation"),
        figures=[_prediction_figure(y, predicted), _surface_figure(utility, y)],
        tables={"methods": table},
        details=details,
        files={"predictions.csv": pd.DataFrame({"actual": y, "new target": model.targets_, **predicted})},
        notes=["Utility lies near 0.5 when most rows are ordinary, so a difference of 0.01 is large."],
        model=SavedModel(encoder.encoding_, regressor_part(model.estimator_)),
    )


def _held_out(
    context: Context, options: Options, model: UtilityRegressor, features: pd.DataFrame, y: Floats
) -> dict[str, Floats]:
    """Every fold aims at the utility of all rows, which states what matters and is the one that is scored."""
    predicted = np.zeros((3, len(y)))
    for train, test in context.steps(make_folds(y, options.folds, options.seed), "Cross-validating"):
        encoder = TableEncoder("standard").fit(features.iloc[train])
        seen, asked = encoder.transform(features.iloc[train]), encoder.transform(features.iloc[test])
        fitted = clone(model).set_params(utility=model.utility_).fit(seen, y[train])
        plain = clone(model.estimator).fit(seen, y[train])
        predicted[:, test] = fitted.predict(asked), fitted.best_values(asked), plain.predict(asked)
    return dict(zip(("MetaUtil", "UtilOptim", f"plain {options.learner}"), predicted, strict=True))


def _method_table(utility: Utility, y: Floats, predicted: dict[str, Floats]) -> pd.DataFrame:
    def describe(values: Floats) -> dict[str, Any]:
        row = {_METRIC: (1 + utility(y, values).mean()) / 2, "MAE": np.abs(y - values).mean()}
        if isinstance(utility, ExtremesUtility):
            rare, called = utility.relevance(y) > _RARE, utility.relevance(values) > _RARE
            found = rare & called & ((y > utility.typical) == (values > utility.typical))
            row |= {"extremes found": found.sum(), "extremes missed": (rare & ~found).sum()}
            row["false alarms"] = (called & ~found).sum()
        return row

    return pd.DataFrame([{"method": name} | describe(values) for name, values in predicted.items()])


def _extremes(utility: ExtremesUtility) -> str:
    ends = {"down": utility.low, "up": utility.high}
    ranges = " and ".join(f"from {end:g} {way}" for way, end in ends.items() if end is not None)
    return f"Values matter fully {ranges}, and not at all at {utility.typical:g}."


def _prediction_figure(y: Floats, predicted: dict[str, Floats]) -> go.Figure:
    bins = np.digitize(y, np.linspace(y.min(), y.max(), 21)[1:-1])
    means = pd.DataFrame({**predicted, "perfect": y}).groupby(bins).mean()
    series = {name: (means["perfect"].tolist(), means[name].tolist()) for name in means.columns}
    return plots.lines("Mean held-out prediction, by actual value", series, x="actual", y="predicted")


def _surface_figure(utility: Utility, y: Floats) -> go.Figure:
    steps = np.linspace(y.min(), y.max(), 80)
    trace = go.Heatmap(x=steps, y=steps, z=utility(steps, steps[:, None]), colorscale="RdBu", zmin=-1, zmax=1)
    return plots.figure("What a prediction is worth", trace, x="actual", y="predicted")

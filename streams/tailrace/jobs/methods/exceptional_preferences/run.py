"""Runs `exceptional-preferences`."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from plotly.subplots import make_subplots

from tailrace.jobs import plots
from tailrace.jobs.context import Context
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.exceptional_preferences import Options
from tailrace.jobs.rankings import read_rankings
from tailrace.jobs.result import Headline, Result
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.preferences import Condition, ExceptionalPreferences, Subgroup
from tailrace.offline.preferences.ranks import Floats

_PLOTTED = 3
_NAMED_LABELS = 8
_COLUMNS = ["segment", "rows", "quality", "p", "largest change", "share here", "share overall", "order"]


def run(context: Context, options: Options) -> Result:
    rankings = read_rankings(context.data, options)
    labels, encoder = rankings.labels, TableEncoder(fill=False).fit(rankings.features)
    settings = options.model_dump(include=set(ExceptionalPreferences().get_params()))
    miner = ExceptionalPreferences(**settings, random_state=options.seed)
    searching = partial(context.steps, description="Searching shuffled rankings")
    miner.fit(encoder.transform(rankings.features), rankings.ranks, searching)
    if not miner.best_quality_:
        raise JobError("no segment is large enough and ranks differently; lower --min-support, or add features")

    columns = encoder.encoding_.columns()
    names = [
        " and ".join(_condition(each, *columns[each.column]) for each in subgroup.conditions)
        for subgroup in miner.subgroups_
    ]
    named = list(zip(names, miner.subgroups_, strict=True))
    rows = [_describe(name, subgroup, miner.matrix_, labels) for name, subgroup in named]
    chance = float(np.quantile(miner.null_, 0.95))
    best = miner.subgroups_[0].quality if miner.subgroups_ else miner.best_quality_
    return Result(
        summary=_summary(rows, _order(miner.matrix_, labels)),
        headline=Headline(
            f"{options.measure} quality",
            {"best segment": best, "best on shuffled rankings": chance},
            f"beside the 95th percentile of {options.shuffles} searches of shuffled rankings",
        ),
        figures=[_matrices(name, each.matrix, miner.matrix_, labels) for name, each in named[:_PLOTTED]]
        + [plots.bars("Quality", {name: each.quality for name, each in named[:20]} | {"by chance": chance})],
        tables={"segments": pd.DataFrame(rows, columns=_COLUMNS)},
        details={
            "labels": labels,
            "order": " > ".join(_order(miner.matrix_, labels)),
            "matrix": miner.matrix_,
            "segment_matrices": [subgroup.matrix for subgroup in miner.subgroups_],
        },
        notes=["In a matrix, blue means that the row's label is ahead of the column's, and red that it is behind."],
    )


def _condition(condition: Condition, name: str, level: str | None) -> str:
    if level is not None:
        return f"{name} {'=' if condition.test == '>=' else '!='} {level}"
    return f"{name} is missing" if condition.test == "missing" else f"{name} {condition.test} {condition.value:.15g}"


def _order(matrix: Floats, labels: list[str]) -> list[str]:
    return [labels[index] for index in np.argsort(-matrix.sum(axis=1), kind="stable")]


def _describe(name: str, subgroup: Subgroup, overall: Floats, labels: list[str]) -> dict[str, Any]:
    rises, falls = divmod(int((subgroup.matrix - overall).argmax()), len(labels))
    return {
        "segment": name,
        "rows": subgroup.size,
        "quality": subgroup.quality,
        "p": subgroup.p_value,
        "largest change": f"{labels[rises]} ahead of {labels[falls]}",
        # A tie counts as half.
        "share here": (1 + subgroup.matrix[rises, falls]) / 2,
        "share overall": (1 + overall[rises, falls]) / 2,
        "order": " > ".join(_order(subgroup.matrix, labels)),
    }


def _summary(rows: list[dict[str, Any]], order: list[str]) -> str:
    lines = [
        f"{row['segment']} ({row['rows']:,} rows) puts {row['largest change']} in {row['share here']:.0%} of rankings,"
        f" against {row['share overall']:.0%} overall (p = {row['p']:.2g})."
        for row in rows[:_PLOTTED]
        if row["p"] <= 0.05
    ]
    found = "\n".join(lines) or "No segment differs more than segments of shuffled rankings do."
    named = [*order[:_NAMED_LABELS], "..."] if len(order) > _NAMED_LABELS else order
    return f"{found}\nOver all rows, the order is {' > '.join(named)}"


def _matrices(name: str, matrix: Floats, overall: Floats, labels: list[str]) -> go.Figure:
    panels = {"all rows": overall, "this segment": matrix, "half the difference": (matrix - overall) / 2}
    figure = make_subplots(cols=3, subplot_titles=list(panels), shared_yaxes=True, horizontal_spacing=0.03)
    for column, values in enumerate(panels.values(), 1):
        figure.add_heatmap(z=values, x=labels, y=labels, coloraxis="coloraxis", name="", row=1, col=column)
    figure.update_xaxes(type="category").update_yaxes(type="category", autorange="reversed")
    colours = {"colorscale": "RdBu", "cmin": -1, "cmax": 1}
    return figure.update_layout(title=name, coloraxis=colours, height=400, margin={"t": 80})

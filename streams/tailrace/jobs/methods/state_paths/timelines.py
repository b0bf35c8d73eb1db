"""Draws one entity's states over time, under its treatments."""

from typing import Any

import numpy as np
import pandas as pd
from plotly import graph_objects as go
from plotly.colors import qualitative

from tailrace.jobs import plots

__all__ = ["timeline"]

_STEPS = {1: ("worse", "#c23b4b"), -1: ("better", "#2e9468"), 0: ("unchanged", "#1f6fb2")}
_MOST_VISITS, _MOST_TREATMENTS = 500, 100
_STATE_PIXELS, _LANE_PIXELS = 55, 30


def timeline(entity: str, visits: pd.DataFrame, states: int, interventions: pd.DataFrame | None) -> go.Figure:
    """`visits` and `interventions` are those of all entities, so that colours and doses compare between drawings."""
    history = visits[visits["entity"] == entity]
    cut = f", its last {_MOST_VISITS} visits" if len(history) > _MOST_VISITS else ""
    history = history.tail(_MOST_VISITS)
    axis = {"tickvals": list(range(states)), "range": [-0.4, states - 0.6], "zeroline": False}
    figure = plots.figure(f"Timeline of {entity}{cut}", *_arrows(history), x="time", y="state", yaxis=axis)
    lanes = 0 if interventions is None else _add_treatments(figure, interventions, history)
    lower, upper = _STATE_PIXELS * states, _LANE_PIXELS * lanes
    if lanes:
        split = lower / (lower + upper)
        above = {"domain": [split, 1], "type": "category", "range": [-0.7, lanes - 0.3]}
        figure.update_layout(yaxis_domain=[0, split], yaxis2=above)
    return figure.update_layout(height=130 + lower + upper, showlegend=True)


def _arrows(history: pd.DataFrame) -> list[go.Scatter]:
    times, states = history["time"].tolist(), history["state"].tolist()
    traces = [go.Scatter(x=times, y=states, mode="markers", name="visit", marker={"color": "#1c2430", "size": 5})]
    for sign, (name, colour) in _STEPS.items():
        steps = np.flatnonzero(np.sign(np.diff(states)) == sign)
        x, y = ([each for step in steps for each in (*values[step : step + 2], None)] for values in (times, states))
        head = {"symbol": "arrow", "angleref": "previous", "size": [0, 12, 0] * len(steps), "opacity": 1}
        traces.append(go.Scatter(x=x, y=y, name=name, mode="lines+markers", marker=head, line_color=colour))
    return traces


def _add_treatments(figure: go.Figure, interventions: pd.DataFrame, history: pd.DataFrame) -> int:
    """Return the number of lanes."""
    families = {name: number for number, name in enumerate(interventions["family"].unique())}
    strength = interventions["dose"] / interventions.groupby("treatment")["dose"].transform("max")
    own = interventions.assign(width=2 + 8 * strength.fillna(0.25))
    own = own[own["entity"] == history["entity"].iloc[0]].sort_values("start")
    if len(own) > _MOST_TREATMENTS:
        figure.layout.title.text += f", with its last {_MOST_TREATMENTS} treatments"
        own = own.tail(_MOST_TREATMENTS)
    row: Any
    for row in own.assign(first=~own["family"].duplicated()).itertuples():
        end = max(row.start, history["time"].iloc[-1]) if pd.isna(row.end) else row.end
        figure.add_scatter(
            x=[row.start, end],
            y=[row.treatment] * 2,
            yaxis="y2",
            mode="markers" if end == row.start else "lines",
            line={"width": row.width, "color": qualitative.Vivid[families[row.family] % len(qualitative.Vivid)]},
            marker_size=4 + row.width,
            name=row.family,
            legendgroup=row.family,
            showlegend=row.first,
            text="" if pd.isna(row.dose) else f"dose {row.dose:g}",
        )
    return len(set(own["treatment"]))

"""The plots that many jobs draw. The report styles them and escapes their text."""

from collections.abc import Mapping
from typing import Any

from plotly import graph_objects as go

__all__ = ["bars", "figure", "heatmap", "lines"]


def figure(title: str, *traces: Any, x: str = "", y: str = "", **layout: Any) -> go.Figure:
    """Put traces under a title, with the names of the axes."""
    return go.Figure(list(traces)).update_layout(title=title, xaxis_title=x, yaxis_title=y).update_layout(layout)


def bars(title: str, values: Mapping[str, float], x: str = "") -> go.Figure:
    """Draw named values as horizontal bars, the first at the top."""
    trace = go.Bar(x=list(values.values()), y=list(values), orientation="h", texttemplate="%{x:.3~r}")
    return figure(title, trace, x=x, yaxis={"type": "category", "autorange": "reversed"}, height=150 + 30 * len(values))


def lines(title: str, series: Mapping[str, tuple[Any, Any]], x: str = "", y: str = "") -> go.Figure:
    """Draw a line for each named pair of x and y values."""
    traces = (go.Scatter(x=xs, y=ys, name=name, mode="lines") for name, (xs, ys) in series.items())
    return figure(title, *traces, x=x, y=y)


def heatmap(
    title: str, values: Any, rows: Any, columns: Any, x: str = "", y: str = "", signed: bool = False
) -> go.Figure:
    """Draw a matrix. `signed` centres the colours on zero."""
    colours = {"colorscale": "RdBu", "zmid": 0} if signed else {"colorscale": "Blues"}
    trace = go.Heatmap(z=values, x=list(columns), y=list(rows), **colours)
    axes = {"xaxis": {"type": "category"}, "yaxis": {"type": "category", "autorange": "reversed"}}
    return figure(title, trace, x=x, y=y, **axes)

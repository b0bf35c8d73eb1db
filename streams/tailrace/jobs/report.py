"""Renders a result as one page that needs no network."""

import html
import re
from typing import Any

import jinja2
import msgspec
from plotly.graph_objects import Figure

from tailrace.jobs.announcements import PLOTLY_MARK
from tailrace.jobs.result import Result

_ROWS_SHOWN = 50
_TEMPLATE_TAGS = re.compile("&lt;(br|/?extra)&gt;")
_AXIS = {"automargin": True, "gridcolor": "#e6e9ee", "zerolinecolor": "#c5ccd6", "title": {"standoff": 10}}
_STYLE = {
    "colorway": ["#1f6fb2", "#e08214", "#2e9468", "#c23b4b", "#7a5cb3", "#8c6d46", "#d669a8", "#6b7785"],
    "font": {"family": "system-ui, sans-serif", "color": "#1c2430"},
    "title": {"x": 0, "xref": "container", "font": {"size": 16}, "pad": {"l": 4}},
    "margin": {"l": 50, "r": 20, "t": 60, "b": 50},
    "autotypenumbers": "strict",
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def render_report(document: dict[str, Any], result: Result) -> str:
    """`document` is the content of result.json. `PLOTLY_MARK` stands where that library's source belongs."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tailrace.jobs", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["figure"] = show
    figures = [_inert_figure(figure) for figure in result.figures]
    template = environment.get_template("report.html")
    return template.render(document, figures=figures, plotly=PLOTLY_MARK, rows_shown=_ROWS_SHOWN)


def show(value: Any) -> str:
    """Write a value for a reader.

    >>> show(0.123456), show(12345.678), show(2221), show(None), show(["a", 1.0])
    ('0.1235', '12,346', '2221', '-', 'a, 1')
    """
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, list):
        return ", ".join(map(show, value))
    return "-" if value is None else str(value)


def _inert_figure(figure: Figure) -> Any:
    content = msgspec.json.decode(figure.to_json())
    content["layout"]["template"] = {"layout": _STYLE}
    return _inert(content, "")


def _inert(value: Any, key: str) -> Any:
    """Escape every text, since Plotly reads a little HTML in labels, links included."""
    if isinstance(value, dict):
        return {name: _inert(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_inert(item, key) for item in value]
    if not isinstance(value, str):
        return value
    text = html.escape(value, quote=False).replace("\n", "<br>")
    return _TEMPLATE_TAGS.sub(r"<\1>", text) if key.endswith("template") else text

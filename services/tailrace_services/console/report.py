"""Writes the page of `evaluate --report`: one file that holds the console's views, Plotly and the data."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from tailrace_services.console.assets import PLOTLY, STATIC, policy, source_hash

_TEMPLATE = Path(__file__).with_name("report.html")
_STYLES = ("base.css", "parts.css", "views.css")
_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)


def render_report(title: str, data: Mapping[str, Any]) -> str:
    styles = "".join((STATIC / "styles" / name).read_text("utf-8") for name in _STYLES)
    plotly, script = PLOTLY.read_text("utf-8"), _joined(STATIC / "report.js", set())
    template = jinja2.Environment(autoescape=True).from_string(_TEMPLATE.read_text("utf-8"))
    return template.render(
        title=title,
        policy=policy(f"{source_hash(plotly)} {source_hash(script)}", source_hash(styles)),
        styles=styles,
        plotly=plotly,
        script=script,
        # With no "<", no text in the data can end the element that holds it.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
    )


def _joined(module: Path, included: set[Path]) -> str:
    """Put each import's source in its place. The modules then share a scope, so their top-level names must differ."""
    if module in included:
        return ""
    included.add(module)
    return _IMPORT.sub(lambda found: _joined((module.parent / found[1]).resolve(), included), module.read_text("utf-8"))

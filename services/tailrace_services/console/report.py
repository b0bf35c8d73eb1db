"""Writes the page of `evaluate --report`: one file that holds the console's views, Plotly and the data."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from tailrace.kinds import load_kind
from tailrace_services.console.assets import PLOTLY, STATIC, console_files, policy, source_hash

_TEMPLATE = Path(__file__).with_name("report.html")
_STYLES = ("base.css", "parts.css", "views.css")
_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)


def render_report(title: str, data: Mapping[str, Any]) -> str:
    styles = "".join((STATIC / "styles" / name).read_text("utf-8") for name in _STYLES)
    files = console_files({data["kind"]: load_kind(data["kind"])})
    own = f"kinds/{data['kind']}/report.js"
    findings = own if own in files else "findings.js"
    plotly, script = PLOTLY.read_text("utf-8"), _joined(findings, files) + _joined("report.js", files)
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


def _joined(address: str, unused: dict[str, Path]) -> str:
    """Put each import's source in its place. The modules then share a scope, so their top-level names must differ."""
    if address not in unused:
        return ""
    source = unused.pop(address).read_text("utf-8")
    return _IMPORT.sub(lambda found: _joined(posixpath.normpath(f"{address}/../{found[1]}"), unused), source)

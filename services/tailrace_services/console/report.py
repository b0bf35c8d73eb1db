"""Writes the page of `evaluate --report`: one file that holds the console's views, Plotly and the data."""

import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin

import jinja2
import msgspec

from tailrace.kinds import load_kind
from tailrace_services.console.assets import PLOTLY, STATIC, console_files, policy, source_hash

_TEMPLATE = Path(__file__).with_name("report.html")
_STYLES = ("base.css", "parts.css", "views.css")


def render_report(title: str, data: Mapping[str, Any]) -> str:
    styles = "".join((STATIC / "styles" / name).read_text("utf-8") for name in _STYLES)
    files = console_files({data["kind"]: load_kind(data["kind"])})
    modules = {address: _data_url(address, path) for address, path in files.items() if path.suffix == ".js"}
    modules["findings.js"] = modules.get(f"kinds/{data['kind']}/report.js", modules["findings.js"])
    nonce = secrets.token_urlsafe()  # Unlike a hash, it passes from a script to what that imports.
    template = jinja2.Environment(autoescape=True).from_string(_TEMPLATE.read_text("utf-8"))
    return template.render(
        title=title,
        policy=policy(f"'nonce-{nonce}'", source_hash(styles)),
        nonce=nonce,
        styles=styles,
        plotly=PLOTLY.read_text("utf-8"),
        modules=modules,
        # With no "<", no text in the data can end the element that holds it.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
    )


def _data_url(address: str, path: Path) -> str:
    """Nothing can be relative to such a URL, so the module's imports go by their names in the import map."""
    source = re.sub(r'(?<=from ")\.[^"]+\.js', lambda found: urljoin(address, found[0]), path.read_text("utf-8"))
    return f"data:text/javascript,{quote(source)}"

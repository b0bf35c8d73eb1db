"""The files that pages are made of, and the policy under which a browser runs them."""

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path

from tailrace.sdk.kind import AnyKind

STATIC = Path(__file__).resolve().with_name("static")
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; "
    "style-src 'unsafe-inline'; img-src data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
"""A job's report comes from a topic, so it runs with no origin: it cannot reach the key, or the network."""


def console_files(kinds: Mapping[str, type[AnyKind]]) -> dict[str, Path]:
    """Give each file by its address under /console/, where a kind's own are in `kinds/NAME/`."""
    folders = {"": STATIC} | {f"kinds/{name}/": kind.guide.console for name, kind in kinds.items()}
    return {
        prefix + path.relative_to(folder).as_posix(): path
        for prefix, folder in folders.items()
        if folder is not None
        for path in folder.rglob("*.*")
    }


def source_hash(text: str) -> str:
    """Name an inline script or style in a Content-Security-Policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def policy(scripts: str, styles: str, *more: str) -> str:
    """Allow these sources, and nothing else."""
    rules = ["default-src 'none'", f"script-src {scripts}", f"style-src {styles} {_plotly_styles()}"]
    return "; ".join([*rules, "img-src 'self' data:", "base-uri 'none'", "form-action 'none'", *more])


@cache
def _plotly_styles() -> str:
    """Plotly adds an empty style element, which it fills by script, and one for its maps."""
    for_maps = re.findall(r"textContent=`(\.maplibregl-map\{[^`]*)`", PLOTLY.read_text("utf-8"))
    return " ".join(map(source_hash, ["", *for_maps]))

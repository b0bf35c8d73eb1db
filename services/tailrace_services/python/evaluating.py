"""`tailrace.evaluate`."""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml

from tailrace.core.errors import SettingsError, TailraceError
from tailrace.core.settings import suggest
from tailrace.runtime.config.settings_file import parse_settings, read_settings
from tailrace_services.environment import DETERMINISTIC
from tailrace_services.python.rows import Rows, encode, lines_of

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Evaluation:
    events: int
    rejected: int
    metrics: dict[str, float | None]
    """Quality over all the rows, beside the baselines'."""
    predictions: list[dict[str, Any]] = field(repr=False)
    """What the pipeline would have published, in the order of the rows."""
    alerts: list[dict[str, Any]] = field(repr=False)
    counts: dict[str, int] = field(repr=False)
    sizes: dict[str, int] = field(repr=False)
    labels: dict[str, int] = field(repr=False)
    """With late labels, what became of them."""


def evaluate(
    settings: Mapping[str, Any] | File,
    data: Rows | File,
    *,
    pipeline: str | None = None,
    label_time: str | None = None,
    label_delay: str | timedelta | None = None,
    labels: Rows | File | None = None,
    encoding: str | None = None,
    report: File | None = None,
) -> Evaluation:
    """Do as the command `tailrace evaluate` does, whose flags the keywords are.

    `settings` are one pipeline's, or all that a settings file holds, or that file's path. It runs in a process of its
    own, since a learner repeats a node's results only under a hash seed that cannot be set once Python runs.
    """
    if isinstance(label_delay, timedelta):
        label_delay = f"{label_delay.total_seconds():f}s"
    config, text, name = _checked(settings, pipeline)
    with tempfile.TemporaryDirectory(prefix="tailrace-") as temporary:
        folder = Path(temporary)
        outputs = {each: folder / f"{each}.jsonl" for each in ("predictions", "alerts")}
        flags = {
            "config": config,
            "label-time": label_time,
            "label-delay": label_delay,
            "labels": None if labels is None else _as_file(labels, folder / "labels"),
            "encoding": encoding,
            "report": report,
        }
        given = [f"--{flag}={value}" for flag, value in (flags | outputs).items() if value is not None]
        result = _run([*given, "--json", "--", name, _as_file(data, folder / "data")], text, folder)
        predictions, alerts = ([*map(json.loads, path.read_bytes().splitlines())] for path in outputs.values())
    figures = {key: result[key] for key in ("events", "rejected", "metrics", "counts", "sizes")}
    return Evaluation(**figures, predictions=predictions, alerts=alerts, labels=result.get("labels", {}))


def _checked(settings: Mapping[str, Any] | File, name: str | None) -> tuple[File, bytes, str]:
    """Return the command's `--config`, its standard input, and the pipeline's name."""
    if isinstance(settings, Mapping):
        document = json.loads(encode(settings if "pipelines" in settings else {"pipelines": {name or "p": settings}}))
        path, text = Path("-"), yaml.safe_dump(document, sort_keys=False).encode()
        names = parse_settings(document, Path.cwd()).pipelines
    else:
        path, text = Path(settings), b""
        names = read_settings(path).pipelines
    if name is None and len(names) == 1:
        (name,) = names
    if name is None or name not in names:
        raise SettingsError(f"Say which pipeline to evaluate, with `pipeline=`; {suggest(name or '', names)}")
    return path, text, name


def _as_file(data: Rows | File, spare: Path) -> str:
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    with spare.open("wb") as file:
        file.writelines(lines_of(data))
    return str(spare)


def _run(arguments: list[str], stdin: bytes, folder: Path) -> dict[str, Any]:
    imports = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "PYTHONIOENCODING": "utf-8"}
    command = [sys.executable, "-m", "tailrace_services", "evaluate", *arguments]
    done = subprocess.run(
        command, env=os.environ | DETERMINISTIC | imports, input=stdin, capture_output=True, check=False
    )
    said = done.stderr.decode(errors="replace").replace(f"{folder}{os.sep}", "").strip()
    if done.returncode:
        raise TailraceError(said.removeprefix("Error: ") or f"The evaluation ended with status {done.returncode}")
    if said:
        warnings.warn(said, stacklevel=3)
    result: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return result

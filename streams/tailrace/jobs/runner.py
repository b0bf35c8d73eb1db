"""Runs a job and writes its folder."""

import time
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from plotly.offline import get_plotlyjs

from tailrace.core.times import format_time
from tailrace.jobs.announcements import PLOTLY_MARK, Announcer
from tailrace.jobs.context import Context, Terminal
from tailrace.jobs.keeping import keep_model
from tailrace.jobs.options import SHARED, InputOptions, JobOptions, WorkerOptions
from tailrace.jobs.output import REPORT, RESULT, check_replaceable, replacing, to_json, write_file
from tailrace.jobs.registry import load_job
from tailrace.jobs.report import render_report
from tailrace.jobs.result import Result
from tailrace.jobs.workers import using_workers
from tailrace.runtime.config.settings import Settings

__all__ = ["run_job"]


def run_job(
    name: str,
    input: str | Path,
    out: str | Path,
    options: Mapping[str, Any] | None = None,
    settings: Settings | None = None,
    terminal: Terminal | None = None,
) -> dict[str, Any]:
    """Do as `tailrace job` does, and return the content of result.json. `options` are its flags, in snake case."""
    job = load_job(name)
    given = dict(options or {})
    shared = {key: given.pop(key) for key in list(given) if key in SHARED and key not in job.options.model_fields}
    workers = WorkerOptions.model_validate({key: shared.pop(key) for key in shared.keys() & WorkerOptions.model_fields})
    reading = InputOptions.model_validate(shared)
    chosen = job.options.model_validate(given)
    out = Path(out).resolve()
    check_replaceable(out)
    context = Context(name, str(input), out, reading, settings, terminal or Terminal())
    with Announcer(settings, name, str(input), out, context.terminal.say) as announcer:
        began = time.perf_counter()
        with using_workers(workers):
            result = job.run(context, chosen)
        result, kept = keep_model(result, chosen, context.terminal)
        run = {"job": name, "method": job.method} | _provenance(context, chosen, time.perf_counter() - began)
        with replacing(out) as folder:
            document, report = _write(folder, run | {"model": kept}, result)
        announcer.finish(document, report)
    return document


def _provenance(context: Context, options: JobOptions, seconds: float) -> dict[str, Any]:
    return {
        "input": context.input,
        "options": options.model_dump(mode="json") | context.reading.model_dump(mode="json", exclude_defaults=True),
        "sources": context.sources,
        "warnings": context.warnings,
        "version": version("tailrace"),
        "time": format_time(int(time.time()) * 1000),
        "seconds": round(seconds, 2),
    }


def _write(folder: Path, run: dict[str, Any], result: Result) -> tuple[dict[str, Any], str]:
    """Return the content of result.json, and the report without Plotly."""
    tables = {f"{name}.csv": table for name, table in result.tables.items()}
    for name, content in {**tables, **result.files}.items():
        write_file(folder / name, content)
    if result.model is not None:
        result.model.save(folder)
    headline = {key: getattr(result.headline, key) for key in ("metric", "scores", "measured", "higher_is_better")}
    found = {
        "summary": result.summary,
        "headline": headline | {"winner": result.headline.winner()},
        "leaders": result.headline.leaders(),
        "notes": result.notes,
        "files": [RESULT, REPORT, *sorted(path.name for path in folder.iterdir())],
        "details": result.details,
        "tables": result.tables,
    }
    encoded = to_json({"format": 1} | run | found)
    (folder / RESULT).write_bytes(msgspec.json.format(encoded) + b"\n")
    document: dict[str, Any] = msgspec.json.decode(encoded)
    report = render_report(document, result)
    write_file(folder / REPORT, report.replace(PLOTLY_MARK, get_plotlyjs(), 1))
    return document, report

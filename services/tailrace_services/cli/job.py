"""`tailrace job`. A job's flags derive from its options, once it is named."""

import inspect
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tailrace.core.errors import NotFound
from tailrace_services.cli import common
from tailrace_services.cli.flags import add_flags, console, given, naming_the_flag

if TYPE_CHECKING:
    from tailrace.jobs.job import Job

PASS_THROUGH: dict[str, Any] = {"ignore_unknown_options": True, "allow_interspersed_args": False}
_INPUT = "A file (CSV, TSV, JSON, Parquet, a workbook or RIS; - for stdin), a pipeline or a topic."


def job(
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[NAME INPUT --out DIR]", show_default=False)] = None,
    config: common.Config = common.DEFAULT_CONFIG,
) -> None:
    """Run a batch method on a file or a topic. With no name, list the jobs."""
    from tailrace.jobs.registry import job_summaries, load_job

    if not arguments:
        jobs = job_summaries()
        width = max(map(len, jobs))
        print("\n".join(f"{name:<{width}}  {summary}" for name, summary in jobs.items()))
        print("\nFor a job's options and an example: tailrace job NAME --help")
        return
    name, *rest = arguments
    if name.startswith("-"):
        raise typer.BadParameter(f"the job's name comes first, and then flags such as {name}", param_hint="NAME")
    try:
        found = load_job(name)
    except NotFound as error:
        raise typer.BadParameter(str(error), param_hint="NAME") from None
    _command(name, found, config)(rest, prog_name=f"tailrace job {name}")


def _command(name: str, found: "Job[Any]", config: Path) -> typer.Typer:
    from tailrace.jobs.options import SHARED

    own = sorted(found.options.model_fields.items(), key=lambda item: not item[1].is_required())
    fields = dict(own) | SHARED | dict(own)  # A job's own `--rows` or the like stays its own.

    def run(
        source: Annotated[str, typer.Argument(metavar="INPUT", help=_INPUT)],
        out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")],
        config: common.Config = config,
        as_json: Annotated[bool, typer.Option("--json", help="Print result.json.")] = False,
        **flags: Any,
    ) -> None:
        result = _run(name, source, out, given(flags, fields), config)
        print(json.dumps(result) if as_json else common.printable(_describe(result, out)))

    add_flags(run, fields, after=2)
    about = inspect.getdoc(found.options)
    example = f"\b\nExample:\n  tailrace job {name} {found.example} --out {name}"
    app = common.new_app()
    app.command(help=f"{about}\n\n{example}\n\nMethod: {found.method}")(run)
    return app


def _run(name: str, source: str, out: Path, options: dict[str, Any], config: Path) -> dict[str, Any]:
    from tailrace.jobs.errors import Stopped
    from tailrace.jobs.runner import run_job

    settings = common.load(config) if config != common.DEFAULT_CONFIG or config.exists() else None
    try:
        with naming_the_flag():
            return run_job(name, source, out, options, settings, console())
    except Stopped as stopped:
        common.say(str(stopped))
        raise typer.Exit from None


def _describe(result: dict[str, Any], out: Path) -> str:
    from tailrace.jobs.report import show

    headline = result["headline"]
    width = max(map(len, headline["scores"]))
    better = "higher" if headline["higher_is_better"] else "lower"
    scores = [f"  {name:<{width}}  {show(value)}" for name, value in headline["scores"].items()]
    title = f"{headline['metric']} ({headline['measured']}; {better} is better)"
    return "\n".join([result["summary"], "", title, *scores, "", *result["notes"], f"Report: {out / 'report.html'}"])

"""`tailrace job`. A job's flags derive from its options, once it is named."""

import inspect
import json
import sys
import typing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tailrace.core.errors import NotFound
from tailrace_services.cli import common

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from tailrace.jobs.job import Job

PASS_THROUGH: dict[str, Any] = {"ignore_unknown_options": True, "allow_interspersed_args": False}
_INPUT = "A file (CSV, TSV, JSON, Parquet, a workbook or RIS; - for stdin), a pipeline or a topic."
_METAVARS = {int: "N", float: "NUMBER", Path: "FILE"}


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
        given = {key[1:]: _value(value, fields[key[1:]]) for key, value in flags.items() if value not in (None, [])}
        result = _run(name, source, out, given, config)
        print(json.dumps(result) if as_json else common.printable(_describe(result, out)))

    source, out, *general, _ = (
        each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(run).parameters.values()
    )
    flags = [_parameter(key, field) for key, field in fields.items()]
    run.__signature__ = inspect.Signature([source, out, *flags, *general])  # type: ignore[attr-defined]
    about = inspect.getdoc(found.options)
    example = f"\b\nExample:\n  tailrace job {name} {found.example} --out {name}"
    app = common.new_app()
    app.command(help=f"{about}\n\n{example}\n\nMethod: {found.method}")(run)
    return app


def _leaves(annotation: Any) -> list[Any]:
    """List the plain types and literals within a type, and `list` if it is one."""
    origin, within = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is None or origin is Literal:
        return [annotation]
    inner = [leaf for each in (within[:1] if origin is Annotated else within) for leaf in _leaves(each)]
    return [*inner, list] if origin is list else inner


def _parameter(key: str, field: "FieldInfo") -> inspect.Parameter:
    """Every value arrives as text, for the options to check. The underscore keeps names apart from `run`'s own."""
    flag, leaves = key.replace("_", "-"), _leaves(field.annotation)
    text = " ".join((field.description or "").split()) + (" May be repeated." if list in leaves else "")
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    if default not in (None, []):
        text += f"  [default: {','.join(map(str, default)) if list in leaves else default}]"
    kind: Any = list[str] | None if list in leaves else bool | None if bool in leaves else str | None
    choices = [str(choice) for leaf in leaves for choice in typing.get_args(leaf)]
    metavar = "|".join(choices + [_METAVARS[leaf] for leaf in leaves if leaf in _METAVARS]) or "TEXT"
    metavar = {"since": "TIME", "until": "TIME", "columns": "A,B,C", "cluster": "ADDRESS"}.get(key, metavar)
    names, shown = (f"--{flag}/--no-{flag}", None) if bool in leaves else (f"--{flag}", metavar)
    return inspect.Parameter(
        f"_{key}",
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.is_required() else None,
        annotation=Annotated[kind, typer.Option(names, metavar=shown, help=text, show_default=False)],
    )


def _value(value: Any, field: "FieldInfo") -> Any:
    """Split lists of numbers or choices at commas, which text and paths may hold themselves."""
    if isinstance(value, list) and not {str, Path} & set(_leaves(field.annotation)):
        return [item.strip() for each in value for item in each.split(",")]
    return value


def _run(name: str, source: str, out: Path, options: dict[str, Any], config: Path) -> dict[str, Any]:
    from pydantic import ValidationError

    from tailrace.jobs.context import Terminal
    from tailrace.jobs.errors import Stopped
    from tailrace.jobs.runner import run_job

    class Console(Terminal):
        interactive = sys.stdin.isatty()
        say = staticmethod(common.say)
        progress = staticmethod(common.progress_bar)

        def ask(self, question: str) -> str | None:
            print(common.printable(question), end=" ", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            return line.strip() if line else None

    settings = common.load(config) if config != common.DEFAULT_CONFIG or config.exists() else None
    try:
        return run_job(name, source, out, options, settings, Console())
    except ValidationError as error:
        first = error.errors()[0]
        flag = f"--{str(first['loc'][0]).replace('_', '-')}" if first["loc"] else None
        raise typer.BadParameter(first["msg"].removeprefix("Value error, "), param_hint=flag) from None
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

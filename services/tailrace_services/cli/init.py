"""`tailrace init`."""

import re
import shlex
import textwrap
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tailrace.core.errors import TailraceError
from tailrace.core.plugins import plugin_names
from tailrace_services.cli.common import DEFAULT_CONFIG, Config, Encoding, say

if TYPE_CHECKING:
    from tailrace.core.inputs import FieldMapping

_DEFAULT_KIND = "recommend"
_KINDS = ", ".join(plugin_names("tailrace.kinds"))
_HEAD = """\
# Tailrace's settings. After a change, run `tailrace check`.

# Without a `kafka` section, Tailrace uses an embedded broker: one file under `state`, for one node.
# kafka:                        # librdkafka settings; ${NAME} is taken from the environment
#   bootstrap.servers: localhost:9092

state: .tailrace                # snapshots: a folder, or a URL such as s3://bucket/tailrace

pipelines:
"""
_HINTS = """\
# topic: my-topic               # a topic of yours to read, besides what `tailrace send` and POST /events write
# fields: {time: ts}            # where each field comes from, in that topic and in files
"""


def _about_file(metavar: str, what: str) -> Any:
    return typer.Option(metavar=metavar, help=f"With --from: {what}.")


def init(
    config: Config = DEFAULT_CONFIG,
    kind: Annotated[str, typer.Option(help=f"The kind of pipeline: {_KINDS}.")] = _DEFAULT_KIND,
    sample: Annotated[
        str | None, typer.Option("--from", metavar="FILE", help="Propose the pipeline from this file's columns.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="With --from, for a kind that predicts: its column.")
    ] = None,
    encoding: Encoding = None,
    field: Annotated[list[str] | None, _about_file("NAME=COLUMN", "a field's column. May be repeated")] = None,
    delimiter: Annotated[str | None, _about_file("TEXT", "what separates the cells")] = None,
    columns: Annotated[str | None, _about_file("A,B,C", "the names for a file with no header")] = None,
    header_row: Annotated[int | None, _about_file("N", "the line of the header")] = None,
    rows: Annotated[str | None, _about_file("PATH", "where a JSON document holds its rows")] = None,
    sheet: Annotated[str | None, _about_file("NAME", "the sheet of a workbook")] = None,
) -> None:
    """Write a commented settings file."""
    from tailrace.core.settings import suggest
    from tailrace.formats.files.proposal import Proposal
    from tailrace.kinds import kind_names, load_kind, usable_kinds
    from tailrace_services.cli.init_from import name_after, propose, template_of

    if kind not in kind_names():
        raise typer.BadParameter(f"{kind!r} is not a kind; {suggest(kind, kind_names())}", param_hint="--kind")
    declared = load_kind(kind)
    if target is not None and (sample is None or not declared.guide.takes_target):
        takers = " or ".join(name for name, each in usable_kinds().items() if each.guide.takes_target)
        raise typer.BadParameter(f"it goes with --from FILE --kind {takers}", param_hint="--target")
    layout = {"delimiter": delimiter, "columns": columns, "header_row": header_row, "rows": rows, "sheet": sheet}
    given = _given(field or [], layout)
    if sample is None and given != type(given)():
        raise typer.BadParameter("it is needed with the options that describe a file", param_hint="--from")
    name, proposal = declared.guide.pipeline or kind, Proposal()
    if sample is not None:
        name, proposal = name_after(sample) or name, propose(sample, kind, target, encoding, given)
    section = _pipeline(name, {"kind": kind, **proposal.settings}, proposal.comments, _HINTS + template_of(declared))
    try:
        with config.open("x", encoding="utf-8") as file:
            file.write(_HEAD + section)
    except FileExistsError:
        raise TailraceError(f"{config} exists already. Remove it, or name another file with -c.") from None
    for guess in proposal.guesses:
        say(f"- {guess}")
    flags = [] if config == DEFAULT_CONFIG else ["-c", str(config)]
    run = shlex.join(["tailrace", "run", *flags])
    flags += ["--encoding", encoding] if encoding else []
    send = shlex.join(["tailrace", "send", name, sample or "FILE", *flags])
    say(f"Wrote {config} with the pipeline {name}. Next: `{run}`, and `{send}`.")


def _given(fields: list[str], layout: dict[str, Any]) -> "FieldMapping":
    from pydantic import ValidationError

    from tailrace.core.inputs import FieldMapping

    pairs = [each.partition("=") for each in fields]
    if not all(name and column for name, _, column in pairs):
        raise typer.BadParameter("write NAME=COLUMN, as in user=customer_id", param_hint="--field")
    try:
        return FieldMapping(fields={name: column for name, _, column in pairs}, **layout)
    except ValidationError as error:
        first = error.errors()[0]
        flag = f"--{first['loc'][0]}".replace("_", "-")
        raise typer.BadParameter(first["msg"].removeprefix("Value error, "), param_hint=flag) from None


def _pipeline(name: str, settings: dict[str, Any], comments: dict[str, str], template: str) -> str:
    """Write `settings`, and then the template without its own lines for them."""
    import yaml

    section = yaml.safe_dump({name: settings}, sort_keys=False, allow_unicode=True)
    section = re.sub(
        r"(?m)^  (\w+): .*$",
        lambda line: f"{line[0]}  # {comments[line[1]]}" if line[1] in comments else line[0],
        section,
    )
    rest = re.sub(rf"(?m)^(# )?({'|'.join(settings)}):.*\n", "", template)
    return textwrap.indent(section, "  ") + textwrap.indent(rest, "    ")

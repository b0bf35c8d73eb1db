"""`tailrace init`."""

import textwrap
from typing import Annotated

import typer

from tailrace.core.errors import TailraceError
from tailrace_services.cli.common import DEFAULT_CONFIG, Config, say

_NAMES = {"recommend": "shop", "predict": "demand", "words": "news", "experts": "papers"}
_HEAD = """\
# Tailrace's settings. After a change, run `tailrace check`.

# Without a `kafka` section, Tailrace uses an embedded broker: one file under `state`, for one node.
# kafka:                        # librdkafka settings; ${NAME} is taken from the environment
#   bootstrap.servers: localhost:9092

state: .tailrace                # snapshots: a folder, or a URL such as s3://bucket/tailrace

pipelines:
"""
_TOPIC_HINT = """\
# topic: my-topic               # a topic of yours to read, besides what `tailrace send` and POST /events write
# fields: {time: ts}            # where each field comes from, in that topic and in files
"""


def init(
    config: Config = DEFAULT_CONFIG,
    kind: Annotated[
        str, typer.Option(help="The kind of pipeline: recommend, predict, words or experts.")
    ] = "recommend",
) -> None:
    """Write a commented settings file."""
    from tailrace.core.settings import suggest
    from tailrace.kinds import kind_names, load_kind

    if kind not in kind_names():
        raise typer.BadParameter(f"{kind!r} is not a kind; {suggest(kind, kind_names())}", param_hint="--kind")
    name = _NAMES.get(kind, kind)
    section = f"kind: {kind}\n{_TOPIC_HINT}{load_kind(kind).template}"
    try:
        with config.open("x", encoding="utf-8") as file:
            file.write(f"{_HEAD}  {name}:\n{textwrap.indent(section, '    ')}")
    except FileExistsError:
        raise TailraceError(f"{config} exists already. Remove it, or name another file with -c.") from None
    say(f"Wrote {config} with the pipeline {name}. Next: `tailrace run`, and `tailrace send {name} FILE`.")

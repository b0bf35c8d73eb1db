"""The `tailrace` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
from typing import Annotated

import typer

from tailrace.core.errors import TailraceError
from tailrace_services.cli import common
from tailrace_services.cli.adopt import adopt
from tailrace_services.cli.apply import apply
from tailrace_services.cli.assign import assign
from tailrace_services.cli.check import check
from tailrace_services.cli.evaluate import evaluate
from tailrace_services.cli.export import export
from tailrace_services.cli.init import init
from tailrace_services.cli.job import PASS_THROUGH, job
from tailrace_services.cli.reset import reset
from tailrace_services.cli.run import demo, run
from tailrace_services.cli.schema import schema
from tailrace_services.cli.send import redrive, send
from tailrace_services.cli.status import status
from tailrace_services.cli.tail import tail
from tailrace_services.cli.warm import warm

app = common.new_app()
_EVERYDAY = (demo, init, check, warm, run, send, tail, status, export, assign)
for command in (*_EVERYDAY, reset, adopt, redrive, evaluate, schema):
    app.command()(command)
app.command(context_settings=PASS_THROUGH)(job)
app.command(context_settings=PASS_THROUGH, add_help_option=False)(apply)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tailrace {version('tailrace')}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Online learners on Kafka topics. Try `tailrace demo`, then `tailrace init`."""


def main() -> None:
    # Typer ends quietly on a closed pipe, but only if the write fails before Python's own flush at exit.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    try:
        app(prog_name="tailrace")
    except (TailraceError, OSError) as error:
        reason = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        common.say(f"Error: {reason}")
        sys.exit(1)

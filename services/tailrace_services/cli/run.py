"""`tailrace run` and `tailrace demo`."""

import re
from typing import Annotated, Literal

import typer

from tailrace_services.cli.common import DEFAULT_CONFIG, Config, load

Port = Annotated[int, typer.Option(min=0, max=65535, help="The HTTP port; 0 takes a free one.")]


def run(
    config: Config = DEFAULT_CONFIG,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    role: Annotated[
        Literal["all", "learn", "serve"],
        typer.Option(help="all leads some shards and follows the rest; learn only leads; serve only follows."),
    ] = "all",
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Allow a host beyond loopback with no API key.")] = False,
    advertise: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where other nodes pass queries to this one. By default, its own address."),
    ] = None,
) -> None:
    """Run a node: learn from the topics, publish, and answer queries."""
    if advertise is not None and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", advertise):
        raise typer.BadParameter("write a URL with no path, such as http://10.0.0.7:8000", param_hint="--advertise")
    settings = load(config)
    from tailrace_services.node.server import serve

    serve(settings, host, port, role, no_auth, advertise=advertise)


def demo(
    context: typer.Context,
    port: Port = 8000,
    feed: Annotated[
        bool, typer.Option("--feed", help="Run no node: write the events to the demo's pipelines in a settings file.")
    ] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Run every kind of pipeline on generated events, with no set-up.

    With -c it runs that file's pipelines instead, and still keeps nothing: `kafka` and `state` are not used.
    """
    from tailrace_services.demo.stage import feed_demo, run_demo

    if feed:
        feed_demo(load(config))
    else:
        # The image sets TAILRACE_CONFIG, and a project's folder has a file: neither asks for another demo.
        source = context.get_parameter_source("config")
        run_demo(port, load(config) if source is not None and source.name == "COMMANDLINE" else None)

"""`tailrace send` and `tailrace redrive`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from tailrace.core.errors import BadFile, InvalidEvent, TailraceError
from tailrace_services.cli import common
from tailrace_services.cli.common import DEFAULT_CONFIG, Config, Encoding, EventsPath, PipelineName, Rejections, say

if TYPE_CHECKING:
    from tailrace.brokers.base import Broker
    from tailrace.formats.files.events import Row
    from tailrace.runtime.config.pipeline import Pipeline
    from tailrace.runtime.config.settings import Settings
    from tailrace.runtime.sending import Events, Sender

Wait = Annotated[bool, typer.Option("--wait", help="Return only when a node has learned it all.")]

_HOPELESS_ROWS = 100


def send(
    name: PipelineName,
    path: EventsPath,
    config: Config = DEFAULT_CONFIG,
    wait: Wait = False,
    history: Annotated[bool, typer.Option("--history", help="Learn the events, but publish nothing.")] = False,
    stream: Annotated[str, typer.Option(help="What the file holds: events, labels or catalog.")] = "events",
    encoding: Encoding = None,
) -> None:
    """Write a file's events to a pipeline, in order. Bad rows become dead letters."""
    from tailrace.core.settings import suggest
    from tailrace.formats.files.events import EventFile
    from tailrace.runtime.sending import Events, Sender
    from tailrace.runtime.topics import open_broker, prepare_topics

    settings = common.load(config)
    pipeline = common.choose(settings, name)
    if stream not in pipeline.schemas:
        raise typer.BadParameter(suggest(stream, pipeline.schemas), param_hint="--stream")
    events, rejections = Events(pipeline, settings.node, stream, history), Rejections(path)
    mapping = events.intake.file_mapping(stream)
    with EventFile(path, mapping, pipeline.schemas[stream], settings.node.limits, encoding) as file:
        broker = open_broker(settings)
        prepare_topics(broker, settings, [pipeline])
        sender = Sender(broker, pipeline)
        try:
            with sender:
                left_out = _send_rows(common.rows_with_progress(file, "Sending"), events, sender, rejections)
        except (TailraceError, KeyboardInterrupt):
            rows = "rows that `where` keeps" if mapping.where else "rows"
            say(f"The first {sender.sent:,} {rows} were sent." if sender.sent else "Nothing was sent.")
            raise
    notes = [f"{rejections.count:,} rejected, and kept as dead letters"] * bool(rejections.count)
    notes += [f"{left_out:,} left out by `where`"] * bool(left_out)
    print("; ".join([f"Sent {sender.sent - rejections.count:,} events to {pipeline.name}", *notes]) + ".", flush=True)
    if wait:
        _wait(broker, settings, pipeline, sender.sent, sender.end)


def _send_rows(rows: Iterable["Row"], events: "Events", sender: "Sender", rejections: Rejections) -> int:
    """Return how many rows `where` left out."""
    left_out, any_good = 0, False
    for row in rows:
        try:
            message = events.from_row(row)
        except InvalidEvent as error:
            rejections.add(row.line, str(error))
            if not any_good and rejections.count >= _HOPELESS_ROWS:
                break
            sender.add(events.rejected(row, error, rejections.file), flush=any_good)
            continue
        if message is None:
            left_out += 1
        else:
            any_good = True
            sender.add(message)
    if rejections.count and not any_good:
        raise BadFile(f"{rejections.file} begins with {rejections.count} bad rows and no good one. Check `fields`.")
    return left_out


def redrive(name: PipelineName, config: Config = DEFAULT_CONFIG, wait: Wait = False) -> None:
    """Try a pipeline's dead letters again. Each is tried once, under the settings that its leader runs with."""
    from tailrace.runtime import redriving
    from tailrace.runtime.topics import open_broker, prepare_topics

    settings = common.load(config)
    pipeline = common.choose(settings, name)
    broker = open_broker(settings)
    prepare_topics(broker, settings, [pipeline])
    with common.progress_bar("Redriving", None):
        done = redriving.redrive(broker, pipeline, settings.node)
    for at in sorted(done.too_large, key=lambda at: (at.topic, at.partition, at.offset)):
        say(f"Too large to try again: {at.topic} partition {at.partition} offset {at.offset}")
    if done.erased:
        say(f"Left alone: {len(done.erased):,} of erased users.")
    print(f"Sent {len(done.sent):,} dead letters to {pipeline.name} again.", flush=True)
    if wait and done.end:
        _wait(broker, settings, pipeline, len(done.sent), done.end)
    if wait and done.sent:
        failed = redriving.failed_again(broker, pipeline, done)
        filters = pipeline.file_mapping.where or any(source.where for _, source in pipeline.sources)
        outcome = "learned or left out by `where`" if filters else "learned"
        print(f"{len(done.sent) - failed:,} {outcome}, {failed:,} failed again.")


def _wait(broker: "Broker", settings: "Settings", pipeline: "Pipeline", sent: int, end: int) -> None:
    from tailrace.runtime.sending import wait_until_read

    if sent and not broker.members(settings.group):
        say("Waiting for a node to join. If none is starting, start one with `tailrace run`.")
    with common.progress_bar("Learning", sent) as show:
        wait_until_read(broker, pipeline, end, lambda left: show(max(sent - left, 0)))

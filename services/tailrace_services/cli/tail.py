"""`tailrace tail`."""

import sys
from contextlib import closing
from typing import Annotated

import typer

from tailrace.core.errors import NotFound
from tailrace_services.cli.common import DEFAULT_CONFIG, Config, load


def tail(
    name: Annotated[
        str, typer.Argument(metavar="PIPELINE|TOPIC", help="A pipeline for its predictions, or any topic.")
    ],
    config: Config = DEFAULT_CONFIG,
    from_start: Annotated[bool, typer.Option("--from-start", help="Begin at the oldest record.")] = False,
    until_end: Annotated[bool, typer.Option("--until-end", help="Stop at what is the end now.")] = False,
) -> None:
    """Print a topic's committed records as JSON Lines."""
    from tailrace.brokers.base import partitions_of
    from tailrace.core.settings import suggest
    from tailrace.runtime.replica.merge import Merge
    from tailrace.runtime.topics import open_broker, topic_specs

    settings = load(config)
    broker = open_broker(settings)
    topic = settings.pipelines[name].predictions_topic if name in settings.pipelines else name
    ours = {spec.name: spec for spec in topic_specs(settings, settings.pipelines.values())}
    if topic in ours and not broker.describe([topic]):
        broker.create([ours[topic]])
    if not (partitions := partitions_of(broker.describe([topic]))):
        raise NotFound(f"There is no pipeline or topic {name!r}; {suggest(name, [*settings.pipelines, *ours])}")
    ends = broker.ends(partitions)
    with closing(Merge(broker.reader(broker.starts(partitions) if from_start else ends))) as merge:
        while not (until_end and all(offset >= ends[partition] for partition, offset in merge.offsets().items())):
            records = merge.take(1000, 1 << 20, 0.1)
            shown = (each for each in records if not until_end or each.offset < ends[each.topic, each.partition])
            sys.stdout.buffer.write(b"".join(_as_line(record.value) for record in shown))
            sys.stdout.buffer.flush()


def _as_line(value: bytes | None) -> bytes:
    """Put JSON on one line. A tombstone becomes null, and anything else a JSON string."""
    import msgspec

    try:
        return msgspec.json.format(b"null" if value is None else value, indent=-1) + b"\n"
    except (ValueError, RecursionError):
        return msgspec.json.encode((value or b"").decode(errors="replace")) + b"\n"

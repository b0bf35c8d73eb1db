"""`tailrace check`."""

from typing import TYPE_CHECKING

import typer

from tailrace.core.errors import TailraceError
from tailrace_services.cli.common import DEFAULT_CONFIG, Config, load, printable, say

if TYPE_CHECKING:
    from tailrace.brokers.base import Broker
    from tailrace.runtime.config.pipeline import Pipeline
    from tailrace.runtime.config.settings import Settings
    from tailrace.runtime.storage.store import Store


def check(config: Config = DEFAULT_CONFIG) -> None:
    """Check the settings, the broker and the stored state."""
    from tailrace.runtime.storage.store import Store
    from tailrace.runtime.topics import check_topics, open_broker, topic_specs
    from tailrace_services.environment import allow_imports_from

    settings = load(config)
    allow_imports_from(settings.folder)
    print(printable(f"ok  {config}"))
    broker, store = open_broker(settings), Store(settings)
    broker.describe([pipeline.journal_topic for pipeline in settings.pipelines.values()])
    check_topics(broker, topic_specs(settings, settings.pipelines.values()))
    print(printable(f"ok  {broker.description}"))
    failed = False
    for pipeline in settings.pipelines.values():
        try:
            print(f"ok  {pipeline.name}: {_check_pipeline(broker, store, settings, pipeline)}", flush=True)
        except TailraceError as error:
            failed = True
            say(f"Error: {pipeline.name}: {error}")
    raise typer.Exit(int(failed))


def _check_pipeline(broker: "Broker", store: "Store", settings: "Settings", pipeline: "Pipeline") -> str:
    from tailrace.runtime.replica.follower import Follower, lost_journal
    from tailrace.runtime.replica.shard import Gate
    from tailrace.runtime.storage.progress import require_in_range, updated_progress
    from tailrace_services.node.startup import check_stored_settings

    pipeline.require_model()
    has_run = check_stored_settings(broker, store, pipeline)
    topics = {source.topic for _, source in pipeline.sources}
    for topic in sorted(topics - broker.describe([*topics, pipeline.input_topic]).keys()):
        note = "it is read once it does" if settings.node.kafka else "topics of your own need a `kafka` section"
        say(f"Warning: {pipeline.name}: the topic {topic} does not exist; {note}")
    if not has_run and not store.snapshots(pipeline.name, 0):
        return f"{pipeline.common.kind}, nothing learned yet"
    if not broker.describe([pipeline.journal_topic]):
        raise lost_journal(pipeline, "does not exist")
    events = 0
    for number in range(pipeline.common.shards):
        follower = Follower(broker, store, pipeline, number, Gate())
        follower.load()
        if (last := follower.journal.tail().last) is not None:
            progress, present = updated_progress(broker, pipeline, last.entry.progress)
            require_in_range(broker, pipeline, {topic: progress[topic] for topic in present})
            events += last.entry.totals.counts.get("events", 0)
    return f"{pipeline.common.kind}, {events:,} events learned; the stored state fits"

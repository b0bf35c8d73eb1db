"""A generation is one run of a pipeline from its start. Its shaping settings are fixed; a reset begins the next."""

from collections.abc import Iterable
from contextlib import closing, suppress

import msgspec
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from tailrace.brokers.base import Broker, CommitFailed
from tailrace.core.errors import NotFound, SettingsError
from tailrace.runtime.config.pipeline import ModelSettings, Pipeline
from tailrace.runtime.engine.processor import Totals
from tailrace.runtime.storage.journal import Entry, EntryId, Journal, Notice, Read
from tailrace.runtime.storage.progress import TopicProgress, initial_progress
from tailrace.runtime.storage.store import BadSnapshot, SnapshotId, Store


def require_same_settings(pipeline: Pipeline, stored: ModelSettings) -> None:
    if conflicts := pipeline.model_settings.conflicts(stored):
        raise SettingsError(
            f"pipelines.{pipeline.name}: {'; '.join(conflicts)}. The stored model was shaped by the old value. "
            f"Put it back, or run `tailrace reset {pipeline.name}` to learn afresh."
        )


def require_own_journal(broker: Broker, store: Store, pipeline: Pipeline) -> None:
    """Refuse a journal that a deployment with another snapshot store has written."""
    topic = broker.describe([pipeline.journal_topic]).get(pipeline.journal_topic)
    if topic is None or broker.lives_in_store:
        return
    # The journal is read first, since its writer marked the store before writing.
    last = Journal(broker, pipeline.journal_topic, 0).tail().last
    if last is not None and last.entry.bound and not store.is_bound(pipeline.name, topic.id):
        raise SettingsError(
            f"state: {store.location} is not the snapshot store with which {pipeline.journal_topic} was written. "
            "If this is another deployment, give it a `prefix` of its own. If it is the same one, point `state` at its "
            "store or, if that is lost, run `tailrace adopt`."
        )


def bind_journals(broker: Broker, store: Store, pipelines: Iterable[Pipeline]) -> None:
    names = {pipeline.journal_topic: pipeline.name for pipeline in pipelines}
    for topic, info in broker.describe(names).items():
        store.bind(names[topic], info.id)


def stored_settings(broker: Broker, store: Store, pipeline: Pipeline) -> ModelSettings | None:
    """Find the settings of the current generation without restoring it."""
    if not broker.describe([pipeline.journal_topic]):
        return None
    journal = Journal(broker, pipeline.journal_topic, 0)
    if (last := journal.tail().last) is None:
        return None
    if last.entry_id.first_offset >= journal.start():
        entries = (found for found in journal.read(last.entry_id.first_offset, last.end) if isinstance(found, Read))
        return next((found.entry.settings for found in entries if found.entry_id.sequence == 0), None)
    for snapshot in store.snapshots(pipeline.name, 0):
        try:
            if snapshot.generation == last.entry_id.generation:
                return store.header(pipeline.name, snapshot).settings
        except BadSnapshot:
            continue
    return None


def reset(broker: Broker, store: Store, pipeline: Pipeline, start: str | int | None, snapshots: list[str]) -> int:
    """Begin a new generation and return its number. Running nodes are fenced, and then take it up."""
    require_own_journal(broker, store, pipeline)
    bind_journals(broker, store, [pipeline])
    starts = pipeline.starts if start is None else dict.fromkeys(pipeline.starts, start)
    progress = initial_progress(broker, starts)
    # Shards that the settings no longer have begin it too, so that the nodes that still run them halt.
    shards = range(broker.describe([pipeline.journal_topic])[pipeline.journal_topic].partitions)
    entries = [Entry(progress, Totals(), settings=pipeline.model_settings, bound=True) for _ in shards]
    for base in _bases(store, pipeline, snapshots):
        header = store.header(pipeline.name, base)
        if conflicts := pipeline.model_settings.conflicts(header.settings):
            raise SettingsError(f"Snapshot {base} does not fit the settings: {'; '.join(conflicts)}")
        entry = entries[base.shard]
        entry.base, entry.totals = str(base), msgspec.structs.replace(header.totals, redriven=0)
        entry.progress = header.progress if start is None else _no_earlier(broker, progress, header.progress)
    journals = [Journal(broker, pipeline.journal_topic, shard) for shard in shards]
    used = [each.generation for shard in shards for each in store.snapshots(pipeline.name, shard)]
    used += [last.entry_id.generation for journal in journals if (last := journal.tail().last)]
    generation = max(used, default=0) + 1
    for journal, entry in zip(journals, entries, strict=True):
        _begin(broker, pipeline, journal, generation, entry)
    return generation


def _bases(store: Store, pipeline: Pipeline, names: list[str]) -> list[SnapshotId]:
    """Choose one snapshot for each shard, or none at all."""
    bases = []
    for shard in range(pipeline.common.shards if names else 0):
        stored = store.snapshots(pipeline.name, shard)
        chosen = [each for each in stored if str(each) in names][:1] or (stored if "latest" in names else [])
        if not chosen:
            there = ", ".join(map(str, stored)) or "none"
            raise NotFound(f"Name a snapshot of shard {shard} of {pipeline.name}, or `latest`. There are: {there}")
        bases.append(_first_whole(store, pipeline, chosen))
    if unused := set(names) - {"latest", *map(str, bases)}:
        raise NotFound(f"Snapshot {min(unused)} does not exist, or is a second one for its shard")
    return bases


def _first_whole(store: Store, pipeline: Pipeline, snapshots: list[SnapshotId]) -> SnapshotId:
    for snapshot in snapshots[:-1]:
        with suppress(BadSnapshot):
            store.verify(pipeline.name, snapshot)
            return snapshot
    store.verify(pipeline.name, snapshots[-1])
    return snapshots[-1]


def _no_earlier(
    broker: Broker, wanted: dict[str, TopicProgress], learned: dict[str, TopicProgress]
) -> dict[str, TopicProgress]:
    """Move on to `wanted`, but never back over what the snapshot has learned, unless the broker has lost that."""
    progress, ends = learned | wanted, initial_progress(broker, dict.fromkeys(wanted, "latest"))
    for topic, reached in wanted.items():
        if topic in learned and learned[topic].topic_id == reached.topic_id:
            known = list(map(min, learned[topic].offsets, ends[topic].offsets))
            progress[topic] = TopicProgress(
                reached.topic_id, [*map(max, reached.offsets, known), *reached.offsets[len(known) :]]
            )
    return progress


# The leader may take its writer back.
@retry(retry=retry_if_exception_type(CommitFailed), stop=stop_after_attempt(10), wait=wait_fixed(0.1), reraise=True)
def _begin(broker: Broker, pipeline: Pipeline, journal: Journal, generation: int, entry: Entry) -> None:
    with closing(broker.writer(pipeline.shard_name(journal.partition[1]))) as writer:
        notice = writer.commit([journal.notice(Notice("reset"))])
        writer.commit(journal.chunks(EntryId(generation, notice, 0), entry))

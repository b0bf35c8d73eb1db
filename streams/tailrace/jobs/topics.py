"""Reads a topic, or a pipeline's inputs, between fixed offsets or times."""

import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from tailrace.brokers.base import Broker, Unreachable, partitions_of
from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, FieldSpec, Schema
from tailrace.core.inputs import Input
from tailrace.core.records import Partition, Record
from tailrace.core.times import format_time
from tailrace.formats.wire.records import Parsed, RecordReader
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.files import gather
from tailrace.jobs.source import Source
from tailrace.jobs.values import Values
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings, Settings
from tailrace.runtime.engine.intake import Intake, Parts, Step
from tailrace.runtime.envelopes import RecordAddress, provenance_of
from tailrace.runtime.replica.merge import Merge
from tailrace.runtime.topics import open_broker
from tailrace.sdk.kind import EVENTS

Ranges = dict[Partition, range]
_OFFSETS = re.compile(r"(?:(?:(?P<topic>[\w.-]+):)?(?P<partition>\d+):)?(?P<first>\d*)-(?P<end>\d*)")
_PATIENCE_SECONDS = 30


class Event(NamedTuple):
    record: Record
    stream: str
    fields: Fields
    step: Step[Any]


class _Intake(Intake):
    """Validates as the pipeline does, and keeps the fields that it would turn into an event."""

    def events(self, record: Record, own_topic: str) -> Iterator[Event]:
        """With `each`, the valid events come before the first fault is raised."""
        self._admitted: dict[int, tuple[str, Fields]] = {}
        readings = self.read_all(record, provenance_of(record) if record.topic == own_topic else None)
        for count, step in readings:
            if count == "events" and step is not None:
                yield Event(record, *self._admitted[id(step)], step)
        if isinstance(readings, Parts) and readings.faults:
            raise next(iter(readings.faults.values()))

    def admit(self, parsed: Parsed, stream: str, timestamp: int) -> Step[object]:
        fields = dict(parsed.fields)
        step = super().admit(parsed, stream, timestamp)
        self._admitted[id(step)] = stream, fields
        return step


class Window:
    """The part of some topics that a job's options ask for. Times are the events' own, or else their records'."""

    def __init__(self, context: Source, broker: Broker, node: NodeSettings) -> None:
        self._context, self._broker, self._node = context, broker, node
        self._since, self._until = context.reading.since, context.reading.until

    def holds(self, moment: int) -> bool:
        return (self._since is None or moment >= self._since) and (self._until is None or moment < self._until)

    def fix(self, topics: Collection[str], lead: float = 0) -> Ranges:
        """Settle the offsets to read, from `lead` seconds before the window, and note them in the result."""
        broker = self._broker
        partitions = partitions_of(broker.describe(topics))
        starts, ends = broker.starts(partitions), broker.ends(partitions)
        firsts = starts
        if self._since is not None:
            # An event may be written any time after it happened, but not long before.
            firsts = broker.offsets_at(
                partitions, max(0, self._since - round(1000 * (self._node.limits.future + lead)))
            )
        asked = self._asked({each: range(starts[each], ends[each]) for each in partitions}, topics)
        named = {topic for topic, _ in asked}
        ranges = {each: range(min(firsts[each], ends[each]), ends[each]) for each in partitions if each[0] not in named}
        for (topic, number), offsets in ranges.items():
            if self._since is not None and 0 < starts[topic, number] == offsets.start:
                self._context.warn(f"the oldest records of {topic} have expired, and may have been in the range")
        ranges |= asked
        read = [f"{topic}:{number}:{each.start}-{each.stop}" for (topic, number), each in sorted(ranges.items())]
        self._context.sources.append({"offsets": read})
        return ranges

    def _asked(self, there: Ranges, topics: Collection[str]) -> Ranges:
        asked = {}
        for text in (piece.strip() for given in self._context.reading.offsets for piece in given.split(",")):
            if not (match := _OFFSETS.fullmatch(text)):
                raise JobError(f"--offsets {text}: write FIRST-END, PARTITION:FIRST-END or TOPIC:PARTITION:FIRST-END")
            if match["topic"] is None and len({topic for topic, _ in there}) > 1:
                raise JobError(f"--offsets {text}: write TOPIC:PARTITION:FIRST-END, for one of {', '.join(topics)}")
            meant = [each for each in there if match["topic"] in (None, each[0])]
            meant = [each for each in meant if match["partition"] in (None, str(each[1]))]
            if not meant:
                raise JobError(f"--offsets {text}: there is no such partition in {', '.join(topics)}")
            for partition in meant:
                held = there[partition]
                asked[partition] = wanted = range(int(match["first"] or held.start), int(match["end"] or held.stop))
                if not held.start <= wanted.start <= wanted.stop <= held.stop:
                    raise JobError(f"--offsets {text}: {partition[0]}:{partition[1]} holds {held.start}-{held.stop}")
        return asked

    def records(self, ranges: Ranges, with_headers: Collection[str] = ()) -> Iterator[Record]:
        """Merge partitions as a pipeline does."""
        if not (ranges := {partition: offsets for partition, offsets in ranges.items() if offsets}):
            return
        reader = self._broker.reader({partition: offsets.start for partition, offsets in ranges.items()}, with_headers)
        total = sum(map(len, ranges.values()))
        with closing(Merge(reader)) as merge, self._context.terminal.progress("Reading", total) as show:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while left := sum(max(0, ranges[each].stop - offset) for each, offset in merge.offsets().items()):
                show(total - left)
                if records := merge.take(2000, 1 << 20, 0.1):
                    yield from (record for record in records if record.offset in ranges[record.topic, record.partition])
                    deadline = time.monotonic() + _PATIENCE_SECONDS
                elif time.monotonic() > deadline:
                    raise Unreachable(f"Cannot read from {self._broker.description}: no answer")

    def events(self, pipeline: Pipeline, ranges: Ranges) -> Iterator[Event]:
        """Yield the valid events of every stream, whatever their times."""
        intake = _Intake(pipeline, self._node)
        records = self.records(ranges, intake.topics_with_headers())
        return self._valid(records, lambda record: intake.events(record, pipeline.input_topic))

    def plain_events(self, topic: str, ranges: Ranges) -> Iterator[Event]:
        """Yield a topic's records under their own names."""
        reading = self._context.reading
        source = Input(topic=topic, format=reading.format, time_format=reading.time_format)
        # A job's options may name columns within `payload`, so Kafka Connect's wrapper stays on.
        schema = Schema({"payload": FieldSpec("auto", "")}, "auto")
        reader = RecordReader(source, schema, self._node.limits, self._node.schema_registry)

        def read(record: Record) -> Iterator[Event]:
            if isinstance(found := reader.read(record), Parsed):
                moment = record.timestamp if found.time is None else found.time
                yield Event(record, EVENTS, found.fields, Step(moment, None, None))

        return self._valid(self.records(ranges, [topic] if reader.needs_headers else []), read)

    def _valid(self, records: Iterator[Record], read: Callable[[Record], Iterator[Event]]) -> Iterator[Event]:
        invalid, first = 0, ""
        for record in records:
            try:
                yield from read(record)
            except InvalidEvent as error:
                invalid, first = invalid + 1, first or f"{place_of(record)}: {error}"
        if invalid:
            self._context.warn(f"{invalid:,} invalid records are left out, the first at {first}")


def place_of(record: Record | RecordAddress) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"


def read_stream(context: Source, settings: Settings) -> Data:
    """Read INPUT as a pipeline's events in its kind's own names, or else as a topic."""
    name = context.input
    owners = {each.input_topic: each for each in settings.pipelines.values()}
    pipeline = settings.pipelines.get(name) or owners.get(name)
    with closing(open_broker(settings)) as broker:
        window = Window(context, broker, settings.node)
        if pipeline is not None:
            events = window.events(pipeline, window.fix([name] if name in owners else pipeline.starts))
        elif broker.describe([name]):
            events = window.plain_events(name, window.fix([name]))
        else:
            known = ", ".join(settings.pipelines)
            raise JobError(f"There is no file, pipeline or topic {name!r}. The pipelines are: {known}")
        rows = (
            (place_of(event.record), event.fields | {"time": format_time(event.step.time)})
            for event in events
            if event.stream == EVENTS and window.holds(event.step.time)
        )
        raw, places = gather(rows, context.reading, name)
    if not places:
        raise JobError(f"{name} has no events{describe_range(context)}")
    context.sources[-1]["rows"] = len(places)
    values = Values(context.reading.model_copy(update={"time_format": None}))
    supervision = pipeline and pipeline.kind.supervision()
    ignored = supervision.ignored if supervision else ()
    return Data(name, raw, places, values, context.warn, not_features=["id", "time", *ignored])


def describe_range(context: Source) -> str:
    reading = context.reading
    bounds = ((" from", reading.since), (" before", reading.until))
    times = "".join(f"{word} {format_time(moment)}" for word, moment in bounds if moment is not None)
    return times + (" between those offsets" if reading.offsets else "")

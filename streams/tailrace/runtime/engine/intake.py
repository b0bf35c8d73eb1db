"""Decodes, maps and validates records. It holds nothing that a snapshot needs."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from itertools import compress, repeat
from operator import attrgetter, countOf
from typing import Any, Generic, Literal
from zlib import crc32

import msgspec

from tailrace.core.batches import each_or_none
from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, Schema, to_id
from tailrace.core.inputs import FieldMapping, Input
from tailrace.core.records import Record
from tailrace.core.settings import suggest
from tailrace.core.times import format_time
from tailrace.formats.files.events import read_original
from tailrace.formats.mapping import TIME, Several
from tailrace.formats.wire.records import Change, Parsed, RecordReader, Tombstone
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.envelopes import FILE, HISTORY_HEADER, ONCE_HEADER, PARTS_HEADER, STREAM_HEADER, Provenance
from tailrace.sdk.kind import COMMANDS, EVENTS
from tailrace.sdk.model import EventT


class Row(msgspec.Struct, array_like=True, gc=False):
    """Hashes of a table's row: of its key, of its event and, if it is not new, of the key that it had."""

    key: int
    content: int
    known_as: int | None

    @classmethod
    def marked(cls, mark: bytes) -> "Row":
        """An event with an idempotency key is remembered as a row that never changes."""
        key = int.from_bytes(blake2b(mark, digest_size=8).digest(), signed=True)
        return cls(key, 0, key)


class Step(msgspec.Struct, Generic[EventT], array_like=True, omit_defaults=True, gc=False):
    """A validated event, as a model learns it and the journal holds it."""

    time: int
    by: str | None
    event: EventT
    row: Row | None = None


Count = Literal["events", "commands", "tombstones", "filtered", "rejected", "late", "predictions"]
"""Each record counts as one of the first five. An event is also `late` if the one before it had a later time."""

Reading = tuple[Count | None, Step[object] | None]
"""The count is None for a step that only goes with the next."""
_ORDINARY = {HISTORY_HEADER, ONCE_HEADER}
"""The headers that change nothing in how an event is read."""
_pack = msgspec.msgpack.Encoder().encode


class Parts(list[Reading]):
    """A reading for each event of a record that is several. `faults` say why some are rejected."""

    def __init__(self) -> None:
        self.faults: dict[int, InvalidEvent] = {}


class Intake:
    def __init__(self, pipeline: Pipeline, node: NodeSettings) -> None:
        self._pipeline = pipeline
        self._kind = pipeline.kind
        self._by = pipeline.common.by
        self._limits = node.limits
        self._allowed = 0.0
        self._declared = {stream: schema.fields for stream, schema in self._kind.schemas().items()}
        self._with_time = {stream for stream, schema in pipeline.schemas.items() if schema.with_time}
        own = Input(topic=pipeline.input_topic)
        schemas = {**pipeline.schemas, COMMANDS: Schema({}, "auto")}
        self._own = {stream: RecordReader(own, schema, node.limits) for stream, schema in schemas.items()}
        self._readers: dict[str, list[tuple[str, RecordReader]]] = defaultdict(list)
        for stream, source in pipeline.sources:
            reader = RecordReader(source, schemas[stream], node.limits, node.schema_registry, compares=True)
            self._readers[source.topic].append((stream, reader))
        readers = {pipeline.input_topic: [(EVENTS, self._own[EVENTS])]} | self._readers
        self._batched = {topic: each[0] for topic, each in readers.items() if each[0][1].reads_batches}

    def topics_with_headers(self) -> set[str]:
        mapped = {topic for topic, readers in self._readers.items() if any(each.needs_headers for _, each in readers)}
        return mapped | {self._pipeline.input_topic}

    def read_batch(self, records: Sequence[Record]) -> list[Step[Any] | None]:
        """Read the ordinary events among records together. For each of the others, which `read` is for, give None."""
        own, topics = self._pipeline.input_topic, {record.topic for record in records}
        steps: list[Step[Any] | None] = [None] * len(records)
        for topic in topics & self._batched.keys():
            stream, reader = self._batched[topic]
            if len(topics) == 1 and (topic != own or not any(map(attrgetter("headers"), records))):
                return self.admit_batch(reader.read_batch(records), stream, [each.timestamp for each in records])
            chosen = {
                index: record
                for index, record in enumerate(records)
                if record.topic == topic and (topic != own or (record.headers or {}).keys() <= _ORDINARY)
            }
            timestamps = [each.timestamp for each in chosen.values()]
            found = self.admit_batch(reader.read_batch(list(chosen.values())), stream, timestamps)
            for index, step in zip(chosen, found, strict=True):
                steps[index] = step
        return steps

    def read(self, record: Record, provenance: Provenance | None = None) -> Reading:
        """Return the last of `read_all`, which is what the record counts as."""
        return self.read_all(record, provenance)[-1]

    def read_all(self, record: Record, provenance: Provenance | None = None) -> list[Reading]:
        """Raise `InvalidEvent` for a dead letter."""
        source, timestamp = record.topic, record.timestamp
        if provenance is not None:
            if provenance.rejected is not None:
                raise InvalidEvent(*provenance.rejected)
            source, timestamp = provenance.source, provenance.timestamp or timestamp
        if source in self._readers:
            return self._read_input(record, source, timestamp, provenance)
        stream = self._stream_of(record)
        if source == self._pipeline.input_topic:
            found = self._own[stream].read(record)
        elif source == FILE and stream != COMMANDS:
            mapping, schema = self.file_mapping(stream), self._pipeline.schemas[stream]
            try:
                found = read_original(record.value or b"", mapping, schema, self._limits)
            except Several as several:
                return self._parts(several, record, stream, timestamp, provenance) or [("filtered", None)]
        else:
            raise InvalidEvent(None, f"it came from {source}, which is not one of the pipeline's inputs now")
        return [("filtered", None) if found is None else self._reading(found, stream, timestamp)]

    def _read_input(self, record: Record, topic: str, timestamp: int, provenance: Provenance | None) -> list[Reading]:
        """Of several inputs on one topic, the first to keep a record has it."""
        last: Reading = "filtered", None
        for stream, reader in self._readers[topic]:
            try:
                if (found := reader.read(record)) is None:
                    continue
            except Several as several:
                if parts := self._parts(several, record, stream, timestamp, provenance):
                    return parts
                continue
            if type(found) is Change:
                return self._changed(found, stream, timestamp)
            if isinstance(found, Parsed):
                return [("events", self.admit(found, stream, timestamp))]
            reading = self._reading(found, stream, timestamp)
            if reading[1] is not None and not found.moved:
                return [reading]
            last = reading if last[1] is None else last
        return [last]

    def _parts(
        self, several: Several, record: Record, stream: str, timestamp: int, provenance: Provenance | None
    ) -> Parts | None:
        """Return None if they are all left out. Of a dead letter, only the parts that failed are read again."""
        wanted, parts = int((record.headers or {}).get(PARTS_HEADER, b"-1"), 16) if provenance else -1, Parts()
        earlier, seen = Counter(self._former_contents(several, stream, timestamp)), Counter[bytes]()
        for index, (_, part) in enumerate(several.parts):
            try:
                if part is None or not wanted >> index & 1:
                    parts.append(("filtered" if wanted < 0 else None, None))
                elif isinstance(part, InvalidEvent):
                    raise part
                elif type(part) is Change:
                    parts.append(self._part_of_row(part, self.admit(part, stream, timestamp), earlier, seen))
                else:
                    parts.append(self._reading(part, stream, timestamp))
            except InvalidEvent as error:
                parts.faults[index] = error
                parts.append(("rejected", None))
        return parts if any(part is not None for _, part in several.parts) else None

    def _former_contents(self, several: Several, stream: str, timestamp: int) -> Iterator[bytes]:
        for change in several.before:
            with suppress(InvalidEvent):
                yield _content(change, self.admit(change, stream, timestamp))

    def _part_of_row(
        self, change: Change, step: Step[object], earlier: Counter[bytes], seen: Counter[bytes]
    ) -> Reading:
        """An update brings a row's whole list again, so each event is compared, and remembered, as a row of its own."""
        seen[content := _content(change, step)] += 1
        if seen[content] <= earlier[content]:
            return "filtered", None
        if change.row is not None:
            part = crc32(content, seen[content])
            step.row = Row(change.row ^ part, crc32(content), change.known_as and change.known_as ^ part)
        return "events", step

    def _changed(self, change: Change, stream: str, timestamp: int) -> list[Reading]:
        """Leave out an update that gives the same event as before. One that changes the id withdraws the old one."""
        before, earlier = change.before, None
        if before is not None:
            identity = self._pipeline.schemas[stream].identity or ""
            old_id, new_id = before.fields.get(identity), change.fields.get(identity)
            with suppress(InvalidEvent):
                earlier = self.admit(before, stream, timestamp)
        step = self.admit(change, stream, timestamp)
        if before is not None and earlier is not None:
            if (earlier.by, earlier.event) == (step.by, step.event) and not (
                change.dated and before.time != change.time
            ):
                return [("filtered", None)]
            if identity and (to_id(old_id, identity), earlier.by) != (to_id(new_id, identity), step.by):
                withdrawal = self._kind.parse_tombstone(to_id(old_id, identity), stream)
                if withdrawal is not None:
                    return [(None, Step(step.time, earlier.by, withdrawal)), ("events", step)]
        if change.row is not None:
            step.row = Row(change.row, crc32(_content(change, step)), change.known_as)
        return [("events", step)]

    def file_mapping(self, stream: str) -> FieldMapping:
        """A side stream's files are mapped as its topic is."""
        return self._pipeline.file_mapping if stream == EVENTS else self._kind.side_inputs().get(stream, FieldMapping())

    def _stream_of(self, record: Record) -> str:
        if not record.headers or STREAM_HEADER not in record.headers:
            return EVENTS
        stream = record.headers[STREAM_HEADER][:100].decode(errors="replace")
        if stream not in self._own:
            raise InvalidEvent(None, f"there is no stream {stream!r}; {suggest(stream, self._pipeline.schemas)}")
        return stream

    def _reading(self, found: Parsed | Tombstone, stream: str, timestamp: int) -> Reading:
        if isinstance(found, Parsed):
            return "commands" if stream == COMMANDS else "events", self.admit(found, stream, timestamp)
        event = None if found.key is None else self._kind.parse_tombstone(found.key, stream)
        if event is None:
            return "tombstones", None
        if self._by is not None and found.fields and self._by in found.fields:
            return "tombstones", Step(self._checked(timestamp), to_id(found.fields[self._by], self._by), event)
        if self._by is not None and self._kind.follows(event) is None:
            return "tombstones", None
        return "tombstones", Step(self._checked(timestamp), None, event)

    def admit_batch(
        self, parsed: Sequence[Parsed | None], stream: str, timestamps: Sequence[int]
    ) -> list[Step[Any] | None]:
        """Do as `admit` for each event, or else give None. Either way its fields may be changed."""
        whole = list(filter(None, parsed))
        if len(whole) < len(parsed):
            found = iter(self.admit_batch(whole, stream, list(compress(timestamps, parsed))))
            return [None if each is None else next(found) for each in parsed]
        rows, moments = [each.fields for each in whole], list(timestamps)
        if countOf(map(attrgetter("time"), whole), None) < len(whole):
            moments = list(map(self._time_of, whole, repeat(stream), timestamps))
        values: list[str | None] = [None] * len(rows)
        if (name := self._by) is not None:
            values = each_or_none(lambda fields: to_id(self._by_value(fields, name, stream), name), rows)
        latest = self._latest_time()
        return [
            None if event is None or moment > latest or (by is None and name is not None) else Step(moment, by, event)
            for moment, by, event in zip(moments, values, self._kind.parse_batch(rows, stream), strict=True)
        ]

    def admit(self, parsed: Parsed, stream: str, timestamp: int) -> Step[object]:
        """Validate an event whose fields are mapped. It may change `parsed.fields`."""
        moment = self._time_of(parsed, stream, timestamp)
        if moment > self._allowed:  # Most events then need no look at the clock.
            self._checked(moment)
        name = self._by
        if name is None:
            return Step(moment, None, self._kind.parse(parsed.fields, stream))
        value = self._by_value(parsed.fields, name, stream)
        event = self._kind.parse(parsed.fields, stream)
        if value is None and (self._kind.follows(event), self._kind.erases(event)) != (None, None):
            return Step(moment, None, event)
        return Step(moment, to_id(value, name), event)

    def _time_of(self, parsed: Parsed, stream: str, timestamp: int) -> int:
        if parsed.time is None:
            return timestamp
        if stream in self._with_time:
            parsed.fields[TIME] = parsed.time
        return parsed.time

    def _by_value(self, fields: Fields, name: str, stream: str) -> object:
        return fields.get(name) if name in self._declared.get(stream, ()) else fields.pop(name, None)

    def _latest_time(self) -> float:
        return (time.time() + self._limits.future) * 1000

    def _checked(self, moment: int) -> int:
        self._allowed = self._latest_time()
        if moment > self._allowed:
            shown = format_time(moment) if moment < 253_402_300_800_000 else moment
            raise InvalidEvent("time", f"{shown} is too far in the future (limits.future)")
        return moment


def _content(change: Parsed, step: Step[object]) -> bytes:
    """Return what is learned of a row. Its other columns may change freely."""
    return _pack((step.by, step.event, type(change) is Change and change.dated and change.time))

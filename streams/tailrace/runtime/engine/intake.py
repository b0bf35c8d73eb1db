"""Decodes, maps and validates records. It holds no state that depends on them."""

import time
from collections import defaultdict
from typing import Generic, Literal

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Schema, to_id
from tailrace.core.inputs import FieldMapping, Input
from tailrace.core.records import Record
from tailrace.core.settings import suggest
from tailrace.core.times import format_time
from tailrace.formats.files.events import read_original
from tailrace.formats.wire.records import Parsed, RecordReader, Tombstone
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.envelopes import FILE, STREAM_HEADER, Provenance
from tailrace.sdk.kind import COMMANDS, EVENTS
from tailrace.sdk.model import EventT


class Step(msgspec.Struct, Generic[EventT], array_like=True, gc=False):
    """A validated event, as a model learns it and the journal holds it."""

    time: int
    by: str | None
    event: EventT


Count = Literal["events", "commands", "tombstones", "filtered", "rejected", "late", "predictions"]
"""Each record counts as one of the first five. An event is also `late` if the one before it had a later time."""

Reading = tuple[Count, Step[object] | None]


class Intake:
    def __init__(self, pipeline: Pipeline, node: NodeSettings) -> None:
        self._pipeline = pipeline
        self._kind = pipeline.kind
        self._by = pipeline.common.by
        self._limits = node.limits
        self._declared = {stream: schema.fields for stream, schema in self._kind.schemas().items()}
        self._latest_allowed = 0
        own = Input(topic=pipeline.input_topic)
        schemas = {**pipeline.schemas, COMMANDS: Schema({}, "auto")}
        self._own = {stream: RecordReader(own, schema, node.limits) for stream, schema in schemas.items()}
        self._readers: dict[str, list[tuple[str, RecordReader]]] = defaultdict(list)
        for stream, source in pipeline.sources:
            reader = RecordReader(source, schemas[stream], node.limits, node.schema_registry)
            self._readers[source.topic].append((stream, reader))

    def topics_with_headers(self) -> set[str]:
        mapped = {topic for topic, readers in self._readers.items() if any(each.needs_headers for _, each in readers)}
        return mapped | {self._pipeline.input_topic}

    def read(self, record: Record, provenance: Provenance | None = None) -> Reading:
        """Raise `InvalidEvent` for a dead letter. Of several inputs on one topic, the first to keep a record has it."""
        source, timestamp = record.topic, record.timestamp
        if provenance is not None:
            if provenance.rejected is not None:
                raise InvalidEvent(*provenance.rejected)
            source, timestamp = provenance.source, provenance.timestamp or timestamp
        if source in self._readers:
            for stream, reader in self._readers[source]:
                if (found := reader.read(record)) is not None:
                    return self._reading(found, stream, timestamp)
            return "filtered", None
        stream = self._stream_of(record)
        if source == self._pipeline.input_topic:
            found = self._own[stream].read(record)
        elif source == FILE and stream != COMMANDS:
            mapping, schema = self.file_mapping(stream), self._pipeline.schemas[stream]
            found = read_original(record.value or b"", mapping, schema, self._limits)
        else:
            raise InvalidEvent(None, f"it came from {source}, which is not one of the pipeline's inputs now")
        return ("filtered", None) if found is None else self._reading(found, stream, timestamp)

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
        if event is None or (self._by is not None and self._kind.follows(event) is None):
            return "tombstones", None
        return "tombstones", Step(self._checked(timestamp), None, event)

    def admit(self, parsed: Parsed, stream: str, timestamp: int) -> Step[object]:
        """Validate an event whose fields are mapped. It may change `parsed.fields`."""
        moment = timestamp if parsed.time is None else parsed.time
        if moment > self._latest_allowed:
            self._checked(moment)
        name = self._by
        if name is None:
            return Step(moment, None, self._kind.parse(parsed.fields, stream))
        value = parsed.fields.get(name) if name in self._declared.get(stream, ()) else parsed.fields.pop(name, None)
        event = self._kind.parse(parsed.fields, stream)
        if value is None and self._kind.follows(event) is not None:
            return Step(moment, None, event)
        return Step(moment, to_id(value, name), event)

    def _checked(self, moment: int) -> int:
        self._latest_allowed = round((time.time() + self._limits.future) * 1000)
        if moment > self._latest_allowed:
            shown = format_time(moment) if moment < 253_402_300_800_000 else moment
            raise InvalidEvent("time", f"{shown} is too far in the future (limits.future)")
        return moment

"""Writes to a pipeline's own input topic, and never to a user's."""

import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import blake2b
from typing import Self

import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.errors import Halt, InvalidEvent
from tailrace.core.fields import Schema
from tailrace.core.records import Headers, Message, Record
from tailrace.core.times import format_time, parse_time
from tailrace.formats.documents import ObjectDecoder
from tailrace.formats.files.events import Row
from tailrace.formats.mapping import Mapper, Parsed, Several, look_up, outcome
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.engine.erasures import erasure_message
from tailrace.runtime.engine.intake import Intake
from tailrace.runtime.envelopes import (
    FILE,
    HISTORY_HEADER,
    ONCE_HEADER,
    PROVENANCE_HEADER,
    STREAM_HEADER,
    Provenance,
)
from tailrace.runtime.storage.journal import Journal, Read, read_range
from tailrace.runtime.storage.progress import offsets_of
from tailrace.sdk.kind import COMMANDS, EVENTS

_BATCH_RECORDS = 10_000
_BATCH_BYTES = 2 << 20
_encode = msgspec.json.Encoder().encode


class Events:
    """Validates events of one stream as its leader will, and makes the records that carry them."""

    def __init__(self, pipeline: Pipeline, node: NodeSettings, stream: str = EVENTS, history: bool = False) -> None:
        self.intake = Intake(pipeline, node)
        self._topic = pipeline.input_topic
        self._stream = stream
        self._event_bytes = node.limits.event_bytes
        headers = ({} if stream == EVENTS else {STREAM_HEADER: stream.encode()}) | (
            {HISTORY_HEADER: b""} if history else {}
        )
        self._headers: Headers | None = headers or None
        self._decode, self._schema = ObjectDecoder(node.limits).decode, pipeline.schemas.get(stream, Schema({}))
        mappings = [pipeline.file_mapping, *pipeline.common.inputs] if stream == EVENTS else []
        self._spreaders = [
            (each.each, Mapper(each, self._schema, partial(parse_time, time_format=each.time_format), node.limits))
            for each in mappings
            if each.each
        ]

    def from_posted(self, document: bytes) -> list[Message]:
        """Do as `from_json`. But where a mapping has `each`, a document that is written for that mapping is mapped."""
        if not self._spreaders:
            return [self.from_json(document)]
        fields = self._decode(document)
        mapper = next((mapper for each, mapper in self._spreaders if look_up(fields, each) is not None), None)
        is_own = all(name in fields for name, spec in self._schema.fields.items() if spec.required)
        other, values = self._schema.spread_unless
        if (mapper is None and is_own) or fields.get(other) in values:
            return [self.from_json(document)]
        found = outcome((mapper or self._spreaders[0][1]).apply, fields)
        parts = [part for _, part in found.parts] if isinstance(found, Several) else [found]
        return [message for part in parts if (message := self._from_event(part))]

    def from_json(self, document: bytes) -> Message:
        """Raise `InvalidEvent` unless the document is an event in the kind's own names."""
        self.intake.read(Record(self._topic, 0, 0, 0, None, document, self._headers))
        return Message(self._topic, document, None, self._headers, 0)

    def from_row(self, row: Row) -> Message | None:
        """Raise `InvalidEvent` for a bad row. None is a row that `where` leaves out."""
        return self._from_event(row.event)

    def _from_event(self, event: Parsed | InvalidEvent | None) -> Message | None:
        if event is None:
            return None
        if isinstance(event, InvalidEvent):
            raise event
        document = _encode(event.fields if event.time is None else event.fields | {"time": format_time(event.time)})
        if len(document) > self._event_bytes:
            raise InvalidEvent(None, f"the event is larger than {self._event_bytes:,} bytes (limits.event_bytes)")
        self.intake.admit(event, self._stream, 0)
        return Message(self._topic, document, None, self._headers, 0)

    def rejected(self, row: Row, error: InvalidEvent, file: str) -> Message:
        """Hand a bad row on, so that it is counted and kept as a dead letter."""
        provenance = Provenance(FILE, rejected=(error.field, f"{error.reason[:500]} ({file}, line {row.line})"))
        headers = (self._headers or {}) | {PROVENANCE_HEADER: _encode(provenance)}
        # One byte over the limit is enough to have the dead letter marked as cut short.
        return Message(self._topic, row.original()[: self._event_bytes + 1], None, headers, 0)


def once_only(messages: list[Message], key: str) -> list[Message]:
    """Mark each event by itself, since Kafka may interleave a request with its own retry through another node.

    The mark covers the event's text too, so a key that is used again for other events loses none of them.
    """
    for place, message in enumerate(messages):
        headers = message.headers or {}
        mark = blake2b(_encode([key, place, headers.get(STREAM_HEADER), message.value]), digest_size=8)
        message.headers = headers | {ONCE_HEADER: mark.hexdigest().encode()}
    return messages


class Sender:
    """Writes messages in order, in bounded transactions. Leaving it cleanly sends the rest."""

    def __init__(self, broker: Broker, pipeline: Pipeline) -> None:
        self.sent = 0
        self.end = 0
        """The offset after the last message sent."""
        self._writer = broker.writer(f"{pipeline.prefix}.send.{uuid.uuid4().hex}")
        self._pending: list[Message] = []
        self._bytes = 0

    def add(self, message: Message, flush: bool = True) -> None:
        self._pending.append(message)
        self._bytes += len(message.value or b"")
        if flush and (len(self._pending) >= _BATCH_RECORDS or self._bytes >= _BATCH_BYTES):
            self.flush()

    def flush(self) -> None:
        if self._pending:
            with _interrupt_deferred():
                self.end = self._writer.commit(self._pending) + 1
                self.sent += len(self._pending)
            self._pending, self._bytes = [], 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self.flush()
        finally:
            self._writer.close()


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Ctrl-C in the middle of a commit would leave it unknown how much was sent."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupts: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _frame: interrupts.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if interrupts:
        signal.raise_signal(signal.SIGINT)


def last_entries(broker: Broker, pipeline: Pipeline) -> list[Read]:
    journals = (Journal(broker, pipeline.journal_topic, shard) for shard in range(pipeline.common.shards))
    return [last for journal in journals if (last := journal.tail().last)]


def wait_until_read(broker: Broker, pipeline: Pipeline, end: int, progress: Callable[[int], None]) -> None:
    """Block until every shard has committed the pipeline's own topic up to `end`. `progress` gets what is left."""
    for shard in range(pipeline.common.shards):
        journal = Journal(broker, pipeline.journal_topic, shard)
        seen, left = -1, end
        while left > 0:
            if (journal_end := journal.end()) != seen:
                tail, seen = journal.tail(journal_end), journal_end
                if tail.last is not None:
                    left = end - offsets_of(tail.last.entry.progress).get((pipeline.input_topic, 0), 0)
                if left > 0 and tail.halted:
                    raise Halt(f"{pipeline.name} has halted. {tail.halted}")
            progress(max(left, 0))
            time.sleep(0.1 if left > 0 else 0)


def record_unread_erasures(broker: Broker, pipeline: Pipeline, node: NodeSettings) -> None:
    """A reset may pass over commands that were accepted, and that no leader has come to yet."""
    if not pipeline.can_erase:
        return
    partition, intake = (pipeline.input_topic, 0), Intake(pipeline, node)
    read = [offsets_of(last.entry.progress).get(partition, 0) for last in last_entries(broker, pipeline)]
    start = max(min(read, default=0), broker.starts([partition])[partition])
    with Sender(broker, pipeline) as sender:
        for record in read_range(broker, partition, start, broker.ends([partition])[partition]):
            with suppress(InvalidEvent):
                step = (
                    intake.read(record)[1] if (record.headers or {}).get(STREAM_HEADER) == COMMANDS.encode() else None
                )
                if step is not None and pipeline.kind.erases(step.event) is not None:
                    sender.add(erasure_message(pipeline, 0, record, step))

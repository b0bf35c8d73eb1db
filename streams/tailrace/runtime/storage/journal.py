"""A shard's journal: its format, and reading it.

Entries are numbered from 0 within a generation, and split into chunks that are committed together. Notices stand
between them without a number, since their writer may not know the next one yet.
"""

import time
from collections.abc import Iterator
from contextlib import closing, suppress

import msgspec

from tailrace.brokers.base import Broker, Unreachable
from tailrace.core.errors import Halt
from tailrace.core.records import Message, Partition, Record
from tailrace.runtime.config.pipeline import ModelSettings
from tailrace.runtime.engine.processor import Totals
from tailrace.runtime.engine.report import Report
from tailrace.runtime.storage.progress import TopicProgress

FORMAT_VERSION = 1
CHUNK_BYTES = 500 << 10
_READ_SECONDS = 30


class Entry(msgspec.Struct, omit_defaults=True, rename={"progress": "cursors", "digest": "revised_digest"}):
    progress: dict[str, TopicProgress]
    totals: Totals
    steps: bytes = b""
    """The events in the order learned, as a MessagePack list of `Step`."""
    report: Report = msgspec.field(default_factory=Report)
    """The leader's latest figures, for `tailrace status`."""
    settings: ModelSettings | None = None
    """In force from here on. Entry 0 always has them."""
    base: str | None = None
    """In entry 0 after a rollback: the snapshot whose models this generation begins with."""
    snapshot: int | None = None
    """A snapshot's sequence. Without `digest`, it has just been begun, and is of the state here."""
    digest: str | None = None
    """Of the state in `snapshot`, which is now written.

    Revision 1 compares every digest that it finds, so later ones are stored under a name that it does not know.
    """
    revision: int = 1
    """Of the learners that gave `digest`."""
    bound: bool = False
    """Whether the writer's snapshot store is marked as this journal's. Release 0.1.0 marked none."""


class EntryId(msgspec.Struct, array_like=True, frozen=True):
    generation: int
    first_offset: int
    """An offset from which reading finds this generation's entry 0."""
    sequence: int

    def next(self) -> "EntryId":
        return EntryId(self.generation, self.first_offset, self.sequence + 1)


class Chunk(msgspec.Struct, tag=0, array_like=True):
    entry_id: EntryId
    part: int
    parts: int
    data: bytes


class Notice(msgspec.Struct, tag=1, array_like=True):
    """Opens a writer's epoch or, with `halted`, says why the leader stopped."""

    writer: str
    halted: str | None = None


class Read(msgspec.Struct):
    """An entry, and the offset after it."""

    entry_id: EntryId
    entry: Entry
    end: int


class Tail(msgspec.Struct):
    last: Read | None
    halted: str | None


_decode_frame = msgspec.msgpack.Decoder(Chunk | Notice).decode
_decode_entry = msgspec.msgpack.Decoder(Entry).decode


class Assembler:
    """Turns a journal's records, read from any offset, into notices and whole entries."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def add(self, record: Record) -> Read | Notice | None:
        data = record.value or b"\0"
        where = f"{record.topic} partition {record.partition} offset {record.offset}"
        if data[0] != FORMAT_VERSION:
            raise Halt(f"The record at {where} is not in journal format {FORMAT_VERSION}; a later version may read it")
        try:
            frame: Chunk | Notice = _decode_frame(memoryview(data)[1:])
            if isinstance(frame, Notice):
                return frame
            if frame.part == 0:
                self._parts = []
            self._parts.append(frame.data)
            if frame.part + 1 == frame.parts == len(self._parts):
                return Read(frame.entry_id, _decode_entry(b"".join(self._parts)), record.offset + 1)
        except msgspec.DecodeError as error:
            raise Halt(f"The journal record at {where} is damaged: {error}") from None
        return None


class Journal:
    def __init__(self, broker: Broker, topic: str, shard: int) -> None:
        self.partition: Partition = (topic, shard)
        self._broker = broker

    def notice(self, notice: Notice) -> Message:
        return self._message(notice)

    def chunks(self, entry_id: EntryId, entry: Entry) -> list[Message]:
        data = msgspec.msgpack.encode(entry)
        pieces = [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]
        return [self._message(Chunk(entry_id, part, len(pieces), piece)) for part, piece in enumerate(pieces)]

    def _message(self, frame: Chunk | Notice) -> Message:
        topic, shard = self.partition
        return Message(topic, bytes([FORMAT_VERSION]) + msgspec.msgpack.encode(frame), partition=shard)

    def start(self) -> int:
        return self._broker.starts([self.partition])[self.partition]

    def end(self) -> int:
        return self._broker.ends([self.partition])[self.partition]

    def tail(self, end: int | None = None) -> Tail:
        """Find the last committed entry, and whether the leader has halted since."""
        start, end = self.start(), self.end() if end is None else end
        span = 8
        while True:
            tail = Tail(None, None)
            for found in self.read(max(start, end - span), end):
                tail = Tail(found, None) if isinstance(found, Read) else Tail(tail.last, found.halted)
            if tail.last is not None or end - span <= start:
                return tail
            span *= 8

    def read(self, start: int, end: int) -> Iterator[Read | Notice]:
        """Look through a range. Unlike replay it passes over damage, so that `status` and `reset` still work."""
        assembler = Assembler()
        for record in read_range(self._broker, self.partition, start, end):
            with suppress(Halt):
                if (found := assembler.add(record)) is not None:
                    yield found


def read_all(broker: Broker, partition: Partition) -> Iterator[Record]:
    start, end = broker.starts([partition])[partition], broker.ends([partition], decided=False)[partition]
    return read_range(broker, partition, start, end)


def read_latest(broker: Broker, partition: Partition, seconds: float) -> Iterator[Record]:
    start = broker.offsets_at([partition], round((time.time() - seconds) * 1000))[partition]
    return read_range(broker, partition, start, broker.ends([partition])[partition])


def read_range(broker: Broker, partition: Partition, start: int, end: int) -> Iterator[Record]:
    """Yield the committed records between two offsets, waiting for transactions that are still open."""
    if start >= end:
        return
    with closing(broker.reader({partition: start}, [partition[0]])) as reader:
        deadline = time.monotonic() + _READ_SECONDS
        while reader.positions[partition] < end:
            records = reader.poll(0.05)
            yield from (record for record in records if record.offset < end)
            if records:
                deadline = time.monotonic() + _READ_SECONDS
            elif time.monotonic() > deadline:
                raise Unreachable(f"Cannot read {partition[0]} from {broker.description}: no answer")

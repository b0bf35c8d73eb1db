"""Turns a record that was rejected into its dead letter."""

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.limits import Limits
from tailrace.core.records import Message, Record
from tailrace.core.times import format_time
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.envelopes import PARTS_HEADER, PROVENANCE_HEADER, DeadLetter, Part, Provenance, RecordAddress

LONGEST_REASON = 1000
_KEPT_OF_OVERSIZED = 16 << 10
_END_OF_TIME = 253_402_300_799_000
_encode = msgspec.json.Encoder().encode


class DeadLetters:
    def __init__(self, pipeline: Pipeline, limits: Limits, generation: int, shard: int) -> None:
        self._pipeline = pipeline
        self._event_bytes = limits.event_bytes
        self._generation = generation
        self._shard = shard

    def message(self, record: Record, provenance: Provenance | None, error: InvalidEvent, shard: int | None) -> Message:
        """`shard` is the only one that is to try it again."""
        headers = {name: value for name, value in (record.headers or {}).items() if name != PROVENANCE_HEADER}
        original, key = record.value, record.key
        extras = len(key or b"") + sum(len(name) + len(value) for name, value in headers.items())
        oversized = len(original or b"") > self._event_bytes or extras > _KEPT_OF_OVERSIZED
        if oversized:
            original, key, headers = original and original[:_KEPT_OF_OVERSIZED], None, {}
        pipeline, where = self._pipeline.name, f"{record.topic}:{record.partition}:{record.offset}"
        letter = DeadLetter(
            id=f"{pipeline}:{self._generation}:{where}:rejected{self._shard or ''}",
            pipeline=pipeline,
            generation=self._generation,
            reason=str(error)[:LONGEST_REASON] + (provenance.place if provenance else ""),
            field=error.field and error.field[:LONGEST_REASON],
            time=format_time(written_at(record, provenance)),
            input=RecordAddress(record.topic, record.partition, record.offset),
            source=record.topic if provenance is None else provenance.source,
            preview=(original or b"")[:500].decode(errors="replace"),
            original=original,
            key=key,
            headers=headers,
            truncated=oversized,
            shard=shard,
            first_input=provenance.first_input if provenance else None,
            attempts=provenance.attempts + 1 if provenance else 1,
        )
        return Message(self._pipeline.dead_letters_topic, _encode(letter), pipeline.encode(), None, 0)


class FailedParts(msgspec.Struct):
    """The events of one record that have failed so far, as bits. They share a dead letter, with the first's reason."""

    first: Part
    provenance: Provenance | None
    error: InvalidEvent
    shard: int | None
    bits: int = 0

    def message(self, letters: DeadLetters) -> Message:
        record, count = self.first, self.bits.bit_count()
        if count < record.parts:
            record = msgspec.structs.replace(record, headers=(record.headers or {}) | {PARTS_HEADER: b"%x" % self.bits})
        others = f", and {count - 1:,} more" if count > 1 else ""
        reason = f"{self.error.reason[:800]} (event {record.part + 1:,} of the record's {record.parts:,}{others})"
        return letters.message(record, self.provenance, InvalidEvent(self.error.field, reason), self.shard)


def written_at(record: Record, provenance: Provenance | None) -> int:
    """When it was first written, within the times that can be shown."""
    return min(max((provenance and provenance.timestamp) or record.timestamp, 0), _END_OF_TIME)

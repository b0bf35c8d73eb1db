"""Validates and learns records, collecting what is to be published. It knows no broker."""

import math
from collections.abc import Iterable, Sequence
from operator import countOf
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent, Unavailable
from tailrace.core.records import Message, Record
from tailrace.core.times import format_time
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.engine.intake import Count, Intake, Step
from tailrace.runtime.engine.models import Models
from tailrace.runtime.envelopes import (
    HISTORY_HEADER,
    PROVENANCE_HEADER,
    AlertRecord,
    DeadLetter,
    Provenance,
    RecordAddress,
    provenance_of,
)
from tailrace.runtime.topics import largest_output
from tailrace.sdk.outputs import Alert, Output, Prediction

_KEPT_OF_OVERSIZED = 16 << 10
_LONGEST_REASON = 1000
_END_OF_TIME = 253_402_300_799_000
_encode = msgspec.json.Encoder().encode

Source = RecordAddress | Record
"""Where an event stands in its topic."""


class Totals(msgspec.Struct):
    """What a shard has made of its input so far."""

    counts: dict[str, int] = {}
    """By `Count`."""
    alerts: dict[str, int] = {}
    last_time: int | None = None
    redriven: int = 0
    """Dead letters before this offset have been tried again."""


class LearnerFailed(Exception):
    """The model is now in an unknown state. Restore it, and reject the record at `address` instead."""

    def __init__(self, address: Source, cause: Exception) -> None:
        super().__init__(f"the learner failed on this event: {type(cause).__name__}: {cause}")
        self.key = (address.topic, address.partition, address.offset)


class Postponed(Exception):
    """The records before this one are processed. Offer it again later."""

    def __init__(self, record: Record, cause: Exception) -> None:
        super().__init__(str(cause))
        self.record = record


class Processor:
    """`steps` and `messages` grow until `drain` takes them. `poisoned` holds the records that failed a learner."""

    def __init__(
        self,
        pipeline: Pipeline,
        node: NodeSettings,
        models: Models,
        totals: Totals,
        generation: int = 1,
        shard: int = 0,
    ) -> None:
        self.intake = Intake(pipeline, node)
        self.models = models
        self.totals = totals
        self.steps: list[Step[Any]] = []
        self.messages: list[Message] = []
        self.poisoned: dict[tuple[str, int, int], str] = {}
        self.rejected_in_a_row = 0
        self.last_rejection = ""
        self._pipeline = pipeline
        self._name, self._predictions_topic = pipeline.name, pipeline.predictions_topic
        self._id_prefix = f"{pipeline.name}:{generation}:"
        self._generation = generation
        self._shard = shard
        self._sharded = pipeline.common.shards > 1
        self._event_bytes = node.limits.event_bytes
        self._largest_output = largest_output(node.limits)

    def drain(self) -> tuple[list[Step[Any]], list[Message]]:
        drained = self.steps, self.messages
        self.steps, self.messages = [], []
        return drained

    def process(self, records: Iterable[Record]) -> None:
        """Raise `LearnerFailed`, or `Postponed` for a record that cannot be decoded just now."""
        own_topic = self._pipeline.input_topic
        for record in records:
            if record.headers and record.topic == own_topic:
                self._process_marked(record, HISTORY_HEADER in record.headers)
            else:
                self._process(record, None, False)

    def _process_marked(self, record: Record, quiet: bool) -> None:
        provenance = provenance_of(record)
        if provenance is None or provenance.redriven is None:
            self._process(record, provenance, quiet)
            return
        # An interrupted `redrive` is run again from the start, and after a reset the originals are read.
        generation, offset = provenance.redriven
        if generation == self._generation and offset >= self.totals.redriven:
            if provenance.shard in (None, self._shard):
                self._process(record, provenance, quiet)
            self.totals.redriven = offset + 1

    def _process(self, record: Record, provenance: Provenance | None, quiet: bool) -> None:
        try:
            count, step = self.intake.read(record, provenance)
        except Unavailable as error:
            raise Postponed(record, error) from None
        except Exception as error:
            self._reject_unread(record, provenance, error)
            return
        by = None
        if step is not None:
            by = step.by
            if self._sharded and by is not None and self._pipeline.shard_of(by) != self._shard:
                self.rejected_in_a_row = 0
                return
            try:
                self.learn(step, record, quiet)
            except InvalidEvent as error:
                self.count("rejected")
                self._reject(record, provenance, error, None if provenance is None else provenance.shard)
                return
            self.rejected_in_a_row = 0
        if by is not None or self._shard == 0:
            counts = self.totals.counts
            counts[count] = counts.get(count, 0) + 1

    def learn(self, step: Step[Any], address: Source, quiet: bool) -> None:
        """Raise `InvalidEvent` if the step is refused, with nothing changed, or `LearnerFailed`."""
        if self.poisoned and (reason := self.poisoned.get((address.topic, address.partition, address.offset))):
            raise InvalidEvent(None, reason)
        try:
            by, outputs = self.models.learn(step, quiet)
            if outputs and not quiet:
                self.publish(outputs, by, step.time, address)
        except InvalidEvent:
            raise
        except Exception as error:
            raise LearnerFailed(address, error) from error
        self.steps.append(step)
        totals = self.totals
        # Against the latest time ever seen, one stray timestamp would make every later event late.
        if totals.last_time is not None and step.time < totals.last_time:
            self.count("late")
        totals.last_time = step.time

    def count(self, name: Count) -> None:
        counts = self.totals.counts
        counts[name] = counts.get(name, 0) + 1

    def publish(self, outputs: Sequence[Output], by: str | None, time: int, source: Source) -> None:
        moment, counts = format_time(time), self.totals.counts
        address = RecordAddress(source.topic, source.partition, source.offset)
        for number, output in enumerate(outputs):
            identity = f"{self._id_prefix}{source.topic}:{source.partition}:{source.offset}:{number}"
            if isinstance(output, Prediction):
                fields, key = output.fields, output.key
                fields["pipeline"], fields["time"] = self._name, moment
                fields["input"], fields["output_id"] = address, identity
                if by is not None:
                    fields["by"] = by
                value = _encode(fields)
                # JSON has no NaN, and the encoder writes null for it.
                if (nulls := value.count(b"null")) and nulls > countOf(fields.values(), None):
                    _require_finite(fields.values())
                counts["predictions"] = counts.get("predictions", 0) + 1
                message = Message(self._predictions_topic, value, None if key is None else key.encode())
            else:
                message = self._alert(output, identity, by, moment, address)
            if len(message.value or b"") > self._largest_output:
                raise ValueError(f"its output is larger than {self._largest_output:,} bytes")
            self.messages.append(message)

    def _alert(self, alert: Alert, identity: str, by: str | None, time: str, address: RecordAddress) -> Message:
        name = self._pipeline.name
        self.totals.alerts[alert.type] = self.totals.alerts.get(alert.type, 0) + 1
        record = AlertRecord(
            id=identity,
            pipeline=name,
            time=time,
            input=address,
            by=msgspec.UNSET if by is None else by,
            **msgspec.structs.asdict(alert),
        )
        return Message(self._pipeline.alerts_topic, _encode(record), name.encode(), partition=0)

    def _reject_unread(self, record: Record, provenance: Provenance | None, error: Exception) -> None:
        """Shards may read one record under different settings, so each keeps a dead letter that only it tries again."""
        invalid = error if isinstance(error, InvalidEvent) else InvalidEvent(None, f"unreadable: {error!r}")
        rejected_by_all = not self._sharded or (provenance is not None and provenance.rejected is not None)
        if self._shard == 0:
            self.count("rejected")
        if self._shard == 0 or not rejected_by_all:
            self._reject(record, provenance, invalid, None if rejected_by_all else self._shard)

    def _reject(self, record: Record, provenance: Provenance | None, error: InvalidEvent, shard: int | None) -> None:
        self.last_rejection = str(error)[:_LONGEST_REASON]
        # Whoever ran `send` or `redrive` has been told of these rows, which must not halt the stream.
        self.rejected_in_a_row += provenance is None
        headers = {name: value for name, value in (record.headers or {}).items() if name != PROVENANCE_HEADER}
        original, key = record.value, record.key
        extras = len(key or b"") + sum(len(name) + len(value) for name, value in headers.items())
        oversized = len(original or b"") > self._event_bytes or extras > _KEPT_OF_OVERSIZED
        if oversized:
            original, key, headers = original and original[:_KEPT_OF_OVERSIZED], None, {}
        letter = DeadLetter(
            id=f"{self._id_prefix}{record.topic}:{record.partition}:{record.offset}:rejected{self._shard or ''}",
            pipeline=self._pipeline.name,
            generation=self._generation,
            reason=self.last_rejection,
            field=error.field and error.field[:_LONGEST_REASON],
            time=format_time(min(max((provenance and provenance.timestamp) or record.timestamp, 0), _END_OF_TIME)),
            input=RecordAddress(record.topic, record.partition, record.offset),
            source=record.topic if provenance is None else provenance.source,
            preview=(original or b"")[:500].decode(errors="replace"),
            original=original,
            key=key,
            headers=headers,
            truncated=oversized,
            shard=shard,
        )
        self.messages.append(
            Message(self._pipeline.dead_letters_topic, _encode(letter), letter.pipeline.encode(), None, 0)
        )


def _require_finite(values: Iterable[object]) -> None:
    for value in values:
        if value is None or type(value) is str:
            continue
        if isinstance(value, float):
            if not math.isfinite(value):
                raise ArithmeticError("its result is not finite")
        elif isinstance(value, dict):
            _require_finite(value.values())
        elif isinstance(value, list | tuple):
            _require_finite(value)

"""Validates and learns records, collecting what is to be published. It knows no broker."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent, Unavailable
from tailrace.core.records import Message, Record
from tailrace.core.times import format_time
from tailrace.kinds.outputs import Alert, Output, Prediction
from tailrace.runtime.envelopes import (
    HISTORY_HEADER,
    ORIGIN_HEADER,
    AlertRecord,
    DeadLetter,
    Origin,
    Position,
    origin_of,
)
from tailrace.runtime.intake import Count, Intake, Step
from tailrace.runtime.models import Models
from tailrace.runtime.pipeline import Pipeline
from tailrace.runtime.settings import NodeSettings
from tailrace.runtime.topics import largest_output

_KEPT_OF_OVERSIZED = 16 << 10
_LONGEST_REASON = 1000
_END_OF_TIME = 253_402_300_799_000
_encode = msgspec.json.Encoder().encode


class Totals(msgspec.Struct):
    """What a shard has made of its input so far."""

    counts: dict[str, int] = {}
    """By `Count`."""
    alerts: dict[str, int] = {}
    last_time: int | None = None
    redriven: int = 0
    """Dead letters before this offset have been tried again."""


class LearnerFailed(Exception):
    """The model is now in an unknown state. Restore it, and reject the record at `position` instead."""

    def __init__(self, position: Position, cause: Exception) -> None:
        super().__init__(f"the learner failed on this event: {type(cause).__name__}: {cause}")
        self.key = (position.topic, position.partition, position.offset)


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
        origin = origin_of(record)
        if origin is None or origin.redriven is None:
            self._process(record, origin, quiet)
            return
        # An interrupted `redrive` is run again from the start, and after a reset the originals are read.
        generation, offset = origin.redriven
        if generation == self._generation and offset >= self.totals.redriven:
            self._process(record, origin, quiet)
            self.totals.redriven = offset + 1

    def _process(self, record: Record, origin: Origin | None, quiet: bool) -> None:
        try:
            count, step = self.intake.read(record, origin)
        except Unavailable as error:
            raise Postponed(record, error) from None
        except Exception as error:
            # Every shard reads every record. The first speaks for those that belong to none.
            if self._shard == 0:
                invalid = error if isinstance(error, InvalidEvent) else InvalidEvent(None, f"unreadable: {error!r}")
                self._reject(record, origin, invalid)
            return
        by = None
        if step is not None:
            by = step.by
            if self._sharded and by is not None and self._pipeline.shard_of(by) != self._shard:
                self.rejected_in_a_row = 0
                return
            try:
                self.learn(step, Position(record.topic, record.partition, record.offset), quiet)
            except InvalidEvent as error:
                self._reject(record, origin, error)
                return
            self.rejected_in_a_row = 0
        if by is not None or self._shard == 0:
            self.count(count)

    def learn(self, step: Step[Any], position: Position, quiet: bool) -> None:
        """Raise `InvalidEvent` if the step is refused, with nothing changed, or `LearnerFailed`."""
        if self.poisoned and (reason := self.poisoned.get((position.topic, position.partition, position.offset))):
            raise InvalidEvent(None, reason)
        try:
            by, outputs = self.models.learn(step, quiet)
            if outputs and not quiet:
                self.publish(outputs, by, step.time, position)
        except InvalidEvent:
            raise
        except Exception as error:
            raise LearnerFailed(position, error) from error
        self.steps.append(step)
        totals = self.totals
        # Against the latest time ever seen, one stray timestamp would make every later event late.
        if totals.last_time is not None and step.time < totals.last_time:
            self.count("late")
        totals.last_time = step.time

    def count(self, name: Count) -> None:
        counts = self.totals.counts
        counts[name] = counts.get(name, 0) + 1

    def publish(self, outputs: Sequence[Output], by: str | None, time: int, position: Position) -> None:
        moment = format_time(time)
        for number, output in enumerate(outputs):
            identity = self._identify(position, number)
            if isinstance(output, Prediction):
                message = self._prediction(output, identity, by, moment, position)
            else:
                message = self.alert(output, identity, by, moment, position)
            if len(message.value or b"") > self._largest_output:
                raise ValueError(f"its output is larger than {self._largest_output:,} bytes")
            self.messages.append(message)

    def _identify(self, position: Position, number: int | str) -> str:
        return (
            f"{self._pipeline.name}:{self._generation}:{position.topic}:{position.partition}:{position.offset}:{number}"
        )

    def _prediction(self, output: Prediction, identity: str, by: str | None, time: str, position: Position) -> Message:
        fields = {**output.fields, "pipeline": self._pipeline.name, "time": time, "input": position}
        fields["output_id"] = identity
        if by is not None:
            fields["by"] = by
        value = _encode(fields)
        # JSON has no NaN, and the encoder writes null for it.
        if b"null" in value:
            _require_finite(output.fields.values())
        self.count("predictions")
        return Message(self._pipeline.predictions_topic, value, None if output.key is None else output.key.encode())

    def alert(self, alert: Alert, identity: str, by: str | None, time: str, position: Position | None) -> Message:
        name = self._pipeline.name
        self.totals.alerts[alert.type] = self.totals.alerts.get(alert.type, 0) + 1
        record = AlertRecord(
            id=identity,
            pipeline=name,
            time=time,
            input=position,
            by=msgspec.UNSET if by is None else by,
            **msgspec.structs.asdict(alert),
        )
        return Message(self._pipeline.alerts_topic, _encode(record), name.encode(), partition=0)

    def _reject(self, record: Record, origin: Origin | None, error: InvalidEvent) -> None:
        self.count("rejected")
        self.last_rejection = str(error)[:_LONGEST_REASON]
        # Whoever ran `send` or `redrive` is watching, and must not be able to halt the stream.
        self.rejected_in_a_row += origin is None
        headers = {name: value for name, value in (record.headers or {}).items() if name != ORIGIN_HEADER}
        original, key = record.value, record.key
        extras = len(key or b"") + sum(len(name) + len(value) for name, value in headers.items())
        oversized = len(original or b"") > self._event_bytes or extras > _KEPT_OF_OVERSIZED
        if oversized:
            original, key, headers = original and original[:_KEPT_OF_OVERSIZED], None, {}
        position = Position(record.topic, record.partition, record.offset)
        letter = DeadLetter(
            id=self._identify(position, "rejected"),
            pipeline=self._pipeline.name,
            generation=self._generation,
            reason=self.last_rejection,
            field=error.field and error.field[:_LONGEST_REASON],
            time=format_time(min(max((origin and origin.timestamp) or record.timestamp, 0), _END_OF_TIME)),
            input=position,
            source=record.topic if origin is None else origin.source,
            preview=(original or b"")[:500].decode(errors="replace"),
            original=original,
            key=key,
            headers=headers,
            truncated=oversized,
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

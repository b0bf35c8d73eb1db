"""Validates and learns records, collecting what is to be published. It knows no broker."""

import time
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter, lt
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent, Unavailable
from tailrace.core.records import Message, Record
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.engine.dead_letters import LONGEST_REASON, DeadLetters, FailedParts, written_at
from tailrace.runtime.engine.erasures import Erased, erasure_message
from tailrace.runtime.engine.intake import Count, Intake, Parts, Row, Step
from tailrace.runtime.engine.models import Learned, Models
from tailrace.runtime.engine.outputs import OutputEncoder, Source
from tailrace.runtime.envelopes import (
    HISTORY_HEADER,
    ONCE_HEADER,
    Part,
    Provenance,
    provenance_of,
)
from tailrace.sdk.outputs import Alert

RecordKey = tuple[str, int, int]
"""A topic, a partition and an offset."""
EventKey = RecordKey | tuple[str, int, int, int]
"""With the number of the part, for a record that is several events."""

UNREADABLE = "unreadable: "
"""Begins the reason for a record on which parsing crashed."""
_key_of = attrgetter("topic", "partition", "offset")


def _event_key(source: Source) -> EventKey:
    return (source.topic, source.partition, source.offset, source.part) if type(source) is Part else _key_of(source)


class Totals(msgspec.Struct):
    """What a shard has made of its input so far."""

    counts: dict[str, int] = {}
    """By `Count`."""
    alerts: dict[str, int] = {}
    last_time: int | None = None
    redriven: int = 0
    """Dead letters before this offset have been tried again."""
    erased: float = 0.0
    """When the latest erasure was learned, in Unix seconds."""


class LearnerFailed(Exception):
    """The model is now in an unknown state. Restore it, and reject the record that `key` names instead."""

    def __init__(self, source: Source, cause: Exception) -> None:
        super().__init__(f"the learner failed on this event: {type(cause).__name__}: {cause}")
        self.key = _event_key(source)
        self.__cause__ = cause


class Postponed(Exception):
    """The records before this one are processed. Offer it again later."""

    def __init__(self, record: Record, cause: Exception) -> None:
        super().__init__(str(cause))
        self.record = record


class _Run(msgspec.Struct):
    """Valid events that are learned together, because they count alike and are all published or all quiet."""

    count: Count | None = "events"
    quiet: bool = False
    records: list[Record] = []
    steps: list[Step[Any]] = []
    rows: set[int] = set()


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
        enriches: bool = True,
    ) -> None:
        self._enricher = pipeline.kind.enricher() if enriches else None
        if self._enricher is not None:
            self._enricher.load()
        self.enriches = self._enricher is not None
        self.intake = Intake(pipeline, node)
        self.models = models
        self.totals = totals
        self.steps: list[Step[Any]] = []
        self.messages: list[Message] = []
        self.poisoned: dict[EventKey, str] = {}
        self.fatal: dict[RecordKey, str] = {}
        """The records that ended a process. They must be offered without their steps, and are not even read."""
        self.erased = Erased(pipeline)
        self.rejected_in_a_row = 0
        self.last_rejection = ""
        self._pipeline = pipeline
        self._generation = generation
        self._shard = shard
        self._sharded = pipeline.common.shards > 1
        self._letters = DeadLetters(pipeline, node.limits, generation, shard)
        self._encoder = OutputEncoder(pipeline, node.limits, f"{pipeline.name}:{generation}:")
        self._run = _Run()
        self._failed: FailedParts | None = None

    def drain(self) -> tuple[list[Step[Any]], list[Message]]:
        drained = self.steps, self.messages
        self.steps, self.messages = [], []
        return drained

    def process(self, records: list[Record], steps: list[Step[Any] | None] | None = None) -> None:
        """Learn records, of which `steps` is `intake.read_batch`. Those that it leaves out are read one by one.

        Raise `LearnerFailed`, or `Postponed` for a record that cannot be decoded just now.
        """
        found: list[Any] = self.intake.read_batch(records) if steps is None else steps
        plain = all(found) and not self._sharded and not any(map(attrgetter("headers"), records))
        if plain and not self.erased.may_cover(records):
            self._run = _Run(records=records, steps=found)
        else:
            for record, step in zip(records, found, strict=True):
                self._sort(record, step)
        self._learn_run()
        self._close_letter()

    def enrich_early(self, step: Step[Any] | None) -> None:
        """Do what `learn` would begin with. It touches no model, so queries need not wait for it."""
        if step is not None and self._owns(step):
            self._enrich(step)

    def _enrich(self, step: Step[Any]) -> str | None:
        """Return the reason for a dead letter, if there is one."""
        try:
            step.event = step.event if self._enricher is None else self._enricher.event(step.event)
        except Exception as error:
            return f"it could not be enriched: {type(error).__name__}: {error}"
        return None

    def _sort(self, record: Record, step: Step[Any] | None) -> None:
        """Add a record to the run, or else count or reject it."""
        provenance = self._provenance(record)
        if provenance is None or provenance.redriven is None:
            self._admit(record, step, provenance)
            return
        # An interrupted `redrive` is run again from the start, and after a reset the originals are read.
        generation, offset = provenance.redriven
        if generation == self._generation and offset >= self.totals.redriven:
            if provenance.shard in (None, self._shard):
                self._admit(record, step, provenance)
            self.totals.redriven = offset + 1

    def _provenance(self, record: Record) -> Provenance | None:
        return provenance_of(record) if record.headers and record.topic == self._pipeline.input_topic else None

    def _admit(self, record: Record, step: Step[Any] | None, provenance: Provenance | None) -> None:
        if step is not None:
            self._add(record, "events", step)
            return
        try:
            self._refuse_fatal(record)
            readings = self.intake.read_all(record, provenance)
        except Exception as error:
            self._learn_run()
            if isinstance(error, Unavailable):
                self._close_letter()
                raise Postponed(record, error) from None
            self._reject_unread(record, provenance, error)
            return
        if type(readings) is Parts:
            self._add_parts(record, readings, provenance)
            return
        if self.poisoned and _key_of(record) in self.poisoned:
            del readings[:-1]  # A record that failed a learner is one dead letter.
        for count, each in readings:
            self._add(record, count, each)

    def _add_parts(self, record: Record, parts: Parts, provenance: Provenance | None) -> None:
        whole = msgspec.structs.astuple(record)
        for index, (count, step) in enumerate(parts):
            part = Part(*whole, index, len(parts))  # type: ignore[call-arg]
            if index in parts.faults:
                self._learn_run()
                self._reject_unread(part, provenance, parts.faults[index])
            elif count is not None:
                self._add(part, count, step)

    def _add(self, record: Record, count: Count | None, step: Step[Any] | None) -> None:
        marks = (record.topic == self._pipeline.input_topic and record.headers) or {}
        if step is not None and ONCE_HEADER in marks:
            step.row = Row.marked(marks[ONCE_HEADER])
        if step is None:
            self.count(count or "filtered", self._answers_for(record))
        elif not self._owns(step):
            self._pass_over(record, step)
        elif self.erased.covers(record.timestamp, step) or (step.row and step.row.known_as and self._repeats(step.row)):
            self.count("filtered", step.by is not None or self._answers_for(record))
        else:
            counted = count if step.by is not None or self._answers_for(record) else None
            quiet = HISTORY_HEADER in marks
            if counted != self._run.count or quiet != self._run.quiet:
                self._learn_run()
                self._run = _Run(counted, quiet)
            self._run.records.append(record)
            self._run.steps.append(step)
            if step.row is not None:
                self._run.rows.add(step.row.key)
            if count != "events" and self._pipeline.kind.erases(step.event) is not None:
                self.totals.erased = time.time()
                if counted:
                    self.messages.append(erasure_message(self._pipeline, self._generation, record, step))

    def _repeats(self, row: Row) -> bool:
        if row.known_as in self._run.rows:  # The row is remembered only once it is learned.
            self._learn_run()
        return self.models.rows.repeats(row)

    def _owns(self, step: Step[Any]) -> bool:
        return not self._sharded or step.by is None or self._pipeline.shard_of(step.by) == self._shard

    def _answers_for(self, record: Record) -> bool:
        """Of the shards that read a record with no `by` value, one counts it."""
        return self._shard == 0 or record.topic in self._pipeline.keyed_topics

    def _pass_over(self, record: Record, step: Step[Any]) -> None:
        """Another shard's record is lost unless that shard reads its partition. A redrive is read by them all."""
        if record.topic not in self._pipeline.keyed_topics:
            self.rejected_in_a_row = 0
            return
        self._learn_run()
        common = self._pipeline.common
        reason = f"{step.by!r} is not in the partition that its key would have by {common.keyed} (`keyed`)"
        self.count("rejected")
        self._reject(record, None, InvalidEvent(common.by, reason), None)

    def _refuse_fatal(self, record: Record) -> None:
        if self.fatal and (reason := self.fatal.get(_key_of(record))):
            where = f"{record.topic} partition {record.partition} offset {record.offset}"
            alert = Alert("crashed", self._pipeline.name, f"The record at {where} is a dead letter: {reason}.")
            self._learn_run()
            self.publish([(None, [alert])], [written_at(record, None)], [record])
            raise InvalidEvent(None, reason)

    def erase_again(self) -> None:
        """A generation may begin from a snapshot that was written before some of the erasures."""
        for step in filter(self._owns, self.erased.steps):
            self.models.replay([step])
            self.models.pulse()
            self.steps.append(step)
            self.totals.erased = time.time()

    def _learn_run(self) -> None:
        run, self._run = self._run, _Run()
        records, steps = run.records, run.steps
        while steps:
            learned, fault = self.learn(steps, records, run.quiet)
            if learned:
                self.rejected_in_a_row = 0
                if run.count is not None:
                    self.count(run.count, learned)
            if isinstance(fault, LearnerFailed):
                raise fault
            if fault is not None:
                provenance = self._provenance(records[learned])
                self.count("rejected")
                self._reject(records[learned], provenance, fault, None if provenance is None else provenance.shard)
            records, steps = records[learned + 1 :], steps[learned + 1 :]

    def learn(
        self, steps: Sequence[Step[Any]], sources: Sequence[Source], quiet: bool
    ) -> tuple[int, InvalidEvent | LearnerFailed | None]:
        """Learn and publish steps until one goes wrong. Return how many went well, and the next one's fault."""
        learned: list[Learned] = []
        fault: InvalidEvent | LearnerFailed | None = None
        for index, source in enumerate(sources[: len(steps)] if self.poisoned or self.enriches else ()):
            self.models.pulse()
            if reason := self.poisoned.get(_event_key(source)) or self._enrich(steps[index]):
                steps, fault = steps[:index], InvalidEvent(None, reason)
                break
        try:
            learned.extend(self.models.learn_batch(steps, quiet))  # It keeps what came before an exception.
            if len(learned) < len(steps):
                raise RuntimeError("`learn_batch` stopped before it")
        except InvalidEvent as error:
            fault = error
        except Exception as error:
            fault = LearnerFailed(sources[min(len(learned), len(steps) - 1)], error)
        times = [step.time for step in steps[: len(learned)]]
        if not quiet and (failed := self._publish_until_failure(learned, times, sources)):
            index, fault = failed
            del times[index:]
        if times:
            self.steps += (done := steps[: len(times)])
            self.models.note_rows(done)
            # Against the latest time ever seen, one stray timestamp would make every later event late.
            before = times[0] if self.totals.last_time is None else self.totals.last_time
            self.count("late", sum(map(lt, times, [before, *times])))
            self.totals.last_time = times[-1]
        return len(times), fault

    def _publish_until_failure(
        self, learned: list[Learned], times: list[int], sources: Sequence[Source]
    ) -> tuple[int, LearnerFailed] | None:
        with suppress(Exception):
            self.publish(learned, times, sources)
            return None
        for index, each in enumerate(learned):
            try:
                self.publish([each], [times[index]], [sources[index]])
            except Exception as error:
                return index, LearnerFailed(sources[index], error)
        return None

    def publish(self, learned: Sequence[Learned], times: Sequence[int], sources: Sequence[Source]) -> None:
        encoded = self._encoder.encode(learned, times, sources)
        self.messages += encoded.predictions
        self.messages += encoded.alerts
        self.count("predictions", len(encoded.predictions))
        for alert_type in encoded.alert_types:
            self.totals.alerts[alert_type] = self.totals.alerts.get(alert_type, 0) + 1

    def count(self, name: Count, more: int = 1) -> None:
        if more:
            self.totals.counts[name] = self.totals.counts.get(name, 0) + more

    def _reject_unread(self, record: Record, provenance: Provenance | None, error: Exception) -> None:
        """Shards may read one record under different settings, so each keeps a dead letter that only it tries again."""
        invalid = error if isinstance(error, InvalidEvent) else InvalidEvent(None, f"{UNREADABLE}{error!r}")
        alone = not self._sharded or record.topic in self._pipeline.keyed_topics
        rejected_by_all = alone or (provenance is not None and provenance.rejected is not None)
        self.count("rejected", self._answers_for(record))
        if self._answers_for(record) or not rejected_by_all:
            self._reject(record, provenance, invalid, None if rejected_by_all else self._shard)

    def _reject(self, record: Record, provenance: Provenance | None, error: InvalidEvent, shard: int | None) -> None:
        if self._failed is None or _key_of(self._failed.first) != _key_of(record):
            self._close_letter()
            self.last_rejection = str(error)[:LONGEST_REASON]
            # Whoever ran `send` or `redrive` has been told of these rows, which must not halt the stream.
            self.rejected_in_a_row += provenance is None
        if type(record) is Part:
            failed = self._failed = self._failed or FailedParts(record, provenance, error, shard)
            failed.bits, failed.shard = failed.bits | 1 << record.part, failed.shard if shard is None else shard
        else:
            self.messages.append(self._letters.message(record, provenance, error, shard))

    def _close_letter(self) -> None:
        if self._failed is not None:
            self.messages.append(self._failed.message(self._letters))
            self._failed = None

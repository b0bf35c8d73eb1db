"""Runs a pipeline over a file whose labels arrive after their events."""

import math
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import islice
from typing import IO, Any

import msgspec

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields
from tailrace.core.records import Message
from tailrace.core.times import format_time
from tailrace.formats.files.events import Row
from tailrace.formats.mapping import TIME
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.engine.evaluation import Evaluation
from tailrace.runtime.engine.intake import Step
from tailrace.runtime.engine.labelled_rows import LABELS, Labelled, LabelledRows
from tailrace.runtime.engine.models import Learned
from tailrace.runtime.engine.outputs import Source
from tailrace.runtime.engine.processor import LearnerFailed, Processor
from tailrace.runtime.envelopes import RecordAddress
from tailrace.sdk.outputs import Prediction

_LABELS_AT_ONCE = 1000
_END_OF_TIME = 253_402_300_799_000


class _Outstanding(msgspec.Struct, gc=False):
    """A row's label, until it is due. `fields` becomes None if the model refuses the row."""

    line: int
    time: int
    by: str | None
    fields: Fields | None


_Entry = tuple[Step[Any] | InvalidEvent, RecordAddress, _Outstanding]
"""A row's event or its label, or why that is invalid."""


class _OwnIds(Processor):
    """Rows wait under their offsets, which cannot clash. This puts their own ids back into their predictions."""

    link: str
    identities: dict[int, str | None]

    def publish(self, learned: Sequence[Learned], times: Sequence[int], sources: Sequence[Source]) -> None:
        for (_, outputs), source in zip(learned, sources, strict=False):
            for output in outputs:
                if isinstance(output, Prediction):
                    output.key = output.fields[self.link] = self.identities.get(source.offset)
        super().publish(learned, times, sources)


class LateEvaluation(Evaluation):
    """`run` takes the rows of `file`. A label is learned just before the first later row that is due to know it."""

    def __init__(
        self,
        pipeline: Pipeline,
        node: NodeSettings,
        publish: Callable[[Message], None],
        reject: Callable[[int, str], None],
        file: LabelledRows,
    ) -> None:
        super().__init__(pipeline, node, publish, reject)
        self.processor = self._own_ids = _OwnIds(pipeline, node, self.processor.models, self.processor.totals)
        self._own_ids.link = file.link
        self._file, self._in_rows = file, file.lateness.rows
        self._labels_topic, self._with_time = pipeline.topic(LABELS), pipeline.schemas[LABELS].with_time
        self._outstanding: list[tuple[int, int, _Outstanding]] = []
        """A heap, by the time or the offset at which each is due, and then by its row's offset."""
        self._latest = _Outstanding(0, -_END_OF_TIME, None, None)
        self._delivered = self._longest_wait = self._most_rows_waited = 0

    def result(self, seconds: float) -> dict[str, Any]:
        result = super().result(seconds)
        counts = result["counts"] = result["counts"] | self._file.counts
        if (unscored := self._delivered - counts.get("matched_labels", 0)) > 0:
            remedies = {
                "expired_predictions": f"`labels.wait` to {_duration(self._longest_wait)}, the longest delay",
                "evicted_predictions": f"`labels.max_waiting` to {self._most_rows_waited}",
                "evicted_models": "`max_models`",
            }
            advice = ", and ".join(remedy for count, remedy in remedies.items() if counts.get(count))
            lost = f"{unscored:,} of {self._delivered:,} labels were not scored, as their predictions waited no longer"
            if unscored == self._delivered:
                raise self._file.error(f"{lost}. Raise {advice}")
            result["warnings"].append(f"{lost}. Raise {advice}")
        elif result["events"] and not self._delivered:
            needs = f"the {self._file.link} of a label in {path}" if (path := self._file.lateness.path) else "a target"
            raise self._file.error(f"no row got a label, so nothing was scored. A row needs {needs}, and its arrival")
        return result

    def _learn(self, rows: list[Row], journal: IO[bytes]) -> None:
        identities = self._own_ids.identities = {}
        for offset, row in enumerate(rows, self._offset):
            if isinstance(row.event, Labelled):
                identities[offset] = row.event.identity
                row.event.fields[self._file.link] = str(offset)
        entries: list[_Entry] = []
        for row, step in zip(rows, self._validate(rows), strict=True):
            if isinstance(row.event, Labelled) and isinstance(step, Step):
                self._place(step, row.event, row.line, entries)
            else:
                entries.append((step, self._address(), _Outstanding(row.line, 0, None, None)))
            self._offset += 1
        self._learn_entries(entries, journal)

    def _address(self) -> RecordAddress:
        return RecordAddress(self._pipeline.input_topic, 0, self._offset)

    def _place(self, step: Step[Any], event: Labelled, line: int, entries: list[_Entry]) -> None:
        """Add the labels that are due and then the event, and hold its own label back."""
        if self._in_rows is None and step.time < self._latest.time:
            raise self._file.error(
                f"this row's time, {format_time(step.time)}, is before that of line {self._latest.line}, so it would "
                "be predicted with hindsight. Sort the file by time, or give the delay in rows: --label-delay 48rows",
                line,
            )
        label = self._latest = _Outstanding(line, step.time, step.by, event.label)
        now, due = (step.time, event.arrival) if self._in_rows is None else (self._offset, self._offset + self._in_rows)
        if self._outstanding and self._outstanding[0][0] <= now:
            entries += self._due(now)
        entries.append((step, self._address(), label))
        if event.label is not None and due is not None:
            heappush(self._outstanding, (due, self._offset, label))

    def _due(self, now: float) -> Iterator[_Entry]:
        while self._outstanding and self._outstanding[0][0] <= now:
            due, offset, label = heappop(self._outstanding)
            if label.fields is None:
                continue
            time = min(due, _END_OF_TIME) if self._in_rows is None else self._latest.time
            self._longest_wait = max(self._longest_wait, time - label.time)
            self._most_rows_waited = max(self._most_rows_waited, self._offset - offset)
            label.fields[self._file.link] = str(offset)
            if self._with_time and time != self._now:
                label.fields[TIME] = time
            step: Step[Any] | InvalidEvent
            try:  # Not through `Intake`, since a delay may rightly carry a label past `limits.future`.
                step = Step(time, label.by, self._pipeline.kind.parse(label.fields, LABELS))
            except InvalidEvent as error:
                step = error
            yield step, RecordAddress(self._labels_topic, 0, offset), label

    def _finish(self, journal: IO[bytes]) -> None:
        remaining = self._due(math.inf)
        while entries := list(islice(remaining, _LABELS_AT_ONCE)):
            self._learn_entries(entries, journal)
            self._flush(journal)
        super()._finish(journal)

    def _learn_entries(self, entries: list[_Entry], journal: IO[bytes]) -> None:
        while entries:
            steps, sources = [entry[0] for entry in entries], [entry[1] for entry in entries]
            learned, fault = self._learn_until_fault(steps, sources)
            labels = sum(source.topic is self._labels_topic for source in sources[:learned])
            self._delivered += labels
            self.processor.count("events", learned - labels)
            if fault is None:
                return
            _, source, label = entries[learned]
            self._refuse(label, source.topic is self._labels_topic, fault, journal)
            entries = [entry for entry in entries[learned + 1 :] if entry[2] is not label]

    def _refuse(
        self, label: _Outstanding, alone: bool, fault: InvalidEvent | LearnerFailed, journal: IO[bytes]
    ) -> None:
        """Set aside a label alone, or a row with its label."""
        label.fields = None
        if alone:
            self._file.counts["rejected_labels"] += 1
        else:
            self.processor.count("rejected")
        self._set_aside(label.line, "its label is rejected: " * alone, fault, journal)


def _duration(milliseconds: int) -> str:
    """Round up to something that can be pasted into the settings.

    >>> _duration(1), _duration(5_400_000), _duration(14 * 86_400_000)
    ('1s', '90m', '14d')
    """
    for unit, length in (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000)):
        if milliseconds >= 2 * length:
            return f"{math.ceil(milliseconds / length)}{unit}"
    return f"{math.ceil(milliseconds / 1000)}s"

"""Parts each row of a file from its label, and finds out when that label arrives."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing

import msgspec

from tailrace.core.errors import InvalidEvent, SettingsError
from tailrace.core.fields import Fields, to_id
from tailrace.core.inputs import FieldMapping
from tailrace.core.joins import Join
from tailrace.core.layout import Layout
from tailrace.core.limits import Limits
from tailrace.core.settings import suggest
from tailrace.formats.files.events import Row
from tailrace.formats.files.label_times import LabelsFile, LabelTimesFile
from tailrace.formats.mapping import Parsed, sources_of
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.engine.lateness import Lateness, duration
from tailrace.sdk.kind import EVENTS
from tailrace.sdk.supervision import LABELS, LINK

MOST_UNDATED_LABELS = 5_000_000

DatedLabel = tuple[int, int, bytes]
"""A label's time, its line, and its fields as JSON."""


class Labelled(Parsed, gc=False):
    """An event without its answer. `label` is None if it never comes, and `arrival` if rows delay it."""

    identity: str | None
    label: Fields | None
    arrival: int | None


class LabelledRows(LabelTimesFile):
    """A file whose events are `Labelled`. `reject` is told of the bad lines of `lateness.path`.

    Labels with times of their own are in `dated`, earliest first, for the pipeline to match. Then no row has a label.
    """

    def __init__(
        self,
        path: str,
        pipeline: Pipeline,
        limits: Limits,
        encoding: str | None,
        lateness: Lateness,
        reject: Callable[[int, str], None],
    ) -> None:
        _check(pipeline, path, lateness)
        self.lateness, self._reject = lateness, reject
        self.counts: Counter[str] = Counter()
        self.dated: Iterator[DatedLabel] | None = None
        self._undated: Join[None, bytes] = Join(MOST_UNDATED_LABELS)
        self._answers = [name for name in pipeline.kind.schemas()[LABELS].fields if name != LINK]
        # Mapping a nested answer to itself lifts it out of its object.
        nested = {name: name for name in self._answers if "." in name}
        mapping = pipeline.file_mapping.model_copy(update={"fields": nested | pipeline.file_mapping.fields})
        super().__init__(path, mapping, pipeline.schemas[EVENTS], limits, encoding, lateness.column)
        with ExitStack() as stack:
            stack.push(super().__exit__)
            if lateness.rows is None and self.lacks_times:
                advice = "name their column, as in `fields: {time: COLUMN}`, or count in rows: --label-delay 48rows"
                raise self.error(f"its rows have no times, so no label can be placed among them; {advice}")
            if lateness.path is None:
                self._require_column(self)
            else:
                mapping, schema = self._labels_mapping(pipeline, nested), pipeline.schemas[LABELS]
                with LabelsFile(lateness.path, mapping, schema, limits, encoding, lateness.column) as labels:
                    self._load(labels, stack)
            self._stack = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __iter__(self) -> Iterator[Row]:
        for row in super().__iter__():
            if isinstance(row.event, Parsed):
                try:
                    row.event = self._part(row.event)
                except InvalidEvent as error:
                    row.event = error
            yield row
        self.counts["unmatched"] += len(self._undated.early.entries)

    def reject_label(self, line: int, reason: str) -> None:
        """Set aside a line of the file of labels."""
        self.counts["rejected"] += 1
        self._reject(line, reason)

    def _part(self, event: Parsed) -> Labelled:
        fields, time, lateness = event.fields, event.time, self.lateness
        arrival = self.take_arrival(fields)
        identity = None if (given := fields.pop(LINK, None)) is None else to_id(given, LINK)
        label = self._take_answer(fields)
        if time is None and lateness.rows is None:
            raise InvalidEvent("time", "is missing, so the row cannot be placed among the labels")
        if identity is not None and label is not None and all(value is None for value in fields.values()):
            raise InvalidEvent(None, "this is a label, not an event; labels among the events need no option")
        if lateness.path is not None:
            if identity is None:
                raise InvalidEvent(LINK, f"is missing, so no label of {lateness.path} can find this row")
            held = self._undated.early.pop(identity)
            label = None if held is None else msgspec.json.decode(held)
        if time is not None and lateness.milliseconds is not None:
            arrival = time + lateness.milliseconds
        return Labelled(fields, time, identity, label, arrival)

    def _take_answer(self, fields: Fields) -> Fields | None:
        answer = {name: value for name in self._answers if (value := fields.pop(name, None)) is not None}
        return answer or None

    def _require_column(self, labels: LabelTimesFile) -> None:
        column = self.lateness.column
        if column is not None and not (labels.has_column or self.has_column):
            hint = suggest(column, labels.columns) if labels.columns else "the file is empty"
            raise labels.error(f"--label-time: there is no column {column!r}; {hint}")

    def _labels_mapping(self, pipeline: Pipeline, nested: dict[str, str]) -> FieldMapping:
        """With no topic of their own, labels may go by the events' names. The events' time is never theirs."""
        if (mapping := pipeline.kind.side_inputs().get(LABELS)) is not None:
            return mapping
        sources = sources_of(pipeline.file_mapping)
        fields = {name: [name, *sources[name]] for name in pipeline.schemas[LABELS].fields if name in sources}
        return pipeline.file_mapping.model_copy(
            update={"fields": nested | fields, "where": {}, "each": None, **Layout().model_dump()}
        )

    def _load(self, labels: LabelTimesFile, stack: ExitStack) -> None:
        self._require_column(labels)
        by_time = self.lateness == Lateness(path=self.lateness.path)
        if by_time and labels.lacks_times:
            raise labels.error("its labels have no times; name their column with --label-time, or give --label-delay")
        if by_time or labels.has_column:
            # SQLite sorts on disk, so the file may be of any size and in any order.
            sorter = stack.enter_context(closing(sqlite3.connect("")))
            sorter.execute("CREATE TABLE labels (time INTEGER, line INTEGER, fields BLOB)")
            sorter.executemany("INSERT INTO labels VALUES (?, ?, ?)", self._read_dated(labels))
            self.dated = sorter.execute("SELECT * FROM labels ORDER BY time, rowid")
        else:
            for line, identity, label in self._read_labels(labels):
                if len(self._undated.early.entries) == MOST_UNDATED_LABELS:
                    raise labels.error(f"labels with no time of their own are limited to {MOST_UNDATED_LABELS:,}", line)
                answer = msgspec.json.encode(self._take_answer(label.fields))
                self.counts["repeated"] += self._undated.hold(identity, answer)
        self.warnings += [each for each in labels.warnings if "out of time order" not in each]

    def _read_dated(self, labels: LabelTimesFile) -> Iterator[DatedLabel]:
        for line, _, label in self._read_labels(labels):
            if label.time is None:
                self.reject_label(line, f"{self.lateness.column or 'time'}: is missing")
            else:
                yield label.time, line, msgspec.json.encode(label.fields)

    def _read_labels(self, labels: LabelTimesFile) -> Iterator[tuple[int, str, Parsed]]:
        for row in labels:
            try:
                if isinstance(row.event, InvalidEvent):
                    raise row.event
                if (label := row.event) is None:
                    continue
                if self._take_answer(label.fields.copy()) is None:
                    raise InvalidEvent(self._answers[0], "is missing")
                yield row.line, to_id(label.fields.get(LINK), LINK), label
            except InvalidEvent as error:
                self.reject_label(row.line, str(error))


def _check(pipeline: Pipeline, path: str, lateness: Lateness) -> None:
    if (supervision := pipeline.kind.supervision()) is None:
        flags = "--label-time, --label-delay and --labels"
        raise SettingsError(f"{pipeline.name} is of the kind {pipeline.common.kind}, which has no labels for {flags}")
    if path == lateness.path == "-":
        raise SettingsError("--labels: the events are on standard input, so the labels must be in a file")
    if (delay := lateness.milliseconds or 0) > (wait := round(supervision.wait * 1000)):
        raise SettingsError(
            f"--label-delay: a prediction waits only {duration(wait)} for its label, so none would be scored. "
            f"Set `labels: {{wait: {duration(delay)}}}`, or longer"
        )

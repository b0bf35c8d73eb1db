"""Parts each row of a file from its label, and finds out when that label arrives."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Self

import msgspec
from pydantic import TypeAdapter, ValidationError

from tailrace.core.errors import InvalidEvent, SettingsError
from tailrace.core.fields import Fields, to_id
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import Limits
from tailrace.core.settings import Seconds, suggest
from tailrace.formats.files.events import Row
from tailrace.formats.files.label_times import LabelTimesFile
from tailrace.formats.mapping import Parsed, sources_of
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.sdk.kind import EVENTS

LABELS = "labels"
"""The stream of a kind that learns from late labels. Its schema has one field of type `id`; the rest is the answer."""

_LONGEST_DELAY = 1000 * 365 * 86_400


@dataclass(frozen=True)
class Lateness:
    """When labels arrive: at the time in `column`, after `milliseconds` or `rows`, or else as the file `path` says."""

    column: str | None = None
    milliseconds: int | None = None
    rows: int | None = None
    path: str | None = None

    @classmethod
    def of(cls, column: str | None, delay: str | float | None, path: str | None) -> Self | None:
        """Read `--label-time`, `--label-delay` and `--labels`, or raise `SettingsError`. None means none is given."""
        if column == "":
            raise SettingsError("--label-time: name a column")
        if delay is None:
            return None if column is None and path is None else cls(column, path=path)
        if column is not None:
            raise SettingsError("--label-time and --label-delay both say when labels arrive; give one of them")
        if rows := re.fullmatch(r"(\d{1,18}) *rows?", str(delay).strip()):
            return cls(rows=int(rows[1]), path=path)
        try:
            seconds = TypeAdapter(Seconds).validate_python(delay)
        except ValidationError:
            seconds = None
        if seconds is None or seconds > _LONGEST_DELAY:
            raise SettingsError(f"--label-delay: {delay!r} is no delay; write one such as 90s, 30m, 2h, 14d or 48rows")
        return cls(milliseconds=round(seconds * 1000), path=path)


class Labelled(Parsed, gc=False):
    """An event without its id and its answer. `label` is None if it never comes, and `arrival` if rows delay it."""

    identity: str | None
    label: Fields | None
    arrival: int | None


class LabelledRows(LabelTimesFile):
    """A file whose events are `Labelled`. `reject` is told of the bad lines of `lateness.path`."""

    def __init__(
        self,
        path: str,
        pipeline: Pipeline,
        limits: Limits,
        encoding: str | None,
        lateness: Lateness,
        reject: Callable[[int, str], None],
    ) -> None:
        schema = pipeline.kind.schemas().get(LABELS)
        if schema is None:
            flags = "--label-time, --label-delay and --labels"
            raise SettingsError(
                f"{pipeline.name} is of the kind {pipeline.common.kind}, which has no labels for {flags}"
            )
        if path == lateness.path == "-":
            raise SettingsError("--labels: the events are on standard input, so the labels must be in a file")
        self.lateness = lateness
        self.link = next(name for name, spec in schema.fields.items() if spec.type == "id")
        self.counts: Counter[str] = Counter()
        self._answers = [name for name in schema.fields if name != self.link]
        self._first_early = 0
        self._store: _LabelStore | None = None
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
                self._store = stack.enter_context(closing(_LabelStore()))
                mapping = self._labels_mapping(pipeline)
                with LabelTimesFile(lateness.path, mapping, schema, limits, encoding, lateness.column) as labels:
                    self._require_column(labels)
                    self._store.fill(self._read_labels(labels, reject))
                    self.warnings += [each for each in labels.warnings if "out of time order" not in each]
            self._stack = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __iter__(self) -> Iterator[Row]:
        for row in super().__iter__():
            if isinstance(row.event, Parsed):
                try:
                    row.event = self._part(row.event, row.line)
                except InvalidEvent as error:
                    row.event = error
            yield row
        if early := self.counts["labels_before_their_rows"]:
            self.warnings.append(
                f"{early:,} labels are dated before their rows, first for line {self._first_early}. "
                "Each was learned just after its row was predicted, which flatters the model if the dates are wrong"
            )
        if self._store is not None and (unused := self._store.count()):
            self.counts["unused_labels"] = unused
            self.warnings.append(f"{unused:,} labels of {self.lateness.path} match no row's {self.link}, or repeat one")

    def _part(self, event: Parsed, line: int) -> Labelled:
        fields, time, lateness = event.fields, event.time, self.lateness
        arrival = self.take_arrival(fields)
        identity = None if (given := fields.pop(self.link, None)) is None else to_id(given, self.link)
        label = self._take_answer(fields)
        if time is None and lateness.rows is None:
            raise InvalidEvent("time", "is missing, so the row cannot be placed among the labels")
        if identity is not None and label is not None and all(value is None for value in fields.values()):
            raise InvalidEvent(None, "this is a label, not an event; labels among the events need no option")
        if self._store is not None:
            label, dated = self._store.take(identity, time)
            arrival = arrival if dated is None else dated
        if time is not None and lateness.rows is None:
            if lateness.milliseconds is not None:
                arrival = time + lateness.milliseconds
            elif arrival is None:
                label = None
            elif arrival < time and label is not None:
                self.counts["labels_before_their_rows"] += 1
                self._first_early, arrival = self._first_early or line, time
        return Labelled(fields, time, identity, label, arrival)

    def _take_answer(self, fields: Fields) -> Fields | None:
        answer = {name: value for name in self._answers if (value := fields.pop(name, None)) is not None}
        return answer or None

    def _require_column(self, labels: LabelTimesFile) -> None:
        column = self.lateness.column
        if column is not None and not (labels.has_column or self.has_column):
            raise labels.error(f"--label-time: there is no column {column!r}; {suggest(column, labels.columns)}")

    def _labels_mapping(self, pipeline: Pipeline) -> FieldMapping:
        """With no topic of their own, labels may go by the events' names. The events' time is never theirs."""
        if (mapping := pipeline.kind.side_inputs().get(LABELS)) is not None:
            return mapping
        sources = sources_of(pipeline.file_mapping)
        fields = {name: [name, *sources[name]] for name in (self.link, *self._answers) if name in sources}
        return pipeline.file_mapping.model_copy(update={"fields": fields, "where": {}})

    def _read_labels(
        self, labels: LabelTimesFile, reject: Callable[[int, str], None]
    ) -> Iterator[tuple[str, int | None, bytes]]:
        own_times = self.lateness == Lateness(path=self.lateness.path)
        if own_times and labels.lacks_times:
            raise labels.error("its labels have no times; name their column with --label-time, or give --label-delay")
        for row in labels:
            try:
                if isinstance(row.event, InvalidEvent):
                    raise row.event
                if row.event is None:
                    continue
                fields = row.event.fields
                arrival = row.event.time if own_times else labels.take_arrival(fields)
                identity = to_id(fields.get(self.link), self.link)
                if (answer := self._take_answer(fields)) is None:
                    raise InvalidEvent(self._answers[0], "is missing")
                if arrival is not None or not (own_times or labels.has_column):
                    yield identity, arrival, msgspec.json.encode(answer)
            except InvalidEvent as error:
                self.counts["rejected_labels"] += 1
                reject(row.line, str(error))


class _LabelStore:
    """A file's labels by id. They are kept on disk, so the file may be of any size and in any order."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self.close = self._database.close

    def fill(self, labels: Iterator[tuple[str, int | None, bytes]]) -> None:
        self._database.execute("CREATE TABLE labels (id TEXT, time INTEGER, answer BLOB)")
        self._database.executemany("INSERT INTO labels VALUES (?, ?, ?)", labels)
        self._database.execute("CREATE INDEX by_id ON labels (id, time)")

    def take(self, identity: str | None, time: int | None) -> tuple[Fields | None, int | None]:
        """Remove and return the id's first label from `time` on, or else its first of all, and that label's time."""
        execute, select = self._database.execute, "SELECT rowid, answer, time FROM labels WHERE id = ?"
        found = execute(f"{select} AND time >= ? ORDER BY time, rowid LIMIT 1", (identity, time)).fetchone()
        found = found or execute(f"{select} ORDER BY time, rowid LIMIT 1", (identity,)).fetchone()
        if found is None:
            return None, None
        execute("DELETE FROM labels WHERE rowid = ?", found[:1])
        return msgspec.json.decode(found[1]), found[2]

    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM labels").fetchone()[0])

"""Reads a file of events in which a column may say when each row's label arrives."""

from dataclasses import replace

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, FieldSpec, Schema
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import Limits
from tailrace.formats.files.columns import match_columns, paths_for
from tailrace.formats.files.delimited import fold
from tailrace.formats.files.events import EventFile
from tailrace.formats.mapping import TIME, sources_of

_ARRIVAL = "$label_time"


class LabelTimesFile(EventFile):
    """`column` feeds no field but `time`, and is read as that is. `has_column` says whether the file has it."""

    def __init__(
        self, path: str, mapping: FieldMapping, schema: Schema, limits: Limits, encoding: str | None, column: str | None
    ) -> None:
        self._column, self.has_column = column, False
        super().__init__(path, mapping, schema, limits, encoding)
        self.error, self.name = self._source.error, self._source.name
        self.columns = self._table.columns
        self.lacks_times = bool(self._table.sample) and not any(self._times(self._table.sample))

    def take_arrival(self, fields: Fields) -> int | None:
        """Take the column out of a row's fields, and read it."""
        value = fields.pop(_ARRIVAL, None)
        if value is not None and self._cells is not None:
            value = self._cells.cells.time(value)
        try:
            return None if value is None or value == "" else self._read_time(value)
        except InvalidEvent as error:
            raise InvalidEvent(self._column, error.reason) from None

    def _prepare(self, mapping: FieldMapping, schema: Schema) -> None:
        if self._column is not None:
            try:
                wanted = match_columns(FieldMapping(fields={_ARRIVAL: self._column}), Schema({}), self._table.columns)
            except InvalidEvent as error:
                raise self._source.error(str(error)) from None
            [column] = paths_for(_ARRIVAL, wanted)
            self.has_column = self._has(column)
            if self.has_column:
                mapping, schema = self._divert(column, mapping, schema)
        super()._prepare(mapping, schema)

    def _divert(self, column: str, mapping: FieldMapping, schema: Schema) -> tuple[FieldMapping, Schema]:
        fields = {TIME: [column]} if fold(column) == TIME else {}
        for name, paths in sources_of(mapping).items():
            if kept := [path for path in paths if name == TIME or fold(path) != fold(column)]:
                fields[name] = kept
        specs = {**schema.fields, _ARRIVAL: FieldSpec("text", "When the label comes.")}
        return mapping.model_copy(update={"fields": fields | {_ARRIVAL: [column]}}), replace(schema, fields=specs)


class LabelsFile(LabelTimesFile):
    """Each row is a label, so `column` is its time, and how it is written is settled as for any file's times."""

    def _divert(self, column: str, mapping: FieldMapping, schema: Schema) -> tuple[FieldMapping, Schema]:
        return mapping.model_copy(update={"fields": mapping.fields | {TIME: [column]}}), schema

"""Matches a mapping to a file's columns, and turns a row of cells into an event."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import Fields, FieldType, Schema
from tailrace.core.inputs import FieldMapping
from tailrace.formats.documents import encode
from tailrace.formats.files.cells import NO_AUTHOR, Cells, Convert, written_list
from tailrace.formats.files.delimited import fold
from tailrace.formats.files.numbers import Numbers, is_number, read_number
from tailrace.formats.mapping import TIME, Parsed, Wanted, not_found, separator_of, sources_of


def match_columns(mapping: FieldMapping, schema: Schema, columns: Sequence[str]) -> FieldMapping:
    """Respell a mapping as the header does, whose names may differ in case, spaces, hyphens and underscores."""
    spellings: dict[str, list[str]] = {}
    for column in dict.fromkeys(columns):
        spellings.setdefault(fold(column), []).append(column)

    def respell(name: str) -> str:
        found = spellings.get(fold(name), [name])
        if name in found:
            return name
        if len(found) > 1:
            raise InvalidEvent(name, f"could be the column {found[0]!r} or {found[1]!r}; say which in `fields`")
        return found[0]

    fields = {name: [respell(path) for path in paths] for name, paths in sources_of(mapping).items()}
    taken = {path for paths in fields.values() for path in paths}
    for name in (*schema.fields, TIME):
        if name not in fields and (column := respell(name)) != name and column not in {*taken, *schema.fields}:
            fields[name] = [column]
    where = {respell(path): wanted for path, wanted in mapping.where.items()}
    return mapping.model_copy(update={"fields": fields, "where": where, "each": mapping.each and respell(mapping.each)})


def paths_for(name: str, mapping: FieldMapping) -> list[str]:
    """List where a field is looked for. Its own name counts unless another field has taken it."""
    sources = sources_of(mapping)
    if name in sources:
        return sources[name]
    return [] if any(name in paths for paths in sources.values()) else [name]


class RowReader:
    """Reads rows of cells under `columns`, to which `mapping` has been matched. `sample` settles the types."""

    def __init__(
        self,
        mapping: FieldMapping,
        schema: Schema,
        columns: Sequence[str],
        sample: Sequence[Sequence[str]],
        semicolons: bool = False,
    ) -> None:
        self.warnings: list[str] = []
        self._mapping, self._columns, self._sample = mapping, columns, sample
        self._index = {column: index for index, column in enumerate(columns) if column}
        wanted = self._wanted_columns(schema)
        numeric = [index for kind, indexes in wanted.values() if kind in ("number", "auto") for index in indexes]
        self.numbers = Numbers(mapping.decimal, self._numeric_cells(numeric), semicolons)
        by_field = mapping.missing if isinstance(mapping.missing, dict) else {}
        self.cells = Cells(None if isinstance(mapping.missing, dict) else mapping.missing, self.numbers)
        self._own_cells = {name: Cells(missing, self.numbers) for name, missing in by_field.items()}
        self._lists = {name for name, (kind, _) in wanted.items() if kind == "list"}
        self._spread = self._spread_lists(wanted)
        self._where = [(self._index.get(path), Wanted(value)) for path, value in mapping.where.items()]
        # A field's columns come last first, so that the first one present has the last word.
        self._plan = [
            (name, index, self._converter(name, kind, index))
            for name, (kind, indexes) in wanted.items()
            for index in reversed(indexes)
        ]
        required = (name for name, spec in schema.fields.items() if spec.required)
        self._required = [name for name in required if name in mapping.fields or name in wanted]
        self._columnless = [name for name in self._required if not wanted[name][1]]

    def _wanted_columns(self, schema: Schema) -> dict[str, tuple[FieldType, list[int]]]:
        """Give the type and the columns of each field, in the order of the header."""
        sources = sources_of(self._mapping)
        taken = {path for paths in sources.values() for path in paths}
        unmapped = {column: [column] for column in self._index if column not in taken}
        wanted: dict[str, tuple[FieldType, list[int]]] = {}
        for name, paths in (unmapped | sources).items():
            kind = "text" if name == TIME else spec.type if (spec := schema.fields.get(name)) else schema.others
            if kind is not None:
                wanted[name] = kind, [self._index[path] for path in paths if path in self._index]
        return wanted

    def _spread_lists(self, wanted: dict[str, tuple[FieldType, list[int]]]) -> list[tuple[list[int], Convert]]:
        """Find the lists that take several columns of one name, as Jira writes them. No other field may."""
        namesakes: dict[str, list[int]] = {}
        for index, column in enumerate(self._columns):
            namesakes.setdefault(column, []).append(index)
        spread = []
        for name, (kind, indexes) in wanted.items():
            for column in (self._columns[index] for index in indexes if len(namesakes[self._columns[index]]) > 1):
                if kind != "list":
                    raise InvalidEvent(column, "two columns have this name")
                spread.append((namesakes[column], self.cells.items(separator_of(self._mapping, name))))
        return spread

    def gathered(self, row: Sequence[str]) -> list[str]:
        """Write each list that takes several columns into the last of them, which is the one that is read."""
        cells = list(row)
        for indexes, convert in self._spread:
            items = [item for index in indexes for item in convert(row[index]) or ()]
            cells[indexes[-1]] = encode(items).decode() if items else ""
        return cells

    def _numeric_cells(self, indexes: list[int]) -> list[str]:
        """Gather cells from the columns that hold numbers, since "1,2" among words shows nothing."""
        cells: list[str] = []
        for index in indexes:
            marked = list(dict.fromkeys(row[index] for row in self._sample if {".", ","} & set(row[index])))[:200]
            if 2 * sum(map(is_number, marked)) > len(marked):
                cells += marked
        return cells

    def cells_of(self, name: str) -> Cells:
        return self._own_cells.get(name, self.cells)

    def _converter(self, name: str, kind: FieldType, index: int) -> Convert:
        cells = self.cells_of(name)
        if name == TIME:
            return cells.time
        sample = [row[index] for row in self._sample]
        if kind == "list":
            separator = separator_of(self._mapping, name)
            if separator is None:
                self._check_unsplit(name, [cell for cell in sample if written_list(cell.strip()) is None])
            return cells.items(separator)
        column = self._columns[index]
        return cells.converter(kind, sample, lambda why: self.warnings.append(f"the column {column!r} {why}"))

    def _check_unsplit(self, name: str, cells: list[str]) -> None:
        for mark in ";|,":
            example = next((cell for cell in cells if mark in cell), None)
            if example is None:
                continue
            doubt = f'{reprlib.repr(example)} may be a list; set `split` to "{mark}", or to "" if it is one item'
            if mark != ",":
                raise InvalidEvent(name, doubt)
            self.warnings.append(f"{name}: {doubt}")  # "Lovelace, A." is as likely.

    def keeps(self, row: Sequence[str]) -> bool:
        for index, wanted in self._where:
            cell = "" if index is None else row[index].strip()
            if wanted.holds(cell) or (cell in self.cells.missing and wanted.holds(None)):
                continue
            if "," not in cell or not wanted.holds(read_number(cell, self.numbers.mark or ",")):
                return False
        return True

    def read(self, row: Sequence[str], read_time: Callable[[Any], int]) -> Parsed | None:
        """Return None for a row that `where` leaves out. A missing value is None, as null is in JSON."""
        if self._where and not self.keeps(row):
            return None
        if self._spread:
            row = self.gathered(row)
        fields: Fields = {}
        doubtful = self._columnless
        try:
            for name, index, convert in self._plan:
                if (value := convert(row[index])) is not None:
                    fields[name] = value
                elif name not in fields:
                    fields[name], doubtful = None, self._required
        except InvalidEvent as error:
            raise type(error)(name, error.reason) from None
        for name in doubtful:
            if fields.get(name) is None:
                self._mend_missing(name, row, fields)
        time = fields.pop(TIME, None)
        return Parsed(fields, None if time is None else read_time(time))

    def _mend_missing(self, name: str, row: Sequence[str], fields: Fields) -> None:
        """Raise `InvalidEvent`, showing the cell that was taken for no value. An empty one may be left to the kind."""
        paths = paths_for(name, self._mapping)
        cells = [cell for path in paths if path in self._index and (cell := row[self._index[path]].strip())]
        if name in self._lists and NO_AUTHOR in cells:
            fields[name] = [NO_AUTHOR]  # The work exists, and its kind knows that this names nobody.
        elif cells:
            advice = "mend the formula" if cells[0][0] == "#" else f"if it is a name, set `missing: {{{name}: []}}`"
            raise InvalidEvent(name, f"is missing, since {reprlib.repr(cells[0])} stands for no value; {advice}")
        elif name in self._mapping.fields:
            raise not_found(name, paths)

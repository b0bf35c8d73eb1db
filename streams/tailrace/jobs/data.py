"""A job's input in memory, whose columns take their types when they are asked for."""

import fnmatch
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import FieldType
from tailrace.core.settings import suggest
from tailrace.formats.files.delimited import fold
from tailrace.formats.mapping import look_up
from tailrace.jobs.errors import JobError
from tailrace.jobs.values import Values

__all__ = ["Data"]


@dataclass(frozen=True)
class Data:
    """Every method that is given a column raises `JobError` if there is none such, or if a value does not fit.

    A column may be named in any case, and a nested field by a dotted path.
    """

    name: str
    raw: dict[str, list[Any]]
    places: Sequence[object]
    """Where each row is, for messages."""
    values: Values
    warn: Callable[[str], None]
    as_text: Collection[str] = ()
    not_features: Collection[str] = ()
    """Columns to learn from only if they are asked for, such as those that a pipeline ignores."""

    def __len__(self) -> int:
        return len(self.places)

    @property
    def columns(self) -> list[str]:
        return list(self.raw)

    def has(self, column: str) -> bool:
        return self._find(column) is not None

    def resolve(self, column: str) -> str:
        """Spell a column as the input does."""
        if (found := self._find(column)) is not None:
            return found
        advice = suggest(column, self.raw)
        advice = advice if len(advice) < 400 else advice[:400] + "..."
        raise JobError(f"{self.name} has no column {column!r}; {advice}")

    def select(self, patterns: Iterable[str]) -> list[str]:
        """List the columns meant by names, patterns such as `L*`, or several of those with commas between."""
        chosen: list[str] = []
        for given in patterns:
            for pattern in [given] if self.has(given) else map(str.strip, given.split(",")):
                matches = [] if self.has(pattern) else [name for name in self.raw if fnmatch.fnmatchcase(name, pattern)]
                chosen += matches or [self.resolve(pattern)]
        return list(dict.fromkeys(chosen))

    def require_rows(self, least: int, why: str = "this job") -> None:
        if len(self) < least:
            raise JobError(f"{self.name} has too few rows: {len(self):,}, and {why} needs at least {least:,}")

    def take(self, rows: ArrayLike) -> Self:
        """Keep the rows that a mask or a list of positions gives."""
        positions = np.arange(len(self))[np.asarray(rows)].tolist() if np.size(rows) else []
        raw = {name: [cells[row] for row in positions] for name, cells in self.raw.items()}
        return replace(self, raw=raw, places=[self.places[row] for row in positions])

    def complete(self, *columns: str) -> Self:
        """Leave out, with a warning, the rows that lack a value in one of these columns."""
        keep = np.ones(len(self), bool)
        for column in columns:
            name, cells = self._cells(column)
            convert = self.values.converter("id" if name in self.as_text else "auto", cells, lambda _: None)
            present = np.array([_is_present(cell, convert) for cell in cells], bool)
            if not present.all():
                self.warn(f"{np.sum(~present):,} rows of {self.name} have no {column!r}, and are left out")
            keep &= present
        return self if keep.all() else self.take(keep)

    def column(self, column: str, kind: FieldType = "auto", missing: bool = False) -> list[Any]:
        """Read a column as Python values. With `missing`, a gap is None rather than an error."""
        name, cells = self._cells(column)
        kind = "id" if kind == "auto" and name in self.as_text else kind
        convert = self.values.converter(kind, cells, lambda why: self.warn(f"the column {name!r} {why}"))
        advice = ". If the column holds codes, give it to --as-text" if kind == "auto" else ""
        return self._convert(name, cells, convert, missing, advice)

    def ids(self, column: str) -> NDArray[np.object_]:
        """Read ids or class labels as text: 42 and "42" are one, and 007 keeps its zeros."""
        return np.array(self.column(column, "id"), dtype=object)

    def texts(self, column: str) -> list[str]:
        """A missing text is empty."""
        return [text or "" for text in self.column(column, "text", missing=True)]

    def lists(self, column: str) -> list[list[Any]]:
        """A missing list is empty."""
        return [items or [] for items in self.column(column, "list", missing=True)]

    def numbers(self, column: str, missing: bool = False) -> NDArray[np.float64]:
        """With `missing`, a gap is NaN."""
        return np.array(self.column(column, "number", missing), dtype=float)

    def matrix(self, columns: Sequence[str], missing: bool = False) -> NDArray[np.float64]:
        return np.column_stack([self.numbers(column, missing) for column in columns])

    def times(self, column: str) -> NDArray[np.int64]:
        """Read Unix milliseconds."""
        name, cells = self._cells(column)
        return np.array(self._convert(name, cells, self.values.time_converter(cells, self.places), False), np.int64)

    def table(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Give each column one type: floats with NaN for a gap, or else objects (text or booleans) with None."""
        names = self.columns if columns is None else map(self.resolve, columns)
        return pd.DataFrame({name: _series(self.column(name, missing=True)) for name in names})

    def records(self) -> list[dict[str, Any]]:
        """Give the rows as JSON objects, without their missing fields."""
        columns = (
            [self.column(name, missing=True) for name in self.raw] if self.values.typed_here else self.raw.values()
        )
        rows = zip(*columns, strict=True)
        return [{name: value for name, value in zip(self.raw, row, strict=True) if value is not None} for row in rows]

    def error(self, row: int, reason: str) -> JobError:
        """Make the error for one row, which names its line or offset."""
        place = self.places[row]
        return JobError(f"{self.name}, {f'line {place}' if isinstance(place, int) else place}: {reason}")

    def _find(self, column: str) -> str | None:
        if column in self.raw:
            return column
        alike = [name for name in self.raw if fold(name) == fold(column)] if "*" not in column else []
        if len(alike) == 1:
            return alike[0]
        head, _, path = column.partition(".")
        nested = path and any(look_up(value, path) is not None for value in self.raw.get(head, ()))
        return column if nested else None

    def _cells(self, column: str) -> tuple[str, list[Any]]:
        name = self.resolve(column)
        if name in self.raw:
            return name, self.raw[name]
        head, _, path = name.partition(".")
        return name, [look_up(value, path) for value in self.raw[head]]

    def _convert(
        self, name: str, cells: list[Any], convert: Callable[[Any], Any], missing: bool, advice: str = ""
    ) -> list[Any]:
        values: list[Any] = []
        try:
            for cell in cells:
                values.append(None if cell is None else convert(cell))
        except InvalidEvent as error:
            raise self.error(len(values), f"{name}: {error.reason}{advice}") from None
        if not missing and None in values:
            raise self.error(values.index(None), f"{name}: is missing")
        return values


def _is_present(cell: Any, convert: Callable[[Any], Any]) -> bool:
    try:
        return cell is not None and convert(cell) is not None
    except InvalidEvent:
        return True


def _series(values: list[Any]) -> "pd.Series[Any]":
    if {int, float, type(None)}.issuperset(map(type, values)):
        return pd.Series(np.array(values, dtype=float))
    return pd.Series(values, dtype=object)

"""Describes a file that a well-known program writes, so that `init` need not guess at it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tailrace.core.fields import Schema
from tailrace.formats.files.delimited import fold
from tailrace.formats.files.tables import Table

Values = Callable[[str], list[Any]]
"""Gives the first rows' values at a path, with None for those that are missing."""


@dataclass(frozen=True)
class Export:
    """A file is this export if it has every one of `marks`, and values for the required `fields`."""

    name: str
    marks: Sequence[str]
    """Columns or keys. "a|b" is either. With none, it is known by its `first_line` alone."""
    fields: Mapping[str, Sequence[str]]
    """Each field's paths, the best first. A later one is proposed if it fills gaps."""
    always: Sequence[str] = ()
    """Paths that are proposed even if the first rows have no need of them."""
    sort: str | None = None
    """The path that says what sort of row it is. Sorts whose rows lack a required field are left out by `where`."""
    usual: Sequence[str] = ()
    """The sorts that are kept even if the first rows have none."""
    unwanted: Sequence[str] = ()
    """The sorts that are never kept, in any case and with any mark between their words."""
    holds: Callable[[Values], bool] | None = None
    """A further test of the first rows."""
    note: str = ""
    first_line: str | None = None
    """For an export with no header, a pattern for its first line. `columns` then names them."""
    columns: Sequence[str] | Mapping[str, int] | None = None


def recognise(
    table: Table, schema: Schema, known: Sequence[Export], values: Values, chosen: Mapping[str, list[str]]
) -> Export | None:
    """Return the first export that the table is, with only the paths and sorts to propose, as the table spells them."""
    spellings = {fold(column): column for column in table.columns}

    def spelled(path: str) -> str:
        return spellings.get(fold(path), path)

    for export in known:
        marked = all(any(fold(name) in spellings for name in mark.split("|")) for mark in export.marks)
        if not (marked if export.marks else export.columns == table.mapping.columns):
            continue
        always = [path for path in map(spelled, export.always) if path in table.columns]
        found = {name: filling(list(map(spelled, paths)), values, always) for name, paths in export.fields.items()}
        found = {name: paths for name, paths in found.items() if paths} | dict(chosen)
        whole = set(range(len(table.sample)))
        for name in (name for name, spec in schema.fields.items() if spec.required):
            whole &= {row for path in found.get(name, ()) for row in _filled(values(path))}
        if whole and (export.holds is None or export.holds(lambda path: values(spelled(path)))):
            sort = next((path for path in map(spelled, (export.sort or "").split("|")) if any(values(path))), None)
            seen = [values(sort)[row] for row in sorted(whole)] if sort else []
            unwanted = set(map(fold, export.unwanted))
            kept = [value for value in seen if isinstance(value, str) and fold(value) not in unwanted]
            usual = dict.fromkeys([*export.usual, *kept] if set(kept) & set(export.usual) else kept)
            return replace(export, fields=found, sort=sort if usual else None, usual=list(usual))
    return None


def filling(paths: Sequence[str], values: Values, always: Sequence[str] = ()) -> list[str]:
    """Take the first path that has values, and then the others that fill its gaps."""
    taken, filled = list[str](), set[int]()
    for path in dict.fromkeys(paths):
        if not (rows := _filled(values(path))) <= filled or path in always:
            taken.append(path)
            filled |= rows
    return taken


def _filled(column: list[Any]) -> set[int]:
    return {row for row, value in enumerate(column) if value is not None}

"""Proposes a mapping from a file's first rows, with a sentence for each guess."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import msgspec

from tailrace.core.batches import each_or_none
from tailrace.core.fields import Schema
from tailrace.formats.each import list_on
from tailrace.formats.files.cells import MISSING, written_list
from tailrace.formats.files.delimited import fold
from tailrace.formats.files.exports import Export, filling, recognise
from tailrace.formats.files.file_times import TIME_NAMES
from tailrace.formats.files.numbers import AmbiguousNumber, Numbers
from tailrace.formats.files.separators import separator_for
from tailrace.formats.files.tables import Table
from tailrace.formats.files.time_formats import guess_time_format, holds_dates, holds_times
from tailrace.formats.mapping import NAMES, TIME, look_up, sources_of

__all__ = ["Proposal", "columns_of", "propose_mapping"]

Columns = dict[str, list[Any]]
"""The sample's values under each path, with None for those that are missing."""

_DEEPEST = 3
_MOST_NAMED = 12


@dataclass
class Proposal:
    """`settings` are keys of a pipeline, and `used` the paths that they read.

    `comments` are written beside the keys that they name, each of which has a value of one line.
    """

    settings: dict[str, Any] = field(default_factory=dict)
    guesses: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)
    comments: dict[str, str] = field(default_factory=dict)

    def map(self, name: str, paths: list[str], guess: str) -> None:
        if paths != [name]:
            self.settings.setdefault("fields", {})[name] = paths[0] if len(paths) == 1 else paths
        self.used.update(paths)
        self.guesses.append(guess)


def columns_of(table: Table) -> Columns:
    """Lay the sample out by path, leaving out what has no value in it."""
    paths = dict.fromkeys(path for _, row in table.sample[:200] for path in _paths(row, 1))
    columns = {path: _values_at(table, path) for path in [*table.columns, *paths] if path}
    return {path: values for path, values in columns.items() if any(value is not None for value in values)}


def _values_at(table: Table, path: str) -> list[Any]:
    column, _, inner = path.partition(".")
    if table.delimiter is not None and column in table.columns and path not in table.columns:
        # A warehouse writes a list of objects into one cell, as JSON.
        lists = each_or_none(msgspec.json.decode, [row[column] for _, row in table.sample])
        return [_present(look_up(each, inner)) if type(each) is list else None for each in lists]
    return [_present(look_up(row, path)) for _, row in table.sample]


def _paths(value: Any, depth: int) -> Iterator[str]:
    for key, child in (value[0] if type(value) is list else value).items():
        yield key
        if depth < _DEEPEST and child and type(child[0] if type(child) is list else child) is dict:
            yield from (f"{key}.{path}" for path in _paths(child, depth + 1))


def _present(value: Any) -> Any:
    if isinstance(value, str):
        return None if value.strip() in MISSING else value.strip()
    objects = type(value) is dict or (type(value) is list and value and type(value[0]) is dict)
    return None if objects or value == [] else value


def propose_mapping(
    table: Table,
    schema: Schema,
    reserved: Sequence[str] = (),
    chosen: Mapping[str, str] | None = None,
    with_commas: Sequence[str] = (),
    known: Sequence[Export] = (),
) -> Proposal:
    """Find each field that is not `chosen`, but not in the `reserved` columns. Raise `BadFile` if one cannot be.

    The lists `with_commas` are never split at one. A file that is one of the `known` exports is mapped as that says.
    """
    columns = {path: values for path, values in columns_of(table).items() if path not in reserved}
    if not table.sample:
        raise table.source.error("there are no rows to guess from")
    proposal = Proposal()
    found: dict[str, list[str]] = {}
    for name, path in (
        {name: paths[0] for name, paths in sources_of(table.mapping).items()} | {**(chosen or {})}
    ).items():
        if path not in columns:
            raise table.source.error(
                f"there is nothing in a column {path!r}. The columns are: {_listed(table.columns)}"
            )
        found[name] = [path]
        proposal.map(name, [path], f"{name} comes from {path}.")
    if export := recognise(table, schema, known, cache(partial(_values_at, table)), found):
        proposal.guesses.insert(0, f"This is an export of {export.name}. {export.note}".strip())
        columns |= {path: _values_at(table, path) for paths in export.fields.values() for path in paths}
        for name in [name for name in export.fields if name not in found]:
            found[name] = list(export.fields[name])
            proposal.map(name, found[name], f"{name} comes from {', or else '.join(found[name])}.")
    for name, spec in () if export else schema.fields.items():
        # Web of Science's column ID holds keywords.
        unfit = {path for path, values in columns.items() if spec.type == "id" and any(map(_is_listing, values))}
        unfit -= {path for path in unfit if name == schema.spread and "." in path}
        paths = _by_name((name, f"{name}_id", *spec.usual_names), columns, proposal.used | unfit)
        if paths and name not in reserved and name not in found:
            found[name] = paths
            proposal.map(name, paths, f"{name} comes from {', or else '.join(paths)}.")
    if TIME in found:
        _propose_time_format(table, found[TIME][0], columns[found[TIME][0]], proposal)
    elif not schema.timeless:
        _propose_time(table, columns, schema, proposal)
    for name, spec in schema.fields.items():
        if spec.required and name not in found and name not in reserved:
            found[name] = [_by_content(table, name, schema, found, columns, proposal.used)]
            proposal.map(name, found[name], f"No column is named like {name}, so {found[name][0]} is used. Check this.")
    if each := _list_holding(table, found.get(schema.spread or "", [])):
        proposal.settings["each"] = each
        proposal.guesses.append(f"Each item of {each} is an event.")
    if export and export.sort:
        proposal.settings["where"] = {export.sort: list(export.usual)}
        proposal.guesses.append(f"Rows are learned where {export.sort} is one of: {_listed(export.usual)}.")
    lists = {name: found[name] for name, spec in schema.fields.items() if name in found and spec.type == "list"}
    cells = {name: [v for path in paths for v in columns[path]] for name, paths in lists.items()}
    _propose_split(cells, with_commas, proposal)
    if schema.others is None:
        _say_unused([path for path in columns if path not in proposal.used], schema, proposal)
    elif table.delimiter is not None:
        _propose_decimal(table, proposal)
    return proposal


def _list_holding(table: Table, paths: list[str]) -> str | None:
    """Give the path of the list that one of these leads through."""
    inner = [path for path in paths if "." in path and path not in table.columns]
    if table.delimiter is not None:
        return next((path.partition(".")[0] for path in inner), None)
    prefixes = (path.rsplit(".", cut)[0] for path in inner for cut in range(path.count("."), 0, -1))
    return next((prefix for prefix in prefixes if any(list_on(row, prefix) for _, row in table.sample)), None)


def _by_name(names: Sequence[str], columns: Columns, used: set[str]) -> list[str]:
    """Take the best-named column, and then others for as long as they fill its gaps."""
    free = [path for path in columns if path not in used]
    whole = [path for name in names for path in free if fold(path.replace(".", "")) == fold(name)]
    nested = [path for name in names for path in free if "." in path and fold(name) in map(fold, path.split("."))]
    nested.sort(key=lambda path: not path.endswith((".id", ".name")))
    return filling(whole or nested[:1], columns.__getitem__)


def _by_content(
    table: Table, name: str, schema: Schema, found: Collection[str], columns: Columns, used: set[str]
) -> str:
    spec = schema.fields[name]
    free = {path: values for path, values in columns.items() if path not in used}
    fitting: list[str] = []
    if spec.type == "text":
        words = {path: sum(len(v.split()) for v in values if isinstance(v, str)) for path, values in free.items()}
        fitting = sorted((path for path in free if words[path] > 2 * len(free[path])), key=lambda path: -words[path])
    elif spec.type == "id":
        fitting = [path for path, values in free.items() if all(map(_could_be_id, values))]
        if name == "id":  # The event's own id, which never repeats.
            fitting = [path for path in fitting if len(set(free[path])) == len(free[path])]
        else:
            fitting = [path for path in fitting if not _is_score(path, free[path])]
            wanted = [other for other, each in schema.fields.items() if each.required and other not in found]
            if len(fitting) > len(wanted):
                raise table.source.error(
                    f"several columns could be {name} ({spec.description.rstrip('.')}): {_listed(fitting)}. "
                    f"Say which, as in --field {name}={fitting[0]}"
                )
    if not fitting:
        raise table.source.error(
            f"no column looks like {name} ({spec.description.rstrip('.')}). Say which, "
            f"as in --field {name}=COLUMN. The columns are: {_listed(table.columns)}"
        )
    return fitting[0]


def _is_score(path: str, values: list[Any]) -> bool:
    """Tell a rating or a count from an id."""
    named = re.search(r"(?i)rating|score|stars|overall|count$|plays|quantity|qty|weight|price|amount", path)
    digits = len(values) >= 20 and all(len(str(value)) == 1 for value in values)
    return bool(digits or named) and all(str(value).lstrip("-").isdecimal() for value in values)


def _is_listing(value: Any) -> bool:
    return type(value) is list or (type(value) is str and "; " in value)


def _could_be_id(value: Any) -> bool:
    return type(value) is int or (type(value) is str and len(value) <= 200 and not re.fullmatch(r"\d+[.,]\d+", value))


def _propose_time(table: Table, columns: Columns, schema: Schema, proposal: Proposal) -> None:
    free = {path: values for path, values in columns.items() if path not in proposal.used}
    named = [path for name in TIME_NAMES for path in free if fold(name) in (fold(path), fold(path.rpartition(".")[2]))]
    hinted = [path for path in free if re.search(r"(?i)(date|time|timestamp|_at|_ts)$", path)]
    # Where other columns are features, a year or a small number is more likely one of those.
    candidates = [path for path in named if schema.others is None and holds_times(free[path])]
    dated = (path for path in [*named, *hinted, *free] if holds_dates(free[path], path in named or path in hinted))
    path = next(dated, None) or next(iter(candidates), None)
    if path is not None:
        proposal.map(TIME, [path], f"time comes from {path}.")
        _propose_time_format(table, path, free[path], proposal)
    else:
        proposal.guesses.append("No column looks like a time, so each event takes the time at which it is sent.")
    stranger = next((column for column in table.columns if fold(column) == TIME), None)
    if stranger is not None and stranger != path and stranger in free:
        if schema.others is not None:
            proposal.map("time_value", [stranger], f"{stranger} is not the event's time, and is kept as time_value.")
        elif path is None:
            proposal.guesses.append(f"The column {stranger} will be rejected as a time until `time_format` is set.")


def _propose_time_format(table: Table, path: str, values: list[Any], proposal: Proposal) -> None:
    if (guess := guess_time_format(table, path, values)) is not None:
        proposal.settings["time_format"] = guess[0]
        proposal.guesses.append(guess[1])


def _propose_split(lists: Columns, with_commas: Sequence[str], proposal: Proposal) -> None:
    marks = {}
    for name, values in lists.items():
        if texts := [value for value in values if isinstance(value, str) and written_list(value) is None]:
            marks[name] = separator_for(texts, name in with_commas, people="author" in name)
    for name, mark in marks.items():
        how = "into names, each with its initials" if mark == NAMES else f"at {json.dumps(mark)}"
        proposal.guesses.append(f"{name} is split {how}." if mark else f"Each cell of {name} is one item.")
    if marks:
        proposal.settings["split"] = next(iter(marks.values())) if len(set(marks.values())) == 1 else marks


def _propose_decimal(table: Table, proposal: Proposal) -> None:
    cells = {cell for _, row in table.sample for cell in row.values() if len(cell) < 20}
    numbers = Numbers(None, cells, table.delimiter == ";")
    try:
        for cell in sorted(cells) if numbers.mark is None else ():
            numbers.read(cell)
    except AmbiguousNumber:
        mark = proposal.settings["decimal"] = "," if table.delimiter == ";" else "."
        proposal.guesses.append(f'No number shows the decimal mark, so {cell} is read with "{mark}". Check this.')


def _say_unused(paths: list[str], schema: Schema, proposal: Proposal) -> None:
    if paths:
        learned = (
            ""
            if schema.timeless or "where" in proposal.settings
            else " Every row is learned; `where` can keep only some."
        )
        proposal.guesses.append(f"Not used: {_listed(paths)}.{learned}")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more

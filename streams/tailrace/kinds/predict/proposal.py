"""Proposes what to predict in a table, and which columns a model should not see."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any

from tailrace.core.settings import suggest
from tailrace.formats.files.delimited import fold
from tailrace.formats.files.file_times import TIME_NAMES
from tailrace.formats.files.numbers import read_number
from tailrace.formats.files.proposal import Proposal, columns_of
from tailrace.formats.files.tables import Table
from tailrace.formats.files.time_formats import holds_dates
from tailrace.learners.features.text import is_sentence

_TARGET_NAMES = ("target", "label", "class", "outcome", "y")
_MOST_CLASSES = 10
_TELLING_ROWS = 20
_MOST_PAIRED = 200
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid))$|[a-z](Id|ID)$")


def propose_target(table: Table, target: str | None) -> Proposal:
    """Give the settings `task` and `target`. Raise `BadFile` if a given `target` is no column."""
    columns = {name: values for name, values in columns_of(table).items() if name in table.columns}
    if not columns:
        raise table.source.error("there are no rows to guess from")
    proposal = Proposal()
    names = _TARGET_NAMES if target is None else [target]
    named = [target] if target in columns else [c for name in names for c in columns if fold(c) == fold(name)]
    if target is not None and not named:
        raise table.source.error(f"--target: no column {target!r} has values; {suggest(target, columns)}")
    undated = [name for name, values in columns.items() if not holds_dates(values, fold(name) in TIME_NAMES)]
    column = str(named[0]) if named else (undated or list(columns))[-1]
    if target is None:
        why = "going by its name" if named else "the last column that is no date"
        proposal.guesses.append(f"The target is {column}, {why}; --target chooses another.")
    values = [value for value in columns[column] if value is not None]
    numbers = [number for number in map(_number, values) if number is not None]
    distinct = len(set(map(str, values)))
    many = distinct > min(_MOST_CLASSES, max(2, len(values) // 2))
    if len(numbers) >= 0.9 * len(values) and (many or any(number % 1 for number in numbers)):
        task, why = "regression", "holds quantities"
    else:
        task, why = "classification", f"has {distinct} different value{'s' * (distinct != 1)} in the first rows"
    proposal.settings = {"task": task, "target": column}
    proposal.guesses.append(f"The task is {task}, since {column} {why}.")
    return proposal


def propose_ignored(table: Table, target: str, proposal: Proposal) -> None:
    """Add `ignore` and `types` for the columns that `proposal` leaves as features, and that would mislead a model."""
    columns = columns_of(table)
    features = {name: columns[name] for name in table.columns if name in columns.keys() - proposal.used - {target}}
    reasons = {name: reason for name, values in features.items() if (reason := _uninformative(name, values))}
    for names in _giving_away(columns[target], {k: v for k, v in features.items() if k not in reasons}):
        reasons |= dict.fromkeys(names, f"{' + '.join(names)} is the target")
    if reasons:
        proposal.settings["ignore"] = list(reasons)
        proposal.guesses += [f"{name} is ignored: {reason}." for name, reason in reasons.items()]
    if codes := [name for name, values in features.items() if name not in reasons and _is_code(name, values)]:
        proposal.settings["types"] = dict.fromkeys(codes, "category")
        proposal.guesses += [f"{name} is a category, since its numbers look like ids." for name in codes]


def _is_code(name: str, values: Sequence[Any]) -> bool:
    numbers = [_number(value) for value in values if value is not None]
    return bool(numbers and _ID_NAME.search(name)) and all(each is not None and not each % 1 for each in numbers)


def _uninformative(name: str, values: Sequence[Any]) -> str | None:
    present = [value for value in values if value is not None]
    if any(isinstance(value, list) for value in present):
        return None
    if holds_dates(present, numbers_too=False):
        return "it holds dates"
    if len(present) < _TELLING_ROWS or len(set(present)) < 0.95 * len(present):
        return None
    numbers = [number for number in map(_number, present) if number is not None]
    if 2 * len(numbers) < len(present):
        sentences = sum(isinstance(value, str) and is_sentence(value) for value in present)
        return None if 2 * sentences >= len(present) else "nearly every row has another text in it"
    if all(later - earlier == 1 for earlier, later in pairwise(numbers)):
        return "it numbers the rows"
    return "it looks like an id" if _ID_NAME.search(name) else None


def _giving_away(target: Sequence[Any], features: dict[str, list[Any]]) -> Iterator[tuple[str, ...]]:
    """Find a column, or the sum of two, that always equals the target."""
    wanted = list(map(_number, target))
    if len(wanted) < _TELLING_ROWS or len(set(wanted)) < 2:
        return
    numbers = {name: list(map(_number, values)) for name, values in list(features.items())[:_MOST_PAIRED]}
    varying = [name for name, values in numbers.items() if None not in values and len(set(values)) > 1]
    for names in [*combinations(varying, 1), *combinations(varying, 2)]:
        totals = (sum(numbers[name][row] or 0 for name in names) for row in range(len(wanted)))
        if all(value is None or math.isclose(value, total) for value, total in zip(wanted, totals, strict=True)):
            yield names


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        value = number if (number := read_number(value, ".")) is not None else read_number(value, ",")
    return value if type(value) in (int, float) and abs(value) < 1e300 else None

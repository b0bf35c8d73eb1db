"""Reads a process's stages and outcome."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

import pandas as pd

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.process_causes import Options
from tailrace.jobs.tabular import class_labels
from tailrace.offline.causes.columns import OTHER, Column

_FEWEST_ROWS, _FEWEST_OF_CLASS = 50, 10


class Process(NamedTuple):
    table: pd.DataFrame
    stages: list[list[str]]
    controls: list[str]
    outcome: "pd.Series[float]"
    positive: str | None
    """For a class, the outcome is 100 or 0, so that effects are in percentage points."""


def read_process(data: Data, options: Options) -> Process:
    at_most(len(data), 200_000, "rows", "take a sample")
    target = data.resolve(options.target)
    data = data.complete(target)
    data.require_rows(_FEWEST_ROWS)
    # A pattern may take in the target, which always comes last.
    stages = [[name for name in data.select([stage]) if name != target] for stage in options.stage]
    names = list(chain.from_iterable(stages))
    at_most(len(names), 100, "columns in the stages", "leave out those that can cause neither a control nor the target")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise JobError(f"the column {twice[0]!r} is in two stages; put it in the one where its value is fixed")
    controls = data.select(options.control)
    if target in controls:
        raise JobError(f"{target!r} is the target, and cannot be a control too")
    if outside := [name for name in controls if name not in names]:
        raise JobError(f"the control {outside[0]!r} is in no --stage; add it to the stage in which it is set")
    if unused := [name for name in data.columns if name not in {*names, target}]:
        listed = ", ".join(unused[:8]) + ", ..." * (len(unused) > 8)
        data.warn(f"columns in no --stage are not held fixed, though they may be common causes: {listed}")
    table = data.table(names)
    at_most(sum(_check(data, table[name]) for name in names), 500, "numbers and categories", "group the categories")
    outcome, positive = _outcome(data, target, options.positive)
    return Process(table, [stage for stage in stages if stage], controls, outcome, positive)


def _check(data: Data, values: "pd.Series[float]") -> int:
    """Warn of a column that cannot be fully used. Give the number of its terms."""
    name = values.name
    if values.dtype == object and any(isinstance(value, dict | list) for value in values):
        raise JobError(f"the column {name!r} holds lists or objects; name a nested field as a.b")
    column = Column(values)
    if not column.straight:
        data.warn(f"the column {name!r} tells nothing, since it has one value only, or none that recurs")
    elif OTHER in column.levels:
        data.warn(f"the column {name!r} has rare categories, which count as one and so are only partly held fixed")
    if column.straight and (gaps := values.isna().mean()) > 0.2:
        data.warn(f"the column {name!r} is empty in {gaps:.0%} of the rows, which can add false arcs")
    return column.straight


def _outcome(data: Data, target: str, positive: str | None) -> tuple["pd.Series[float]", str | None]:
    values = data.table([target])[target]
    if values.nunique() < 2:
        raise JobError(f"the target {target!r} has one value only, so nothing changes it")
    if values.dtype != object and positive is None and set(values) != {0, 1}:
        return values, None
    labels = class_labels(data, target, least=1)
    counts = Counter(labels.tolist())
    if positive is None:
        positive = labels[values == 1][0] if set(values) == {0, 1} else min(sorted(counts), key=counts.__getitem__)
    if positive not in counts:
        raise JobError(f"--positive {positive!r} is no class of {target!r}, which has {', '.join(sorted(counts)[:10])}")
    if (fewer := min(counts[positive], len(labels) - counts[positive])) < _FEWEST_OF_CLASS:
        raise JobError(
            f"{target!r} must be {positive!r} in at least {_FEWEST_OF_CLASS} rows and something else in as many, but"
            f" one side has {fewer}; give more rows, or another class with --positive"
        )
    return pd.Series(100.0 * (labels == positive), name=target), positive

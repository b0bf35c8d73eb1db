"""Reads the visits and the interventions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.state_paths import Options
from tailrace.jobs.sequences import group_rows, moments, numeric_features, one_each

__all__ = ["Panel", "read_interventions", "read_panel"]

_MOST_KINDS = 50


@dataclass(frozen=True)
class Panel:
    visits: pd.DataFrame
    """`entity` and `time`, with each entity's rows together and in order of time."""
    measures: pd.DataFrame
    transformed: pd.DataFrame
    """The measures after `--log`."""
    order_by: str
    entities: pd.DataFrame
    """By name, in the same order: `group` and `outcome`, if they were asked for."""


def read_panel(data: Data, options: Options) -> Panel:
    data = data.complete(options.entity, options.time)
    data.require_rows(options.states + 1, f"a path among {options.states} states")
    measures = numeric_features(data, options, [options.entity, options.time, options.group, options.outcome])
    if (empty := measures.isna().all(axis=1)).any():
        data.warn(f"{empty.sum():,} rows have none of the measures, and are left out")
        data, measures = data.take(~empty.to_numpy()), measures[~empty].reset_index(drop=True)
    order_by = data.resolve(options.order_by) if options.order_by else str(measures.columns[0])
    logged = data.select(options.log)
    for name in (name for name in (order_by, *logged) if name not in measures):
        raise JobError(f"{name!r} is not one of the measures, so --order-by and --log cannot name it")
    if measures[order_by].nunique() < 2:
        raise JobError(f"{order_by!r} never varies, so it cannot order the states; name a measure with --order-by")
    transformed = measures.copy()
    for name in logged:
        for row in np.flatnonzero(measures[name] <= 0)[:1]:
            raise data.error(row, f"{name}: --log needs a value above 0")
        transformed[name] = np.log(measures[name])
    histories = dict(sorted(group_rows(data, [options.entity], options.time).items(), key=lambda each: each[1].min()))
    if len(histories) == len(data):
        raise JobError(f"No {options.entity!r} in {data.name} has two visits, so there is no path")
    entities = pd.DataFrame(index=pd.Index([name for (name,) in histories], name="entity"))
    for name, column in (("group", options.group), ("outcome", options.outcome)):
        if column:
            entities[name] = [each or "(none)" for each in one_each(data, column, histories.values(), "entity")]
            at_most(entities[name].nunique(), _MOST_KINDS, f"values of {column!r}", "put them into fewer kinds")
    if options.group and entities["group"].nunique() < 2:
        raise JobError(f"expected at least 2 groups in {options.group!r}, found 1")
    visits = pd.DataFrame({"entity": data.ids(options.entity), "time": moments(data, options.time)})
    if repeats := visits.duplicated().sum():
        data.warn(f"{repeats:,} visits have the entity and time of an earlier one, and are taken in the order given")
    rows = np.concatenate(list(histories.values()))
    visits, measures, transformed = (each.iloc[rows].reset_index(drop=True) for each in (visits, measures, transformed))
    return Panel(visits, measures, transformed, order_by, entities)


def read_interventions(data: Data, options: Options, panel: Panel) -> pd.DataFrame:
    """Give `entity`, `treatment`, `family`, `start`, `end` and `dose`. The last two may have gaps."""
    names = data.ids(options.treatment)
    table = pd.DataFrame({"entity": data.ids(options.entity), "treatment": names})
    table["family"] = data.ids(options.family) if options.family else names
    table["dose"] = data.numbers(options.dose, missing=True) if options.dose else np.nan
    table["start"] = table["end"] = _times(data, options.start, panel)
    if end := options.end or (data.has("end") and "end"):
        ended = np.flatnonzero([each is not None for each in data.column(end, "id", missing=True)])
        table["end"] = pd.Series(_times(data.take(ended), end, panel), ended) if len(ended) else None
    for wrong, why in (
        (table["end"] < table["start"], "ends before it starts"),
        (table["dose"] < 0, "has a dose below 0"),
    ):
        if wrong.any():
            raise data.error(int(wrong.argmax()), f"this treatment {why}")
    known = table["entity"].isin(panel.entities.index)
    if not known.all():
        data.warn(
            f"{np.sum(~known):,} of {len(table):,} interventions are for entities with no visit, and are left out"
        )
    return table[known]


def _times(data: Data, column: str, panel: Panel) -> NDArray[Any]:
    times = moments(data, column)
    if times.dtype.kind != panel.visits["time"].dtype.kind:
        raise JobError(f"{column!r} in {data.name} and the visits' times must both be numbers, or both be dates")
    return times

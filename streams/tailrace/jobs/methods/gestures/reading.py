"""Reads gestures, in either layout, and gives each its flat trace."""

import msgspec
import numpy as np
import pandas as pd

from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.methods.gestures import Options
from tailrace.jobs.sequences import Rows, group_rows, numeric_lists, one_each, row_names
from tailrace.offline.errors import Unsuitable
from tailrace.offline.gestures.arm import ArmTracer
from tailrace.offline.sequences import Floats

__all__ = ["list_gestures", "read_traces"]

_LIST = "a list of readings, such as [[0, 0], [4, 1]]"


def list_gestures(data: Data, options: Options) -> tuple[pd.DataFrame, list[Rows]]:
    """Give the `gesture`, `label` and `person` of each, as far as they are asked for, and its rows."""
    if options.gesture:
        groups = group_rows(data, data.select(options.gesture), options.time)
        names, rows = ["/".join(key) for key in groups], list(groups.values())
    else:
        names, rows = row_names(data, options.id), list(np.arange(len(data))[:, None])
    columns = {"label": options.target, "person": options.person}
    facts = {name: one_each(data, column, rows, "gesture") for name, column in columns.items() if column}
    return pd.DataFrame({"gesture": names, **facts}), rows


def read_traces(context: Context, options: Options, rows: list[Rows]) -> list[Floats]:
    data = context.data
    if options.gesture:
        matrix = data.matrix(data.select(options.coordinates or ["x,y,z" if options.orientation else "x,y"]))
        gestures = [matrix[each] for each in rows]
    elif data.has(options.points) or options.points != "points":
        gestures = _read_lists(data, options.points)
    else:
        raise JobError(f"{data.name} has no column 'points'; name it with --points, or group rows with --gesture")
    traces = []
    for number in context.steps(range(len(rows)), "Tracing"):
        try:
            traces.append(_trace(gestures[number], options))
        except Unsuitable as error:
            raise data.error(int(rows[number][0]), str(error)) from None
    return traces


def _read_lists(data: Data, column: str) -> list[Floats]:
    if not data.values.typed_here:
        return numeric_lists(data, column, 2, _LIST)
    # A cell of a CSV file can only hold a nested list as JSON text.
    gestures: list[Floats] = []
    for row, text in enumerate(data.texts(column)):
        try:
            gestures.append(np.array(msgspec.json.decode(text, type=list[list[float]])))
        except (msgspec.DecodeError, ValueError):
            raise data.error(row, f"{column}: expected {_LIST}") from None
    return gestures


def _trace(readings: Floats, options: Options) -> Floats:
    if len(readings) < 2:
        raise Unsuitable("this gesture has too few readings: a stroke needs at least 2")
    if np.isnan(readings).any():
        raise Unsuitable("a reading of this gesture lacks a number")
    if options.orientation:
        return ArmTracer(options.coupling, options.forearm, options.roll, options.plane).transform([readings])[0]
    if readings.shape[1] != 2:
        raise Unsuitable(f"a point has 2 numbers, not {readings.shape[1]}; for rotations, add --orientation")
    return readings * [1.0, -1.0] if options.y_down else readings

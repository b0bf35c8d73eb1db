"""Gathers rows into ordered sequences: a series, a recording, a gesture or a history."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.options import FeatureOptions
from tailrace.jobs.tabular import feature_table

__all__ = ["Rows", "group_rows", "moments", "numeric_features", "numeric_lists", "one_each", "row_names"]

Rows = NDArray[np.intp]


def moments(data: Data, column: str) -> NDArray[Any]:
    """Read a column of numbers, such as days since enrolment, as they are, and any other as dates."""
    if data.table([column]).iloc[:, 0].dtype == object:
        return data.times(column).astype("datetime64[ms]")
    return data.numbers(column)


def group_rows(data: Data, keys: Iterable[str | None], time: str | None = None) -> dict[tuple[str, ...], Rows]:
    """Give the rows of each combination of keys, in order of `time` or else as they come."""
    columns = [data.ids(key).tolist() for key in keys if key is not None]
    groups: dict[tuple[str, ...], list[int]] = {}
    for row in range(len(data)) if time is None else np.argsort(moments(data, time), kind="stable").tolist():
        groups.setdefault(tuple(column[row] for column in columns), []).append(row)
    return {key: np.array(rows) for key, rows in groups.items()}


def one_each(data: Data, column: str, groups: Iterable[Rows], of: str) -> list[str | None]:
    """Read a label that may be on any of a group's rows, or on none, but cannot differ between them."""
    values = data.column(column, "id", missing=True)
    labels = []
    for rows in groups:
        label = next((values[row] for row in rows if values[row] is not None), None)
        for row in rows:
            if values[row] not in (None, label):
                raise data.error(row, f"{column} is {values[row]!r}, but another row of its {of} has {label!r}")
        labels.append(label)
    return labels


def row_names(data: Data, column: str | None) -> list[str]:
    """Name each row by a column that never repeats, or else by its number from 1."""
    if column is None:
        return [str(row + 1) for row in range(len(data))]
    names: list[str] = data.ids(column).tolist()
    for row in np.flatnonzero(pd.Index(names).duplicated())[:1]:
        raise data.error(row, f"{column} {names[row]!r} is also the name of an earlier row")
    return names


def numeric_features(data: Data, options: FeatureOptions, used: Sequence[str | None]) -> pd.DataFrame:
    """Read the features as numbers with NaN for a gap. A column of text is an error only if it was asked for."""
    table = feature_table(data, options, used)
    for name in list(table.columns):
        if table[name].dtype == object and options.features:
            table[name] = data.numbers(name, missing=True)
        elif table[name].dtype == object or table[name].isna().all():
            data.warn(f"the column {name!r} is not used as a feature, since it is not a column of numbers")
            del table[name]
    if table.columns.empty:
        raise JobError(f"{data.name} has no column of numbers to use as a feature")
    return table


def numeric_lists(data: Data, column: str, dimensions: int, expected: str) -> list[NDArray[np.float64]]:
    """Read an array from each row of a column of lists."""
    arrays = []
    for row, items in enumerate(data.lists(column)):
        try:
            arrays.append(np.array(items, dtype=float))
        except (TypeError, ValueError, OverflowError):
            raise data.error(row, f"{column}: expected {expected}") from None
        if arrays[-1].ndim != dimensions or np.isinf(arrays[-1]).any():
            raise data.error(row, f"{column}: expected {expected}")
    return arrays

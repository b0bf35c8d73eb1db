"""Chooses a table's features and target."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.options import FeatureOptions

__all__ = ["class_labels", "feature_table"]

ID_NAME = re.compile(r"(?i:(^|[\W_])id($|[\W_]))|[a-z](Id|ID)$")
_ROW_NUMBER = re.compile(r"(?i)|#|no?\.?|index|instant|row[ _]?(n|no|number|names)?|unnamed: 0")
_FEWEST_FOR_ID = 20


def feature_table(data: Data, options: FeatureOptions, used: Iterable[str | None] = ()) -> pd.DataFrame:
    """Read the columns that `--features` and `--ignore` leave, other than those `used` for something else."""
    left_out = {*data.select(options.ignore), *(data.resolve(column) for column in used if column is not None)}
    names = data.select(options.features) or [name for name in data.columns if name not in data.not_features]
    table = data.table([name for name in names if name not in left_out])
    for name in list(table.columns):
        if why := _unfit(name, table[name].dropna(), bool(options.features)):
            data.warn(f"the column {name!r} is not used as a feature, since {why}")
            del table[name]
        elif not options.features and _counts_up(table[name].dropna()):
            data.warn(
                f"the column {name!r} is used as a feature, but may only number the rows, which would give away a"
                f" target that the file is sorted by. If it is an id, leave it out with --ignore {shlex.quote(name)}"
            )
    if table.columns.empty:
        raise JobError(f"{data.name} has no column left to use as a feature")
    return table


def _unfit(name: str, values: "pd.Series[Any]", asked_for: bool) -> str | None:
    is_text = values.dtype == object
    if is_text and any(isinstance(value, dict | list) for value in values):
        return "it holds lists or objects; name a nested field as a.b in --features"
    if asked_for or len(values) < _FEWEST_FOR_ID or not values.is_unique:
        return None
    if is_text:
        return "its text differs in every row"
    # In a file that is sorted by its target, the number of a row would seem the best feature.
    named = ID_NAME.search(name) or _ROW_NUMBER.fullmatch(name)
    return "it numbers the rows" if named and (values % 1 == 0).all() else None


def _counts_up(values: "pd.Series[Any]") -> bool:
    """Tell whether whole numbers never repeat, and are in order or nearly consecutive. A day may be so too."""
    if values.dtype == object or len(values) < _FEWEST_FOR_ID or not values.is_unique or (values % 1).any():
        return False
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    return bool(in_order or values.max() - values.min() < 2 * len(values))


def class_labels(data: Data, column: str, least: int = 2, most_classes: int = 100) -> NDArray[np.object_]:
    """Read two or more classes as text, of which each has at `least` so many rows."""
    labels = data.ids(column)
    counts = Counter(labels.tolist()).most_common()
    if not 2 <= len(counts) <= most_classes:
        expected = "2" if most_classes == 2 else f"2 to {most_classes}"
        examples = ", ".join(repr(label[:30]) for label, _ in counts[:4])
        raise JobError(f"expected {expected} classes in the column {column!r}, found {len(counts):,} ({examples})")
    rarest, count = counts[-1]
    if count < least:
        raise JobError(f"the class {rarest!r} in {column!r} has too few rows: {count}, and each needs at least {least}")
    return labels

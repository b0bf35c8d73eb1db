"""Chooses a table's features and target."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.options import FeatureOptions

__all__ = ["class_labels", "feature_table"]


def feature_table(data: Data, options: FeatureOptions, used: Iterable[str | None] = ()) -> pd.DataFrame:
    """Read the columns that `--features` and `--ignore` leave, other than those `used` for something else."""
    left_out = {*data.select(options.ignore), *(data.resolve(column) for column in used if column is not None)}
    names = data.select(options.features) or [name for name in data.columns if name not in data.not_features]
    table = data.table([name for name in names if name not in left_out])
    for name in list(table.columns):
        if table[name].dtype == object and (why := _unfit(table[name].dropna().tolist(), bool(options.features))):
            data.warn(f"the column {name!r} is not used as a feature, since {why}")
            del table[name]
    if table.columns.empty:
        raise JobError(f"{data.name} has no column left to use as a feature")
    return table


def _unfit(values: list[object], asked_for: bool) -> str | None:
    if any(isinstance(value, dict | list) for value in values):
        return "it holds lists or objects; name a nested field as a.b in --features"
    if not asked_for and len(values) >= 20 and len(set(values)) == len(values):
        return "its text differs in every row"
    return None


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

"""Reads a table in which each row has a set of labels, and scores predicted sets."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError
from tailrace.jobs.label_options import LabelOptions
from tailrace.jobs.tabular import feature_table
from tailrace.jobs.validation import Fold, Metric
from tailrace.offline.choices import SetDistance
from tailrace.offline.multilabel.classifiers import commonest_labels
from tailrace.offline.multilabel.sets import Sets, agreement
from tailrace.offline.saved.encoding import level

__all__ = ["COMMONEST", "METRICS", "LabelSets", "listed", "predict_commonest", "read_label_sets"]

COMMONEST = "the commonest labels"
_NAMES: dict[SetDistance, str] = {
    "f1": "F1",
    "accuracy": "Jaccard index",
    "subset": "exact matches",
    "hamming": "share of right decisions",
}
METRICS = {distance: Metric(name, partial(agreement, distance=distance)) for distance, name in _NAMES.items()}

_LEAST_ROWS = 30
_MARKS = dict.fromkeys(["1", "1.0", "true", "t", "yes", "y", "x"], 1.0)
_MARKS |= dict.fromkeys(["0", "0.0", "false", "f", "no", "n"], 0.0) | dict.fromkeys(["", "?", "-"], np.nan)


@dataclass(frozen=True)
class LabelSets:
    data: Data
    """The rows whose labels are known."""
    columns: list[str]
    """Those that hold the labels."""
    names: list[str]
    y: Sets
    features: pd.DataFrame

    def describe(self) -> str:
        """Name the target, for a summary."""
        source = f" of {self.columns[0]!r}" if len(self.columns) == 1 else ""
        return f"the {len(self.names)} labels{source} ({listed(self.names)})"


def listed(names: Sequence[str], most: int = 3) -> str:
    """Join the first few names.

    >>> listed(["a", "b"]), listed(["a", "b", "c", "d", "e"])
    ('a, b', 'a, b, c and 2 more')
    """
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def predict_commonest(y: Sets, folds: Iterable[Fold], measure: SetDistance) -> list[Sets]:
    """Give each fold's predictions by the baseline that ignores the features."""
    return [np.tile(commonest_labels(y[train], measure), (len(test), 1)) for train, test in folds]


def read_label_sets(data: Data, options: LabelOptions) -> LabelSets:
    columns = data.select(options.labels)
    if len(columns) == 1:
        sets = _from_lists(data, columns[0])
        counts = Counter(name for each in sets for name in each)
        names = _kept(data, dict(sorted(counts.items(), key=lambda each: (-each[1], each[0]))), options)
        y = np.array([[name in each for name in names] for each in sets], bool)
    else:
        marks = pd.DataFrame({column: _from_marks(data, column) for column in columns})
        if unknown := marks.columns[marks.isna().any()].tolist():
            known = marks.notna().all(axis=1).to_numpy()
            data.warn(f"{np.sum(~known):,} rows of {data.name} have a gap in {listed(unknown)}, and are left out")
            data, marks = data.take(known), marks[known]
        data.require_rows(_LEAST_ROWS)
        names = _kept(data, {column: int(marks[column].sum()) for column in columns}, options)
        y = marks[names].to_numpy(bool)
    data.require_rows(max(_LEAST_ROWS, options.folds))
    if (y == y[0]).all():
        raise JobError(f"every row of {data.name} has the same labels, so there is nothing to learn")
    features = feature_table(data, options, used=columns)
    for name, column in features.select_dtypes("number").items():
        if (huge := column.abs() > np.finfo(np.float32).max).any():
            raise data.error(
                int(huge.argmax()), f"{name}: is too large for a tree; if it means no value, use --missing"
            )
    return LabelSets(data, columns, names, y, features)


def _from_lists(data: Data, column: str) -> list[set[str]]:
    lists = data.lists(column)
    for row, items in enumerate(lists):
        if any(isinstance(item, dict | list) for item in items):
            raise data.error(row, f"{column}: expected a list of labels, got {reprlib.repr(items)}")
    sets = [{name for item in items if (name := (level(item) or "").strip())} for items in lists]
    if max(map(len, sets)) <= 1:
        marks = Counter(mark for each in sets for name in each for mark in ",|;/" if mark in name)
        advice = "give --labels a yes-or-no column for each label, or one column of lists"
        if marks:
            advice = (
                f"if its lists are split by {(mark := marks.most_common(1)[0][0])!r}, give --list-separator {mark!r}"
            )
        raise JobError(f"no row has more than one label in the column {column!r}; {advice}")
    if empty := sets.count(set()):
        data.warn(f"{empty:,} rows have nothing in {column!r}, and count as having no label")
    return sets


def _from_marks(data: Data, column: str) -> NDArray[np.float64]:
    """Give 1, 0, or NaN where it is not known."""
    cells = [(cell or "").strip().lower() for cell in data.column(column, "id", missing=True)]
    for row, cell in enumerate(cells):
        if cell not in _MARKS:
            raise data.error(row, f"{column}: expected 1 or 0, true or false, or yes or no, got {reprlib.repr(cell)}")
    marks = np.array([_MARKS[cell] for cell in cells])
    # In a column of ticks, with no "no" anywhere, a blank is the no.
    return marks if (marks == 0).any() else np.nan_to_num(marks)


def _kept(data: Data, counts: dict[str, int], options: LabelOptions) -> list[str]:
    least = options.min_label_rows
    common = [name for name in sorted(counts, key=lambda name: -counts[name]) if counts[name] >= least]
    if len(common) < 2:
        raise JobError(f"fewer than two labels have {least} rows or more; give more rows, or lower --min-label-rows")
    if rare := [name for name in counts if counts[name] < least]:
        data.warn(f"labels with fewer than {least} rows are left out (--min-label-rows): {listed(rare)}")
    if beyond := common[options.max_labels :]:
        data.warn(f"only the {options.max_labels} commonest labels are kept (--max-labels), and not {listed(beyond)}")
    kept = set(common[: options.max_labels])
    return [name for name in counts if name in kept]

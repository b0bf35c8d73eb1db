"""Cuts a signal into samples, and the samples into folds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.methods.ordinal_patterns import Options
from tailrace.jobs.sequences import Rows, group_rows, numeric_features
from tailrace.jobs.validation import Fold, make_folds
from tailrace.offline.sequences import Floats

MOST_SAMPLES = 50_000
MOST_CLASSES = 100


@dataclass(frozen=True)
class Samples:
    channels: list[str]
    values: list[Floats]
    table: pd.DataFrame
    """A row for each: `sample`, `first_row`, `split` and `label`."""

    def take(self, positions: Rows) -> tuple[list[Floats], NDArray[Any]]:
        return [self.values[each] for each in positions], self.table["label"].to_numpy()[positions]


def windows(data: Data, options: Options) -> Iterator[tuple[tuple[str, ...], Rows]]:
    """Give each sample's values of --sample and --split, and its rows."""
    for key, rows in group_rows(data, [options.sample, options.split], options.time).items():
        length = options.window or len(rows)
        if length < options.degree:
            raise data.error(rows[0], f"its sample has {length} rows, fewer than --degree, {options.degree}")
        yield from ((key, window) for window in rows[: len(rows) // length * length].reshape(-1, length))


def read_samples(data: Data, options: Options) -> Samples:
    channels = numeric_features(data, options, [options.target, options.sample, options.time, options.split])
    values, labels = data.matrix(list(channels.columns)), data.column(options.target, "id", missing=True)
    arrays, described = [], []
    for key, window in windows(data, options):
        votes = Counter(labels[row] for row in window if labels[row] is not None)
        label = max(votes, key=votes.__getitem__, default=None)
        arrays.append(values[window].T)
        described.append((key[0] if options.sample else None, window[0] + 1, options.split and key[-1], label))
    at_most(len(arrays), MOST_SAMPLES, "samples", "use a longer --window, or part of the rows")
    if len(arrays) < 2:
        raise JobError(f"{data.name} has too few rows: they form {len(arrays)} samples, and this job needs at least 2")
    table = pd.DataFrame(described, columns=["sample", "first_row", "split", "label"], dtype=object)
    if not 2 <= (classes := table["label"].nunique()) <= MOST_CLASSES:
        raise JobError(f"expected 2 to {MOST_CLASSES} classes among the {len(table):,} samples, found {classes:,}")
    return Samples(list(channels.columns), arrays, table)


def sample_folds(table: pd.DataFrame, options: Options) -> tuple[list[Fold], str]:
    known = np.flatnonzero(table["label"].notna())
    if options.split:
        train, test = (known[table["split"].to_numpy()[known] == part] for part in (options.train, options.test))
        if not (len(train) and len(test)):
            absent = options.test if len(train) else options.train
            raise JobError(f"no labelled sample has {absent!r} in {options.split!r}; set --train and --test")
        return [(train, test)], f"{len(test):,} samples of {options.test}, after learning from {options.train}"
    labels, recordings = table["label"].to_numpy()[known], table["sample"].to_numpy()[known]
    if options.window is None:
        if (rarest := Counter(labels).most_common()[-1])[1] < options.folds:
            raise JobError(f"the class {rarest[0]!r} has {rarest[1]} samples, too few for {options.folds} folds")
        folds, over = make_folds(labels, options.folds, options.seed, stratify=True), "samples"
    # Neighbouring windows are alike, so they are held out together.
    elif len(set(recordings)) >= options.folds:
        folds, over = make_folds(labels, options.folds, options.seed, groups=recordings), "whole recordings"
    else:
        blocks = np.arange(len(known)) * options.folds // len(known)
        folds, over = make_folds(labels, options.folds, options.seed, groups=blocks), "runs of windows"
    return [(known[train], known[test]) for train, test in folds], f"{options.folds}-fold cross-validation over {over}"

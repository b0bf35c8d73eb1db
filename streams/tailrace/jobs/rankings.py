"""Reads a ranking of the same labels from each row, and the features beside it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.options import RankingOptions
from tailrace.jobs.tabular import feature_table
from tailrace.offline.preferences.ranks import positions
from tailrace.offline.saved.encoding import level

__all__ = ["Rankings", "read_rankings"]

MOST_LABELS = 100


@dataclass(frozen=True)
class Rankings:
    labels: list[str]
    ranks: NDArray[np.float64]
    features: pd.DataFrame


def read_rankings(data: Data, options: RankingOptions) -> Rankings:
    columns = [options.order] if options.order else data.select(options.ranks or options.scores)
    data = data.complete(*columns)
    data.require_rows(20)
    if options.order:
        labels, values = _from_lists(data, options.order)
    else:
        _check_labels(columns)
        labels, values = columns, data.matrix(columns) * (-1 if options.scores else 1)
    ranks = positions(values)
    if (ranks == ranks[0]).all():
        raise JobError(f"every row of {data.name} has the same ranking, so there is nothing to explain")
    return Rankings(labels, ranks, feature_table(data, options, used=columns))


def _check_labels(labels: list[str]) -> None:
    if len(labels) < 2:
        raise JobError(f"a ranking needs at least 2 labels, and there is only {labels}")
    at_most(len(labels), MOST_LABELS, "labels", "every pair of labels is compared")


def _from_lists(data: Data, column: str) -> tuple[list[str], NDArray[np.float64]]:
    orders = [[name for name in map(level, items) if name] for items in data.lists(column)]
    labels = sorted({label for order in orders for label in order})
    _check_labels(labels)
    index = {label: position for position, label in enumerate(labels)}
    values = np.full((len(orders), len(labels)), float(len(labels)))
    for row, order in enumerate(orders):
        if len(set(order)) < len(order):
            raise data.error(row, f"{column}: lists a label twice")
        values[row, [index[label] for label in order]] = np.arange(len(order))
    return labels, values

"""Finds a run: consecutive labelled events that hold nothing new, and so can be learned together."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, repeat, takewhile
from operator import countOf, itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from tailrace.core.errors import InvalidEvent
from tailrace.kinds.predict.events import Event, Features, Observation, Sample, category
from tailrace.kinds.predict.inputs import Inputs
from tailrace.kinds.predict.vocabulary import Classes, FeatureTypes
from tailrace.learners.arrays import Floats

_NUMBERS = list[int | float]


class Run(NamedTuple):
    samples: list[Sample]
    rows: list[Features]
    ys: list[float]
    names: list[str] | None
    table: Floats | None
    """The rows' values, if each row has a number for each of `names` and nothing else."""


def find_run(
    events: Sequence[Event],
    times: Sequence[int],
    inputs: Inputs,
    classes: Classes | None,
    is_label: Callable[[str], bool] | None,
) -> Run:
    """Return the run with which the events begin. `is_label` picks out the ids of events that came earlier."""
    types = inputs.types
    taken: Sequence[Any] = events
    if countOf(map(type, taken), Observation) < len(taken) or is_label:
        taken = list(takewhile(lambda event: type(event) is Observation and not _labels(event, is_label), taken))
    ys = [event.target for event in taken]
    if classes:
        ys = [None if target is None else classes.indices.get(category(target)) for target in ys]
    if None in ys:
        del ys[ys.index(None) :]
    rows = [event.features for event in taken[: len(ys)]]
    names = list(rows[0]) if rows else []
    table = _table(rows, names) if names and types.are_numbers(names) else None
    if table is None:
        rows = list(takewhile(lambda x: _is_usual(x, types), rows))
    calendars = [event.dated for event in taken] if inputs.leaves_calendar else repeat(False)
    samples = list(map(Sample, rows, times, calendars))
    return Run(samples, rows, ys[: len(rows)], None if table is None else names, table)


def _labels(event: Observation, is_label: Callable[[str], bool] | None) -> bool:
    return is_label is not None and event.id is not None and is_label(event.id)


def _table(rows: list[Features], names: list[str]) -> Floats | None:
    if countOf(map(len, rows), len(names)) == len(rows):
        with suppress(KeyError, msgspec.ValidationError):
            values = map(itemgetter(*names), rows)
            flat = list(chain.from_iterable(values) if len(names) > 1 else values)
            msgspec.convert(flat, _NUMBERS)  # The quickest way to rule out text and booleans.
            return np.fromiter(flat, np.float64, len(flat)).reshape(len(rows), -1)
    return None


def _is_usual(x: Features, types: FeatureTypes) -> bool:
    try:
        checked, new = types.check(x)
    except InvalidEvent:
        return False
    return checked is x and not new

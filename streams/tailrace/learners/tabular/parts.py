"""What each feature adds to one prediction, and to the model as a whole."""

import collections
from collections.abc import Callable

import numpy as np

from tailrace.learners.arrays import Floats
from tailrace.learners.tabular.encoder import Encoder, feature_of
from tailrace.learners.tabular.members import CONTEXT, HEAD
from tailrace.learners.tabular.window import Window

RECENT = "(recent targets)"
"""Stands for what the model makes of the latest targets, and of how far the stream has come."""
USUAL_ROWS, MOST_ANSWERS, MOST_SWAPS = 24, 1000, 4000
ROUGH_PAIRS = 64


def explain(
    answer: Callable[[Floats, Floats], float], cells: Floats, row: Floats, encoder: Encoder, window: Window
) -> dict[str, float]:
    """Estimate Shapley values (Štrumbelj and Kononenko, "Explaining Prediction Models...", 2014).

    Rows of the window are turned into this one, a feature at a time. Each feature is credited with what its turn
    changes in the `answer`. A usual row has none of this event's terms in the sparse model.
    """
    columns = _columns(encoder)
    own = dict(zip(cells[HEAD::2].tolist(), cells[HEAD + 1 :: 2].tolist(), strict=True))
    pairs: dict[str, list[float]] = collections.defaultdict(list)
    for term, slot in encoder.slots.items():
        if slot in own:
            pairs[feature_of(term)] += slot, own[slot]
    names, draw = list(columns | pairs), np.random.default_rng(0)
    parts, count = dict.fromkeys(names, 0.0), min(max(MOST_ANSWERS // len(names), 2), USUAL_ROWS)
    # Rows that are spread evenly over the targets' range stand for the window better than random ones.
    by_target = window.targets[: window.filled].argsort(kind="stable")
    for index, place in enumerate(by_target[(2 * np.arange(count) + 1) * window.filled // (2 * count)]):
        # Each order is followed by its reverse, which cancels much of its luck.
        names = names[::-1] if index % 2 else [names[at] for at in draw.permutation(len(names))]
        mixed_cells, mixed_row = cells[:HEAD].copy(), window.columns[:, place].copy()
        # The stream's first rows had no recent targets.
        np.copyto(mixed_row[:CONTEXT], row[:CONTEXT], where=np.isnan(mixed_row[:CONTEXT]))
        mixed_cells[0] = mixed_row[CONTEXT - 1]
        before = answer(mixed_cells, mixed_row)
        for name in names:
            mixed_cells, mixed_row[columns[name]] = np.append(mixed_cells, pairs[name]), row[columns[name]]
            if name == RECENT:
                mixed_cells[0] = cells[0]
            after = answer(mixed_cells, mixed_row)
            parts[name] += (after - before) / count
            before = after
    return _largest_first(parts)


def importance(
    answer: Callable[[Floats, Floats], Floats], head: Floats, encoder: Encoder, window: Window, rough: bool
) -> dict[str, float]:
    """Share out how far answers move when a feature takes another row's value (Jansen's total effects, 1999).

    What the trees' splits have gained would be cheaper, but credits noise that they have fitted.
    """
    columns, moved = _columns(encoder), collections.defaultdict[str, float](float)
    pairs = MOST_SWAPS // (len(columns) + 1)
    for pair in np.random.default_rng(0).integers(window.filled, size=(min(pairs, ROUGH_PAIRS) if rough else pairs, 2)):
        row, other = window.columns[:, pair].T.copy()
        # The stream's first rows had no recent targets.
        if not np.isnan(row[:CONTEXT] + other[:CONTEXT]).any():
            usual = answer(np.append(row[CONTEXT - 1], head[1:]), row)
            for name, own in columns.items():
                mixed = row.copy()
                mixed[own] = other[own]
                moved[name] += float(((answer(np.append(mixed[CONTEXT - 1], head[1:]), mixed) - usual) ** 2).sum())
    total = sum(moved.values())
    return _largest_first({name: each / total for name, each in moved.items()}) if total else {}


def _columns(encoder: Encoder) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = collections.defaultdict(list, {RECENT: list(range(CONTEXT))})
    for term, column in encoder.columns.items():
        columns[feature_of(term)].append(column)
    return columns


def _largest_first(parts: dict[str, float]) -> dict[str, float]:
    return {name: part for name, part in sorted(parts.items(), key=lambda each: -abs(each[1])) if part}

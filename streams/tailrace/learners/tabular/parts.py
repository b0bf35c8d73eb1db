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
USUAL_ROWS, MOST_ANSWERS = 24, 1000


def explain(
    answer: Callable[[Floats, Floats], float], cells: Floats, row: Floats, encoder: Encoder, window: Window
) -> dict[str, float]:
    """Estimate Shapley values (Štrumbelj and Kononenko, "Explaining Prediction Models...", 2014).

    Rows of the window are turned into this one, a feature at a time. Each feature is credited with what its turn
    changes in the `answer`. A usual row has none of this event's terms in the sparse model.
    """
    columns: dict[str, list[int]] = collections.defaultdict(list, {RECENT: list(range(CONTEXT))})
    for term, column in encoder.columns.items():
        columns[feature_of(term)].append(column)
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


def importance(encoder: Encoder, gains: Floats) -> dict[str, float]:
    """Share out what the trees' recent splits have gained."""
    shares: dict[str, float] = collections.defaultdict(float, {RECENT: sum(gains[:CONTEXT].tolist())})
    for term, column in encoder.columns.items():
        shares[feature_of(term)] += gains.item(column)
    total = sum(shares.values())
    return _largest_first({name: share / total for name, share in shares.items()}) if total else {}


def _largest_first(parts: dict[str, float]) -> dict[str, float]:
    return {name: part for name, part in sorted(parts.items(), key=lambda each: -abs(each[1])) if part}

"""Makes several of ISGD's lists in one pass over the item vectors.

A list is owed for a moment that has passed, so the backlog keeps the taste and the filters of that moment, and the
earlier vector of each item that has learned since.
"""

from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.simd import LANES, aligned_zeros, dots
from tailrace.learners.arrays import Array
from tailrace.learners.recommend.factors import Chain, closeness_of
from tailrace.learners.recommend.selection import Lists, best_allowed, shorten

_MOST_CHANGES = 160
_LISTS, _CHANGES, _MADE = range(3)


class Backlog(NamedTuple):
    """Each list that is owed has a column of `tastes` and of `products`, and a row of `barred`."""

    counts: Array
    tastes: Array
    barred: Array
    changes_before: Array
    products: Array
    changed_items: Array
    earlier_vectors: Array


@kernel
def new_backlog(chain: Chain) -> Backlog:
    items, width = chain.items.shape
    return Backlog(
        np.zeros(3, np.int64),
        aligned_zeros(width, LANES),
        np.empty((LANES, items), np.bool_),
        np.empty(LANES, np.int64),
        aligned_zeros(items + _MOST_CHANGES, LANES),
        np.empty(_MOST_CHANGES, np.int64),
        np.empty((_MOST_CHANGES, width), np.float32),
    )


@kernel
def note_item(backlog: Backlog, chain: Chain, item: int) -> None:
    """Keep an item's vector, which is about to learn."""
    change = backlog.counts[_CHANGES]
    backlog.counts[_CHANGES] += 1
    backlog.changed_items[change] = item
    _copy(chain.items[item], backlog.earlier_vectors[change])


@kernel
def defer_list(backlog: Backlog, chain: Chain, user: int, marks: Array, stamp: int) -> None:
    owed = backlog.counts[_LISTS]
    backlog.counts[_LISTS] += 1
    backlog.changes_before[owed] = backlog.counts[_CHANGES]
    _copy(chain.users[user], backlog.tastes[:, owed])
    barred = backlog.barred[owed]
    for item in range(len(barred)):
        barred[item] = marks[item] >= stamp


@kernel
def is_full(backlog: Backlog) -> bool:
    return bool(backlog.counts[_LISTS] == LANES or backlog.counts[_CHANGES] == _MOST_CHANGES)


@kernel
def make_lists(backlog: Backlog, chain: Chain, lists: Lists) -> None:
    """Write what is owed to the next rows of `lists`, and empty the backlog."""
    counts, tastes, barred, changes_before, products, changed_items, earlier_vectors = backlog
    (items, width), rate = chain.items.shape, chain.recipe.boosting_rate
    for item in range(items if counts[_LISTS] else 0):
        dots(chain.items, item * width, tastes, 0, products, item * LANES)
    for change in range(counts[_CHANGES]):
        dots(earlier_vectors, change * width, tastes, 0, products, (items + change) * LANES)
    scores = np.empty(items)
    for owed in range(counts[_LISTS]):
        for item in range(items):
            scores[item] = closeness_of(products[item, owed], rate)
        # Backwards, so that of an item's several changes the first one after this list stands.
        for change in range(counts[_CHANGES] - 1, changes_before[owed] - 1, -1):
            scores[changed_items[change]] = closeness_of(products[items + change, owed], rate)
        rows, kept = best_allowed(scores, barred[owed], 1, lists.rows.shape[1])
        shorten(kept)
        made = counts[_MADE] + owed
        lists.lengths[made] = len(rows)
        _copy(rows, lists.rows[made])
        _copy(kept, lists.scores[made])
    counts[_MADE] += counts[_LISTS]
    counts[_LISTS] = counts[_CHANGES] = 0


@kernel
def _copy(source: Array, target: Array) -> None:
    """Assigning to a slice takes seconds to compile."""
    for at in range(len(source)):
        target[at] = source[at]

"""The candidates for one list: signals vote for items, and those with the most votes go on to be ranked."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Array, with_rows

WIDTH = 128
"""The columns of a table of features. Column 0 takes what is written about items that are not candidates."""
_POPULAR_VOTES = np.float32(2.4)
_BUCKETS = 512

Ballot = tuple[Array, Array]
"""Items and the votes for them. An item may appear more than once."""


class Shortlist:
    """Holds `items`, the candidates, and `columns`, which gives each item's column or 0. Nothing here is learned."""

    def __init__(self) -> None:
        self.items = np.zeros(0, np.int32)
        self.columns = np.zeros(0, np.uint8)
        self._totals = np.zeros(0, np.float32)

    def make_room(self, item: int) -> None:
        self.columns, self._totals = with_rows(self.columns, item + 1), with_rows(self._totals, item + 1)

    def elect(self, popular: Array, related: Ballot, own: Ballot, marks: Array, stamp: int) -> None:
        """Choose among the popular items, which are in order, and those that are voted for."""
        self.items = _elect(popular, *related, *own, marks, stamp, self._totals, self.items, self.columns)


@kernel
def _tally(items: Array, votes: Array, totals: Array, nominees: Array, count: int) -> int:
    for position in range(len(items)):
        item = np.uint32(items[position])
        # Written always and kept only if new: a branch here would be mispredicted half the time.
        nominees[count] = item
        count += totals[item] == 0
        totals[item] += votes[position] + np.float32(1e-9)
    return count


@kernel
def _elect(
    popular: Array,
    related: Array,
    related_votes: Array,
    own: Array,
    own_votes: Array,
    marks: Array,
    stamp: int,
    totals: Array,
    outgoing: Array,
    columns: Array,
) -> Array:
    nominees = np.empty(len(popular) + len(related) + len(own), np.int32)
    count = _tally(popular, _POPULAR_VOTES / np.arange(4, len(popular) + 4).astype(np.float32), totals, nominees, 0)
    count = _tally(related, related_votes, totals, nominees, count)
    count = _tally(own, own_votes, totals, nominees, count)
    elected = _most_voted(nominees[:count], totals, marks, stamp)
    for item in outgoing:
        columns[item] = 0
    for position in range(len(elected)):
        columns[elected[position]] = position + 1
    return elected


@kernel
def _most_voted(nominees: Array, totals: Array, marks: Array, stamp: int) -> Array:
    """Select by a histogram, in linear time, and clear the totals. A float's top bits are its logarithm."""
    bits = totals.view(np.int32)
    buckets = np.empty(len(nominees), np.int32)
    sizes = np.zeros(_BUCKETS, np.int32)
    for position in range(len(nominees)):
        item = np.uint32(nominees[position])
        bucket = min(max((bits[item] >> 19) - (107 << 4), 1), _BUCKETS - 1) * (marks[item] < stamp)
        buckets[position] = bucket
        sizes[bucket] += 1
        bits[item] = 0
    cut, room = _BUCKETS - 1, WIDTH - 1
    while cut > 1 and sizes[cut] < room:
        room -= sizes[cut]
        cut -= 1
    elected = np.empty(WIDTH, np.int32)
    count = 0
    for position in range(len(nominees)):
        at_cut = buckets[position] == cut
        elected[count] = nominees[position]
        count += (buckets[position] > cut) | (at_cut & (room > 0))
        room -= at_cut
    return elected[:count]

"""Decayed counts of which items occur near which, in one user's history."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array, with_rows
from tailrace.learners.recommend.selection import Ranked, best_allowed
from tailrace.learners.recommend.shortlist import Ballot

_KEPT = 128
_REACH = 12
_NEXT, _AROUND = 0, 1
_DECAY = np.float32(0.997)
# By distance in the history. One count is of what comes right after an item, the other of what is near on either side.
_NEXT_WEIGHTS = (0.5 ** np.arange(_REACH)).astype(np.float32)
_AROUND_WEIGHTS = (0.9 ** np.arange(_REACH)).astype(np.float32)
_PRIOR_EVENTS = np.float32(2)
_SCALE = np.float32(200)


class Neighbours:
    """Each item keeps a fixed number of neighbours; a newcomer replaces the weakest.

    Counts decay with the item's own events, so a rare item keeps what little is known of it.
    """

    FEATURES = 8
    _TABLES = ("others", "counts", "events", "checked")

    def __init__(self) -> None:
        self.others = np.zeros((0, _KEPT), np.int32)
        self.counts = np.zeros((0, 2, _KEPT), np.float32)
        self.events = np.zeros(0, np.float32)
        self.checked = np.zeros(0, np.int64)
        """The tick at which each row was last written. A neighbour born later is another item in the same row."""

    def reset_item(self, item: int) -> None:
        for name in self._TABLES:
            table = with_rows(getattr(self, name), item + 1)
            table[item] = -1 if name == "others" else 0
            setattr(self, name, table)

    def learn(self, recent: Array, item: int, weight: float, tick: int, born: Array, evicted_at: int) -> None:
        _learn(self.others, self.counts, self.events, self.checked, born, evicted_at, recent, item, weight, tick)

    def nominate(self, recent: Array, born: Array, evicted_at: int) -> Ballot:
        """Return the neighbours of the recent items, in a block of the same length for each."""
        return _nominate(self.others, self.counts, self.events, self.checked, born, evicted_at, recent)

    def describe(self, recent: Array, ballot: Ballot, columns: Array, features: Array) -> None:
        _describe(self.counts, self.events, recent, *ballot, columns, features)

    def alike(self, item: int, born: Array, marks: Array, stamp: int, n: int) -> Ranked:
        """Rank an item's neighbours by their count, scaled down by how common both items are."""
        others = self.others[item]
        held = (others >= 0) & (born[others] <= self.checked[item])
        others = others[held]
        commonness = np.sqrt((self.events[item] + _PRIOR_EVENTS) * (self.events[others] + _PRIOR_EVENTS))
        places, scores = best_allowed(
            (self.counts[item, _AROUND, held] / commonness).astype(float), marks[others], stamp, n
        )
        return others[places], scores

    def state(self, items: int) -> State:
        return {name: getattr(self, name)[:items] for name in self._TABLES}

    def restore(self, state: State) -> None:
        for name in self._TABLES:
            setattr(self, name, state[name])


@kernel
def _place_for(others: Array, counts: Array, item: int, other: int) -> int:
    """Return where `other` stands among an item's neighbours, giving it the weakest one's place if need be."""
    found = np.int32(-1)
    for place in range(_KEPT):
        found = max(found, np.int32(place if others[item, place] == other else -1))
    if found >= 0:
        return int(found)
    # Positive floats order as their bits do, so one integer minimum finds the strength and the place together.
    weakest = np.int32(0x7FFFFFFF)
    for place in range(_KEPT):
        strength = np.float32(counts[item, _NEXT, place] + counts[item, _AROUND, place]).view(np.int32)
        weakest = min(weakest, np.int32(strength & -_KEPT | place))
    place = int(weakest & (_KEPT - 1))
    others[item, place] = other
    counts[item, _NEXT, place] = counts[item, _AROUND, place] = 0
    return place


@kernel
def _drop_evicted(others: Array, counts: Array, item: int, checked: int, born: Array) -> None:
    for place in range(_KEPT):
        if others[item, place] >= 0 and born[others[item, place]] > checked:
            others[item, place] = -1
            counts[item, _NEXT, place] = counts[item, _AROUND, place] = 0


@kernel
def _learn(
    others: Array,
    counts: Array,
    events: Array,
    checked: Array,
    born: Array,
    evicted_at: int,
    recent: Array,
    item: int,
    weight: float,
    tick: int,
) -> None:
    for distance in range(-1, min(len(recent), _REACH)):
        written = item if distance < 0 else recent[distance]
        if checked[written] < evicted_at:
            _drop_evicted(others, counts, written, checked[written], born)
        checked[written] = tick
    events[item] = events[item] * _DECAY + weight
    for place in range(_KEPT):
        counts[item, _NEXT, place] *= _DECAY
        counts[item, _AROUND, place] *= _DECAY
    for distance in range(min(len(recent), _REACH)):
        earlier = recent[distance]
        if earlier != item:
            place = _place_for(others, counts, earlier, item)
            counts[earlier, _NEXT, place] += weight * _NEXT_WEIGHTS[distance]
            counts[earlier, _AROUND, place] += weight * _AROUND_WEIGHTS[distance]
            counts[item, _AROUND, _place_for(others, counts, item, earlier)] += weight * _AROUND_WEIGHTS[distance] / 2


@kernel
def _nominate(
    others: Array, counts: Array, events: Array, checked: Array, born: Array, evicted_at: int, recent: Array
) -> Ballot:
    """An empty place is a vote of 0 for the recent item itself."""
    reach = min(len(recent), _REACH)
    items, votes = np.empty((reach, _KEPT), np.int32), np.empty((reach, _KEPT), np.float32)
    for distance in range(reach):
        item = recent[distance]
        share = np.float32(1) / (events[item] + _PRIOR_EVENTS)
        next_weight, around_weight = (
            share * _NEXT_WEIGHTS[distance],
            share * _AROUND_WEIGHTS[distance] * np.float32(0.3),
        )
        for place in range(_KEPT):
            items[distance, place] = others[item, place] if others[item, place] >= 0 else item
            votes[distance, place] = (
                next_weight * counts[item, _NEXT, place] + around_weight * counts[item, _AROUND, place]
            )
        if checked[item] < evicted_at:
            for place in range(_KEPT):
                if born[items[distance, place]] > checked[item]:
                    items[distance, place], votes[distance, place] = item, 0
    return items.reshape(-1), votes.reshape(-1)


@kernel
def _describe(
    counts: Array, events: Array, recent: Array, items: Array, votes: Array, columns: Array, features: Array
) -> None:
    for distance in range(len(items) // _KEPT):
        item = recent[distance]
        share = _SCALE / (events[item] + _PRIOR_EVENTS)
        next_weight, around_weight = share * _NEXT_WEIGHTS[distance], share * _AROUND_WEIGHTS[distance]
        block, block_votes = items[distance * _KEPT :], votes[distance * _KEPT :]
        for place in range(_KEPT):
            column = columns[np.uint32(block[place])] * (block_votes[place] > 0)
            features[0, column] += next_weight * counts[item, _NEXT, place]
            features[1, column] += around_weight * counts[item, _AROUND, place]
            features[2, column] += _AROUND_WEIGHTS[distance]
            if distance < 2:
                features[3 + 2 * distance, column] = share * counts[item, _NEXT, place]
                features[4 + 2 * distance, column] = share * counts[item, _AROUND, place]
    if len(items):
        features[7] = events[recent[0]] / 4

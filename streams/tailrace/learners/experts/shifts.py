"""Noticing that an author's recent work lies in other areas than their earlier work."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.state import State
from tailrace.learners.arrays import Array, Table
from tailrace.learners.experts.areas import Area, describe
from tailrace.learners.experts.hierarchy import Hierarchy

_LEVELS = 2
_LOOK_BACK = 10
"""How many times the recent publications the earlier ones may number."""
_FALSE_ALARMS = 0.01
"""Divided by the author's number of publications, so that a busy author is not flagged for being tested often."""


class Shift(NamedTuple):
    author: str
    left: list[Area]
    entered: list[Area]
    before: float
    """The share of the earlier publications that lie in the areas entered."""
    after: float
    """The same share of the recent ones."""
    earlier: int
    recent: int


class ShiftWatch:
    """Compares an author's last few publications with those before, both placed in today's hierarchy."""

    def __init__(self) -> None:
        # For each author, the first row that counts. An alert moves it on, so that a shift is told once.
        self._since = Table([("row", "i8")])

    def check(self, hierarchy: Hierarchy, row: int, window: int, least_moved: float) -> list[Shift]:
        """Test the authors of the publication just placed, over `window` recent ones and over twice as many."""
        network = hierarchy.network
        self._since.extend(network.attributes.size - self._since.size)
        tables = network.publications.data, network.links.data, network.attributes.data, self._since.data
        shifts: dict[int, Shift] = {}
        for author, level, recent, rows in _suspects(*tables, hierarchy.paths.data, row, window, float(least_moved)):
            if author in shifts:
                continue
            if shift := _confirm(hierarchy, author, hierarchy.paths.data[rows, level].tolist(), recent):
                self._since.data["row"][author] = rows[:recent].min()
                shifts[author] = shift
        return list(shifts.values())

    def follow_compaction(self, kept: Array) -> None:
        self._since.used["row"] = np.searchsorted(kept, self._since.used["row"])

    def state(self) -> State:
        return self._since.state()

    def restore(self, state: State) -> None:
        self._since.restore(state)


def _confirm(hierarchy: Hierarchy, author: int, slots: list[int], recent: int) -> Shift | None:
    """Apply Fisher's exact test to the areas that gained, allowing for their having been picked afterwards."""
    earlier = len(slots) - recent
    now, then = Counter(slots[:recent]), Counter(slots[recent:])
    gains = {slot: now[slot] / recent - then[slot] / earlier for slot in slots}
    entered = sorted((slot for slot in gains if gains[slot] > 0), key=lambda slot: -gains[slot])
    left = sorted((slot for slot in gains if gains[slot] < 0), key=lambda slot: gains[slot])
    inside_now, inside_then = sum(now[slot] for slot in entered), sum(then[slot] for slot in entered)
    inside, outside = inside_now + inside_then, len(slots) - inside_now - inside_then
    ways = sum(math.comb(inside, k) * math.comb(outside, recent - k) for k in range(inside_now, recent + 1))
    chance = ways * math.comb(len(gains), len(entered)) / math.comb(len(slots), recent)
    if chance > _FALSE_ALARMS / hierarchy.network.uses(author):
        return None
    areas = ([describe(hierarchy, slot) for slot in slots] for slots in (left, entered))
    name = hierarchy.network.names[author]
    return Shift(name, next(areas), next(areas), inside_then / earlier, inside_now / recent, earlier, recent)


@kernel
def _suspects(
    publications: Array,
    links: Array,
    attributes: Array,
    since: Array,
    paths: Array,
    row: int,
    window: int,
    least_moved: float,
) -> list[tuple[int, int, int, Array]]:
    """List the authors of whose work enough has moved, with the level, the number of recent rows, and the rows."""
    suspects = []
    for position in range(publications[row]["start"], publications[row]["topics"]):
        author = links[position]["attribute"]
        if attributes[author]["uses"] < 3 * window:
            continue
        rows = _history(publications, links, position, since[author]["row"], (2 + _LOOK_BACK) * window)
        # A publication that arrives late says nothing about what its author does now.
        if rows[0] != row:
            continue
        for level in range(min(_LEVELS, paths.shape[1])):
            for recent in (window, 2 * window):
                if len(rows) >= recent + 2 * window and _moved(paths[:, level], rows, recent) >= least_moved:
                    suspects.append((author, level, recent, rows))
    return suspects


@kernel
def _history(publications: Array, links: Array, position: int, first_row: int, limit: int) -> Array:
    """Return an author's last learned rows, newest in time first."""
    rows, found = np.empty(limit, np.int64), 0
    while position >= 0 and found < limit and links[position]["row"] >= first_row:
        row = links[position]["row"]
        position = links[position]["older"]
        if publications[row]["alive"]:
            place = found
            while place and publications[rows[place - 1]]["time"] < publications[row]["time"]:
                rows[place] = rows[place - 1]
                place -= 1
            rows[place] = row
            found += 1
    return rows[:found]


@kernel
def _moved(slots: Array, rows: Array, recent: int) -> float:
    """Return the total variation distance between the areas of the first `recent` rows and the rest."""
    kept = 0.0
    for row in rows[:recent]:
        now = then = 0
        for other in rows[:recent]:
            now += slots[other] == slots[row]
        for other in rows[recent:]:
            then += slots[other] == slots[row]
        kept += min(1 / recent, then / now / (len(rows) - recent))
    return 1 - kept + 1e-9

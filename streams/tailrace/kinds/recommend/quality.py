"""Hit rates and coverage, over the whole stream and lately."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import chain

from tailrace.core.state import State
from tailrace.learners.plain import Plain
from tailrace.learners.recommend.selection import MISS
from tailrace.sdk.outputs import Mean

CUTOFFS = (1, 10, 20)
BLOCKS_PER_WINDOW = 10
_POPULAR = MISS + 1
_VISIT_METRICS = ("visit_hit_rate@20", "popular_visit_hit_rate@20", "own_visit_hit_rate@20")

Places = tuple[int, int]
"""An item's place in the model's list before its event, and in the popular one."""
VisitHits = Sequence[int]
"""Whether an item was in the model's list as its visit began, in the popular one, and in the user's own."""


class HitRates:
    """Counts how often the item stood in each place of the model's list and of the popular one, block by block."""

    def __init__(self, window: int) -> None:
        self.block_size = window // BLOCKS_PER_WINDOW
        self.scored = 0
        self._open = [0] * (2 * _POPULAR)
        self._closed = [0] * (2 * _POPULAR)
        self._blocks: deque[list[int]] = deque(maxlen=BLOCKS_PER_WINDOW)

    def add(self, place: int, popular_place: int) -> float | None:
        """Count a scored event. If it ends a block, return that block's hit rate at 20."""
        block = self._open
        block[place] += 1
        block[_POPULAR + popular_place] += 1
        self.scored += 1
        if self.scored % self.block_size:
            return None
        self._blocks.append(block)
        self._closed = _total([self._closed, block])
        self._open = [0] * len(block)
        return 1 - block[MISS] / self.block_size

    def room(self) -> int:
        """Count the scored events that can be added without ending a block."""
        return self.block_size - 1 - self.scored % self.block_size

    def add_many(self, places: list[list[int]]) -> list[tuple[int, float]]:
        """Count rows of two places. Return the number of each row that ends a block, with what `add` gives for it."""
        return [(row, rate) for row, pair in enumerate(places) if (rate := self.add(*pair)) is not None]

    def overall(self) -> dict[str, Mean]:
        return _rates(_total([self._closed, self._open]))

    def lately(self) -> dict[str, Mean]:
        return _rates(_total([*self._blocks, self._open]))

    def state(self) -> State:
        return {"scored": self.scored, "open": self._open, "closed": self._closed, "blocks": list(self._blocks)}

    def restore(self, state: State) -> None:
        self.scored, self._open, self._closed = state["scored"], list(state["open"]), state["closed"]
        self._blocks.extend(state["blocks"])


def _total(blocks: Iterable[list[int]]) -> list[int]:
    return [sum(counts) for counts in zip(*blocks, strict=True)]


def _rates(counts: list[int]) -> dict[str, Mean]:
    scored = sum(counts[:_POPULAR])
    return {
        f"{prefix}hit_rate@{cutoff}": Mean(sum(counts[start : start + cutoff]), scored)
        for prefix, start in (("", 0), ("popular_", _POPULAR))
        for cutoff in CUTOFFS
    }


class VisitHitRates(Plain):
    """Counts the events of returning visits, and then the hits of each list, block by block."""

    def __init__(self, window: int) -> None:
        self._block_size = window // BLOCKS_PER_WINDOW
        self.open = [0, 0, 0, 0]
        self.closed = [0, 0, 0, 0]
        self.blocks: list[list[int]] = []

    def add(self, hits: VisitHits) -> None:
        events, model, popular, own = self.open
        self.open = [events + 1, model + hits[0], popular + hits[1], own + hits[2]]
        if events + 1 == self._block_size:
            self.blocks = [*self.blocks[1 - BLOCKS_PER_WINDOW :], self.open]
            self.closed, self.open = _total([self.closed, self.open]), [0, 0, 0, 0]

    def rates(self, lately: bool) -> dict[str, Mean]:
        events, *hits = _total([*(self.blocks if lately else [self.closed]), self.open])
        return {name: Mean(count, events) for name, count in zip(_VISIT_METRICS, hits, strict=True)}


class Scorecard:
    """Both kinds of hit rate."""

    def __init__(self, window: int) -> None:
        self.events = HitRates(window)
        self.visits = VisitHitRates(window)

    def add(self, places: Places | None, hits: VisitHits | None) -> float | None:
        """Return what `HitRates.add` does."""
        if hits is not None:
            self.visits.add(hits)
        return None if places is None else self.events.add(*places)

    def overall(self) -> dict[str, Mean]:
        return self.visits.rates(lately=False) | self.events.overall()

    def lately(self) -> dict[str, Mean]:
        return self.visits.rates(lately=True) | self.events.lately()

    def state(self) -> State:
        return self.events.state() | {"visits": self.visits.state()}

    def restore(self, state: State) -> None:
        self.events.restore(state)
        self.visits.restore(state.get("visits", {}))


class Coverage:
    """The distinct items in the lists of the last whole window, or of the first while it fills."""

    def __init__(self) -> None:
        self._shown: dict[str, None] = {}
        self._last_window: int | None = None

    def add(self, *lists: list[str]) -> None:
        self._shown.update(dict.fromkeys(chain.from_iterable([items[:MISS] for items in lists])))

    def end_window(self) -> None:
        self._last_window = len(self._shown)
        self._shown = {}

    def share_of(self, available: int) -> Mean:
        return Mean(min(len(self._shown) if self._last_window is None else self._last_window, available), available)

    def state(self) -> State:
        return {"shown": list(self._shown), "last_window": self._last_window}

    def restore(self, state: State) -> None:
        self._shown, self._last_window = dict.fromkeys(state["shown"]), state["last_window"]

"""Hit rates and coverage, over the whole stream and lately."""

from collections import deque
from collections.abc import Iterable
from itertools import chain

from tailrace.core.state import State
from tailrace.learners.recommend.selection import MISS
from tailrace.sdk.outputs import Mean

CUTOFFS = (1, 10, 20)
BLOCKS_PER_WINDOW = 10
_POPULAR = MISS + 1


class HitRates:
    """Counts how often the item stood in each place of the model's list and of the popular one, block by block."""

    def __init__(self, window: int) -> None:
        self.block_size = window // BLOCKS_PER_WINDOW
        self._scored = 0
        self._open = [0] * (2 * _POPULAR)
        self._closed = [0] * (2 * _POPULAR)
        self._blocks: deque[list[int]] = deque(maxlen=BLOCKS_PER_WINDOW)

    def add(self, place: int, popular_place: int) -> float | None:
        """Count a scored event. If it ends a block, return that block's hit rate at 20."""
        block = self._open
        block[place] += 1
        block[_POPULAR + popular_place] += 1
        self._scored += 1
        if self._scored % self.block_size:
            return None
        self._blocks.append(block)
        self._closed = _total([self._closed, block])
        self._open = [0] * len(block)
        return 1 - block[MISS] / self.block_size

    def room(self) -> int:
        """Count the scored events that can be added without ending a block."""
        return self.block_size - 1 - self._scored % self.block_size

    def add_many(self, places: list[list[int]]) -> None:
        """Count rows of two places, for which there is `room`."""
        block = self._open
        for place, popular_place in places:
            block[place] += 1
            block[_POPULAR + popular_place] += 1
        self._scored += len(places)

    def overall(self) -> dict[str, Mean]:
        return _rates(_total([self._closed, self._open]))

    def lately(self) -> dict[str, Mean]:
        return _rates(_total([*self._blocks, self._open]))

    def state(self) -> State:
        return {"scored": self._scored, "open": self._open, "closed": self._closed, "blocks": list(self._blocks)}

    def restore(self, state: State) -> None:
        self._scored, self._open, self._closed = state["scored"], list(state["open"]), state["closed"]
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

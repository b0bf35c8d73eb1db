"""Tunes ISGD's learning rate and regularisation by replaying each window of events under other values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tailrace.core.state import State
from tailrace.learners.arrays import Array, with_rows
from tailrace.learners.recommend.factors import Factors, Recipe
from tailrace.learners.tuning import NelderMead, Range

TUNABLE = ("learning_rate", "regularization")
_WINDOW = 2000
_ROUNDS_KEPT = 100


class SavedRows:
    """The vectors that a window touched, as they were before it. Copying these is cheap; copying a model is not."""

    def __init__(self, width: int) -> None:
        self._vectors = np.zeros((0, width), np.float32)
        self._positions: dict[int, int] = {}
        self._count = 0

    @property
    def vectors(self) -> Array:
        return self._vectors[: self._count]

    def position(self, row: int, table: Array) -> int:
        if row not in self._positions:
            self._vectors = with_rows(self._vectors, self._count + 1)
            self._vectors[self._count] = table[row]
            self._positions[row] = self._count
            self._count += 1
        return self._positions[row]

    def release(self, row: int) -> int | None:
        """The row is no longer this id's. Return the position that it had."""
        return self._positions.pop(row, None)

    def clear(self) -> None:
        self._positions, self._count = {}, 0

    def state(self) -> State:
        return {"vectors": self.vectors, "rows": list(self._positions), "positions": list(self._positions.values())}

    def restore(self, state: State) -> None:
        self._vectors, self._count = state["vectors"], len(state["vectors"])
        self._positions = dict(zip(state["rows"], state["positions"], strict=True))


class Tuner:
    """Runs a Nelder-Mead search, one round a window. The live model learns the next window with the best values.

    A search that has converged rests until `restart`, or until the stream has doubled in length.
    """

    def __init__(self, factors: Factors, ranges: Mapping[str, Range], repeats: bool) -> None:
        for name, span in ranges.items():
            if name not in TUNABLE:
                raise ValueError(f"cannot tune {name!r}; expected {' or '.join(TUNABLE)}")
            if span.low < 0 or span.high > 1:
                raise ValueError(f"the range of {name} must lie between 0 and 1")
        self._factors = factors
        self._ranges = {name: ranges[name] for name in TUNABLE if name in ranges}
        self._repeats = repeats
        self._search = NelderMead([span.position(getattr(factors.recipe, name)) for name, span in self._ranges.items()])
        self.users, self.items = SavedRows(factors.users.shape[1]), SavedRows(factors.items.shape[1])
        self._events: list[list[float]] = []
        self._rounds: list[dict[str, Any]] = []
        self._resting_until = 0
        factors.recipe = self._recipe(self._search.best)

    def watch(self, user: int, item: int, weight: float, tick: int) -> None:
        """Note an event that the factors are about to learn."""
        if tick < self._resting_until:
            return
        if self._resting_until:
            self.restart()
        if len(self._events) == _WINDOW:
            self._end_round(tick)
            if self._resting_until:
                return
        saved = self.users.position(user, self._factors.users), self.items.position(item, self._factors.items)
        self._events.append([*saved, float(weight)])

    def calm_events(self, tick: int) -> int:
        """Count the events after `tick` that are sure to come before a round or a rest ends."""
        return max(self._resting_until - tick - 1, 0) if self._resting_until else _WINDOW - len(self._events)

    def restart(self) -> None:
        self._search.restart()
        self._resting_until = 0

    def erase_user(self, user: int) -> None:
        position = self.users.release(user)
        if position is not None:
            self.users.vectors[position] = 0
            self._events = [event for event in self._events if event[0] != position]

    def report(self) -> dict[str, Any]:
        return {
            "settings": self._values(self._search.best),
            "converged": self._search.converged,
            "history": self._rounds,
        }

    def state(self) -> State:
        return {
            "search": self._search.state(),
            "users": self.users.state(),
            "items": self.items.state(),
            "events": self._events,
            "rounds": self._rounds,
            "resting_until": self._resting_until,
        }

    def restore(self, state: State) -> None:
        self._search.restore(state["search"])
        self.users.restore(state["users"])
        self.items.restore(state["items"])
        self._events, self._rounds, self._resting_until = list(state["events"]), state["rounds"], state["resting_until"]

    def _end_round(self, tick: int) -> None:
        events = np.array(self._events)
        losses = [
            self._factors.trial(
                self._recipe(point), self.users.vectors, self.items.vectors, events, tick, self._repeats
            )
            for point in self._search.ask()
        ]
        winner = self._search.tell(losses)[0]
        self._factors.recipe = self._recipe(self._search.best)
        finished = {"events": tick - 1, "loss": losses[winner], "settings": self._values(self._search.best)}
        self._rounds = [*self._rounds, finished][-_ROUNDS_KEPT:]
        self._events = []
        self.users.clear()
        self.items.clear()
        if self._search.converged:
            self._resting_until = 2 * tick

    def _values(self, point: list[float]) -> dict[str, Any]:
        return {name: float(span.value(at)) for (name, span), at in zip(self._ranges.items(), point, strict=True)}

    def _recipe(self, point: list[float]) -> Recipe:
        return self._factors.recipe._replace(**self._values(point))

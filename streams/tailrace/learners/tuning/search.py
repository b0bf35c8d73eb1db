"""A search over named settings, and what it has found so far."""

from collections.abc import Mapping, Sequence
from typing import Any

from tailrace.core.state import State
from tailrace.learners.plain import Plain
from tailrace.learners.tuning.ranges import Range
from tailrace.learners.tuning.simplex import NelderMead

HISTORY = 200
"""How many of the latest rounds are remembered."""
STEP = 0.4
Settings = dict[str, float]


class Search(Plain):
    """Speaks for a `NelderMead` in the settings' own names and units, and keeps its history."""

    def __init__(self, ranges: Mapping[str, Range], start: Mapping[str, float]) -> None:
        self.ranges = ranges
        self.simplex = NelderMead([span.position(start[name]) for name, span in ranges.items()], STEP)
        self.searches = 1
        self.history: list[dict[str, Any]] = []

    @property
    def best(self) -> Settings:
        return self.settings_at(self.simplex.best)

    def ask(self) -> list[Settings]:
        return [self.settings_at(point) for point in self.simplex.ask()]

    def tell(self, losses: Sequence[float], events: int, window: int) -> int:
        """End a round of `window` events, of `events` in all. Return the index of the settings that are now best."""
        winner = self.simplex.tell(losses)[0]
        entry = {"events": events, "search": self.searches, "window": window, "loss": float(losses[winner])}
        self.history = [*self.history[1 - HISTORY :], entry | {"settings": self.best}]
        return winner

    def restart(self, around: Sequence[float] | None = None) -> None:
        self.simplex.restart(around)
        self.searches += 1

    def report(self) -> dict[str, Any]:
        return {
            "settings": self.best,
            "simplex": [self.settings_at(vertex) for vertex in self.simplex.vertices],
            "converged": self.simplex.converged,
            "searches": self.searches,
            "history": list(self.history),
        }

    def state(self) -> State:
        return {"simplex": self.simplex.state(), "searches": self.searches, "history": self.history}

    def restore(self, state: State) -> None:
        self.simplex.restore(state["simplex"])
        self.searches, self.history = state["searches"], state["history"]

    def settings_at(self, point: Sequence[float]) -> Settings:
        return {name: span.value(at) for (name, span), at in zip(self.ranges.items(), point, strict=True)}

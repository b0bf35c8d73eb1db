"""All the metrics of the published predictions, the models and the baselines."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

from tailrace.core.state import State
from tailrace.kinds.predict.events import category
from tailrace.kinds.predict.odds import Odds
from tailrace.kinds.predict.scoreboard import LAST, PUBLISHED, TYPICAL, WINDOW, Baselines, Scoreboard
from tailrace.kinds.predict.settings import PredictSettings
from tailrace.kinds.predict.vocabulary import Classes
from tailrace.sdk.outputs import Mean

UNSEEN = 10**6
"""The index of a positive class that has not come yet."""


class Scores:
    def __init__(self, settings: PredictSettings, classes: Classes) -> None:
        self._classify, self._classes = settings.classify, classes
        self.board = Scoreboard(settings.classify)
        self.baselines = Baselines(settings.classify)
        self._odds = Odds()
        self._positive: str | None = None
        self._interval: float | None = None
        self._covered = [0, 0]
        self._lately_covered: deque[bool] = deque(maxlen=WINDOW)
        self.configure(settings)

    def configure(self, settings: PredictSettings) -> None:
        """Metrics start again when what they measure is changed."""
        if (positive := None if settings.positive is None else category(settings.positive)) != self._positive:
            self._positive, self._odds = positive, Odds()
            self._odds.rearrange(self.board.columns)
        if settings.interval != self._interval:
            self._interval, self._covered = settings.interval, [0, 0]
            self._lately_covered.clear()

    def rearrange(self, models: Iterable[int]) -> None:
        self.board.rearrange(models)
        if self._classify:
            self._odds.rearrange(self.board.columns)

    @property
    def focus(self) -> int | None:
        """The class that is scored against the rest. Of two it is the second, whichever proves to be the positive."""
        if self._positive is not None:
            return self._classes.indices.get(self._classes.name(self._positive), UNSEEN)
        return 1 if len(self._classes.values) <= 2 else None

    @property
    def positive(self) -> int | None:
        focus = self.focus
        return focus if focus is None or self._positive else self._classes.usually_positive(self.baselines.tallies)

    def note(self, y: float, guesses: list[float], details: Mapping[int, list[float]]) -> None:
        self.board.note(y, guesses)
        self.baselines.learn(y)
        if self._classify:
            self._odds.note(int(y), self.focus, guesses, details)
        elif self._interval and (interval := details.get(PUBLISHED)):
            covered = interval[0] <= y <= interval[1]
            self._covered = [self._covered[0] + covered, self._covered[1] + 1]
            self._lately_covered.append(covered)

    def note_run(self, ys: Sequence[float], guesses: Sequence[float], opinions: Sequence[Any]) -> None:
        """Do as `note` for events that were labelled at once, if there is one model and no interval."""
        baselines, column = self.baselines, self.board.columns[-1]
        if not self._classify:
            self.board.note_many(ys, guesses, *baselines.learn_numbers(ys), guesses)
            return
        for y, guess, shares, classes in zip(ys, guesses, opinions, repeat(len(self._classes.values))):
            details = {PUBLISHED: shares, TYPICAL: baselines.shares(classes), column: shares}
            self.note(y, [guess, baselines.last, baselines.typical, guess], details)

    def of(self, column: int, *, window: bool = False) -> dict[str, Mean]:
        return self._completed(self.board.by_column(window=window)[column], column, window)

    def _completed(self, means: dict[str, Mean], column: int, window: bool) -> dict[str, Mean]:
        if self._classify:
            odds = self._odds.metrics(
                column, None if self.focus is None else self.positive == self.focus, window=window
            )
            # The latest label is no probability.
            return means | ({name: odds[name] for name in ("precision", "recall")} if column == LAST else odds)
        if self._interval and column == PUBLISHED:
            lately = self._lately_covered
            covered, count = (sum(lately), len(lately)) if window else self._covered[:2]
            means["interval_coverage"] = Mean(covered, count)
        return means

    def reliability(self) -> list[tuple[int, float, float]]:
        return self._odds.reliability(PUBLISHED, self.positive != self.focus)

    def coverage(self) -> tuple[float, Mean] | None:
        """Give the share of labels that the published intervals should hold, and that of the latest which they did."""
        return (self._interval, self.of(PUBLISHED, window=True)["interval_coverage"]) if self._interval else None

    def with_baselines(self, *, window: bool) -> dict[str, Mean]:
        prefixes = {PUBLISHED: "", LAST: "last_value_", TYPICAL: "majority_" if self._classify else "mean_"}
        means = self.board.by_column(window=window)
        return {
            prefix + name: mean
            for column, prefix in prefixes.items()
            for name, mean in self._completed(means[column], column, window).items()
        }

    def state(self) -> State:
        odds = self._odds.state() if self._classify else None
        boards = {"scoreboard": self.board.state(), "baselines": self.baselines.state(), "odds": odds}
        return boards | {"covered": self._covered, "lately_covered": list(self._lately_covered)}

    def restore(self, state: State) -> None:
        """Release 0.1.0 had only the first two."""
        self.board.restore(state["scoreboard"])
        self.baselines.restore(state["baselines"])
        if odds := state.get("odds"):
            self._odds.restore(odds)
        elif self._classify:
            self._odds.rearrange(self.board.columns)
        self._covered = state.get("covered", self._covered)
        self._lately_covered.extend(state.get("lately_covered", ()))

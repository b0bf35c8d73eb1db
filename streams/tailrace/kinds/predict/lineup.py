"""The live model, its challengers and the baselines, which all predict each event and learn each label."""

import math
from collections import deque
from typing import Any

from tailrace.core.errors import InvalidEvent
from tailrace.core.state import State
from tailrace.kinds.predict.contender import Contender, Trouble
from tailrace.kinds.predict.events import Features
from tailrace.kinds.predict.predictors import Opinion
from tailrace.kinds.predict.resolve import build_predictor
from tailrace.kinds.predict.scoreboard import TYPICAL, Baselines, Scoreboard
from tailrace.kinds.predict.settings import LAST_VALUE, MAIN, MAJORITY, PredictSettings
from tailrace.kinds.predict.vocabulary import Classes
from tailrace.learners.plain import Plain
from tailrace.learners.tuning.bounds import Bounds

REPLAYED = 100
"""How many of the latest labelled events a model that starts afresh is taught."""
PROMOTIONS_KEPT = 50


Verdict = tuple[str, Opinion, list[float], dict[int, list[float]]]
"""The model that is published, its opinion, a guess for each column of the scoreboard, and memos by column."""


class Lineup(Plain):
    def __init__(self, settings: PredictSettings, classes: Classes) -> None:
        self._settings = settings
        self._classes = classes
        self._contenders: dict[str, Contender] = {}
        self._examples: deque[tuple[Features, float]] = deque(maxlen=REPLAYED)
        self._troubles: list[tuple[str, Trouble]] = []
        self.scoreboard = Scoreboard(settings.classify)
        self.baselines = Baselines(settings.classify)
        self.bounds = Bounds()
        self.live = MAIN
        self.promotions: list[dict[str, Any]] = []
        self.last_column = TYPICAL
        self.events = 0
        self.withheld = 0
        self.restarts = 0
        self.configure(settings)

    @property
    def contenders(self) -> dict[str, Contender]:
        return self._contenders

    @property
    def troubles(self) -> list[tuple[str, Trouble]]:
        """The models that have just started afresh and deserve an alert. The caller empties the list."""
        return self._troubles

    def configure(self, settings: PredictSettings) -> None:
        """Keep each model whose recipe is as it was. If the live one is not among those, `main` is live again."""
        before = self._settings.recipes
        kept = {name: one for name, one in self._contenders.items() if before[name] == settings.recipes.get(name)}
        added = {name: build_predictor(name, settings, self._classes) for name in settings.recipes if name not in kept}
        self._settings = settings
        if self.live not in kept:
            self.live = MAIN
        if added or len(kept) < len(self._contenders):
            for name, predictor in added.items():
                self.last_column += 1
                kept[name] = Contender(self.last_column, predictor)
            self._contenders = {name: kept[name] for name in settings.recipes}
            self.scoreboard.rearrange(one.column for one in self._contenders.values())

    def promote(self, name: str, time: str) -> None:
        if name not in self._contenders:
            raise InvalidEvent("promote", f"there is no model called {name!r}")
        if name != self.live:
            self.promotions = [*self.promotions[1 - PROMOTIONS_KEPT :], {"from": self.live, "to": name, "time": time}]
            self.live = name

    def predict(self, x: Features, classes: int) -> Verdict:
        self.events += 1
        guesses, memos, published = [math.nan, self.baselines.last, self.baselines.typical], {}, None
        for name, contender in self._contenders.items():
            live = name == self.live
            opinion, memo, trouble = contender.predict(x, classes, self.bounds, live)
            if live:
                published = opinion
            if trouble is not None:
                self.withheld += live
                if contender.strikes.out(self.events):
                    self._start_afresh(name, trouble)
            elif memo is not None:
                memos[contender.column] = memo
            # A model with no opinion is scored on what would have been published in its place.
            guesses.append(_guess(opinion if opinion is not None else self._stand_in(classes)[1], classes))
            if live:
                guesses[0] = guesses[-1]
        if published is None:
            return *self._stand_in(classes), guesses, memos
        return self.live, published, guesses, memos

    def ask(self, x: Features, classes: int) -> tuple[str, Opinion]:
        """Answer a query, which changes nothing."""
        opinion = self._contenders[self.live].predict(x, classes, self.bounds, True)[0]
        return self._stand_in(classes) if opinion is None else (self.live, opinion)

    def learn(self, x: Features, y: float, guesses: list[float], memos: dict[int, list[float]]) -> None:
        self.scoreboard.note(y, guesses)
        self.baselines.learn(y)
        self.bounds.widen(y)
        self._examples.append((x, y))
        most_parts = self._settings.max_model_parts
        for name, contender in self._contenders.items():
            trouble = contender.learn(x, y, memos.get(contender.column), name == self.live, most_parts)
            if trouble is not None:
                self._start_afresh(name, trouble)

    def _stand_in(self, classes: int) -> tuple[str, Opinion]:
        baselines = self.baselines
        if not baselines.count:
            return self.live, None
        if not classes:
            return LAST_VALUE, baselines.last
        return MAJORITY, [tally / baselines.count for tally in baselines.tallies] + [0.0] * (
            classes - len(baselines.tallies)
        )

    def _start_afresh(self, name: str, trouble: Trouble) -> None:
        contender = self._contenders[name]
        # One alert stands for a whole spell of trouble, which ends with a cool-down that passes without any.
        if self.events >= contender.quiet_until:
            self._troubles.append((name, trouble))
        contender.quiet_until = self.events + self._settings.alerts.cool_down
        self.restarts += 1
        contender.start_afresh(trouble, self._examples)

    def state(self) -> State:
        return super().state() | {
            "contenders": {name: contender.state() for name, contender in self._contenders.items()},
            "examples": list(self._examples),
        }

    def restore(self, state: State) -> None:
        for name, saved in state["contenders"].items():
            self._contenders[name].restore(saved)
        self._examples.extend((x, y) for x, y in state["examples"])
        super().restore({key: value for key, value in state.items() if key not in ("contenders", "examples")})


def _guess(opinion: Opinion, classes: int) -> float:
    if opinion is None:
        return math.nan
    return opinion.index(max(opinion)) if classes else opinion  # type: ignore[no-any-return]

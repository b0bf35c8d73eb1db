"""The live model and its challengers, which all predict each event and learn each label."""

import math
from itertools import islice
from typing import NamedTuple

from tailrace.core.capped import Latest, byte_cap, size_of, sizes_of
from tailrace.core.state import State
from tailrace.kinds.predict.contender import Contender, Trouble
from tailrace.kinds.predict.decisions import Decider
from tailrace.kinds.predict.events import Sample
from tailrace.kinds.predict.odds import log_loss
from tailrace.kinds.predict.predictors import Opinion
from tailrace.kinds.predict.resolve import build_predictor
from tailrace.kinds.predict.runs import Run
from tailrace.kinds.predict.scoreboard import PUBLISHED, TYPICAL
from tailrace.kinds.predict.scores import Scores
from tailrace.kinds.predict.settings import LAST_VALUE, MAJORITY, PredictSettings
from tailrace.kinds.predict.vocabulary import Classes
from tailrace.learners.tuning.bounds import Bounds
from tailrace.sdk.promotion import MAIN, Rivals

REPLAYED = 100
"""How many of the latest labelled events a model that starts afresh is taught."""


class Said(NamedTuple):
    """What was said of an event, by column of the scoreboard."""

    guesses: list[float]
    memos: dict[int, list[float]]
    details: dict[int, list[float]]
    """The probabilities, or the interval."""


class Lineup(Rivals[Contender]):
    def __init__(self, settings: PredictSettings, classes: Classes, scores: Scores) -> None:
        self._settings, self._classes, self._scores = settings, classes, scores
        self._categories: set[str] = set()
        self._examples: Latest[tuple[Sample, float]] = Latest(0, 0)
        self._troubles: list[tuple[str, Trouble]] = []
        self.bounds = Bounds()
        super().__init__()
        self.last_column = TYPICAL
        self.events = 0
        self.withheld = 0
        self.restarts = 0
        self.configure(settings)

    @property
    def troubles(self) -> list[tuple[str, Trouble]]:
        """The models that have just started afresh and deserve an alert. The caller empties the list."""
        return self._troubles

    @property
    def examples_bytes(self) -> int:
        return self._examples.bytes

    def latest(self, count: int) -> list[tuple[Sample, float]]:
        return list(islice(reversed(self._examples.values), count))[::-1]

    def configure(self, settings: PredictSettings) -> None:
        """Keep each model whose recipe is as it was. If the live one is not among those, `main` is live again."""
        before, recipes = self._settings, settings.recipes
        kept = {name: one for name, one in self._contenders.items() if before.recipes[name] == recipes.get(name)}
        new = [name for name in recipes if name not in kept]
        added = {name: build_predictor(name, settings, self._classes, self._categories) for name in new}
        self._settings, examples = settings, self._examples
        examples.most, examples.most_bytes = settings.warm_up, byte_cap(settings.warm_up_bytes, settings.warm_up, 1024)
        examples.trim()
        self._categories.clear()
        self._categories.update(settings.categories)
        if any(getattr(before, key) != getattr(settings, key) for key in ("positive", "threshold", "interval")):
            for contender in kept.values():
                contender.decider = Decider(settings)
        if self.live not in kept:
            self.live = MAIN
        if added or len(kept) < len(self._contenders):
            for name, predictor in added.items():
                self.last_column += 1
                kept[name] = Contender(self.last_column, predictor, Decider(settings), recipes[name].freeze_after)
                kept[name].warm_up(self._examples)
            self._contenders = {name: kept[name] for name in recipes}
            self._scores.rearrange(one.column for one in self._contenders.values())

    def predict(self, sample: Sample) -> tuple[str, Said]:
        """Return the name of the model or baseline that is published, and what all of them say."""
        self.events += 1
        baselines, classes, publisher = self._scores.baselines, len(self._classes.values), self.live
        said = guesses, memos, details = Said([math.nan, baselines.last, baselines.typical], {}, {})
        if classes and baselines.count:
            details[TYPICAL] = baselines.shares(classes)
        for name, contender in self._contenders.items():
            live = name == self.live
            opinion, memo, trouble = contender.predict(sample, classes, self.bounds, live)
            if trouble is not None:
                self.withheld += live
                if contender.strikes.out(self.events):
                    self._start_afresh(name, trouble)
            elif memo is not None:
                memos[contender.column] = memo
            # A model with no opinion is scored on what would have been published in its place.
            speaker, guess, detail = self._decide(name, opinion, classes)
            guesses.append(guess)
            if detail is not None:
                details[contender.column] = detail
            if live:
                publisher, guesses[PUBLISHED] = speaker, guess
                if detail is not None:
                    details[PUBLISHED] = detail
        return publisher, said

    def ask(self, name: str, sample: Sample) -> tuple[str, float, list[float] | None]:
        """Return who answers, the guess and its detail. Nothing changes."""
        classes = len(self._classes.values)
        return self._decide(name, self._contenders[name].predict(sample, classes, self.bounds, True)[0], classes)

    def _decide(self, name: str, opinion: Opinion, classes: int) -> tuple[str, float, list[float] | None]:
        decider, baselines = self._contenders[name].decider, self._scores.baselines
        if opinion is None:
            if not baselines.count:
                return name, math.nan, None
            name, opinion = (MAJORITY, baselines.shares(classes)) if classes else (LAST_VALUE, baselines.last)
        return name, *decider.decide(opinion, self._scores.focus if classes else None)

    def learn(self, sample: Sample, y: float, said: Said) -> None:
        (guesses, memos, details), settings = said, self._settings
        self._scores.note(y, guesses, details)
        self.bounds.widen(y)
        self._examples.append((sample, y), size_of(sample.features))
        for (name, contender), guess in zip(self._contenders.items(), guesses[TYPICAL + 1 :], strict=True):
            if (settings.interval or settings.threshold) and not contender.frozen:
                contender.decider.learn(y, guess, details.get(contender.column), self._scores.focus)
            trouble = contender.learn(
                sample, y, memos.get(contender.column), name == self.live, settings.max_model_parts
            )
            if trouble is not None:
                self._start_afresh(name, trouble)
        if settings.auto_promote:
            self._note_leads(y, said)

    def _note_leads(self, y: float, said: Said) -> None:
        losses = {}
        for (name, contender), guess in zip(self._contenders.items(), said.guesses[TYPICAL + 1 :], strict=True):
            if not self._settings.classify and guess == guess:
                losses[name] = (guess - y) ** 2
            elif self._settings.classify and (shares := said.details.get(contender.column)):
                losses[name] = log_loss(shares, int(y))
        if (own := losses.pop(self.live, None)) is not None:
            for name, loss in losses.items():
                self._contenders[name].lead.note(own, loss, self._settings.promotion_lead)

    def longest_run(self) -> int:
        """Say how many events `learn_run` may take. While every target has been 0, the bounds have yet to narrow."""
        settings, classes = self._settings, len(self._classes.values)
        if (
            len(self._contenders) > 1
            or settings.interval
            or settings.threshold
            or not (classes or self.bounds.high or self.bounds.low)
        ):
            return 0
        return self._contenders[MAIN].longest_run(classes)

    def learn_run(self, run: Run) -> tuple[list[float], list[Opinion], Exception | None]:
        """Do as `predict` and `learn` for a run's first events. Return guesses, opinions, and the last's failure."""
        classes = len(self._classes.values)
        opinions, fault = self._contenders[MAIN].learn_run(run, classes, self.bounds)
        if not opinions:
            return [], [], fault if isinstance(fault, Exception) else None
        ys, guesses = run.ys[: len(opinions)], [each.index(max(each)) for each in opinions] if classes else opinions
        self.events += len(ys)
        self._scores.note_run(ys, guesses, opinions)
        self.bounds.widen(min(ys))
        self.bounds.widen(max(ys))
        self._examples.extend(zip(run.samples, ys, strict=False), sizes_of(run.rows[: len(ys)]))
        if isinstance(fault, Trouble):
            self._start_afresh(MAIN, fault)
            return guesses, opinions, None
        return guesses, opinions, fault

    def _start_afresh(self, name: str, trouble: Trouble) -> None:
        contender = self._contenders[name]
        # One alert stands for a whole spell of trouble, which ends with a cool-down that passes without any.
        if self.events >= contender.quiet_until:
            self._troubles.append((name, trouble))
        contender.quiet_until = self.events + self._settings.alerts.cool_down
        self.restarts += 1
        contender.start_afresh(trouble, self.latest(REPLAYED))

    def state(self) -> State:
        return super().state() | {
            "scores": self._scores.state(),
            "contenders": {name: contender.state() for name, contender in self._contenders.items()},
            "examples": [[sample.features, y, sample.time, sample.calendar] for sample, y in self._examples],
        }

    def restore(self, state: State) -> None:
        """Release 0.1.0 kept the scores among the rest, and its examples had no time."""
        self._scores.restore(state.get("scores", state))
        for name, saved in state["contenders"].items():
            self._contenders[name].restore(saved)
        sizes = sizes_of(example[0] for example in state["examples"])
        self._examples.extend(((Sample(x, *timing), y) for x, y, *timing in state["examples"]), sizes)
        super().restore({key: state[key] for key in super().state()})

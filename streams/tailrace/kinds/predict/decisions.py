"""Turns one model's opinion into what is acted on: a class by `threshold`, or a number with its `interval`."""

from tailrace.core.state import State
from tailrace.kinds.predict.predictors import Opinion
from tailrace.kinds.predict.settings import PredictSettings, Wanted
from tailrace.learners.conformal import Interval
from tailrace.learners.plain import Plain
from tailrace.learners.thresholds import Threshold


class Decider(Plain):
    def __init__(self, settings: PredictSettings) -> None:
        self._classify = settings.classify
        self._fixed = settings.threshold if isinstance(settings.threshold, float) else None
        self._moving: Threshold | None = None
        self._interval = Interval(settings.interval) if settings.interval else None
        if isinstance(wanted := settings.threshold, Wanted):
            self._moving = Threshold(
                "precision" if wanted.precision else "recall", wanted.precision or wanted.recall or 0.0
            )

    @property
    def threshold(self) -> float | None:
        return self._moving.value if self._moving else self._fixed

    def decide(self, opinion: Opinion, positive: int | None) -> tuple[float, list[float] | None]:
        """Return the number or the class's index, and the interval or the probabilities."""
        if not self._classify:
            return opinion, self._interval.around(opinion) if self._interval else None
        if (threshold := self.threshold) is None or positive is None or positive >= len(opinion):
            return opinion.index(max(opinion)), opinion
        if opinion[positive] >= threshold:
            return positive, opinion
        return max(range(len(opinion)), key=lambda index: -1.0 if index == positive else opinion[index]), opinion

    def learn(self, y: float, guess: float, detail: list[float] | None, positive: int | None) -> None:
        if self._interval and guess == guess:
            self._interval.learn(y - guess, detail[0] <= y <= detail[1] if detail else None)
        elif self._moving and detail and positive is not None and positive < len(detail):
            self._moving.learn(detail[positive], y == positive)

    def state(self) -> State:
        learner = self._interval or self._moving
        return learner.state() if learner else {}

    def restore(self, state: State) -> None:
        if learner := self._interval or self._moving:
            learner.restore(state)

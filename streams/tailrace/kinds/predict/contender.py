"""Keeps one model in the running: catches its wild predictions, and starts it afresh when it has diverged."""

import contextlib
import math
import sys
from collections.abc import Iterable
from typing import NamedTuple

from tailrace.core.state import State
from tailrace.kinds.predict.decisions import Decider
from tailrace.kinds.predict.events import Sample
from tailrace.kinds.predict.predictors import Memo, Opinion, Predictor
from tailrace.kinds.predict.runs import Run
from tailrace.learners.leads import Lead
from tailrace.learners.plain import Plain
from tailrace.learners.tuning.bounds import Bounds, Strikes

FIRST_MEASURE = 2000
"""After how many labels a model's size is first measured. The next is due when it is a quarter older."""
Examples = Iterable[tuple[Sample, float]]


class Trouble(NamedTuple):
    """Why a model must start afresh."""

    problem: str
    before: float | None = None
    after: float | None = None
    replay: bool = True
    """Whether it is worth teaching the fresh model the latest labels."""


class Contender(Plain):
    """A model that is not live can fail in any way without holding up the pipeline."""

    def __init__(self, column: int, predictor: Predictor, decider: Decider, freeze_after: int | None) -> None:
        self._predictor, self._freeze_after = predictor, freeze_after
        self.decider = decider
        self.column = column
        self.strikes = Strikes()
        self.age = 0
        """Labels learned since it last started."""
        self.next_measure = FIRST_MEASURE
        self.parts = 0
        self.restarts = 0
        self.problem: str | None = None
        self.quiet_until = 0
        """Until this many events have come, it raises no further alert."""
        self.lead = Lead()
        """Over the live model."""

    @property
    def predictor(self) -> Predictor:
        return self._predictor

    @property
    def failing(self) -> bool:
        """Whether it has learned nothing since it last had to start afresh."""
        return bool(self.restarts) and not self.age

    @property
    def frozen(self) -> bool:
        return self._freeze_after is not None and self.age >= self._freeze_after

    def predict(self, sample: Sample, classes: int, bounds: Bounds, live: bool) -> tuple[Opinion, Memo, Trouble | None]:
        """Return no opinion in place of a wild one, and say what was wrong with it. Nothing changes."""
        try:
            opinion, memo = self._predictor.predict(sample, classes)
        except Exception as error:
            # Some of River's models cannot be asked before they have learned.
            return None, None, _failure(error, live) if self.age else None
        if self._predictor.fixed:
            return opinion, memo, None
        if opinion is None or not self.age:
            return None, memo, None
        if classes:
            if math.isfinite(sum(opinion)):
                return opinion, memo, None
            return None, None, Trouble("its probabilities were not numbers")
        if bounds.floor <= opinion <= bounds.ceiling:
            return float(opinion), memo, None
        problem = f"it predicted {opinion:.4g}, while all targets lie between {bounds.low:.4g} and {bounds.high:.4g}"
        nearest = bounds.low if opinion < bounds.low else bounds.high
        return None, None, Trouble(problem, nearest, float(opinion) if math.isfinite(opinion) else None)

    def learn(self, sample: Sample, y: float, memo: Memo, live: bool, most_parts: int) -> Trouble | None:
        predictor = self._predictor
        if self.frozen or (predictor.max_classes and y >= predictor.max_classes):
            return None
        divergences = predictor.divergences
        try:
            predictor.learn(sample, y, memo)
        except Exception as error:
            return _failure(error, live)
        self.age += 1
        if self.age >= self.next_measure:
            self.next_measure, self.parts = self.age + max(self.age // 4, FIRST_MEASURE), predictor.measure()
            if self.parts > most_parts:
                return Trouble(f"it grew to {self.parts:,} parts, past `max_model_parts`", most_parts, self.parts)
        return None if predictor.divergences == divergences else MENDED

    def longest_run(self, classes: int) -> int:
        """Say how many events it can take in a run. Its first, and one at which it is measured, go alone."""
        predictor = self._predictor
        if predictor.fixed or not self.age or classes > (predictor.max_classes or classes):
            return 0
        return self.next_measure - self.age - 1

    def learn_run(self, run: Run, classes: int, bounds: Bounds) -> tuple[list[Opinion], Trouble | Exception | None]:
        """Return the opinions on as many events as it took, and what went wrong with learning the last of them."""
        opinions: list[Opinion] = []
        divergences = self._predictor.divergences
        try:
            self._predictor.learn_run(run, classes, bounds, opinions)
        except OverflowError as error:
            return opinions, _failure(error, True)
        except Exception as error:
            return opinions, error
        self.age += len(opinions)
        return opinions, None if self._predictor.divergences == divergences else MENDED

    def warm_up(self, examples: Examples) -> None:
        for sample, y in examples:
            # A model that fails here fails on its next event too, and is dealt with then.
            with contextlib.suppress(Exception):
                self.learn(sample, y, None, True, sys.maxsize)

    def start_afresh(self, trouble: Trouble, examples: Examples) -> None:
        self.restarts += 1
        self.problem = trouble.problem
        if trouble is MENDED:
            return
        self._predictor, self.strikes = self._predictor.fresh(), Strikes()
        self.age, self.next_measure, self.parts = 0, FIRST_MEASURE, 0
        self.warm_up(examples if trouble.replay else ())

    def state(self) -> State:
        return super().state() | {"predictor": self._predictor.state()}

    def restore(self, state: State) -> None:
        self._predictor.restore(state["predictor"])
        super().restore({key: value for key, value in state.items() if key != "predictor"})


MENDED = Trouble("its predictions ran far beyond the targets under every setting that it was trying")
"""The tuner has started afresh by itself."""


def _failure(error: Exception, live: bool) -> Trouble:
    """Any failure of the live model but an overflow is the event's fault, and the runtime's to undo."""
    if live and not isinstance(error, OverflowError):
        raise error
    return Trouble(f"it failed with {type(error).__name__}: {str(error)[:200]}", replay=False)

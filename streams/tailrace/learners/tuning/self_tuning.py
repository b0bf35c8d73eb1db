"""Wrappers that tune any River regressor or classifier while it learns."""

import abc
import collections
import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

from river import base

from tailrace.core.state import State
from tailrace.learners.plain import Plain
from tailrace.learners.tuning.bounds import Bounds, Strikes
from tailrace.learners.tuning.knobs import Knobs, prove_effect
from tailrace.learners.tuning.pace import Pace
from tailrace.learners.tuning.pickles import freeze, thaw
from tailrace.learners.tuning.ranges import Range
from tailrace.learners.tuning.search import Search
from tailrace.learners.values import plain_features, plain_target

REPLAYED = 100
"""How many of the latest events a model that starts afresh is taught."""
Features = dict[Any, Any]
Memo = list[float]
"""The number of the lineup of copies, the count of labels, the leader, the count of copies, and what each copy said."""


class _Trial:
    """A copy of the model with one point's settings. Its loss becomes infinite if it diverges."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.loss = 0.0
        self.strikes = Strikes()


class _SelfTuning(Plain, base.Estimator, abc.ABC):
    def __init__(self, model: Any, ranges: Mapping[str, Range], budget: float = 1.0) -> None:
        if not ranges:
            raise ValueError("name at least one setting to tune")
        if not 0 < budget < math.inf:
            raise ValueError("budget must be above 0")
        self.model = model
        self.ranges = ranges
        self.budget = budget
        self._knobs = Knobs(model, list(ranges))
        for path, span in ranges.items():
            prove_effect(model, path, span, isinstance(self, base.Classifier))
        self._search = Search(ranges, {knob.path: knob.initial for knob in self._knobs.knobs})
        self._pace = Pace(budget)
        self._bounds = Bounds()
        self._latest: collections.deque[tuple[Features, Any]] = collections.deque(maxlen=REPLAYED)
        self._trials: list[_Trial] = []
        self._leader = 0
        self._classes: dict[Any, None] = {}
        """The labels seen, in the order in which a classifier's memo has their probabilities."""
        self._remembered: tuple[Features, Any] | None = None
        self._open_round(model.clone())

    @abc.abstractmethod
    def _opinion(self, model: Any, x: Features) -> Any: ...

    @abc.abstractmethod
    def _loss(self, opinion: Any, y: Any) -> tuple[float, bool]:
        """Return a finite loss, and whether the opinion is wild."""

    @abc.abstractmethod
    def _published(self, opinion: Any) -> Any: ...

    @abc.abstractmethod
    def _packed(self, opinion: Any) -> list[float]: ...

    @abc.abstractmethod
    def _unpacked(self, numbers: Sequence[float]) -> Any: ...

    @abc.abstractmethod
    def _meet(self, y: Any) -> None: ...

    @property
    def best_model(self) -> Any:
        """The model that predicts: the one with the least loss in this round so far."""
        return self._trials[self._leader].model

    @property
    def divergences(self) -> int:
        """How often every copy has diverged, so that the model started afresh."""
        return self._pace.divergences

    def report(self) -> dict[str, Any]:
        """Describe the search: the best `settings`, the `simplex`, whether it has `converged`, and its `history`."""
        return self._search.report()

    def forecast(self, x: Features) -> tuple[Any, Memo]:
        """Return what `predict_one` or `predict_proba_one` would, and a memo for `learn_late`. Nothing changes."""
        x, memo = plain_features(x), [self._pace.lineup, self._pace.events, self._leader, len(self._trials)]
        leading = self._opinion(self.best_model, x)
        for index, trial in enumerate(self._trials):
            asked = index != self._leader and trial.loss < math.inf
            memo += self._packed(self._opinion(trial.model, x) if asked else leading)  # type: ignore[arg-type]
        return self._published(leading), list(map(float, memo))

    def learn_one(self, x: Features, y: Any) -> None:
        self.learn_late(x, y, [])

    def learn_late(self, x: Features, y: Any, memo: Memo) -> None:
        """Learn, and judge each copy by what it said in `forecast`. With an empty memo, by what it says now."""
        x, y = plain_features(x), plain_target(y)
        self._meet(y)
        self._latest.append((dict(x), y))
        if memo:
            self._pace.note_delay(int(memo[1]))
        self._pace.events += 1
        if memo:
            self._teach_late(x, y, memo)
        else:
            self._teach(x, y)
        if self._trials[self._leader].loss == math.inf:
            self._start_afresh()
        elif len(self._trials) == 1:
            if self._pace.drifted and self._search.simplex.converged:
                self._search.restart()
            self._pace.drifted = False
            if self._pace.credit > 0 and not self._search.simplex.converged:
                self._open_round(self.best_model)
        elif self._pace.round_is_over(tied=len({trial.loss for trial in self._trials}) == 1):
            self._close_round()

    def _leaders_opinion(self, x: Features) -> Any:
        # `learn_one` usually follows with the same features, and needs this opinion again.
        x = plain_features(x)
        self._remembered = (dict(x), self._opinion(self.best_model, x))
        return self._remembered[1]

    def _teach(self, x: Features, y: Any) -> None:
        remembered, leader = self._remembered, self._trials[self._leader]
        known = remembered and list(remembered[0].items()) == list(x.items())
        verdicts = {
            trial: self._loss(
                remembered[1] if remembered and known and trial is leader else self._opinion(trial.model, x), y
            )
            for trial in self._trials
            if trial.loss < math.inf
        }
        self._pace.note(verdicts.get(leader, (0.0,))[0], self._train(x, y, verdicts))

    def _teach_late(self, x: Features, y: Any, memo: Memo) -> None:
        lineup, predicted_at, leader, copies = map(int, memo[:4])
        size = (len(memo) - 4) // copies
        said = [self._loss(self._unpacked(memo[4 + at * size : 4 + (at + 1) * size]), y) for at in range(copies)]
        # Copies that were made since the prediction had no say in it, and only learn.
        judged = lineup == self._pace.lineup and copies == len(self._trials) and predicted_at < self._pace.events
        verdicts = dict(zip(self._trials, said if judged else [(0.0, False)] * len(self._trials), strict=True))
        if predicted_at != self._pace.events - 1:
            # A leader that has diverged must not go on predicting until the labels show it.
            trial = self._trials[self._leader]
            verdicts[trial] = verdicts[trial][0], self._loss(self._opinion(trial.model, x), y)[1]
        self._pace.note(said[leader][0], self._train(x, y, verdicts), judged)

    def _train(self, x: Features, y: Any, verdicts: Mapping[_Trial, tuple[float, bool]]) -> int:
        """Add each copy's loss, let it learn, and choose the leader. Return how many learned."""
        self._remembered, least, taught = None, math.inf, 0
        for index, trial in enumerate(self._trials):
            if trial.loss == math.inf:
                continue
            try:
                trial.model.learn_one(x, y)
            except OverflowError:
                trial.loss = math.inf
                continue
            taught += 1
            loss, wild = verdicts[trial]
            trial.loss = math.inf if wild and trial.strikes.out(self._pace.events) else trial.loss + loss
            if trial.loss < least:
                self._leader, least = index, trial.loss
        return taught

    def _open_round(self, model: Any) -> None:
        frozen = self._knobs.freeze(model)
        self._trials = [_Trial(self._knobs.copy(frozen, settings)) for settings in self._search.ask()]
        self._leader = 0
        self._pace.lineup += 1
        self._pace.open_round(len(self._trials), frozen.parts)

    def _close_round(self) -> None:
        length = self._pace.round_length
        winner = self._search.tell([trial.loss / length for trial in self._trials], self._pace.events, length)
        self._trials, self._leader = [self._trials[winner]], 0
        self._pace.lineup += 1

    def _start_afresh(self) -> None:
        """Every copy has diverged. Search anew with untrained ones, which catch up on the latest events."""
        self._pace.divergences += 1
        around = self._search.simplex.best
        for _ in range(len(around) + 3):
            self._search.restart(around)
            self._open_round(self.model.clone())
            for x, y in self._latest:
                self._teach(x, y)
            if self._trials[self._leader].loss < math.inf:
                return
            # Rates are what diverges, and low ones are safer.
            around = [position / 2 for position in around]
        self._latest.clear()
        self._open_round(self.model.clone())

    def state(self) -> State:
        return {
            "search": self._search.state(),
            "pace": self._pace.state(),
            "bounds": self._bounds.state(),
            "latest": [[list(x), list(x.values()), y] for x, y in self._latest],
            "trials": [[freeze(trial.model).data, trial.loss, trial.strikes.recent] for trial in self._trials],
            "leader": self._leader,
            "classes": list(self._classes),
        }

    def restore(self, state: State) -> None:
        self._search.restore(state["search"])
        self._pace.restore(state["pace"])
        self._bounds.restore(state["bounds"])
        self._classes = dict.fromkeys(state.get("classes", ()))
        self._latest.clear()
        self._latest.extend((dict(zip(names, values, strict=True)), y) for names, values, y in state["latest"])
        self._trials, self._leader, self._remembered = [], state["leader"], None
        for data, loss, strikes in state["trials"]:
            self._trials.append(trial := _Trial(thaw(data)))
            trial.loss, trial.strikes.recent = loss, strikes


class SelfTuningRegressor(_SelfTuning, base.Regressor):
    """Tunes a regressor's settings by a Nelder-Mead search on the stream that it is learning.

    In each round, one copy of the model for each point of the search learns the same window of events. The copy
    with the least squared error so far predicts, and the round's winner is copied for the next, so nothing learned
    is lost. The search rests once it has converged, until the error rises. A prediction never lies far outside
    the targets seen.

    Parameters
    ----------
    model
        A River regressor or pipeline. It is cloned, and its own settings are where the search starts.
    ranges
        What to tune, by dotted path. A setting that would have no effect raises ValueError.
    budget
        How much work the search may add in the long run, as a multiple of the untuned model's.

    Examples
    --------
    >>> from river import datasets, evaluate, linear_model, metrics, preprocessing
    >>> from tailrace.learners.tuning import Log
    >>> plain = preprocessing.StandardScaler() | linear_model.LinearRegression()
    >>> tuned = SelfTuningRegressor(plain, {"LinearRegression.intercept_lr": Log(0.001, 0.5)})
    >>> for model in (plain, tuned):
    ...     print(evaluate.progressive_val_score(datasets.TrumpApproval(), model, metrics.RMSE()))
    RMSE: 3.911981
    RMSE: 1.476955

    References
    ----------
    Veloso, Gama and Malheiro, "Self Hyper-Parameter Tuning for Data Streams" (2018).
    """

    def predict_one(self, x: Features) -> float:
        return self._published(self._leaders_opinion(x))

    def _meet(self, y: Any) -> None:
        self._bounds.widen(float(y))

    def _packed(self, opinion: Any) -> list[float]:
        return [opinion]

    def _unpacked(self, numbers: Sequence[float]) -> Any:
        return numbers[0]

    def _published(self, opinion: Any) -> float:
        bounds = self._bounds
        if bounds.low <= opinion <= bounds.high:
            return float(opinion)
        if not bounds.floor <= opinion <= bounds.ceiling or bounds.low > bounds.high:
            return float(self._latest[-1][1]) if self._latest else 0.0
        slack = 0.1 * (bounds.high - bounds.low)
        return float(min(max(opinion, bounds.low - slack), bounds.high + slack))

    def _opinion(self, model: Any, x: Features) -> Any:
        with contextlib.suppress(OverflowError):
            return model.predict_one(x)
        return math.inf

    def _loss(self, opinion: Any, y: Any) -> tuple[float, bool]:
        if self._bounds.floor <= opinion <= self._bounds.ceiling:
            return float(opinion - y) ** 2, False
        return float(self._bounds.ceiling - y) ** 2, True


class SelfTuningClassifier(_SelfTuning, base.Classifier):
    """Tunes a classifier as `SelfTuningRegressor` does a regressor, by the Brier score of its probabilities.

    >>> from river import datasets, evaluate, linear_model, metrics, preprocessing
    >>> from tailrace.learners.tuning import Log
    >>> plain = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    >>> tuned = SelfTuningClassifier(plain, {"LogisticRegression.optimizer.lr": Log(0.0001, 1)})
    >>> evaluate.progressive_val_score(datasets.Phishing(), tuned, metrics.Accuracy())
    Accuracy: 88.88%
    """

    @property
    def _multiclass(self) -> bool:
        return bool(self.model._multiclass)

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Any, float]:
        return self._published(self._leaders_opinion(x))

    def _meet(self, y: Any) -> None:
        self._classes[y] = None

    def _packed(self, opinion: Any) -> list[float]:
        return [opinion.get(label, 0.0) for label in self._classes]

    def _unpacked(self, numbers: Sequence[float]) -> Any:
        return dict(zip(self._classes, numbers, strict=False))

    def _published(self, opinion: Any) -> dict[Any, float]:
        return dict(opinion) if math.isfinite(sum(opinion.values())) else {}

    def _opinion(self, model: Any, x: Features) -> Any:
        with contextlib.suppress(OverflowError):
            return probabilities(model, x)
        return dict.fromkeys(self._classes, math.inf)

    def _loss(self, opinion: Any, y: Any) -> tuple[float, bool]:
        loss = float(1.0 - 2.0 * opinion.get(y, 0.0) + sum(share * share for share in opinion.values()))
        return (loss, False) if math.isfinite(loss) else (2.0, True)


def probabilities(model: Any, x: Features) -> dict[Any, float]:
    """Ask a classifier for its probabilities. One that can only name a class is taken to be sure of it."""
    try:
        return model.predict_proba_one(x)  # type: ignore[no-any-return]
    except NotImplementedError:
        label = model.predict_one(x)
        return {} if label is None else {label: 1.0}

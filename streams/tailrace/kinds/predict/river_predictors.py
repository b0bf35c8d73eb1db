"""River's models, and users' own, as predictors."""

from datetime import datetime, timedelta
from typing import Any

from river import base, compose

from tailrace.core.state import State
from tailrace.kinds.predict.events import Sample
from tailrace.kinds.predict.predictors import Memo, Opinion, Predictor
from tailrace.learners.tuning.pickles import freeze, thaw
from tailrace.learners.tuning.self_tuning import probabilities

_EPOCH = datetime(1970, 1, 1)
"""River's `TimeRolling` takes times with no zone."""


class RiverPredictor(Predictor):
    """Classes reach River as 0, 1, 2...: a set of those keeps its order through a snapshot, unlike one of text.

    Features reach it as copies, because a user's class may change them, and the originals are yet to be journalled.
    """

    def __init__(self, untrained: bytes, classify: bool, timed: bool) -> None:
        self._untrained, self._classify, self._timed = untrained, classify, timed
        self._model = thaw(untrained)
        self.description = str(self._model) if isinstance(self._model, base.Base) else type(self._model).__name__
        last = self._model[-1] if isinstance(self._model, compose.Pipeline) else self._model
        if classify and not getattr(last, "_multiclass", True):
            self.max_classes = 2
        if hasattr(last, "nominal_attributes"):
            self.text_advice = "name it in the model's `nominal_attributes`"
            if not classify and getattr(last, "leaf_prediction", "mean") != "mean":
                self.text_advice += " and set `leaf_prediction: mean`"

    def predict(self, sample: Sample, classes: int) -> tuple[Opinion, Memo]:
        if not self._classify:
            return self._model.predict_one(sample.features.copy()), None
        return _by_index(probabilities(self._model, sample.features.copy()), classes), None

    def learn(self, sample: Sample, y: float, memo: Memo) -> None:
        x, target = sample.features.copy(), bool(y) if self.max_classes else y
        if self._timed:
            self._model.learn_one(x, target, t=_EPOCH + timedelta(milliseconds=sample.time))
        else:
            self._model.learn_one(x, target)

    def takes(self, sample: Sample) -> bool:
        trial = self.fresh()
        try:
            for y in (0, 1):
                trial.learn(sample, y, None)
            trial.predict(sample, 2)
        except Exception:
            return False
        return True

    def fresh(self) -> Predictor:
        return type(self)(self._untrained, self._classify, self._timed)

    def state(self) -> State:
        return {"pickle": freeze(self._model).data}

    def restore(self, state: State) -> None:
        self._model = thaw(state["pickle"])

    def measure(self) -> int:
        return freeze(self._model).parts


class TunedPredictor(RiverPredictor):
    def __init__(self, untrained: bytes, classify: bool, timed: bool) -> None:
        super().__init__(untrained, classify, timed)
        self.description = f"{self._model.model}, tuned"

    def predict(self, sample: Sample, classes: int) -> tuple[Opinion, Memo]:
        opinion, memo = self._model.forecast(sample.features.copy())
        return _by_index(opinion, classes) if self._classify else opinion, memo

    def learn(self, sample: Sample, y: float, memo: Memo) -> None:
        self._model.learn_late(sample.features.copy(), bool(y) if self.max_classes else y, memo or [])
        self.divergences = self._model.divergences

    def state(self) -> State:
        state: State = self._model.state()
        return state

    def restore(self, state: State) -> None:
        self._model.restore(state)
        self.divergences = self._model.divergences

    def tuning(self) -> dict[str, Any] | None:
        report: dict[str, Any] = self._model.report()
        return report

    def measure(self) -> int:
        return freeze(self._model.best_model).parts


def _by_index(given: dict[Any, float], classes: int) -> Opinion:
    shares = [float(given.get(index, 0.0)) for index in range(classes)]
    total = sum(shares)
    return [share / total for share in shares] if total else None

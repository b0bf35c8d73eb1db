"""One interface over all models. A target is a number, or the index of a class."""

import math
from abc import ABC, abstractmethod
from typing import Any

from tailrace.core.state import State
from tailrace.kinds.predict.events import Sample, category
from tailrace.kinds.predict.runs import Run
from tailrace.kinds.predict.vocabulary import Classes
from tailrace.learners.calibration import Calibrator
from tailrace.learners.tuning.bounds import Bounds
from tailrace.offline.saved import SavedModel

Opinion = Any
"""A number, or a list with each class's probability. None if the model cannot say yet."""
Memo = list[float] | None
"""What a model wants back with the label, however late that comes."""


class Predictor(ABC):
    description: str
    text_advice = "encode it in `model`"
    max_classes: int | None = None
    divergences = 0
    """How often the model has diverged and mended itself."""
    fixed = False
    """It was trained elsewhere and learns nothing, so it needs no label to predict, and cannot diverge."""

    @abstractmethod
    def predict(self, sample: Sample, classes: int) -> tuple[Opinion, Memo]: ...

    @abstractmethod
    def learn(self, sample: Sample, y: float, memo: Memo) -> None: ...

    @abstractmethod
    def fresh(self) -> "Predictor":
        """Return an untrained predictor of the same recipe."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...

    def learn_run(self, run: Run, classes: int, bounds: Bounds, opinions: list[Opinion]) -> None:
        """Predict and learn events, adding each opinion before its event is learned.

        Stop before an event that cannot be predicted, or only wildly, and after one at which the model has diverged.
        """
        floor, ceiling = (0.0, 2.0) if classes else (bounds.floor, bounds.ceiling)
        divergences = self.divergences
        for sample, y in zip(run.samples, run.ys, strict=True):
            try:
                opinion, memo = self.predict(sample, classes)
                if not floor <= (sum(opinion) if classes else opinion) <= ceiling:
                    return
            except Exception:
                return
            opinions.append(opinion if classes else float(opinion))
            self.learn(sample, y, memo)
            if self.divergences != divergences:
                return

    def explain(self, sample: Sample, output: int) -> dict[str, float] | None:
        """Give each feature's part in an output, if the model has its own way to."""
        return None

    def importance(self, rough: bool) -> dict[str, float] | None:
        return None

    def takes(self, sample: Sample) -> bool:
        """Say whether the model can learn an event that has text in it."""
        return True

    def tuning(self) -> dict[str, Any] | None:
        return None

    def measure(self) -> int:
        """Count the parts of a model that may grow without bound. This takes as long as copying it."""
        return 0


class Calibrated(Predictor):
    """Corrects another model's probabilities."""

    def __init__(self, inner: Predictor) -> None:
        self._inner, self._calibrator = inner, Calibrator()
        self.description, self.text_advice = f"{inner.description}, calibrated", inner.text_advice
        self.max_classes, self.fixed = inner.max_classes, inner.fixed

    def predict(self, sample: Sample, classes: int) -> tuple[Opinion, Memo]:
        opinion, memo = self._inner.predict(sample, classes)
        if opinion is None or not math.isfinite(sum(opinion)):
            return opinion, None
        return self._calibrator.apply(opinion), [float(len(opinion)), *opinion, *(memo or ())]

    def learn(self, sample: Sample, y: float, memo: Memo) -> None:
        if memo:
            end = 1 + int(memo[0])
            self._calibrator.learn(memo[1:end], int(y))
            memo = memo[end:] or None
        self._inner.learn(sample, y, memo)
        self.divergences = self._inner.divergences

    def fresh(self) -> Predictor:
        return Calibrated(self._inner.fresh())

    def state(self) -> State:
        return {"inner": self._inner.state(), "calibrator": self._calibrator.state()}

    def restore(self, state: State) -> None:
        self._inner.restore(state["inner"])
        self._calibrator.restore(state["calibrator"])
        self.divergences = self._inner.divergences

    def takes(self, sample: Sample) -> bool:
        return self._inner.takes(sample)

    def tuning(self) -> dict[str, Any] | None:
        return self._inner.tuning()

    def measure(self) -> int:
        return self._inner.measure()


class JobPredictor(Predictor):
    """The settings hold the model, so it has no state."""

    fixed = True

    def __init__(self, model: SavedModel, description: str, classes: Classes) -> None:
        self.description = description
        self._model, self._classes = model, classes
        self._features = frozenset(feature.name for feature in model.encoding.features)

    def predict(self, sample: Sample, classes: int) -> tuple[Opinion, Memo]:
        if self._features.isdisjoint(sample.features):
            return None, None
        found = self._model.predict_one(sample.features)
        if not isinstance(found, dict):
            return found if math.isfinite(found) else None, None
        by_class = {category(name): share for name, share in found.items()}
        shares = [by_class.get(name, 0.0) for name in self._classes.indices]
        total = sum(shares)
        return [share / total for share in shares] if 0 < total < math.inf else None, None

    def learn(self, sample: Sample, y: float, memo: Memo) -> None:
        return

    def fresh(self) -> Predictor:
        return self

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        return

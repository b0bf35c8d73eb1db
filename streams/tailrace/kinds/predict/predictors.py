"""One interface over the default model and River's. A target is a number, or the index of a class."""

import math
from abc import ABC, abstractmethod
from typing import Any

from river import base, compose

from tailrace.core.state import State
from tailrace.kinds.predict.events import Features, category
from tailrace.kinds.predict.vocabulary import Classes
from tailrace.learners.tuning.pickles import freeze, thaw
from tailrace.learners.tuning.self_tuning import probabilities
from tailrace.offline.saved import SavedModel

Opinion = Any
"""A number, or a list with each class's probability. None if the model cannot say yet."""
Memo = list[float] | None
"""What a model wants back with the label, however late that comes."""


class Predictor(ABC):
    description: str
    max_classes: int | None = None
    divergences = 0
    """How often the model has diverged and mended itself."""
    fixed = False
    """It was trained elsewhere and learns nothing, so it needs no label to predict, and cannot diverge."""

    @abstractmethod
    def predict(self, x: Features, classes: int) -> tuple[Opinion, Memo]: ...

    @abstractmethod
    def learn(self, x: Features, y: float, memo: Memo) -> None: ...

    @abstractmethod
    def fresh(self) -> "Predictor":
        """Return an untrained predictor of the same recipe."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...

    def takes(self, x: Features) -> bool:
        """Say whether the model can learn an event that has text in it."""
        return True

    def tuning(self) -> dict[str, Any] | None:
        return None

    def measure(self) -> int:
        """Count the parts of a model that may grow without bound. This takes as long as copying it."""
        return 0


class DefaultPredictor(Predictor):
    description = "default"

    def __init__(self, classify: bool, seed: int) -> None:
        # A pipeline of River models alone has no need of numba.
        from tailrace.learners.tabular.ensemble import Ensemble

        self._classify, self._seed = classify, seed
        self._ensemble = Ensemble(classify, seed)
        self._latest: tuple[Memo, Any] = (None, None)

    def predict(self, x: Features, classes: int) -> tuple[Opinion, Memo]:
        outputs, memo, view = self._ensemble.forecast(x)
        self._latest = memo, view
        if not outputs:
            return None, memo
        return outputs + [0.0] * (classes - len(outputs)) if self._classify else outputs[0], memo

    def learn(self, x: Features, y: float, memo: Memo) -> None:
        if memo is None:
            self._latest = self._ensemble.forecast(x)[1:]
            memo = self._latest[0] or []
        self._ensemble.learn(x, float(y), memo, self._latest[1] if memo is self._latest[0] else None)

    def fresh(self) -> Predictor:
        return DefaultPredictor(self._classify, self._seed)

    def state(self) -> State:
        return self._ensemble.state()

    def restore(self, state: State) -> None:
        self._ensemble.restore(state)

    def tuning(self) -> dict[str, Any] | None:
        return self._ensemble.report()


class RiverPredictor(Predictor):
    """Classes reach River as 0, 1, 2...: a set of those keeps its order through a snapshot, unlike one of text.

    Features reach it as copies, because a user's class may change them, and the originals are yet to be journalled.
    """

    def __init__(self, untrained: bytes, classify: bool) -> None:
        self._untrained, self._classify = untrained, classify
        self._model = thaw(untrained)
        self.description = str(self._model) if isinstance(self._model, base.Base) else type(self._model).__name__
        last = self._model[-1] if isinstance(self._model, compose.Pipeline) else self._model
        if classify and not getattr(last, "_multiclass", True):
            self.max_classes = 2

    def predict(self, x: Features, classes: int) -> tuple[Opinion, Memo]:
        if not self._classify:
            return self._model.predict_one(x.copy()), None
        given = probabilities(self._model, x.copy())
        shares = [float(given.get(index, 0.0)) for index in range(classes)]
        total = sum(shares)
        return [share / total for share in shares] if total else None, None

    def learn(self, x: Features, y: float, memo: Memo) -> None:
        self._model.learn_one(x.copy(), bool(y) if self.max_classes else y)

    def takes(self, x: Features) -> bool:
        trial = self.fresh()
        try:
            for y in (0, 1):
                trial.learn(x, y, None)
            trial.predict(x, 2)
        except Exception:
            return False
        return True

    def fresh(self) -> Predictor:
        return type(self)(self._untrained, self._classify)

    def state(self) -> State:
        return {"pickle": freeze(self._model).data}

    def restore(self, state: State) -> None:
        self._model = thaw(state["pickle"])

    def measure(self) -> int:
        return freeze(self._model).parts


class TunedPredictor(RiverPredictor):
    def __init__(self, untrained: bytes, classify: bool) -> None:
        super().__init__(untrained, classify)
        self.description = f"{self._model.model}, tuned"

    def learn(self, x: Features, y: float, memo: Memo) -> None:
        super().learn(x, y, memo)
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


class JobPredictor(Predictor):
    """The settings hold the model, so it has no state."""

    fixed = True

    def __init__(self, model: SavedModel, description: str, classes: Classes) -> None:
        self.description = description
        self._model, self._classes = model, classes
        self._features = frozenset(feature.name for feature in model.encoding.features)

    def predict(self, x: Features, classes: int) -> tuple[Opinion, Memo]:
        if self._features.isdisjoint(x):
            return None, None
        found = self._model.predict_one(x)
        if not isinstance(found, dict):
            return found if math.isfinite(found) else None, None
        by_class = {category(name): share for name, share in found.items()}
        shares = [by_class.get(name, 0.0) for name in self._classes.indices]
        total = sum(shares)
        return [share / total for share in shares] if 0 < total < math.inf else None, None

    def learn(self, x: Features, y: float, memo: Memo) -> None:
        return

    def fresh(self) -> Predictor:
        return self

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        return

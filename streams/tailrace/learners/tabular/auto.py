"""The default model, in River's conventions."""

from typing import Any

from river import base

from tailrace.core.state import State
from tailrace.learners.tabular.encoder import LARGEST
from tailrace.learners.tabular.ensemble import COLUMNS, TERMS, WINDOW, Ensemble
from tailrace.learners.values import plain_target


class _Auto(base.Estimator):
    def __init__(self, window: int = WINDOW, max_columns: int = COLUMNS, max_terms: int = TERMS, seed: int = 0) -> None:
        if window < 16 or not 1 <= max_columns <= 1000 or max_terms < 1 or seed < 0:
            raise ValueError("expected window >= 16, 1 <= max_columns <= 1000, max_terms >= 1 and seed >= 0")
        self.window = window
        self.max_columns = max_columns
        self.max_terms = max_terms
        self.seed = seed
        self._ensemble = Ensemble(isinstance(self, base.Classifier), seed, window, max_columns, max_terms)

    def report(self) -> dict[str, Any]:
        """Describe the search for the model's own settings, and each member's weight."""
        return self._ensemble.report()

    def _learn(self, x: dict[Any, Any], target: float) -> None:
        _, memo, view = self._ensemble.forecast(x)
        self._ensemble.learn(x, target, memo, view)

    def state(self) -> State:
        return self._ensemble.state()

    def restore(self, state: State) -> None:
        self._ensemble.restore(state)


class AutoRegressor(_Auto, base.Regressor):
    """A blend of boosted trees, nearest neighbours and linear models, weighted by how well each has done lately.

    Features may be numbers, text or booleans, in any unit. They may be missing (absent, None or NaN), or appear
    late. The latest targets serve as features too. Memory stops growing once the window is full.

    Parameters
    ----------
    window
        How many of the latest events the trees are fitted to.
    max_columns
        How many numbers and recurring categories all members see. Further ones reach only the sparse linear model.
    max_terms
        How many numeric features and values of categories are known. Those seen longest ago make room.
    seed
        For the sampling of rows and columns.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> round(evaluate.progressive_val_score(datasets.ChickWeights(), AutoRegressor(seed=1), metrics.R2()).get(), 1)
    0.8
    """

    def learn_one(self, x: dict[Any, Any], y: float) -> None:
        if not -LARGEST < (y := plain_target(y)) < LARGEST:
            raise ValueError(f"the target must be a number within {LARGEST:g} of 0, not {y!r}")
        self._learn(x, float(y))

    def predict_one(self, x: dict[Any, Any]) -> float:
        outputs = self._ensemble.forecast(x).outputs
        return outputs[0] if outputs else 0.0


class AutoClassifier(_Auto, base.Classifier):
    """`AutoRegressor`'s blend and parameters, for two or more classes. A class may first appear at any time.

    >>> from river import datasets, evaluate, metrics
    >>> evaluate.progressive_val_score(datasets.Phishing(), AutoClassifier(seed=1), metrics.Accuracy()).get() > 0.89
    True
    """

    def __init__(self, window: int = WINDOW, max_columns: int = COLUMNS, max_terms: int = TERMS, seed: int = 0) -> None:
        super().__init__(window, max_columns, max_terms, seed)
        self.classes: list[Any] = []

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any) -> None:
        if (y := plain_target(y)) not in self.classes:
            self.classes.append(y)
        self._learn(x, float(self.classes.index(y)))

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        return dict(zip(self.classes, self._ensemble.forecast(x).outputs, strict=True))

    def state(self) -> State:
        return super().state() | {"classes": self.classes}

    def restore(self, state: State) -> None:
        super().restore({name: value for name, value in state.items() if name != "classes"})
        self.classes = state["classes"]

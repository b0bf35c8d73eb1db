"""Our compiled models as predictors. A pipeline of River's alone has no need of numba, so they are imported late."""

from collections.abc import Collection, Mapping
from typing import Any

from tailrace.core.state import State
from tailrace.kinds.predict.events import Features, Sample, abridged
from tailrace.kinds.predict.predictors import Memo, Opinion, Predictor
from tailrace.kinds.predict.runs import Run
from tailrace.kinds.predict.settings import LINEAR, LinearOptions
from tailrace.learners.features.calendar import calendar_fields
from tailrace.learners.features.text import with_words
from tailrace.learners.tuning import Range
from tailrace.learners.tuning.bounds import Bounds


class DefaultPredictor(Predictor):
    description = "default"

    def __init__(self, classify: bool, seed: int, categories: Collection[str]) -> None:
        from tailrace.learners.tabular.ensemble import Ensemble

        self._classify, self._seed, self._categories = classify, seed, categories
        self._ensemble = Ensemble(classify, seed)
        self._latest: tuple[Memo, Features, Any] = (None, {}, None)

    def predict(self, sample: Sample, classes: int) -> tuple[Opinion, Memo]:
        x = self._features(sample)
        outputs, memo, view = self._ensemble.forecast(x)
        self._latest = memo, x, view
        if not outputs:
            return None, memo
        return outputs + [0.0] * (classes - len(outputs)) if self._classify else outputs[0], memo

    def learn(self, sample: Sample, y: float, memo: Memo) -> None:
        memo = memo or self.predict(sample, 0)[1] or []
        x, view = self._latest[1:] if memo is self._latest[0] else (self._features(sample), None)
        self._ensemble.learn(x, float(y), memo, view)

    def _features(self, sample: Sample) -> Features:
        x = abridged(with_words(sample.features, self._categories))
        return calendar_fields(sample.time) | x if sample.calendar else x

    def explain(self, sample: Sample, output: int) -> dict[str, float]:
        return self._ensemble.explain(self._features(sample), output)

    def importance(self, rough: bool) -> dict[str, float]:
        return self._ensemble.importance(rough)

    def fresh(self) -> Predictor:
        return DefaultPredictor(self._classify, self._seed, self._categories)

    def state(self) -> State:
        return self._ensemble.state()

    def restore(self, state: State) -> None:
        self._ensemble.restore(state)

    def tuning(self) -> dict[str, Any] | None:
        return self._ensemble.report()


class LinearPredictor(Predictor):
    def __init__(
        self, classify: bool, options: LinearOptions, ranges: Mapping[str, Range], categories: Collection[str]
    ) -> None:
        from tailrace.learners.linear import Linear, TunedLinear

        self._classify, self._options, self._ranges, self._categories = classify, options, ranges, categories
        self.description = f"{LINEAR}, tuned" if ranges else LINEAR
        given = classify, options.model_dump(), options.max_terms
        self._tuned = TunedLinear(*given, ranges) if ranges else None
        self._model = self._tuned or Linear(*given)

    def predict(self, sample: Sample, classes: int) -> tuple[Opinion, Memo]:
        outputs, memo = self._model.forecast(with_words(sample.features, self._categories))
        return _for_classes(outputs, classes) if self._classify else outputs[0], memo

    def learn(self, sample: Sample, y: float, memo: Memo) -> None:
        self._model.learn(with_words(sample.features, self._categories), y, memo)

    def learn_run(self, run: Run, classes: int, bounds: Bounds, opinions: list[Opinion]) -> None:
        terms = self._model.vocabulary
        rows = terms.encode_table(run.names, run.table) if run.names and run.table is not None else None
        rows = rows or terms.encode_rows([with_words(x, self._categories) for x in run.rows])
        if classes:
            opinions += [_for_classes(each, classes) for each in self._model.learn_rows(rows, run.ys, 0, 1).tolist()]
        else:
            opinions += self._model.learn_rows(rows, run.ys, bounds.floor, bounds.ceiling)[:, 0].tolist()

    def fresh(self) -> Predictor:
        return LinearPredictor(self._classify, self._options, self._ranges, self._categories)

    def state(self) -> State:
        return self._model.state()

    def restore(self, state: State) -> None:
        self._model.restore(state)

    def tuning(self) -> dict[str, Any] | None:
        return self._tuned.search.report() if self._tuned else None


def _for_classes(shares: list[float], classes: int) -> list[float]:
    """The model always has two classes, and learns of further ones only with their labels."""
    return [1.0] if classes == 1 else shares + [0.0] * (classes - len(shares))

"""The members of the default model, wired together. A target here is a number, or a class's index."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tailrace.learners.plain import Plain
from tailrace.learners.tabular import blend
from tailrace.learners.tabular.arrays import Floats, Integers, grown
from tailrace.learners.tabular.encoder import Encoder, Terms, terms_of
from tailrace.learners.tabular.forest import Forest
from tailrace.learners.tabular.ridge import Ridge
from tailrace.learners.tabular.sparse import SparseLinear
from tailrace.learners.tabular.targets import CONTEXT, Targets
from tailrace.learners.tabular.window import Window

WINDOW, COLUMNS, TERMS = 8192, 96, 20_000

Memo = list[float]
"""What was known when a prediction was made: the context, then each member's opinion."""


class View(NamedTuple):
    """An event as the members see it."""

    terms: Terms
    row: Floats
    slots: Integers
    values: Floats
    standard: Floats
    tree_scores: Floats


class Forecast(NamedTuple):
    outputs: list[float]
    """The number, or each class's probability. Empty until a target has been learned."""
    memo: Memo
    view: View | None = None
    """Spares `learn` some work, if nothing is learned in between."""


class Ensemble(Plain):
    def __init__(
        self, classify: bool, seed: int, window: int = WINDOW, max_columns: int = COLUMNS, max_terms: int = TERMS
    ) -> None:
        self._classify = classify
        self.targets = Targets(classify)
        self.encoder = Encoder(CONTEXT, max_columns, max_terms)
        self.window = Window(window, classify)
        self.sparse = SparseLinear(classify, max_terms)
        self.ridge = Ridge()
        self.forest = Forest(classify, seed)
        self.blend = blend.Blend(classify)

    def forecast(self, x: Mapping[Any, Any]) -> Forecast:
        targets = self.targets
        context = targets.context()
        if not targets.count:
            return Forecast([], context)
        _, row, slots, values, standard, tree_scores = view = self._view(terms_of(x), context)
        members = np.empty((len(blend.MEMBERS), len(tree_scores)))
        self.ridge.predict(standard, members[blend.RIDGE])
        if self._classify:
            positive = np.maximum(members[blend.RIDGE], 1e-9)
            members[blend.RIDGE] = positive / positive.sum()
        self.window.neighbours(row, self.forest.gains, self.ridge.covariance, members[blend.NEIGHBOURS])
        self.sparse.predict(slots, values, targets.base, members[blend.SPARSE])
        members[blend.LAST], members[blend.AVERAGE] = targets.vector(targets.lags[0]), targets.average
        outputs = self.blend.predict(standard, tree_scores, targets.base, members)
        return Forecast(outputs.tolist(), context + members.ravel().tolist(), view)

    def learn(self, x: Mapping[Any, Any], target: float, memo: Memo, view: View | None = None) -> None:
        """Learn the event as it looked when `memo` was made, so that a late label teaches no hindsight."""
        targets, late = self.targets, memo[0] != self.targets.count
        terms = terms_of(x) if view is None else view.terms
        if self._admit(x, terms, target) or late or view is None:
            view = self._view(terms, memo[:CONTEXT])
        target = targets.tame(target)
        vector = targets.vector(target)
        if len(memo) > CONTEXT:
            members = np.array(memo[CONTEXT:]).reshape(len(blend.MEMBERS), -1)
            members = grown(members, (len(members), len(vector)))
            self.blend.learn(view.standard, view.tree_scores, targets.base, members, vector, late)
        targets.learn(target, vector)
        self.sparse.learn(view.slots, view.values, targets.base, vector, targets.scale)
        self.ridge.learn(view.row, vector)
        self.window.append(view.row, target)
        self.forest.learn(self.window, view.tree_scores, targets.base)
        if self.window.newest == 0 and self.window.count > 1:
            self._release_columns()

    def report(self) -> dict[str, Any]:
        return self.blend.search.report() | {"weights": self.blend.weights()}

    def _view(self, terms: Terms, context: list[float]) -> View:
        row, slots, values = self.encoder.encode(terms, context, self.sparse.effects)
        return View(terms, row, slots, values, self.ridge.standardise(row), self.forest.predict(row))

    def _admit(self, x: Mapping[Any, Any], terms: Terms, target: float) -> bool:
        """Make room for the event's new terms, columns and class. Say whether there were any."""
        columns = len(self.encoder.columns)
        new_slots = self.encoder.admit(x, terms, self.targets.count)
        while self._classify and target >= len(self.targets.base):
            self.targets.add_class()
        width, outputs = len(self.encoder.blank), len(self.targets.base)
        if not new_slots and columns == len(self.encoder.columns) and (width, outputs) == self.ridge.weights.shape:
            return False
        self.window.widen(self.encoder.blank)
        for member in (self.ridge, self.forest, self.blend):
            member.resize(width, outputs)
        self.sparse.resize(len(self.encoder.sightings), outputs)
        self.sparse.clear(new_slots)
        return True

    def _release_columns(self) -> None:
        unused = [column for column in self.window.unused_columns(self.encoder.blank) if column >= CONTEXT]
        self.encoder.release_columns(unused)
        self.ridge.clear(unused)

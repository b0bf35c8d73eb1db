"""The members of the default model, wired together. A target here is a number, or a class's index."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tailrace.core.state import State
from tailrace.learners.arrays import Floats, grown
from tailrace.learners.calibration import PER_CLASS, START
from tailrace.learners.plain import Plain
from tailrace.learners.tabular import forest, parts, steps
from tailrace.learners.tabular.blend import ROUND, Blend
from tailrace.learners.tabular.encoder import Encoder, fill_row
from tailrace.learners.tabular.forest import Forest
from tailrace.learners.tabular.members import BLEND, BLENDED, CONTEXT, MEMBERS, PUBLISHED, ROWS, STEADY
from tailrace.learners.tabular.ridge import Ridge
from tailrace.learners.tabular.sparse import SparseLinear
from tailrace.learners.tabular.stack import Stack
from tailrace.learners.tabular.steady import Steady
from tailrace.learners.tabular.steps import MARK, OPINIONS
from tailrace.learners.tabular.targets import Targets
from tailrace.learners.tabular.window import Window

WINDOW, COLUMNS, TERMS = 8192, 96, 20_000
EVENTS_PER_TREE, EVENTS_PER_STEADY_TREE = 40, 100
IDLE = 3
"""The quick forest plants so many times more rarely while the steady one has most of the weight."""

Memo = list[float]
"""What was known and said when a prediction was made. `steps` has its layout."""
View = tuple[Floats, bool, Floats, Floats, Floats]
"""An event's cells, whether all its terms were known, its row, the forests' scores, and its memo."""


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
        self._size = window
        self.targets = Targets(classify)
        self.encoder = Encoder(max_columns, max_terms)
        self.window = Window(window)
        self.sparse = SparseLinear(max_terms)
        self.ridge = Ridge()
        self.forest = Forest(classify, seed, forest.QUICK)
        self.steady = Steady(classify, seed, 2 * window)
        self.blend = Blend()
        self.stack = Stack()
        self.calibration = np.array(START)
        self.due = {"ridge": 1, "trees": 4, "steady_trees": 4}
        """The count of labels at which each of these is next refitted."""
        self._resize()

    def forecast(self, x: Mapping[Any, Any]) -> Forecast:
        head = self.targets.head()
        if not self.targets.count:
            return Forecast([], head[1:])
        cells, all_known = self.encoder.cells(x, head)
        row, scores, memo = np.empty(self._width), np.empty((2, self._count_of_outputs)), np.empty(self._memo_length)
        steps.forecast(cells, row, True, scores, memo, self.window.count, *self._for_forecast)
        said = memo.tolist()
        return Forecast(said[self._published], said, (cells, all_known, row, scores, memo))

    def learn(self, x: Mapping[Any, Any], target: float, memo: Memo, view: View | None = None) -> None:
        """Learn the event as it looked when `memo` was made, so that a late label teaches no hindsight."""
        targets, blend, window = self.targets, self.blend, self.window
        target = float(target)
        if memo[0] != MARK:
            memo = _from_first_layout(memo)
        delay = max(targets.count - int(memo[3]), 0)
        if view is None or delay or not view[1] or (self._classify and target >= self._count_of_outputs):
            view = self._review(x, target, memo)
        cells, _, row, scores, said = view
        if not self._classify:
            target = targets.tame(target)
        share, searching, steady_place = targets.learn(target, delay), blend.searching, self.steady.next_place()
        window.count = self.ridge.count = count = targets.count
        if self.steady.is_short_of_room or len(window.targets) < count <= self._size:
            self._resize()
        due = steps.learn(
            cells, row, scores, said, target, count, self.steady.count, share, targets.scale, delay, targets.delay,
            searching, (count - 1) % self._size, steady_place, *self._for_learning,
        )  # fmt: skip
        if not delay and count > 1:
            blend.count += 1
            if blend.count % ROUND == 0:
                blend.end_round(searching)
                self._bind()
        if due and self.encoder.has_room:
            self.encoder.offer_columns(x)
            self._resize()
        if count >= self._next_due:
            self._refit(count)
        if count % self._size == 1 and count > 1:
            self._release_columns()

    def explain(self, x: Mapping[Any, Any], output: int = 0) -> dict[str, float]:
        """Return each feature's part in one output, largest first. They add up to its distance from a usual one."""
        if not self.targets.count or output >= self._count_of_outputs:
            return {}
        cells, _ = self.encoder.cells(x, self.targets.head())
        fill_row(cells, *self._for_row, row := np.empty(self._width))
        return parts.explain(lambda *both: float(self._answer(*both)[output]), cells, row, self.encoder, self.window)

    def importance(self, rough: bool = False) -> dict[str, float]:
        """Return each feature's share in how the predictions vary, largest first. `rough` looks at fewer rows."""
        if not self.window.filled:
            return {}
        head = self.encoder.cells({}, self.targets.head())[0]
        return parts.importance(self._answer, head, self.encoder, self.window, rough)

    def _answer(self, cells: Floats, row: Floats) -> Floats:
        scores, memo = np.empty((2, self._count_of_outputs)), np.empty(self._memo_length)
        steps.forecast(cells, row, False, scores, memo, self.window.count, *self._for_forecast)
        return memo[self._published]

    def report(self) -> dict[str, Any]:
        stacked = self.stack.weights
        weights = stacked[:BLEND] + stacked[BLEND] * grown(self.blend.weights(), (len(MEMBERS),))
        return self.blend.search.report() | {"weights": dict(zip(MEMBERS, weights.tolist(), strict=True))}

    def state(self) -> State:
        return super().state() | {"encoder": self.encoder.state()}

    def restore(self, state: State) -> None:
        super().restore({name: part for name, part in state.items() if name != "encoder"})
        self.encoder.restore(state["encoder"])
        # In release 0.1.0 the base could be the very array that held the average.
        self.targets.base = self.targets.base.copy()
        self._resize()

    def _review(self, x: Mapping[Any, Any], target: float, memo: Memo) -> View:
        """Make room for the event's new terms and class, and see it with the head and the effects of its memo."""
        encoder, head, outputs = self.encoder, memo[2:OPINIONS], int(memo[1])
        cells, all_known = encoder.cells(x, head)
        if not all_known or (self._classify and target >= self._count_of_outputs):
            new_slots = encoder.admit(x, self.targets.count)
            while self._classify and target >= len(self.targets.base):
                self.targets.add_class()
            self._resize()
            self.sparse.clear(new_slots)
            cells, _ = encoder.cells(x, head)
        fill_row(cells, *self._for_row, row := np.empty(self._width))
        said, effects = np.array(memo), OPINIONS + ROWS * outputs
        if len(memo) - effects == len(encoder.effect_columns) > 0:
            row[encoder.effect_columns] = said[effects:]
        if outputs != self._count_of_outputs:
            opinions = grown(said[OPINIONS:effects].reshape(ROWS, outputs), (ROWS, self._count_of_outputs))
            said = np.append(said[:OPINIONS], opinions)
        scores = np.empty((2, self._count_of_outputs))
        steps.score(row, head[0], scores, self.forest.trees, self.steady.forest.trees)
        return cells, True, row, scores, said

    def _refit(self, count: int) -> None:
        """Do what is too dear to do for every event. A young model does it more often."""
        due, delay, growing = self.due, self.targets.delay, self.forest.is_growing or self.steady.forest.is_growing
        if count >= due["ridge"]:
            self.ridge.solve(delay)
            # Solving takes time in the cube of the width, so wide rows are solved less often.
            due["ridge"] = count + 1 + min(count // 32, self._width)
        if count >= due["trees"]:
            self.forest.plant(self.window, self.targets.base)
            idle = self.stack.weights[STEADY] > 0.6
            due["trees"] = count + min(2 + count // 192, EVENTS_PER_TREE) * (IDLE if idle else 1)
        if count >= due["steady_trees"]:
            # While labels come at once the other members do as well, so it only keeps its sample.
            if (planted := self.steady.forest.planted) or delay >= 0.5:
                self.steady.plant()
            gap = 1 + (planted**2 // 1200 if planted else count // 64)
            due["steady_trees"] = count + min(gap, EVENTS_PER_STEADY_TREE)
        self._next_due = min(due.values())
        if growing:
            self._bind()

    def _release_columns(self) -> None:
        unused = [column for column in self.window.unused_columns(self.encoder.blank) if column >= CONTEXT]
        self.encoder.release_columns(unused)
        self.ridge.clear(unused)
        self.steady.clear(unused, self.encoder.blank)
        self._bind()

    def _resize(self) -> None:
        blank, outputs = self.encoder.blank, len(self.targets.base)
        self.window.widen(blank)
        self.window.make_room()
        self.forest.resize(self.window, outputs)
        self.steady.resize(blank, outputs)
        self.ridge.resize(len(blank), outputs)
        self.blend.resize(len(blank), outputs)
        self.sparse.resize(self.encoder.size, outputs)
        self.calibration = grown(self.calibration, (len(START) + PER_CLASS * outputs,))
        self._bind()

    def _bind(self) -> None:
        """Gather the kernels' arguments. This must follow whatever replaces an array."""
        encoder, targets, window, sparse, ridge = self.encoder, self.targets, self.window, self.sparse, self.ridge
        quick, steady, blend, stack = self.forest, self.steady, self.blend, self.stack
        self._width = len(encoder.blank)
        self._next_due = min(self.due.values())
        self._count_of_outputs = outputs = len(targets.base)
        self._published = slice(OPINIONS + PUBLISHED * outputs, OPINIONS + ROWS * outputs)
        self._memo_length = OPINIONS + ROWS * outputs + len(encoder.effect_columns)
        self._for_row = encoder.table, encoder.blank, sparse.weights
        self._for_forecast = (
            self._size, self._classify, encoder.table, encoder.blank, encoder.effect_columns, targets.average,
            targets.base, steady.base, quick.trees, steady.forest.trees, quick.gains, window.columns, window.targets,
            sparse.weights, sparse.moments, ridge.means, ridge.covariance, ridge.weights, ridge.target_means,
            blend.slopes, blend.regrets, stack.weights, self.calibration,
        )  # fmt: skip
        self._for_learning = (
            self._classify, encoder.table, targets.average, targets.base,
            (window.columns, window.targets, quick.scores),
            (steady.sample.columns, steady.sample.targets, steady.forest.scores),
            sparse.weights, sparse.moments, ridge.seen, ridge.means, ridge.covariance, ridge.target_means, ridge.cross,
            blend.slopes, blend.regrets, blend.settings, blend.losses, stack.products, stack.weights, self.calibration,
        )  # fmt: skip


def _from_first_layout(memo: Memo) -> Memo:
    """Read the context, and then the blended members' opinions, if any.

    Release 0.1.0 wrote such memos, and a model that has learned nothing still does.
    """
    opinions = memo[CONTEXT:]
    outputs = len(opinions) // BLENDED or 1
    return [MARK, float(outputs), math.nan, *memo, *[math.nan] * (ROWS * outputs - len(opinions))]

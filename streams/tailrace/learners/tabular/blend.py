"""Two quick linear models, and a weighting of members that follows the latest errors. Its settings tune themselves."""

from typing import Any

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.simd import dot
from tailrace.learners.arrays import Floats, grown
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.members import BLEND, BLENDED, CORRECTED, QUICK, STEADY, TREES, softmax
from tailrace.learners.tuning import Log
from tailrace.learners.tuning.search import Search

RANGES = {"correction_rate": Log(0.001, 1), "linear_rate": Log(0.001, 1), "blend_memory": Log(100, 10_000)}
START = {"correction_rate": 0.03, "linear_rate": 0.1, "blend_memory": 500}
ROUND = 200
EAGER_ROUNDS, REST = 20, 4
"""After its first rounds, the search takes part in one round of so many."""


class Blend(Plain):
    """Keeps one copy of itself for each point of the search. The first copy, the last round's winner, predicts.

    Members are weighted by ML-Poly (Gaillard, Stoltz and van Erven, "A Second-order Bound with Excess Losses",
    2014), with regrets that fade. The weights sum to 1, so the blend never leaves the span of its members.
    """

    def __init__(self) -> None:
        self.search = Search(RANGES, START)
        self.count = 0
        self.slopes = np.zeros((1, 2, 1, 1))
        """By copy, linear model, output and column. The intercept comes first."""
        self.regrets = np.zeros((1, 2, BLENDED))
        """By copy: each member's regret, and its sum of squares."""
        self.settings, self.losses = self._open_round(0)

    def resize(self, width: int, outputs: int) -> None:
        self.slopes = grown(self.slopes, (len(self.slopes), 2, outputs, width + 1))

    def weights(self) -> Floats:
        _weigh(self.regrets, 0, weights := np.empty(BLENDED))
        return weights

    @property
    def searching(self) -> bool:
        rounds = self.count // ROUND
        return rounds < EAGER_ROUNDS or rounds % REST == 0

    def end_round(self, searched: bool) -> None:
        winner = self.search.tell((self.losses / ROUND).tolist(), self.count, ROUND) if searched else 0
        if self.search.simplex.converged:
            self.search.restart()
        self.settings, self.losses = self._open_round(winner)

    def _open_round(self, winner: int) -> tuple[Floats, Floats]:
        settings = np.array([list(point.values()) for point in self.search.ask()])
        copies = [winner] * len(settings)
        self.slopes, self.regrets = self.slopes[copies], self.regrets[copies]
        return settings, np.zeros(len(settings))


@kernel
def _adapt(
    slopes: Floats, copy: int, standard: Floats, scores: Floats, base: Floats, classify: bool, opinions: Floats
) -> None:
    outputs, width = len(base), len(standard)
    for output in range(outputs):
        for model in range(2):
            start = ((2 * copy + model) * outputs + output) * (width + 1)
            linear = slopes[copy, model, output, 0] + dot(slopes, start + 1, standard, 0, width)
            opinions[CORRECTED + model, output] = base[output] + linear
        opinions[CORRECTED, output] += scores[0, output]
    for member in range(CORRECTED, QUICK + 1 if classify else 0):
        softmax(opinions, member)


@kernel
def _weigh(regrets: Floats, copy: int, weights: Floats) -> None:
    floor, total, best = 0.0, 0.0, 0
    for member in range(BLENDED):
        floor += regrets[copy, 1, member] / BLENDED
    for member in range(BLENDED):
        weights[member] = max(regrets[copy, 0, member], 0.0) / (regrets[copy, 1, member] + floor)
        total += weights[member]
    if floor > 1e-280 and total > 0.0:
        for member in range(BLENDED):
            weights[member] /= total
        return
    for member in range(BLENDED):
        best = member if regrets[copy, 0, member] > regrets[copy, 0, best] else best
    for member in range(BLENDED):
        weights[member] = member == best


@kernel
def _mix(regrets: Floats, copy: int, weights: Floats, opinions: Floats) -> None:
    _weigh(regrets, copy, weights)
    for output in range(opinions.shape[1]):
        mixed = 0.0
        for member in range(BLENDED):
            mixed += weights[member] * opinions[member, output]
        opinions[BLEND, output] = mixed


@kernel
def predict(
    slopes: Floats,
    regrets: Floats,
    standard: Floats,
    scores: Floats,
    base: Floats,
    steady_base: Floats,
    classify: bool,
    opinions: Floats,
) -> None:
    """Fill in the members that build on the two forests' `scores`, and then the blend."""
    for output in range(len(base)):
        opinions[TREES, output] = base[output] + scores[0, output]
        opinions[STEADY, output] = steady_base[output] + scores[1, output]
    if classify:
        softmax(opinions, np.int64(TREES))
        softmax(opinions, np.int64(STEADY))
    first: Any = np.int64(0)
    _adapt(slopes, first, standard, scores, base, classify, opinions)
    _mix(regrets, first, np.empty(BLENDED), opinions)


@kernel
def learn(
    slopes: Floats,
    regrets: Floats,
    settings: Floats,
    losses: Floats,
    standard: Floats,
    scores: Floats,
    base: Floats,
    opinions: Floats,
    target: Floats,
    classify: bool,
    delay: int,
    searching: bool,
) -> None:
    """A label that comes after `delay` others judges the members by what they said then.

    It cannot tell which copy would have said better, so only the first learns it, and the search stands still.
    """
    now, weights = opinions.copy(), np.empty(BLENDED)
    judged = opinions.copy() if delay else now
    # Normalised least mean squares, which cannot overshoot at a rate up to 1.
    intercept = 1.0 + 0.25 * len(standard)
    length = intercept + dot(standard, 0, standard, 0, len(standard))
    # A probability moves far less than its logit. What a late label shows may be over, so it counts for less.
    pace = (10.0 if classify else 1.0) / length / (1.0 + 0.25 * delay)
    for copy in range(len(slopes) if searching and not delay else 1):
        _adapt(slopes, copy, standard, scores, base, classify, now)
        _mix(regrets, copy, weights, judged)
        keep = 1.0 - 1.0 / (settings[copy, 2] * (1.0 + 0.05 * delay))
        for member in range(BLENDED):
            regret = 0.0
            for output in range(len(target)):
                regret += (target[output] - judged[BLEND, output]) * (judged[member, output] - judged[BLEND, output])
            regrets[copy, 0, member] = keep * regrets[copy, 0, member] + regret
            regrets[copy, 1, member] = keep * regrets[copy, 1, member] + regret * regret
        for output in range(len(target)):
            losses[copy] += 0.0 if delay else (target[output] - now[BLEND, output]) ** 2
            for model in range(2):
                step = pace * settings[copy, model] * (target[output] - now[CORRECTED + model, output])
                slopes[copy, model, output, 0] += step * intercept
                for column in range(len(standard)):
                    slopes[copy, model, output, column + 1] += step * standard[column]

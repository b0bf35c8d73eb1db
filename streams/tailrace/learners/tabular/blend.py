"""The last stage: two quick linear models, and the weighting of all members. Its three settings tune themselves."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.arrays import Floats, grown
from tailrace.learners.tuning import Log
from tailrace.learners.tuning.search import Search

MEMBERS = ("trees", "corrected_trees", "quick_linear", "ridge", "neighbours", "sparse_linear", "last_value", "average")
TREES, CORRECTED, QUICK, RIDGE, NEIGHBOURS, SPARSE, LAST, AVERAGE = range(len(MEMBERS))
RANGES = {"correction_rate": Log(0.001, 1), "linear_rate": Log(0.001, 1), "blend_memory": Log(100, 10_000)}
START = {"correction_rate": 0.03, "linear_rate": 0.1, "blend_memory": 500}
ROUND = 200


class Blend(Plain):
    """Keeps one copy of itself for each point of the search. The first copy, the last round's winner, predicts.

    Members are weighted by ML-Poly (Gaillard, Stoltz and van Erven, "A Second-order Bound with Excess Losses",
    2014), with regrets that fade. The weights sum to 1, so the blend never leaves the span of its members.
    """

    def __init__(self, classify: bool) -> None:
        self._classify = classify
        self.search = Search(RANGES, START)
        self.count = 0
        self.slopes = np.zeros((1, 2, 1, 1))
        """By copy, linear model, output and column. The intercept comes first."""
        self.regrets = np.zeros((1, 2, len(MEMBERS)))
        """By copy: each member's regret, and its sum of squares."""
        self.settings, self.losses = self._open_round(0)

    def resize(self, width: int, outputs: int) -> None:
        self.slopes = grown(self.slopes, (len(self.slopes), 2, outputs, width + 1))

    def weights(self) -> dict[str, float]:
        return dict(zip(MEMBERS, _weights(self.regrets[0]).tolist(), strict=True))

    def predict(self, standard: Floats, scores: Floats, base: Floats, members: Floats) -> Floats:
        """Fill in the first three members from the trees' `scores`, and return the blend of all."""
        _adapt(self.slopes[0], standard, scores, base, self._classify, members)
        return _mix(self.regrets[0], members)

    def learn(
        self, standard: Floats, scores: Floats, base: Floats, members: Floats, target: Floats, late: bool
    ) -> None:
        """If the label is `late`, the members are judged by what they said then, not by what they would say now."""
        _learn(
            self.slopes, self.regrets, self.settings, self.losses, standard, scores, base, members, target,
            self._classify, late,
        )  # fmt: skip
        self.count += 1
        if self.count % ROUND == 0:
            winner = self.search.tell((self.losses / ROUND).tolist(), self.count, ROUND)
            # The copies cost little, so the search never rests.
            if self.search.simplex.converged:
                self.search.restart()
            self.settings, self.losses = self._open_round(winner)

    def _open_round(self, winner: int) -> tuple[Floats, Floats]:
        settings = np.array([list(point.values()) for point in self.search.ask()])
        copies = [winner] * len(settings)
        self.slopes, self.regrets = self.slopes[copies], self.regrets[copies]
        return settings, np.zeros(len(settings))


@kernel
def _softmax(scores: Floats) -> None:
    top = scores.max()
    for output in range(len(scores)):
        scores[output] = math.exp(scores[output] - top)
    scores /= scores.sum()


@kernel
def _adapt(slopes: Floats, standard: Floats, scores: Floats, base: Floats, classify: bool, members: Floats) -> None:
    for output in range(len(scores)):
        correction, linear = slopes[0, output, 0], slopes[1, output, 0]
        for column in range(len(standard)):
            correction += slopes[0, output, column + 1] * standard[column]
            linear += slopes[1, output, column + 1] * standard[column]
        members[TREES, output] = base[output] + scores[output]
        members[CORRECTED, output] = members[TREES, output] + correction
        members[QUICK, output] = base[output] + linear
    if classify:
        for member in (TREES, CORRECTED, QUICK):
            _softmax(members[member])


@kernel
def _weights(regrets: Floats) -> Floats:
    weights = np.zeros(regrets.shape[1])
    floor = regrets[1].sum() / len(weights)
    for member in range(len(weights)):
        if regrets[0, member] > 0.0 and floor > 1e-280:
            weights[member] = regrets[0, member] / (regrets[1, member] + floor)
    if weights.sum() <= 0.0:
        weights[np.argmax(regrets[0])] = 1.0
    weights /= weights.sum()
    return weights


@kernel
def _mix(regrets: Floats, members: Floats) -> Floats:
    mixed = np.zeros(members.shape[1])
    for member, weight in enumerate(_weights(regrets)):
        for output in range(len(mixed)):
            mixed[output] += weight * members[member, output]
    return mixed


@kernel
def _step(slopes: Floats, standard: Floats, said: Floats, target: Floats, rate: float) -> None:
    """Normalised least mean squares, which cannot overshoot at a rate up to 1."""
    intercept = 1.0 + 0.25 * len(standard)
    length = intercept
    for value in standard:
        length += value * value
    for output in range(len(target)):
        step = rate * (target[output] - said[output]) / length
        slopes[output, 0] += step * intercept
        for column in range(len(standard)):
            slopes[output, column + 1] += step * standard[column]


@kernel
def _regret(regrets: Floats, members: Floats, target: Floats, memory: float) -> float:
    """Update each member's regret, and return the blend's squared error."""
    mixed, keep, loss = _mix(regrets, members), 1.0 - 1.0 / memory, 0.0
    for member in range(len(members)):
        regret = 0.0
        for output in range(len(target)):
            regret += (target[output] - mixed[output]) * (members[member, output] - mixed[output])
        regrets[0, member] = keep * regrets[0, member] + regret
        regrets[1, member] = keep * regrets[1, member] + regret * regret
    for output in range(len(target)):
        loss += (target[output] - mixed[output]) ** 2
    return loss


@kernel
def _learn(
    slopes: Floats,
    regrets: Floats,
    settings: Floats,
    losses: Floats,
    standard: Floats,
    scores: Floats,
    base: Floats,
    members: Floats,
    target: Floats,
    classify: bool,
    late: bool,
) -> None:
    now = members.copy()
    # A probability moves far less than its logit.
    boost = 10.0 if classify else 1.0
    for copy in range(len(slopes)):
        _adapt(slopes[copy], standard, scores, base, classify, now)
        losses[copy] += _regret(regrets[copy], members if late else now, target, settings[copy, 2])
        _step(slopes[copy, 0], standard, now[CORRECTED], target, boost * settings[copy, 0])
        _step(slopes[copy, 1], standard, now[QUICK], target, boost * settings[copy, 1])

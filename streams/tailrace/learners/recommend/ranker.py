"""Learns how much each signal counts: a linear model plus one hidden layer, under a softmax over the candidates."""

import math

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.core.simd import LANES, aligned_zeros, dot, dots
from tailrace.core.state import State
from tailrace.learners.arrays import Array

_HIDDEN = 23
_PADDED_UNITS = LANES * math.ceil((_HIDDEN + 1) / LANES)
_RATE = 0.002
_SLOWEST = 0.25
_SETTLING_STEPS = 20_000
_AVERAGING = 0.005
_LIVE, _AVERAGE, _MOMENTUM, _SQUARES = range(4)
_LARGEST_FEATURE = np.float32(8)


class Ranker:
    """Trained by Adam. Lists come from a running average of the weights, which is steadier than the weights.

    A set of weights is a matrix with a row for each hidden unit, then the linear row, then the hidden units' outputs.
    A table of features has a multiple of `LANES` columns.
    """

    def __init__(self, linear: Array, seed: int) -> None:
        random = np.random.Generator(np.random.SFC64([seed, 2]))
        self.weights = np.zeros((4, _HIDDEN + 2, len(linear)), np.float32)
        self.weights[:2, :_HIDDEN] = 0.2 * random.standard_normal((_HIDDEN, len(linear)))
        self.weights[:2, _HIDDEN] = linear
        self.steps = 0

    def score(self, features: Array, counted: int, candidates: int) -> Array:
        """Score columns 1 to `candidates`. The first `counted` features are counts, and become logarithms in place."""
        return _score(self.weights, features, counted, candidates)

    def learn(self, features: Array, candidates: int, chosen: int, weight: float) -> None:
        """Learn that this candidate was the one, from features that were scored."""
        self.steps += 1
        _learn(self.weights, features, candidates, chosen, weight, self.steps)

    def state(self) -> State:
        return {"weights": self.weights, "steps": self.steps}

    def restore(self, state: State) -> None:
        self.weights, self.steps = state["weights"], state["steps"]


@kernel
def _forward(weights: Array, features: Array) -> tuple[Array, Array]:
    inputs, columns = features.shape
    hidden = np.empty((_HIDDEN + 1, columns), np.float32)
    for column in range(0, columns, LANES):
        for unit in range(_HIDDEN + 1):
            dots(weights, unit * inputs, features, column, hidden, unit * columns + column)
    scores = hidden[_HIDDEN].copy()
    for unit in range(_HIDDEN):
        output = weights[_HIDDEN + 1, unit]
        for column in range(len(scores)):
            scores[column] += output * max(hidden[unit, column], np.float32(0))
    return hidden, scores


@kernel
def _score(weights: Array, features: Array, counted: int, candidates: int) -> Array:
    counts, others = features[:counted].reshape(-1), features[counted:].reshape(-1)
    for position in range(len(counts)):
        # A float's bits are a piecewise linear log2, which is as good a feature as the true one.
        bits = np.float32(counts[position] + np.float32(1)).view(np.int32)
        counts[position] = np.float32(bits - (127 << 23)) * np.float32(0.4 / (1 << 23))
    for position in range(len(others)):
        others[position] = min(max(others[position], -_LARGEST_FEATURE), _LARGEST_FEATURE)
    return _forward(weights[_AVERAGE], features)[1][1 : candidates + 1].astype(np.float64)


@kernel
def _gradient(weights: Array, features: Array, candidates: int, chosen: int, weight: float) -> Array:
    hidden, scores = _forward(weights, features)
    shares = np.exp(scores[1 : candidates + 1] - scores[1 : candidates + 1].max())
    errors = np.zeros_like(scores)
    scale = np.float32(weight) / shares.sum()
    for position in range(candidates):
        errors[position + 1] = scale * shares[position]
    errors[chosen + 1] -= weight
    gradient = np.zeros_like(weights)
    # The error that reaches each unit, with a row for each of the features' columns.
    blame = aligned_zeros(len(errors), _PADDED_UNITS)
    for unit in range(_HIDDEN):
        output = weights[_HIDDEN + 1, unit]
        for column in range(len(errors)):
            hidden[unit, column] = max(hidden[unit, column], np.float32(0))
        gradient[_HIDDEN + 1, unit] = dot(errors, 0, hidden, unit * len(errors), len(errors))
        for column in range(len(errors)):
            blame[column, unit] = errors[column] * np.float32(hidden[unit, column] > 0) * output
    for column in range(len(errors)):
        blame[column, _HIDDEN] = errors[column]
    slopes = np.empty(_PADDED_UNITS, np.float32)
    for feature in range(len(features)):
        for unit in range(0, _PADDED_UNITS, LANES):
            dots(features, feature * len(errors), blame, unit, slopes, unit)
        for unit in range(_HIDDEN + 1):
            gradient[unit, feature] = slopes[unit]
    return gradient


@kernel
def _learn(weights: Array, features: Array, candidates: int, chosen: int, weight: float, steps: int) -> None:
    gradient = _gradient(weights[_LIVE], features, candidates, chosen, weight).reshape(-1)
    live, average = weights[_LIVE].reshape(-1), weights[_AVERAGE].reshape(-1)
    momentum, squares = weights[_MOMENTUM].reshape(-1), weights[_SQUARES].reshape(-1)
    rate = np.float32(_RATE * max(1 / math.sqrt(1 + steps / _SETTLING_STEPS), _SLOWEST))
    squaring, averaging = np.float32(max(0.001, 1 / steps)), np.float32(max(_AVERAGING, 1 / steps))
    for position in range(len(gradient)):
        # Without this trace, the moments of a weight that is never used decay into slow subnormal numbers.
        slope = gradient[position] + np.float32(1e-15)
        squares[position] += squaring * (slope * slope - squares[position])
        momentum[position] += np.float32(0.1) * (slope - momentum[position])
        live[position] -= rate * momentum[position] / (np.sqrt(squares[position]) + np.float32(1e-6))
        average[position] += averaging * (live[position] - average[position])

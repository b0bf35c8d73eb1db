"""The last stage: the weights under which the members' published opinions would have erred least."""

import numpy as np

from tailrace.core.kernels import kernel
from tailrace.learners.arrays import Floats
from tailrace.learners.plain import Plain
from tailrace.learners.tabular.members import BLEND, MIXED, NEIGHBOURS, RIDGE, STEADY

MEMORY = 2000.0
MEMORY_PER_DELAY = 200.0
CAUTION, CAUTION_PER_DELAY = 10.0, 5.0
"""How many labels' errors it must save to leave the prior weights altogether."""
HALFWAY = 20.0
"""The delay at which the prior gives the blend half of the weight."""


class Stack(Plain):
    """Least squares with weights that are not negative and sum to 1 (Breiman, "Stacked Regressions", 1996).

    While a label is awaited, all predictions share what the model has yet to find out, so their errors count as
    hardly more than one. The later the labels, therefore, the longer its memory, and the more it leans on
    prior weights that favour the steady trees.
    """

    def __init__(self) -> None:
        self.products = np.zeros((MIXED, MIXED))
        """The fading sum of each two opinions' errors, multiplied."""
        self.weights = np.eye(MIXED)[BLEND].copy()


@kernel
def mix(weights: Floats, opinions: Floats) -> None:
    for output in range(opinions.shape[1]):
        mixed = 0.0
        for member in range(MIXED):
            mixed += weights[member] * opinions[member, output]
        opinions[MIXED, output] = mixed


@kernel
def learn(products: Floats, weights: Floats, opinions: Floats, target: Floats, count: int, delay: float) -> None:
    """Add the errors, then move weight from the member that deserves it least to the one that deserves it most."""
    # The members' first errors say little of what they become.
    memory = min(MEMORY + MEMORY_PER_DELAY * delay, 5.0 + count)
    for output in range(len(target)):
        keep = 1.0 if output else 1.0 - 1.0 / memory
        for one in range(MIXED):
            error = opinions[one, output] - target[output]
            for other in range(MIXED):
                products[one, other] = keep * products[one, other] + error * (opinions[other, output] - target[output])
    penalty = (CAUTION + CAUTION_PER_DELAY * delay) * products[BLEND, BLEND] / memory
    late, prior = delay / (delay + HALFWAY), np.zeros(MIXED)
    prior[BLEND], prior[STEADY], prior[RIDGE], prior[NEIGHBOURS] = 1.0 - late, 0.8 * late, 0.1 * late, 0.1 * late
    giver, taker, steepest, gentlest = 0, 0, -np.inf, np.inf
    for one in range(MIXED):
        slope = penalty * (weights[one] - prior[one])
        for other in range(MIXED):
            slope += products[one, other] * weights[other]
        if slope > steepest and weights[one] > 0.0:
            giver, steepest = one, slope
        if slope < gentlest:
            taker, gentlest = one, slope
    curvature = products[giver, giver] - 2.0 * products[giver, taker] + products[taker, taker] + 2.0 * penalty
    if curvature > 0.0:
        step = min((steepest - gentlest) / curvature, weights[giver])
        weights[giver] -= step
        weights[taker] += step

"""Copies small fitted scikit-learn models into the form that can be saved."""

from itertools import combinations
from typing import Any

import numpy as np

from tailrace.offline.saved.parts import (
    Chain,
    Floats,
    Kernel,
    Linear,
    Logistic,
    Nearest,
    Part,
    Rectify,
    Scale,
    Sign,
    Softmax,
)


def scaler_part(scaler: Any) -> Part:
    return Scale(scaler.mean_, scaler.scale_)


def logistic_part(scaler: Any, model: Any) -> Part:
    """Copy a logistic regression on standardised features."""
    link = Logistic() if len(model.classes_) == 2 else Softmax()
    return Chain([scaler_part(scaler), Linear(model.coef_.T, model.intercept_), link])


def layer_parts(network: Any) -> list[Part]:
    """Copy each layer of an `MLPRegressor`, with a `Rectify` after all but the last."""
    layers = zip(network.coefs_, network.intercepts_, strict=True)
    parts: list[Part] = [part for weights, bias in layers for part in (Linear(weights, bias), Rectify())]
    return parts[:-1]


def neighbours_part(rows: Floats, labels: Any, count: int) -> Part:
    """Give the shares of the sorted classes among the nearest rows."""
    classes, codes = np.unique(labels, return_inverse=True)
    return Nearest(rows, np.eye(len(classes))[codes], count)


def votes_part(svm: Any, gamma: float) -> Part:
    """Copy an RBF `SVC`. It gives each class's wins less its losses against the others."""
    count, owner = len(svm.classes_), np.repeat(np.arange(len(svm.classes_)), svm.n_support_)
    pairs = list(combinations(range(count), 2))
    weights = [svm.dual_coef_[b - 1] * (owner == a) + svm.dual_coef_[a] * (owner == b) for a, b in pairs]
    # With two classes, scikit-learn turns the sign round to favour the second.
    wins = np.array([np.eye(count)[a] - np.eye(count)[b] for a, b in pairs]) * (-1 if count == 2 else 1)
    duels = Linear(np.transpose(weights), svm.intercept_)
    return Chain([Kernel(svm.support_vectors_, gamma), duels, Sign(), Linear(wins, np.zeros(count))])

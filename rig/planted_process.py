"""Batches from a random process whose network is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr


class Process(NamedTuple):
    table: pd.DataFrame
    stages: list
    arcs: np.ndarray


def plant(seed, columns=12, rows=1000, stages=4):
    """A column has up to three parents. A third of the columns are categories, and a fifth of the effects bend.

    The last column is the outcome, a number. The columns are shuffled, so that their order says nothing.
    """
    random = np.random.default_rng(seed)
    arcs, values = np.zeros((columns, columns), bool), []
    for child in range(columns):
        last = child == columns - 1
        total = random.normal(size=rows)
        for parent in random.choice(child, min(child, 3 if last else random.integers(4)), replace=False):
            arcs[parent, child], cause = True, values[parent]
            if cause.dtype == object:
                cause = random.permutation(3)[np.searchsorted(["a", "b", "c"], cause)]
            elif random.random() < 0.2:
                cause = np.abs(cause - cause.mean())
            total += random.choice([-1, 1]) * random.uniform(0.4, 1) * (cause - cause.mean()) / cause.std()
        if not last and random.random() < 1 / 3:
            total = np.array(["a", "b", "c"], object)[np.digitize(total, np.quantile(total, [0.3, 0.7]))]
        values.append(total)
    names = np.array([*(f"x{number}" for number in random.permutation(columns - 1)), "outcome"])
    order = np.argsort(names)
    table = pd.DataFrame({str(names[column]): values[column] for column in order})
    staged = [sorted(stage.tolist()) for stage in np.array_split(names[:-1], stages)]
    return Process(table, [*staged, ["outcome"]], arcs[np.ix_(order, order)])


RESPONSES = {
    "line": lambda x: 0.5 * x,
    "step": lambda x: 10.0 * (x > 7),
    "small step": lambda x: 1.0 * (x > 7),
    "plateau": lambda x: 4.0 * ((x > 4) & (x < 6)),
    "kink": lambda x: 3 * np.maximum(x - 7, 0),
    "peak": lambda x: 6 * np.exp(-2 * (x - 5) ** 2),
    "wave": lambda x: 3 * np.sin(2.5 * x),
    "sawtooth": lambda x: 2 * (x % 3),
    "levelling off": lambda x: 8 * x / (0.5 + x),
}


def respond(response, seed, rows):
    """`x` runs from 0 to 10 and changes `y` by `response`. `a` drives both."""
    a, own, noise = np.random.default_rng(seed).normal(size=(3, rows))
    x = 10 * ndtr(0.6 * a + 0.8 * own)
    return pd.DataFrame({"a": a, "x": x, "y": response(x) + 2 * a + noise})

"""What is measured of a log of interactions: its statistics, and how well a recommender does on it."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from tailrace.core.plugins import load_plugin, plugin_names
from tailrace.learners.recommend import Recommender

_GROUP = "tailrace.recommenders"
MODELS: dict[str, type[Recommender]] = {name: load_plugin(_GROUP, name) for name in plugin_names(_GROUP, "tailrace")}
_LIST_LENGTH = 20
_LEAST_TRIAL = 2000


def metafeatures(users: NDArray[Any], items: NDArray[Any]) -> dict[str, float]:
    """Summarise the counts of events by user and by item. Sizes and moments are on a log scale."""
    user_codes, item_codes = pd.factorize(users)[0], pd.factorize(items)[0]
    by_user, by_item = np.bincount(user_codes), np.bincount(item_codes)
    pairs = len(np.unique(user_codes * len(by_item) + item_codes))
    found = {"density": math.log(pairs / len(by_user) / len(by_item)), "repeated": 1 - pairs / len(users)}
    for name, counts in (("user", by_user), ("item", by_item)):
        found |= {f"{name}_{key}": float(value) for key, value in _summarise(counts).items()}
    return found


def _summarise(counts: NDArray[np.int64]) -> dict[str, Any]:
    size = len(counts)
    standard = (counts - counts.mean()) / (counts.std() or 1)
    return {
        "number": np.log(size),
        "mean": np.log(counts.mean()),
        "median": np.log(np.median(counts)),
        "max": np.log(counts.max()),
        "entropy": stats.entropy(counts) / np.log(max(size, 2)),
        "gini": (2 * np.arange(size) + 1 - size) @ np.sort(counts) / size / counts.sum(),
        "skewness": np.arcsinh(np.mean(standard**3)),
        "kurtosis": np.arcsinh(np.mean(standard**4)),
    }


def trial_rows(users: NDArray[Any], most: int, seed: int) -> NDArray[np.intp]:
    """Choose a tenth of the events, in order, by drawing whole users: scattered events would leave no histories."""
    codes, size = pd.factorize(users)[0], min(max(len(users) // 10, _LEAST_TRIAL), most)
    turns = np.random.default_rng(seed).permutation(codes.max() + 1)[codes]
    return np.sort(np.argsort(turns, kind="stable")[:size])


def hit_rate(model: str, events: Iterable[tuple[str, str]], repeats: bool) -> float:
    """Give the hit rate at 20 of a model with its defaults, as a pipeline measures it. NaN if nothing is scored."""
    learner = MODELS[model](repeats=repeats)
    scored = [places[0] for user, item in events if (places := learner.score_and_learn_one(user, item)) is not None]
    return sum(place < _LIST_LENGTH for place in scored) / len(scored) if scored else math.nan

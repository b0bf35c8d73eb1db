"""The public interaction streams that the recommender benchmarks read: CSV files of `user,item,time`."""

import csv
import gzip
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tailrace.learners.recommend import Recommender

MOVIELENS = "movielens-1m-fives"
REPEATS = {MOVIELENS: False, "online-retail": True, "movietweetings-100k": False, "movielens-100k": False}
"""The streams, and the one setting that differs between them."""

Events = list[tuple[str, str]]


def path_of(folder: Path, stream: str) -> Path:
    return folder / f"{stream}.csv.gz"


def read_events(folder: Path, stream: str) -> Events:
    with gzip.open(path_of(folder, stream), "rt", newline="") as file:
        return [(row["user"], row["item"]) for row in csv.DictReader(file)]


def write_events(path: Path, events: Iterable[tuple[object, object]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["user", "item"])
        writer.writerows(events)
    return path


def places(model: Recommender, events: Events) -> np.ndarray:
    """Return, for each scored event, the item's place in the model's list and in the popular one."""
    outcomes = (model.score_and_learn_one(user, item) for user, item in events)
    return np.array([outcome for outcome in outcomes if outcome is not None])

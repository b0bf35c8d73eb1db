"""Measures the past data sets that `choose-recommender` comes with. Run it again when a model's defaults change.

python -m benchmarks.jobs.past_recommenders DATA_DIR
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tailrace.jobs.methods.choose_recommender import Options
from tailrace.jobs.methods.choose_recommender.run import PAST, describe, past_row
from tailrace.offline.selection import MODELS, hit_rate, trial_rows

# Each is a source, a file, the first event, the number of events, and whether repeats are allowed.
SLICES = [
    ("MovieLens", "movielens-100k-fives", 0, 21_201, False),
    ("MovieLens", "movielens-100k", 0, 10_000, False),
    ("MovieLens", "movielens-1m-fives", 0, 10_000, False),
    ("MovieLens", "movielens-1m-fives", 186_310, 40_000, False),
    ("MovieTweetings", "movietweetings-100k", 0, 10_000, False),
    ("MovieTweetings", "movietweetings-100k", 70_000, 30_000, False),
    ("Online Retail", "online-retail", 0, 10_000, True),
    ("Online Retail", "online-retail", 100_000, 10_000, False),
    ("Online Retail", "online-retail", 200_000, 40_000, True),
    ("IEEE VIS", "ieee-vis subjects", 0, 15_000, True),
    ("IEEE VIS", "ieee-vis keywords", 0, 10_000, False),
    ("Web of Science", "wos-management subjects", 0, 10_000, True),
    ("Web of Science", "wos-management keywords", 0, 10_000, False),
]


def interactions(data: Path, name: str) -> pd.DataFrame:
    """In a file of publications, an author's use of a keyword or a subject is an event."""
    file, _, field = name.partition(" ")
    if not field:
        return pd.read_csv(data / f"{file}.csv.gz", dtype=str)
    papers = pd.read_json(data / f"{file}.jsonl.gz", lines=True)[["authors", field]]
    return papers.explode("authors").explode(field).dropna().set_axis(["user", "item"], axis=1)


def measure(data: Path, source: str, name: str, first: int, count: int, repeats: bool) -> dict:
    events = interactions(data, name)[["user", "item"]].to_numpy(object)[first : first + count]
    users, items = events.T
    sample = events[trial_rows(users, Options().trial_events, seed=0)]
    trials, full = (np.array([hit_rate(model, each, repeats) for model in MODELS]) for each in (sample, events))
    label = f"{name}, events {first}-{first + len(events)}"
    print(label, dict(zip(MODELS, full.round(3).tolist(), strict=True)), flush=True)
    return past_row(label, source, describe(users, items, repeats), list(MODELS), trials, full)


if __name__ == "__main__":
    pd.DataFrame([measure(Path(sys.argv[1]), *each) for each in SLICES]).round(4).to_csv(PAST, index=False)

"""One draw through the command. `python -m benchmarks.jobs.transfer` gives the mean of 21.

The task is to tell one family of digit from 1, given two rows of each. The sources are three other digits and more 1s.
"""

import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_digits

from benchmarks.jobs import Run
from tailrace.jobs.runner import run_job


def _write_draw(_data, work, family=8, seed=0):
    digits = load_digits(as_frame=True).frame.sample(frac=1, random_state=seed)
    digit = digits.pop("target")
    digits["kind"] = digit.map(lambda value: "one" if value == 1 else "other")
    place = digit.groupby(digit).cumcount()
    task = digit.isin([1, family])
    related = digit.isin({3, 5, 8, 9} - {family}) | ((digit == 1) & (place >= 82))
    for name, rows in {"target": task & (place < 2), "test": task & place.between(2, 81), "source": related}.items():
        digits[rows].to_csv(work / f"{name}.csv", index=False)


def _scores(work, family, seed):
    _write_draw(None, work, family, seed)
    options = {"target": "kind", "source": [work / "source.csv"], "test": work / "test.csv", "seed": seed}
    return run_job("transfer", work / "target.csv", work / "out", options)["headline"]["scores"]


RUNS = [Run("digits", "{work}/target.csv --target kind --source {work}/source.csv --test {work}/test.csv", _write_draw)]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        draws = [_scores(Path(scratch), family, seed) for family in (8, 9, 3) for seed in range(7)]
    print(pd.DataFrame(draws).mean().round(3).to_string())

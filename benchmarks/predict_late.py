"""Errors when labels come late: the default model and `linear`, beside baselines and boosted trees refitted nightly.

python -m benchmarks.predict_late DATA_DIR [--only NAME] [--no-trees] [--vowpal PEERS_PYTHON]
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.predict_streams import BIKES, ELEC2
from rig.harness import evaluate

ZONE = "America/New_York"
WINDOWS = [{"of": "arr_delay", "over": "1h"} | by for by in ({}, {"by": "origin"}, {"by": "carrier"})]


@dataclass
class Case:
    name: str
    file: Path
    pipeline: dict[str, Any]
    options: list[str]
    x: pd.DataFrame
    """What the other methods are given."""
    y: np.ndarray
    due: np.ndarray
    """For each row, the first row that may know its label."""
    day: np.ndarray
    first_scored: int
    extra: dict[str, Any] = field(default_factory=dict)
    """Settings for the default model alone."""

    @property
    def classify(self) -> bool:
        return self.pipeline["task"] == "classification"


def flights(data: Path) -> Iterator[Case]:
    table = pd.read_csv(file := data / "flights-summer.csv.gz")
    local = pd.to_datetime(table.time, unit="s", utc=True).dt.tz_convert(ZONE)
    plain = table[["carrier", "origin", "dest", "distance"]].assign(hour=local.dt.hour, weekday=local.dt.day_of_week)
    due, day = np.searchsorted(table.time, table.landed), local.dt.day_of_year.to_numpy()
    for target, other, task in (("arr_delay", "late", "regression"), ("late", "arr_delay", "classification")):
        pipeline, y = {"kind": "predict", "task": task, "target": target, "ignore": [other]}, table[target].to_numpy()
        shared = {"file": file, "options": ["--label-time", "landed"], "y": y, "due": due, "day": day}
        yield Case(f"Flights, {target}", pipeline=pipeline, x=plain, first_scored=4440, **shared)
        features = {"calendar": ZONE, "windows": [window | {"of": target} for window in WINDOWS]}
        means = {f"by_{by}": last_hours_mean(table, by) for by in (None, "origin", "carrier")}
        yield Case(
            f"Flights, {target}, three windows",
            pipeline=pipeline | {"features": features},
            x=plain.assign(**means),
            first_scored=4440,
            extra={} if task == "classification" else {"interval": 0.9},
            **shared,
        )


def last_hours_mean(table: pd.DataFrame, by: str | None) -> pd.Series:
    means = pd.Series(np.nan, table.index)
    for _, group in table.groupby(by) if by else [(None, table)]:
        landed = group.sort_values("landed")
        sums = np.append(0.0, landed.arr_delay.cumsum())
        start, end = (np.searchsorted(landed.landed, group.time - back, "right") for back in (3600, 0))
        means[group.index] = (sums[end] - sums[start]) / np.where(end > start, end - start, np.nan)
    return means


def cases(data: Path) -> Iterator[Case]:
    yield from flights(data)
    for stream, rows_a_day, delays in ((BIKES, 24, (1, 24, 336)), (ELEC2, 48, (48,))):
        table = pd.read_csv(file := data / stream.file)
        x, y, rows = table.drop(columns=[stream.target, *stream.ignore]), table[stream.target], np.arange(len(table))
        for delay in delays:
            # Scoring starts once a day of labels has come, so that the trees have a model.
            first_scored = (-(-delay // rows_a_day) + 1) * rows_a_day
            name, options = f"{stream.name}, {delay} rows late", ["--label-delay", f"{delay}rows"]
            yield Case(
                name, file, stream.pipeline, options, x, y.to_numpy(), rows + delay, rows // rows_a_day, first_scored
            )


def tailrace(case: Case, settings: dict[str, Any]) -> tuple[np.ndarray, str]:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as out:
        result = evaluate(case.pipeline | settings, case.file, *case.options, "--predictions", out.name)
        said = pd.DataFrame(map(json.loads, out))
    remark = f"{result['events'] / result['seconds']:,.0f} events a second, alerts {result['alerts']}"
    if "low" in said:
        inside = (said.low <= case.y) & (case.y <= said.high)
        remark += f", interval holds {inside[case.first_scored :].mean():.3f}"
    if not case.classify:
        return said.prediction.to_numpy(float), remark
    return np.array([(each or {}).get("true", (each or {}).get("1", 0.0)) for each in said.probabilities]), remark


def baselines(case: Case) -> dict[str, np.ndarray]:
    order = np.argsort(case.due, kind="stable")
    known = np.maximum(np.searchsorted(case.due[order], np.arange(len(order)), "right"), 1)
    labels = case.y[order].astype(float)
    return {"running mean": labels.cumsum()[known - 1] / known, "last value": labels[known - 1]}


def nightly_trees(case: Case) -> np.ndarray:
    x = case.x.astype(dict.fromkeys(case.x.select_dtypes(exclude="number"), "category"))
    trees = HistGradientBoostingClassifier if case.classify else HistGradientBoostingRegressor
    said = np.full(len(x), np.nan)
    for day in np.unique(case.day[case.first_scored :]):
        known = case.due <= (today := np.flatnonzero(case.day == day))[0]
        model = trees(max_iter=50, max_leaf_nodes=15, min_samples_leaf=50, early_stopping=False)
        model.fit(x[known], case.y[known])
        said[today] = model.predict_proba(x.iloc[today])[:, 1] if case.classify else model.predict(x.iloc[today])
    return said


def vowpal(case: Case, python: Path) -> tuple[np.ndarray, str]:
    rows = [{name: value for name, value in row.items() if value == value} for row in case.x.to_dict("records")]
    task = {"classify": case.classify, "rows": rows, "y": case.y.tolist(), "due": case.due.tolist()}
    command = [python, Path(__file__).with_name("vowpal_peer.py")]
    said, seconds = json.loads(subprocess.check_output(command, input=json.dumps(task), text=True))
    return np.array(said), f"{len(said) / seconds:,.0f} events a second"


def show(case: Case, method: str, said: np.ndarray, remark: str = "") -> None:
    said, y = said[case.first_scored :], case.y[case.first_scored :].astype(float)
    if case.classify:
        gaps = pd.Series(said - y).groupby(np.minimum(said * 10, 9).astype(int)).sum()
        figures = f"error rate {np.mean((said > 0.5) != y):.3f}  AUC {roc_auc_score(y, said):.3f}"
        figures += f"  log loss {log_loss(y, said):.3f}  calibration error {gaps.abs().sum() / len(y):.3f}"
    else:
        figures = f"RMSE {np.sqrt(np.mean((said - y) ** 2)):.4g}"
    print(f"  {method:<15}{figures}  {remark}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--no-trees", action="store_true")
    parser.add_argument("--vowpal", type=Path)
    given = parser.parse_args()
    for each in (each for each in cases(given.data) if given.only in each.name):
        print(each.name)
        show(each, "default", *tailrace(each, each.extra))
        show(each, "linear, tuned", *tailrace(each, {"model": "linear", "tune": True}))
        for baseline, guesses in baselines(each).items():
            show(each, baseline, guesses)
        if given.vowpal:
            show(each, "Vowpal Wabbit", *vowpal(each, given.vowpal))
        if not given.no_trees:
            show(each, "nightly trees", nightly_trees(each))

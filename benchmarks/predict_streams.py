"""The real streams that the `predict` benchmarks share, and plain River run over them."""

import csv
import gzip
import itertools
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Rows = list[tuple[dict[str, Any], Any]]


@dataclass(frozen=True)
class Stream:
    name: str
    file: str
    task: str
    target: str
    ignore: tuple[str, ...] = ()
    limit: int | None = None

    @property
    def classify(self) -> bool:
        return self.task == "classification"

    @property
    def pipeline(self) -> dict[str, Any]:
        return {"kind": "predict", "task": self.task, "target": self.target, "ignore": list(self.ignore)}

    def write(self, data: Path, folder: Path, times: int = 1) -> Path:
        """Copy the rows that are used, as they are."""
        with gzip.open(data / self.file, "rt") as source:
            header, rows = next(source), list(itertools.islice(source, self.limit))
        (path := folder / f"{self.file}.{times}.csv").write_text(header + "".join(rows) * times)
        return path

    def rows(self, data: Path) -> Rows:
        with gzip.open(data / self.file, "rt") as source:
            records = list(itertools.islice(csv.DictReader(source), self.limit))
        names = [name for name in records[0] if name != self.target and name not in self.ignore]
        label = (lambda cell: cell == "1") if self.classify else float
        return [({name: float(record[name]) for name in names}, label(record[self.target])) for record in records]


BIKES = Stream(
    "Bike sharing", "bike-sharing-hourly.csv.gz", "regression", "cnt", ("instant", "dteday", "casual", "registered")
)
SGEMM = Stream("SGEMM", "sgemm.csv.gz", "regression", "Run1 (ms)", ("Run2 (ms)", "Run3 (ms)", "Run4 (ms)"), 60_000)
ELEC2 = Stream("Elec2", "elec2.csv.gz", "classification", "class")
NOAA = Stream("NOAA", "noaa-weather.csv.gz", "classification", "target")


def error_of(result: dict[str, Any]) -> float:
    """Read the RMSE or the error rate from what `tailrace evaluate` printed."""
    if result["rejected"]:
        raise SystemExit(f"{result['rejected']} events were rejected")
    metrics = result["metrics"]
    return float(metrics["rmse"] if "rmse" in metrics else 1 - metrics["accuracy"])


def score(pairs: Iterable[tuple[Any, Any]], classify: bool) -> float:
    errors = [guess != y if classify else guess - y for guess, y in pairs]
    return sum(errors) / len(errors) if classify else math.hypot(*errors) / math.sqrt(len(errors))


def run_river(model: Any, rows: Rows, classify: bool) -> tuple[float, float]:
    """Return a model's error from the second event on, as `evaluate` counts it, and the CPU seconds it took."""
    began, pairs = time.process_time(), []
    try:
        for x, y in rows:
            pairs.append((model.predict_one(x), y))
            model.learn_one(x, y)
    except OverflowError:
        return math.inf, math.nan
    return score(pairs[1:], classify), time.process_time() - began

"""The two drift watches alone: their alerts on real streams, how they catch faults planted there, and their cost.

python -m benchmarks.predict_drift DATA_FOLDER [alerts] [faults] [errors] [speed]
"""

import copy
import csv
import gzip
import random
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.predict_streams import BIKES, ELEC2, NOAA
from tailrace.learners.drift import ErrorDrift, FeatureDrift

Events = list[dict[str, Any]]
PLACES, DEADLINE = 5, 500
FAULTS: dict[str, Callable[[float, float], float | None]] = {
    "missing": lambda value, deviation: None,
    "stuck at 0": lambda value, deviation: 0.0,
    "times 100": lambda value, deviation: 100 * value,
    "up 2 deviations": lambda value, deviation: value + 2 * deviation,
}
MEASURED = {
    "Flights": ["distance", "flight"],
    BIKES.name: ["temp", "hum", "windspeed"],
    ELEC2.name: ["nswprice", "nswdemand"],
    NOAA.name: ["feat_1", "feat_4", "feat_5"],
}
"""The features that faults are planted in."""


def flights(data: Path) -> list[dict[str, str]]:
    with gzip.open(data / "flights-summer.csv.gz", "rt") as source:
        return list(csv.DictReader(source))


def streams(data: Path) -> dict[str, Events]:
    trips = [
        {name: row[name] for name in ("carrier", "tailnum", "origin", "dest")}
        | {name: float(row[name]) for name in ("flight", "distance")}
        | {"hour": (at := time.gmtime(int(row["time"]))).tm_hour, "weekday": at.tm_wday}
        for row in flights(data)
    ]
    return {"Flights": trips} | {each.name: [x for x, _ in each.rows(data)] for each in (BIKES, ELEC2, NOAA)}


def reports(watch: Any, values: Iterable[Any]) -> list[tuple[int, Any]]:
    return [(index, found) for index, value in enumerate(values) if (found := watch.update(value))]


def alerts(data: Path) -> None:
    for name, events in streams(data).items():
        found = [f"{shifts[0].feature} at {index + 1}" for index, shifts in reports(FeatureDrift(), events)]
        print(f"{name}: {len(found)} alerts in {len(events):,} events: {', '.join(found[:20])}")


def faults(data: Path) -> None:
    """A fault is caught if a report names its feature in time. So is no fault, now and then, by chance."""
    delays: dict[str, list[int]] = {fault: [] for fault in FAULTS}
    for name, events in streams(data).items():
        watch, done = FeatureDrift(), 0
        for place in range(1, PLACES + 1):
            at = place * len(events) // (PLACES + 1)
            reports(watch, events[done:at])
            done = at
            for feature in MEASURED[name]:
                deviation = statistics.pstdev(event[feature] for event in events[:at])
                for fault, spoil in FAULTS.items():
                    spoilt = [x | {feature: spoil(x[feature], deviation)} for x in events[at : at + DEADLINE]]
                    found = reports(copy.deepcopy(watch), spoilt)
                    named = [index + 1 for index, shifts in found if feature in {each.feature for each in shifts}]
                    delays[fault] += named[:1]
    planted = PLACES * sum(map(len, MEASURED.values()))
    for fault, each in delays.items():
        print(f"{fault}: {len(each)} of {planted} within {DEADLINE} events, median {statistics.median(each):.0f}")


def errors(data: Path) -> None:
    """Flights: the errors of always saying 0, as the labels land. Bursts: steady errors, each burst sorted by size."""
    draw = random.Random(0)
    cases = {"Flights": [abs(float(row["arr_delay"])) for row in sorted(flights(data), key=lambda row: row["landed"])]}
    for size in (1, 200, 1000, 5000):
        bursts = (sorted(abs(draw.gauss(0, 1)) for _ in range(size)) for _ in range(100_000 // size))
        cases[f"Bursts of {size}"] = [error for burst in bursts for error in burst]
    for name, values in cases.items():
        watch = ErrorDrift()
        count, tripled = len(reports(watch, values)), reports(watch, [3 * error for error in values[-10_000:]])
        caught = f"caught after {tripled[0][0] + 1}" if tripled else "missed"
        print(f"{name}: {count} alerts in {len(values):,} labels. Errors then tripled: {caught}")


def speed(data: Path, count: int = 100_000, batch: int = 1000) -> None:
    table, names = np.random.default_rng(0).normal(size=(count, 8)), list("abcdefgh")
    rows, sizes = [dict(zip(names, row, strict=True)) for row in table.tolist()], np.abs(table[:, 0]).tolist()
    cuts = [slice(start, start + batch) for start in range(0, count, batch)]
    ways: list[tuple[type, str, Callable[[Any], object]]] = [
        (FeatureDrift, "update", lambda watch: reports(watch, rows)),
        (ErrorDrift, "update", lambda watch: reports(watch, sizes)),
        (FeatureDrift, "update_many", lambda watch: [watch.update_many(rows[cut], names, table[cut]) for cut in cuts]),
        (ErrorDrift, "update_many", lambda watch: [watch.update_many(sizes[cut]) for cut in cuts]),
    ]
    for new, method, run in ways:
        least = min(timeit.repeat(lambda: run(new()), timer=time.process_time, number=1))  # noqa: B023
        print(f"{new.__name__}.{method}: {least / count * 1e6:.2f} microseconds an event", flush=True)


if __name__ == "__main__":
    parts: dict[str, Callable[[Path], None]] = {part.__name__: part for part in (alerts, faults, errors, speed)}
    for chosen in sys.argv[2:] or parts:
        parts[chosen](Path(sys.argv[1]))

"""python -m benchmarks.jobs.noise_segments DATA_DIR [--paper]: how often a segment names a column of noise."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tailrace.offline.encoder import TableEncoder
from tailrace.offline.preferences import ExceptionalPreferences

SEEDS, MOST_ROWS, SHUFFLES = 20, 2000, 19


def survey(random, lift, rows=1000):
    """One town's older people like the last of five labels more."""
    table = pd.DataFrame({"town": random.choice(list("abcd"), rows), "age": random.integers(18, 26, rows)})
    liking = random.normal([2, 1.5, 1, 0.5, 0], 1, (rows, 5))
    liking[(table.town == "b") & (table.age >= 22), 4] += lift
    return table, -liking


def kebi(data, name, random):
    table = pd.read_csv(data / f"jobs/kebi-{name}.csv.gz")
    table = table.sample(min(len(table), MOST_ROWS), random_state=random)
    return table.filter(regex="^A"), table.filter(regex="^L").to_numpy()


def segments(table, ranks, seed, **options):
    encoder = TableEncoder(fill=False).fit(table)
    names = encoder.get_feature_names_out()
    miner = ExceptionalPreferences(shuffles=SHUFFLES, random_state=seed, **options).fit(encoder.transform(table), ranks)
    return [{names[each.column] for each in subgroup.conditions} for subgroup in miner.subgroups_]


def measure(name, make, **options):
    noisy = planted = listed = 0
    for seed in range(SEEDS):
        random = np.random.default_rng(seed)
        table, ranks = make(random)
        noise = {"noise": random.normal(size=len(table)), "noise level": random.choice(list("vwxyz"), len(table))}
        found = segments(table.assign(**noise), ranks, seed, **options)
        noisy += any(column.startswith("noise") for segment in found for column in segment)
        planted += found[:1] == [{"town = b", "age"}]
        listed += len(found)
    first = f", the planted one first in {planted}" if "town" in table else ""
    print(f"{name} {options}: noise in {noisy} of {SEEDS} seeds{first}; {listed / SEEDS:.1f} segments", flush=True)


def main():
    data = Path(sys.argv[1])
    tables = {f"survey, lift {lift}": lambda random, lift=lift: survey(random, lift) for lift in (0, 1, 3)}
    for name in ("iris", "bodyfat", "wisconsin", "cpu-small", "elevators"):
        tables[name] = lambda random, name=name: kebi(data, name, random)
    for name, make in tables.items():
        measure(name, make, paper="--paper" in sys.argv[2:])


if __name__ == "__main__":
    main()

"""python -m benchmarks.jobs.process_causes [NETWORK ...] scores the method on samples of known networks.

A NETWORK is a file of the bnlearn repository as pgmpy 1.0.0 ships it: NAME.bif.gz, or NAME.json if it is Gaussian.
Without any, random processes are used.
"""

import gzip
import json
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.jobs import Run
from rig.planted_process import Process, plant
from tailrace.offline.causes import ProcessCauses, StagedNetwork
from tailrace.offline.causes.network import ancestry, distance

_ROWS, _SAMPLES, _CONTROLS = 2000, 5, 6


def _planted(columns, rows):
    stages = plant(0, columns, rows).stages[:-1]
    flags = " ".join(f"--stage {','.join(stage)} --control {','.join(stage[:2])}" for stage in stages)
    return Run(
        f"{columns} columns, {rows:,} rows",
        f"{{work}}/batches.csv --target outcome {flags}",
        lambda _, work: plant(0, columns, rows).table.to_csv(work / "batches.csv", index=False),
        lambda result: "causes: " + ", ".join(result["details"]["causes"]),
    )


RUNS = [_planted(20, 2000), _planted(20, 20_000)]


def _gaussian(path, random):
    nodes, values = json.loads(path.read_text())["cpds"], {}
    parents = {name: node["parents"] for name, node in nodes.items()}
    for name in TopologicalSorter(parents).static_order():
        weights = nodes[name]["coefficients"]
        values[name] = random.normal(weights["(Intercept)"][0], nodes[name]["variance"][0] ** 0.5, _ROWS)
        values[name] += sum(weights[parent][0] * values[parent] for parent in parents[name])
    return values, parents


def _discrete(path, random):
    text, parents, tables, values = gzip.decompress(path.read_bytes()).decode(), {}, {}, {}
    states = dict(re.findall(r"variable (\S+) \{\s*type discrete \[ \d+ \] \{ (.*?) \};", text))
    for name, given, body in re.findall(r"probability \( (\S+) (?:\| (.*?) )?\) \{(.*?)\}", text, re.DOTALL):
        parents[name] = given.split(", ") if given else []
        rows = re.findall(r"(?:table|\((.*?)\)) (.*?);", body)
        tables[name] = {case: np.cumsum(np.array(chances.split(","), float)) for case, chances in rows}
    for name in TopologicalSorter(parents).static_order():
        cases = (", ".join(values[parent][row] for parent in parents[name]) for row in range(_ROWS))
        below = random.random((_ROWS, 1)) > np.array([tables[name][case][:-1] for case in cases])
        values[name] = np.array(states[name].split(", "), object)[below.sum(axis=1)]
    return values, parents


def _sample(path, seed):
    """Cut the network's order into four stages. Its last column is the outcome."""
    values, parents = (_gaussian if path.suffix == ".json" else _discrete)(path, np.random.default_rng(seed))
    *before, last = values
    names = sorted(values)
    arcs = np.array([[cause in parents[effect] for effect in names] for cause in names])
    return Process(pd.DataFrame(values)[names], [*(part.tolist() for part in np.array_split(before, 4)), [last]], arcs)


def _score(label, processes):
    distances, verdicts = [], Counter()
    for seed, (table, stages, arcs) in enumerate(processes):
        fitted = (StagedNetwork(order).fit(table).arcs_.to_numpy() for order in (stages, None))
        distances.append([arcs.sum(), *(distance(each, arcs) for each in fitted)])
        outcome = table[stages[-1][0]]
        truth = pd.DataFrame(ancestry(arcs), table.columns, table.columns)[outcome.name]
        others = table.drop(columns=outcome.name)
        if not pd.api.types.is_numeric_dtype(outcome):
            outcome = outcome == outcome.mode()[0]
        controls = np.random.default_rng(seed).choice(others.columns, _CONTROLS, replace=False).tolist()
        for each in ProcessCauses(stages[:-1], controls, draws=20).fit(others, outcome).findings_:
            kind = "true causes" if truth[each.control] else "correlated" if each.plain.p_value < 0.01 else "unrelated"
            verdicts[kind, each.verdict] += 1
    arcs, ordered, free = np.mean(distances, axis=0)
    print(f"{label}: {arcs:.1f} arcs; distance {ordered:.1f} in order, {free:.1f} with no order")
    print(
        "  " + "; ".join(f"{kind}, {verdict}: {count}" for (kind, verdict), count in sorted(verdicts.items())),
        flush=True,
    )


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        _score(path.name, (_sample(path, seed) for seed in range(_SAMPLES)))
    for columns in () if sys.argv[1:] else (10, 20, 40):
        _score(f"{columns} columns", (plant(100 + seed, columns, _ROWS) for seed in range(_SAMPLES)))

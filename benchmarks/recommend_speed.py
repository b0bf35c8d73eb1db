"""Events a second through `tailrace evaluate`, with a top-20 list written for each, against River's FunkMF.

python -m benchmarks.recommend_speed DATA_DIR
"""

import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from river import reco

from benchmarks.recommend_data import MOVIELENS, Events, path_of, read_events, write_events
from rig.harness import evaluate

FACTORS = 160
RIVER_SAMPLES = 800
MODELS = {"popular": {}, "isgd": {"factors": FACTORS}, "blend": {}}


def river_rates(events: Events) -> tuple[float, float]:
    """Learn every event, and time learning and ranking on an even sample of them: all would take 40 minutes.

    Return events a second by the clock and by CPU time.
    """
    model = reco.FunkMF(n_factors=FACTORS, seed=0)
    known, seen = set(), defaultdict(set)
    stride = len(events) // RIVER_SAMPLES
    timed, seconds, cpu_seconds = 0, 0.0, 0.0
    for number, (user, item, _) in enumerate(events):
        known.add(item)
        seen[user].add(item)
        began, cpu_began = time.perf_counter(), time.process_time()
        model.learn_one(user, item, 1)
        if number % stride == stride // 2:
            model.rank(user, known - seen[user])
            timed += 1
            seconds += time.perf_counter() - began
            cpu_seconds += time.process_time() - cpu_began
    return timed / seconds, timed / cpu_seconds


def main(folder: Path) -> None:
    events = read_events(folder, MOVIELENS)
    river, river_cpu = river_rates(events)
    print(f"{'River FunkMF':<14}{river:>10,.0f} events/s{'':>14}{river_cpu:>10,.0f} a CPU second", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        opening, lists = write_events(Path(scratch, "opening.csv"), events[:3000]), Path(scratch, "lists.jsonl")
        for model, settings in MODELS.items():
            pipeline = {"kind": "recommend", "model": model, **settings}
            evaluate(pipeline, opening)  # Compiles the kernels, if this is their first use.
            result = evaluate(pipeline, path_of(folder, MOVIELENS), "--predictions", lists)
            with lists.open("rb") as lines:
                if sum(1 for _ in lines) != len(events):
                    raise SystemExit(f"{model} did not write a list for every event")
            rate, cpu_rate = len(events) / result["seconds"], len(events) / result["cpu_seconds"]
            print(
                f"{model:<14}{rate:>10,.0f} events/s{rate / river:>6.0f} x River"
                f"{cpu_rate:>10,.0f} a CPU second, start-up included{cpu_rate / river_cpu:>6.0f} x River",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))

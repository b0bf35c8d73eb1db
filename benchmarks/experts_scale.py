"""Cost, memory, pauses and query latency with 20,000 and 200,000 generated publications, with abstracts.

python -m benchmarks.experts_scale [cost] [queries] [pauses] [vectors]
"""

import gc
import itertools
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import psutil

from benchmarks.experts_finding import text_of
from benchmarks.experts_streams import Event, publications, write_events
from rig.harness import evaluate, latencies, percentiles, running_node
from tailrace.learners.experts import ExpertProfiler, Publication

DEFAULTS = {"kind": "experts"}
SMALL, LARGE = 20_000, 200_000
ROUTES = "/v1/pipelines/p"


def measure_cost(folder: Path) -> None:
    evaluate(DEFAULTS, write_events(folder / "warm.jsonl", publications(500)))
    costs = []
    for count in (SMALL, LARGE):
        run = evaluate(DEFAULTS, write_events(folder / "events.jsonl", publications(count)))
        costs.append(run["seconds"] / count)
        print(
            f"{count:>7} publications: {costs[-1] * 1e6:.0f} µs each ({run['cpu_seconds'] / count * 1e6:.0f} µs CPU"
            f" with start-up), peak {run['peak_mib']:.0f} MiB"
        )
    print(f"cost ratio: {costs[1] / costs[0]:.2f}")


def measure_pauses() -> None:
    """Time each event in CPU time. The last 50,000 replace earlier ones, so that gaps must be closed too."""
    model, longest = ExpertProfiler(), 0.0
    warm = ExpertProfiler(max_publications=100)
    for event in publications(500):
        warm.learn_one(Publication(**event))
    gc.freeze()
    for number, event in enumerate(itertools.chain(publications(LARGE), publications(LARGE // 4, seed=1)), 1):
        began = time.thread_time()
        model.learn_one(Publication(**event))
        longest = max(longest, time.thread_time() - began)
        if number in (SMALL, LARGE, LARGE + LARGE // 4):
            print(f"longest pause in {number} events ({model.counts['replaced']} replacing): {longest * 1000:.0f} ms")


def measure_queries() -> None:
    asked = [event for event in publications(400, seed=2) if event["keywords"]]
    learned = [event for event in itertools.islice(publications(LARGE), 400) if event["keywords"]]
    authors = [event["authors"][0] for event in learned]
    with running_node(DEFAULTS) as (project, node):
        project.cli("send", "p", write_events(project.folder / "events.jsonl", publications(LARGE)), "--history")
        node.wait_status("p", seconds=900, events=LARGE)
        print(f"the replica holds {node.resident_mib():.0f} MiB")
        areas = itertools.cycle(area["path"] for area in node.http.get(f"{ROUTES}/areas").json()["areas"])
        searches = {
            "keywords": [{"keywords": e["keywords"], "n": 20, "exclude_coauthors_of": e["authors"]} for e in asked],
            "abstract": [{"text": text_of(e), "exclude_coauthors_of": e["authors"]} for e in asked],
            "area": [{"area": next(areas)} for _ in asked],
        }
        outsiders = ([f"{keyword}x" for keyword in event["keywords"]] for event in learned)
        requests = {
            f"POST /experts, {name}": [(f"{ROUTES}/experts", b) for b in bodies] for name, bodies in searches.items()
        }
        requests["GET /areas"] = [f"{ROUTES}/areas"] * len(asked)
        requests["GET /profile, author"] = [f"{ROUTES}/profile?{urlencode({'author': name})}" for name in authors]
        requests["GET /profile, misspelled keywords"] = [
            f"{ROUTES}/profile?{urlencode({'keywords': keywords}, doseq=True)}" for keywords in outsiders
        ]
        for name, batch in requests.items():
            latencies(node, batch[:5])
            print(f"{name:<36}{latencies(node, batch)} ms")


def measure_vectors() -> None:
    """Embedding so many would take hours, so the learner is given random vectors, like within a subfield."""
    draw = np.random.default_rng(0)
    centres = defaultdict(lambda: draw.normal(size=384))

    def vector_for(event: Event) -> np.ndarray:
        return centres[event["subjects"][1]] + draw.normal(size=384)

    model, began = ExpertProfiler(), time.perf_counter()
    for event in publications(LARGE):
        keyword_vectors = {keyword: vector_for(event) for keyword in event["keywords"]}
        model.learn_one(Publication(**event, vector=vector_for(event), keyword_vectors=keyword_vectors))
    rate, resident = LARGE / (time.perf_counter() - began), psutil.Process().memory_info().rss / 2**20
    print(f"with vectors, in this process: {rate:.0f} publications a second with making them, {resident:.0f} MiB")
    gc.freeze()
    took = []
    for event in publications(405, seed=2):
        vector, began = vector_for(event), time.perf_counter()
        model.experts(text=text_of(event), vector=vector, exclude_coauthors_of=event["authors"])
        took.append(time.perf_counter() - began)
    print(f"experts for an abstract and its vector: {percentiles(took[5:])} ms")


def main() -> None:
    parts = sys.argv[1:] or ["cost", "queries", "pauses", "vectors"]
    if "vectors" in parts:
        measure_vectors()
    if "cost" in parts:
        with tempfile.TemporaryDirectory() as folder:
            measure_cost(Path(folder))
    if "queries" in parts:
        measure_queries()
    if "pauses" in parts:
        measure_pauses()


if __name__ == "__main__":
    main()

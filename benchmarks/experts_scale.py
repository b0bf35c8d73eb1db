"""Cost, memory, pauses and query latency with 20,000 and 200,000 generated publications.

python -m benchmarks.experts_scale [cost] [queries] [pauses]
"""

import gc
import itertools
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.experts_streams import publications, write_events
from benchmarks.harness import evaluate, latencies, running_node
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
        areas = itertools.cycle(area["path"] for area in node.http.get(f"{ROUTES}/areas").json()["areas"])
        abstracts = (" ".join(event["title"] for event in asked[start : start + 15]) for start in range(len(asked)))
        searches = {
            "keywords": [{"keywords": e["keywords"], "n": 20, "exclude_coauthors_of": e["authors"]} for e in asked],
            "120 words of text": [{"text": f"{text} plus several unknown words"} for text in abstracts],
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


def main() -> None:
    parts = sys.argv[1:] or ["cost", "queries", "pauses"]
    if "cost" in parts:
        with tempfile.TemporaryDirectory() as folder:
            measure_cost(Path(folder))
    if "queries" in parts:
        measure_queries()
    if "pauses" in parts:
        measure_pauses()


if __name__ == "__main__":
    main()

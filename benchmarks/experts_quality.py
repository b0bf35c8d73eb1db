"""The streamed hierarchy against the batch method, routing tickets, and shift alerts.

python -m benchmarks.experts_quality DATA_DIR [speed] [hierarchy] [alerts] [tickets]
"""

import gzip
import json
import math
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from sknetwork.clustering import get_modularity

from benchmarks.experts_streams import Event, tickets, write_events
from rig.harness import evaluate
from tailrace.learners.experts import ExpertProfiler, Leaders, Publication, hpmi
from tailrace.learners.experts.batch import BatchProfiler
from tailrace.sdk.testing.feed import Feed

DEFAULTS = {"kind": "experts"}


def read(path: Path) -> list[Event]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def nmi(ones: Sequence[object], others: Sequence[object]) -> float:
    """Mutual information, divided by the mean of the two entropies."""

    def entropy(labels: Iterable[object]) -> float:
        return -sum(count / len(ones) * math.log(count / len(ones)) for count in Counter(labels).values())

    return 2 - 2 * entropy(zip(ones, others, strict=True)) / (entropy(ones) + entropy(others))


def cut(paths: Iterable[str], level: int) -> list[str]:
    return ["-".join(path.split("-")[:level]) for path in paths]


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def compare_speed(path: Path) -> None:
    """Both methods are tried on a few papers first, so that neither is charged for loading its code."""
    events = read(path)
    papers = [Publication(**event | {"time": 0}) for event in events]
    BatchProfiler().fit(papers[:50])
    Feed(DEFAULTS).send(*events[:300])
    batch, stream = cpu_seconds(lambda: BatchProfiler().fit(papers)), cpu_seconds(lambda: Feed(DEFAULTS).send(*events))
    print(f"  CPU time: batch method {batch:.1f} s; stream, from JSON records to predictions, {stream:.1f} s")
    run = evaluate(DEFAULTS, path)
    print(f"  tailrace evaluate: {run['seconds']:.1f} s; with start-up, {run['cpu_seconds']:.1f} s of CPU time")


def compare_hierarchies(path: Path) -> None:
    papers = [Publication(**event | {"time": 0}) for event in read(path)]
    batch = BatchProfiler().fit(papers)

    def modularity(paths: Iterable[str]) -> float:
        return float(get_modularity(batch.similarity_, np.unique(cut(paths, 1), return_inverse=True)[1]))

    def coherence(areas: dict[str, Leaders]) -> str:
        levels = ([leaders for path, leaders in areas.items() if path.count("-") == level] for level in range(4))
        return ", ".join(f"{hpmi(level, papers):.2f} ({len(level)} areas)" for level in levels)

    print(f"  batch: modularity {modularity(batch.paths_):.4f}; HPMI by level {coherence(batch.leaders_)}")
    for top_discount in (1, 0):
        model = ExpertProfiler(top_discount=top_discount)
        for paper in papers:
            model.learn_one(paper)
        paths = [model.area_of(paper.id).path for paper in papers]
        ours, agreement = modularity(paths), nmi(cut(paths, 1), cut(batch.paths_, 1))
        print(f"  streamed, discount.top {top_discount}: modularity {ours:.4f} ({ours / modularity(batch.paths_):.1%})")
        leaders = {area.path: model.leaders(area.id) for area in model.areas(depth=4)}
        print(f"  NMI with the batch method {agreement:.2f}; HPMI by level {coherence(leaders)}")
        for area in model.areas(depth=2 - top_discount, n=30):
            print(f"    {'    ' * area.level}{area.publications:>5} {area.name}")


def count_shuffled_alerts(path: Path) -> None:
    """With the dates dealt out anew, nobody has moved."""
    events = read(path)
    shuffled = random.Random(0).sample(events, len(events))
    for name, order in (("as published", events), ("with dates shuffled", shuffled)):
        with tempfile.TemporaryDirectory() as folder:
            dated = (event | {"time": original["time"]} for event, original in zip(order, events, strict=True))
            alerts = Path(folder, "alerts.jsonl")
            evaluate(DEFAULTS, write_events(Path(folder, "events.jsonl"), dated), "--alerts", alerts)
            print(f"  shift alerts {name}: {len(alerts.read_text().splitlines())}")


def route_tickets() -> None:
    events = list(tickets(10_000, movers=5))
    learned, later, feed = events[:9500], events[9500:], Feed(DEFAULTS)
    feed.send(*learned)
    placed = cut((prediction["area"] for prediction in feed.predictions[-2000:]), 2)
    for field in ("component", "authors"):
        print(f"  NMI of the second level with {field}: {nmi(placed, [str(e[field]) for e in learned[-2000:]]):.2f}")
    movers = {f"person {component}-0" for component in range(5)}
    told = Counter(alert["subject"] for alert in feed.alerts)
    others = sum(count for name, count in told.items() if name not in movers)
    print(
        f"  shift alerts: {told.total() - others} for {len(movers & told.keys())} of 5 movers; {others} for 26 others"
    )
    for half_life in ("1825d", "90d"):
        feed.configure(DEFAULTS | {"half_life": half_life})
        answers = (feed.query("experts", keywords=event["keywords"], text=event["title"], n=4) for event in later)
        hits = [e["authors"][0] in [x["author"] for x in a["experts"]] for e, a in zip(later, answers, strict=True)]
        print(f"  assignee among the first 4, half_life {half_life}: {fmean(hits):.3f}")
    busiest = dict(Counter(event["authors"][0] for event in learned).most_common(4))
    print(f"  assignee among the 4 busiest: {fmean(event['authors'][0] in busiest for event in later):.3f}")


def main() -> None:
    folder, parts = Path(sys.argv[1]), sys.argv[2:] or ["speed", "hierarchy", "alerts", "tickets"]
    for name in ("ieee-vis", "wos-management"):
        print(name)
        if "speed" in parts:
            compare_speed(folder / f"{name}.jsonl.gz")
        if "hierarchy" in parts:
            compare_hierarchies(folder / f"{name}.jsonl.gz")
        if "alerts" in parts:
            count_shuffled_alerts(folder / f"{name}.jsonl.gz")
    if "tickets" in parts:
        print("generated tickets")
        route_tickets()


if __name__ == "__main__":
    main()

"""The CPU time of each lever with 100,000 items, without HTTP, and of exporting a million users' lists.

python -m benchmarks.recommend_levers [MODEL]
"""

import os
import random
import subprocess
import sys
import time
from typing import Any

from benchmarks.recommend_data import write_events
from rig.harness import TAILRACE, percentiles, running_node
from tailrace.sdk.testing.feed import Feed

ITEMS, AISLES, BRANDS, USERS, EVENTS = 100_000, 50, 1000, 2000, 40_000
EXPORTED_USERS = 1_000_000
QUERIES: dict[str, tuple[str, dict[str, Any]]] = {
    "no lever": ("recommendations", {}),
    "boost and pin": ("recommendations", {"boost": ["i99999:20"], "pin": ["i5000@3"]}),
    "boost_tag and pin_tag": ("recommendations", {"boost_tag": ["aisle7:20"], "pin_tag": ["brand9"]}),
    "max_per_tag": ("recommendations", {"max_per_tag": 1}),
    "explore": ("recommendations", {"explore": 0.1}),
    "tag": ("recommendations", {"tag": ["aisle7"]}),
    "any_tag and no_tag": ("recommendations", {"any_tag": ["aisle7", "aisle8"], "no_tag": ["brand9"]}),
    "basket, explained": ("recommendations", {"basket": ["i0,i1"], "explain": True}),
    "offset 1,000": ("recommendations", {"offset": 1000}),
    "rank 100": ("rank", {"items": [f"i{item}" for item in range(0, ITEMS, 1000)]}),
    "rank 1,000": ("rank", {"items": [f"i{item}" for item in range(0, ITEMS, 100)], "boost_tag": ["aisle7:3"]}),
}


def time_queries(model: str) -> None:
    chance, feed = random.Random(0), Feed({"kind": "recommend", "model": model, "publish": False})
    tags = ([f"aisle{chance.randrange(AISLES)}", f"brand{chance.randrange(BRANDS)}"] for _ in range(ITEMS))
    feed.send(*({"item": f"i{item}", "tags": each} for item, each in enumerate(tags)), stream="catalog")
    feed.send(*({"user": chance.randrange(USERS), "item": f"i{int(ITEMS ** chance.random())}"} for _ in range(EVENTS)))
    for name, (handler, params) in QUERIES.items():
        took = []
        for user in range(201):
            began = time.thread_time()
            feed.query(handler, user=user, **params)
            took.append(time.thread_time() - began)
        print(f"{name:<24}{percentiles(took[1:])}")


def time_export(model: str) -> None:
    chance = random.Random(0)
    events = [(f"u{user}", f"i{int(ITEMS ** chance.random())}") for user in range(EXPORTED_USERS)]
    with running_node({"kind": "recommend", "model": model, "publish": False}) as (project, node):
        project.cli("send", "p", write_events(project.folder / "events.csv", events), "--history", "--wait")
        node.stop()
        with subprocess.Popen([*TAILRACE, "export", "p", "--out", "lists.jsonl"], cwd=project.folder) as process:
            usage = os.wait4(process.pid, 0)[2]
    print(f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {usage.ru_maxrss / 1024:,.0f} MiB at the peak")


if __name__ == "__main__":
    for measure in (time_queries, time_export):
        measure(sys.argv[1] if sys.argv[1:] else "blend")

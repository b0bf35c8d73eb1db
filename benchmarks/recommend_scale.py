"""`blend` in a running node, on generated events of a million users: memory, cost of an event, query latency.

python -m benchmarks.recommend_scale
"""

import re
from pathlib import Path

import numpy as np

from benchmarks.recommend_data import write_events
from rig.harness import Node, latencies, running_node

USERS = 1_000_000
ACTIVE_USERS = 10_000
WARM_EVENTS = 200_000
TIMED_EVENTS = 40_000
QUERIES = 2000
SHELF = 200


def browsing(users: np.ndarray, items: int, random: np.random.Generator) -> np.ndarray:
    """Each user favours one shelf, and strays over the whole catalogue a third of the time. Both have long tails."""
    on_shelf = users * 7919 % (items // SHELF) * SHELF + (SHELF * random.random(len(users)) ** 2).astype(int)
    anywhere = (items * random.random(len(users)) ** 3).astype(int)
    return np.where(random.random(len(users)) < 1 / 3, anywhere, on_shelf)


def write_streams(folder: Path, items: int) -> tuple[Path, Path]:
    """Every user and item has an event; then some users build up long histories, and go on to the timed events."""
    random = np.random.default_rng(0)
    everyone = np.arange(USERS)
    active = random.integers(ACTIVE_USERS, size=WARM_EVENTS + TIMED_EVENTS) * (USERS // ACTIVE_USERS - 1)
    users = np.concatenate([everyone, active]).tolist()
    chosen = np.concatenate([random.permutation(everyone % items), browsing(active, items, random)]).tolist()
    events = [(f"user-{user}", f"item-{item}") for user, item in zip(users, chosen, strict=True)]
    return (
        write_events(folder / "history.csv", events[:-TIMED_EVENTS]),
        write_events(folder / "timed.csv", events[-TIMED_EVENTS:]),
    )


def cpu_seconds(node: Node) -> float:
    return sum(replica.cpu_times().user + replica.cpu_times().system for replica in node.replicas())


def peak_mib(node: Node) -> float:
    """The most that the server and its replicas have each held, added up."""
    statuses = "".join(Path(f"/proc/{each.pid}/status").read_text() for each in [node.process, *node.replicas()])
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024


def measure(items: int) -> float:
    with running_node({"kind": "recommend"}) as (project, node):
        history, timed = write_streams(project.folder, items)
        project.cli("send", "p", history, "--history")
        node.wait_status("p", 1200, events=USERS + WARM_EVENTS)
        before = cpu_seconds(node)
        project.cli("send", "p", timed)
        status = node.wait_status("p", 600, events=USERS + WARM_EVENTS + TIMED_EVENTS)
        cost = (cpu_seconds(node) - before) / TIMED_EVENTS
        users = (number * (USERS // ACTIVE_USERS - 1) for number in range(QUERIES))
        latency = latencies(node, (f"/v1/pipelines/p/recommendations?user=user-{user}" for user in users))
        print(f"{status['sizes']}\n  {cost * 1e6:.0f} µs of CPU an event; query in ms {latency}")
        print(f"  {node.resident_mib():,.0f} MiB in the replica; the node's peak {peak_mib(node):,.0f} MiB", flush=True)
    return cost


if __name__ == "__main__":
    small, large = measure(10_000), measure(100_000)
    print(f"An event costs {large / small:.2f} times as much with 100,000 items as with 10,000")

"""Many `by` values of `model: linear` in rotation, through a snapshot and a restart, against a node that spills none.

python -m benchmarks.many_models [VALUES] [ROUNDS]
"""

import contextlib
import hashlib
import json
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

from rig.harness import Node, Project, latencies

PIPELINE = {"kind": "predict", "task": "regression", "target": "y", "model": "linear", "by": "shop"}
FEATURES = 5
PATIENCE_SECONDS = 3600


def write_rounds(path: Path, values: int, rounds: range) -> Path:
    """Each value has one event in each round, and a line of its own to learn."""
    with path.open("w") as file:
        for turn in rounds:
            chance = random.Random(turn)
            for shop in range(values):
                x = {f"x{index}": chance.random() for index in range(FEATURES)}
                event = {"shop": f"shop-{shop}", "time": 1_700_000_000 + turn, "y": shop % 97 + sum(x.values()), **x}
                print(json.dumps(event), file=file)
    return path


@contextlib.contextmanager
def watching(node: Node, peaks: list[float]) -> Iterator[None]:
    """Note the memory of all the node's processes, in MiB. A page that a forked child shares counts once."""
    root, done = psutil.Process(node.process.pid), threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            with contextlib.suppress(psutil.Error):
                peaks.append(sum(each.memory_full_info().pss for each in [root, *root.children(True)]) / 2**20)

    (thread := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def learn(node: Node, events: int) -> dict[str, Any]:
    def status() -> dict[str, Any] | None:
        time.sleep(0.5)
        return found if (found := node.status("p"))["events"] == events and not found["lag"] else None

    return dict(node.wait(status, PATIENCE_SECONDS))


def published(project: Project) -> dict[str, Any]:
    hasher, count, empty = hashlib.sha256(), 0, 0
    command = [*project.command, "tail", "p", "--from-start", "--until-end"]
    with subprocess.Popen(command, cwd=project.folder, stdout=subprocess.PIPE) as process:
        for record in map(json.loads, process.stdout):
            hasher.update(repr([record[key] for key in ("by", "time", "prediction", "model")]).encode())
            count, empty = count + 1, empty + (record["prediction"] is None)
    return {"predictions": count, "null": empty, "hash": hasher.hexdigest()[:16]}


def spilling(folder: Path, values: int, rounds: int) -> dict[str, Any]:
    """The node is stopped before the last round, and learns that from its snapshot."""
    project, peaks = Project(folder, {"pipelines": {"p": PIPELINE}}), []
    project.cli("send", "p", write_rounds(folder / "first.jsonl", values, range(rounds - 1)))
    with project.node() as node, watching(node, peaks):
        learn(node, (rounds - 1) * values)
        began = time.monotonic()
        node.process.terminate()
        node.process.wait(PATIENCE_SECONDS)
        figures = {"stop_seconds": round(time.monotonic() - began, 1)}
    figures["snapshot_mib"] = round(max(path.stat().st_size for path in folder.rglob("*.snapshot")) / 2**20)
    last = write_rounds(folder / "last.jsonl", values, range(rounds - 1, rounds))
    with project.node() as node, watching(node, peaks):
        began = time.monotonic()
        node.wait_status("p", PATIENCE_SECONDS, role="leader", state="ready")
        figures["restart_seconds"] = round(time.monotonic() - began, 1)
        if "Loaded snapshot" not in node.log():
            raise RuntimeError(f"The node did not start from its snapshot:\n{node.log()}")
        began, used = time.monotonic(), _processor_seconds(node)
        project.cli("send", "p", last)
        sizes = learn(node, rounds * values)["sizes"]
        figures["events_a_second"] = round(values / (time.monotonic() - began))
        figures["events_a_processor_second"] = round(values / (_processor_seconds(node) - used))
        asked = [(f"/v1/pipelines/p/predict?by=shop-{shop}", {"x0": 0.5}) for shop in range(min(values, 500))]
        figures |= {"query_ms": latencies(node, asked), "spilled": sizes["spilled_models"]}
    return figures | {"peak_mib": round(max(peaks)), "published": published(project)}


def unlimited(folder: Path, values: int, rounds: int) -> dict[str, Any]:
    """One unbroken run with no snapshot. Collecting garbage among all its models must not pass for a hang."""
    pipeline = PIPELINE | {"max_models": values, "max_models_bytes": 1 << 40, "halt": {"hang": "10m"}}
    project, peaks = Project(folder, {"pipelines": {"p": pipeline}, "snapshots": {"every": "1d", "replay": "1d"}}), []
    project.cli("send", "p", write_rounds(folder / "all.jsonl", values, range(rounds)))
    with project.node() as node, watching(node, peaks):
        learn(node, rounds * values)
    return {"peak_mib": round(max(peaks)), "published": published(project)}


def _processor_seconds(node: Node) -> float:
    return sum(sum(each.cpu_times()[:4]) for each in node.replicas())


def main(values: int = 100_000, rounds: int = 3) -> None:
    def measure(run: Callable[[Path, int, int], dict[str, Any]]) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            figures = run(Path(folder), values, rounds)
        print(run.__name__, json.dumps(figures), flush=True)
        return figures

    with ThreadPoolExecutor() as pool:
        ours, reference = pool.map(measure, (spilling, unlimited))
    if ours["published"] != reference["published"] or ours["published"]["predictions"] != values * rounds:
        sys.exit("The predictions differ, or some are missing")
    if ours["peak_mib"] >= 1024:
        sys.exit("The node took 1 GiB or more")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

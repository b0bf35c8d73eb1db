"""How long predictions pause when a leader goes, and whether queries to the other nodes notice.

python -m benchmarks.faults.failover
"""

import signal
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.faults.cluster import Cluster
from benchmarks.local_kafka import local_kafka
from tailrace_services.demo.stage import scenes


def fail_over(cluster: Cluster, number: int) -> dict[str, Any]:
    """Signal the first pipeline's leader, and query the others until one of them has committed as leader."""
    scene = cluster.scenes[0]
    name, statuses = scene.pipeline, Counter[int]()
    cluster.settle()
    (leader,) = cluster.leaders(name)
    others = [node for node in cluster.nodes if node is not leader]
    loads = sum(node.log().count("Loaded snapshot") for node in others)
    began, taken_at = time.monotonic(), None
    leader.process.terminate() if number == signal.SIGTERM else leader.signal_all(number)
    while time.monotonic() < began + 120:
        statuses.update(node.http.get(f"/v1/pipelines/{name}{scene.requests[0].path}").status_code for node in others)
        if leading := [status for node in others if (status := node.status(name))["role"] == "leader"]:
            taken_at = taken_at or leading[0]["events"]
            if leading[0]["events"] > taken_at:
                break
        time.sleep(0.02)
    seconds = round(time.monotonic() - began, 1)
    reloads = sum(node.log().count("Loaded snapshot") for node in others) - loads
    leader.process.wait()
    leader.start()
    return {"seconds": seconds, "answers": dict(statuses), "reloads": reloads}


def main() -> None:
    playing = sorted(scenes(), key=lambda scene: scene.settings["kind"] != "recommend")
    with (
        local_kafka() as kafka,
        tempfile.TemporaryDirectory() as folder,
        Cluster(Path(folder), kafka, playing) as cluster,
    ):
        cluster.send(300)
        with cluster.under_load():
            for number in (signal.SIGKILL, signal.SIGTERM) * 3:
                print(number.name, fail_over(cluster, number), flush=True)
        print("records and differences:", cluster.check())


if __name__ == "__main__":
    main()

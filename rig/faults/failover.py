"""How long predictions pause when a node goes or comes, and whether queries to the other nodes notice.

python -m rig.faults.failover [EARLIER_PYTHON]

With the Python of an earlier Tailrace, three of its nodes are replaced one by one instead.
"""

import contextlib
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from rig.faults.checker import Topics, identity
from rig.faults.cluster import Cluster
from rig.harness import TAILRACE, Node
from rig.local_kafka import local_kafka
from tailrace.sdk.scene import Request
from tailrace_services.demo.stage import scenes

_AFTERWARDS_SECONDS = 8


@contextlib.contextmanager
def watching(cluster: Cluster, what: str, asked: Sequence[Node]) -> Iterator[None]:
    """Print the longest time for which a pipeline committed no event, as the asked nodes saw it."""
    done, answers = threading.Event(), Counter[int]()
    advances = {scene.pipeline: [time.monotonic()] for scene in cluster.scenes}
    most = dict.fromkeys(advances, 0)

    def watch() -> None:
        while not done.wait(0.03):
            for scene, node in ((scene, node) for scene in cluster.scenes for node in asked):
                name, request = scene.pipeline, scene.requests[0]
                method, path = "GET" if request.body is None else "POST", f"/v1/pipelines/{name}{request.path}"
                answers[node.http.request(method, path, json=request.body).status_code] += 1
                if (events := node.status(name)["events"]) > most[name]:
                    most[name] = events
                    advances[name].append(time.monotonic())

    (thread := threading.Thread(target=watch)).start()
    try:
        yield
        time.sleep(_AFTERWARDS_SECONDS)
    finally:
        done.set()
        thread.join()
    pause = max(later - earlier for each in advances.values() for earlier, later in pairwise([*each, time.monotonic()]))
    print(f"{what}: paused {pause:.1f} s; answers {dict(answers)}", flush=True)


def fail_over(cluster: Cluster) -> None:
    name = cluster.scenes[0].pipeline
    for number in (signal.SIGKILL, signal.SIGSTOP) * 2:
        cluster.settle()
        (leader,) = cluster.leaders(name)
        other = next(node for node in cluster.nodes if node is not leader)
        with watching(cluster, f"{number.name} of a {'node' if number == signal.SIGKILL else 'replica'}", [other]):
            if number == signal.SIGKILL:
                leader.kill()
            else:
                frozen = leader.signal_replica(name, number)
                leader.wait(lambda frozen=frozen: not frozen.is_running())
        if number == signal.SIGKILL:
            with watching(cluster, "A node joins", [other]):
                leader.start().wait_ready()
    for _ in range(2):
        restart_each(cluster, "A restart")


def restart_each(cluster: Cluster, what: str) -> None:
    for node in cluster.nodes:
        cluster.settle()
        with watching(cluster, what, [next(each for each in cluster.nodes if each is not node)]):
            node.stop()
            node.command[: len(TAILRACE)] = TAILRACE
            node.start().wait_ready()


def upgrade(cluster: Cluster) -> None:
    """The two versions predict differently, so each input record is only required to have taken effect once."""
    with cluster.under_load():
        restart_each(cluster, "A node is upgraded")
    for scene in cluster.scenes:
        name, topics = scene.pipeline, Topics(cluster.project, scene.pipeline)
        statuses = [node.wait_status(name, lag=0, state="ready") for node in cluster.nodes]
        records, identities = topics.records([cluster.topics[name]]), Counter(map(identity, topics.published()))
        counted = {(each["events"], each["rejected"], each["counts"]["predictions"]) for each in statuses}
        published = len(topics.records([f"{cluster.project.settings['prefix']}.{name}.predictions"]))
        print(f"{name}: {len(records)} records; events, rejected and predictions by node {counted}; ", end="")
        print(f"{published} published, {sum(times > 1 for times in identities.values())} twice")
    cluster.send(1)
    time.sleep(15)
    digests = [{node.status(each.pipeline)["shards"][0]["digest"] for node in cluster.nodes} for each in cluster.scenes]
    print("The replicas are equal:", all(len(each) == 1 and None not in each for each in digests))


def main(earlier: str | None = None) -> None:
    playing = sorted(scenes(), key=lambda scene: scene.settings["kind"] != "recommend")
    if earlier:
        first = ("kind", "task", "target", "repeats", "period")
        playing = [
            replace(each, settings={key: each.settings[key] for key in first if key in each.settings})
            for each in playing
        ]
        shop, asked = playing[0], Request("/recommendations?user=ada&by=view")
        playing[0] = replace(shop, settings={**shop.settings, "by": "action"}, requests=[asked])
    with local_kafka() as kafka, tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder), kafka, playing, planted=False)
        for node in cluster.nodes if earlier else ():
            node.command[0] = earlier
        with cluster:
            cluster.send(max(scene.warm_up for scene in playing))
            cluster.settle()
            for scene in playing:
                cluster.nodes[0].wait_status(scene.pipeline, 600, lag=0)
            if earlier:
                upgrade(cluster)
                return
            with cluster.under_load():
                fail_over(cluster)
            print("records and differences:", cluster.check())


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Three nodes under load, with one fault after another.

python -m rig.faults.cluster [FAULTS] [SEED] [KIND ...]
"""

import contextlib
import json
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from confluent_kafka import Producer

from rig.faults.checker import INJECT, Topics, differences
from rig.faults.sorts import Faults
from rig.harness import Node, Project, wait_for
from rig.local_kafka import LocalKafka, local_kafka, unique
from tailrace.sdk.scene import Scene
from tailrace_services.demo.stage import scenes

_EVENTS_A_SECOND = 20
_HALT = {"hang": 10, "restores": 1000}


class Cluster:
    """Nodes that share one settings file, fed by a plain producer. A recommender reads three partitions."""

    def __init__(self, folder: Path, kafka: LocalKafka, playing: Sequence[Scene], planted: bool = True) -> None:
        self.kafka = kafka
        self.scenes = playing
        self.lose_reply = folder / "lose-reply"
        self.topics = topics = {
            each.pipeline: kafka.create(unique("events"), 3 if _recommends(each) else 1) for each in playing
        }
        rules = {"halt": _HALT} if planted else {}
        pipelines = {each.pipeline: {**each.settings, "topic": topics[each.pipeline], **rules} for each in playing}
        self.project = Project(folder, {"pipelines": pipelines, "snapshots": {"every": 5}} | kafka.settings())
        env = INJECT | {"LOSE_REPLY": str(self.lose_reply)} if planted else {}
        self.nodes = [self.project.node(env=env) for _ in range(3)]
        self._streams = {topics[each.pipeline]: each.events() for each in playing}
        self._drawing = threading.Lock()
        self.producer = Producer(kafka.client | {"enable.idempotence": True, "sticky.partitioning.linger.ms": 0})

    def __enter__(self) -> "Cluster":
        for node in self.nodes:
            node.start()
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            node.kill()

    def send(self, count: int) -> None:
        for topic in self._streams:
            for value in self.next_events(topic, count):
                self.producer.produce(topic, value)
        self.producer.poll(0)

    def next_events(self, topic: str, count: int) -> list[bytes]:
        with self._drawing:
            return [json.dumps(event).encode() for event in islice(self._streams[topic], count)]

    def with_one_partition(self) -> list[str]:
        return [each.pipeline for each in self.scenes if not _recommends(each)]

    @contextlib.contextmanager
    def under_load(self) -> Iterator[None]:
        done = threading.Event()

        def load() -> None:
            while not done.wait(2 / _EVENTS_A_SECOND):
                self.send(2)

        thread = threading.Thread(target=load)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self.producer.flush(60)

    def leaders(self, pipeline: str) -> list[Node]:
        running = (node for node in self.nodes if node.process.poll() is None)
        return [node for node in running if node.status(pipeline)["role"] == "leader"]

    def settle(self) -> None:
        for node in self.nodes:
            node.wait_ready()
            node.wait(lambda node=node: node.http.get("/healthz").is_success)
        wait_for(lambda: all(len(self.leaders(each.pipeline)) == 1 for each in self.scenes), what="one leader each")

    def check(self) -> tuple[int, list[str]]:
        """Return the number of input records, and all that is wrong with the outputs and the replicas."""
        self.settle()
        self.send(1)  # One more event leads to one more snapshot, at which the replicas compare digests.
        self.producer.flush(60)
        total, faults = 0, []
        for name in (each.pipeline for each in self.scenes):
            for node in self.nodes:
                node.wait_status(name, 600, lag=0, state="ready")
            topics = Topics(self.project, name)
            expected, digest, records = topics.expected()
            total += records
            # Faults in a row can truly halt a shard for a moment. That alert is no event's output.
            published = [each for each in topics.published() if each.get("type") != "halted"]
            faults += [f"{name}: {fault}" for fault in differences(expected, published)]
            faults += [
                f"{name}: node {each.port} differs" for each in self.nodes if not _at(each, name, digest, records)
            ]
        return total, faults + [f"node {each.port} diverged" for each in self.nodes if "differs from" in each.log()]


def _recommends(scene: Scene) -> bool:
    return bool(scene.settings["kind"] == "recommend")


def _at(node: Node, name: str, digest: str, records: int) -> bool:
    with contextlib.suppress(TimeoutError):
        node.wait(lambda: node.status(name)["shards"][0]["digest"] == digest, 40)
        status = node.status(name)
        return bool(status["events"] + status["rejected"] == records)
    return False


def drill(folder: Path, kafka: LocalKafka, playing: Sequence[Scene], count: int, seed: int) -> dict[str, Any]:
    with Cluster(folder, kafka, playing) as cluster:
        cluster.send(300)
        cluster.settle()
        faults = Faults(cluster, seed).schedule(count)
        with cluster.under_load():
            for number, fault in enumerate(faults, 1):
                print(f"{time.strftime('%X')} {number}: {fault.__name__}", file=sys.stderr, flush=True)
                fault()
        records, wrong = cluster.check()
    return {"faults": dict(Counter(each.__name__ for each in faults)), "records": records, "differences": wrong}


if __name__ == "__main__":
    count, seed = [*map(int, sys.argv[1:3]), *(200, 1)[len(sys.argv) - 1 :]]
    chosen = [scene for scene in scenes() if not sys.argv[3:] or scene.settings["kind"] in sys.argv[3:]]
    with local_kafka() as broker:
        kept = Path(tempfile.mkdtemp(prefix="tailrace-cluster-"))
        print(f"The nodes' logs are in {kept}", flush=True)
        print(drill(kept, broker, chosen, count, seed))

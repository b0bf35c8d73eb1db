"""Three nodes under load, with one fault after another.

python -m benchmarks.faults.cluster [FAULTS] [SEED]
"""

import contextlib
import json
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import psutil
from confluent_kafka import Producer

from benchmarks.faults.checker import INJECT, Topics, corrupt_newest_snapshot, differences
from benchmarks.harness import Node, Project, wait_for
from benchmarks.local_kafka import LocalKafka, local_kafka, unique
from tailrace.brokers.kafka.membership import SESSION_SECONDS
from tailrace.sdk.scene import Scene
from tailrace_services.demo.stage import scenes

_EVENTS_A_SECOND = 20


class Cluster:
    """Nodes that share one settings file, fed by a plain producer. A recommender reads three partitions."""

    def __init__(self, folder: Path, kafka: LocalKafka, playing: Sequence[Scene], size: int = 3) -> None:
        self.kafka = kafka
        self.scenes = playing
        self.lose_reply = folder / "lose-reply"
        topics = {each.pipeline: kafka.create(unique("events"), 3 if _recommends(each) else 1) for each in playing}
        pipelines = {each.pipeline: {**each.settings, "topic": topics[each.pipeline]} for each in playing}
        self.project = Project(folder, {"pipelines": pipelines, "snapshots": {"every": 5}} | kafka.settings())
        self.nodes = [self.project.node(env=INJECT | {"LOSE_REPLY": str(self.lose_reply)}) for _ in range(size)]
        self._streams = {topics[each.pipeline]: each.events() for each in playing}
        self._producer = Producer(kafka.client | {"enable.idempotence": True, "sticky.partitioning.linger.ms": 0})

    def __enter__(self) -> "Cluster":
        for node in self.nodes:
            node.start()
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            node.kill()

    def send(self, count: int) -> None:
        for topic, events in self._streams.items():
            for event in islice(events, count):
                self._producer.produce(topic, json.dumps(event).encode())
        self._producer.poll(0)

    @contextlib.contextmanager
    def under_load(self) -> Iterator[None]:
        done = threading.Event()

        def load() -> None:
            while not done.wait(5 / _EVENTS_A_SECOND):
                self.send(5)

        thread = threading.Thread(target=load)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self._producer.flush(60)

    def leaders(self, pipeline: str) -> list[Node]:
        running = (node for node in self.nodes if node.process.poll() is None)
        return [node for node in running if node.status(pipeline)["role"] == "leader"]

    def settle(self) -> None:
        for node in self.nodes:
            node.wait_ready()
        wait_for(lambda: all(len(self.leaders(each.pipeline)) == 1 for each in self.scenes), what="one leader each")

    def check(self) -> tuple[int, list[str]]:
        """Return the number of input records, and all that is wrong with the outputs and the replicas."""
        self.settle()
        self.send(1)  # One more event leads to one more snapshot, at which the replicas compare digests.
        self._producer.flush(60)
        total, faults = 0, []
        for name in (each.pipeline for each in self.scenes):
            for node in self.nodes:
                node.wait_status(name, 600, lag=0, state="ready")
            topics = Topics(self.project, name)
            expected, digest, records = topics.expected()
            total += records
            faults += [f"{name}: {fault}" for fault in differences(expected, topics.published())]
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


class Faults:
    """Each returns when its fault is over. The cluster may still be recovering when the next begins."""

    def __init__(self, cluster: Cluster, seed: int) -> None:
        self._cluster = cluster
        self._chance = random.Random(seed)
        self.weights: dict[Callable[[], None], int] = {
            self.sigkill: 6,
            self.sigstop: 4,
            self.broker_killed: 2,
            self.join_during_restore: 2,
            self.lost_reply: 12,
            self.corrupt_snapshot: 8,
            self.full_disk: 6,
        }

    def schedule(self, count: int) -> list[Callable[[], None]]:
        """Every sort of fault once, and the rest by weight."""
        sorts = list(self.weights)
        chosen = sorts + self._chance.choices(sorts, list(self.weights.values()), k=count - len(sorts))
        self._chance.shuffle(chosen)
        return chosen

    def _leader(self) -> Node:
        name = self._chance.choice(self._cluster.scenes).pipeline
        return wait_for(lambda: self._cluster.leaders(name), what=f"a leader of {name}")[0]

    def sigkill(self) -> None:
        node = self._leader()
        node.kill()
        # Either it is back within its session, or the others take over.
        time.sleep(self._chance.choice([0, 0, SESSION_SECONDS + 1]))
        node.start()

    def sigstop(self) -> None:
        node = self._leader()
        node.signal_all(signal.SIGSTOP)
        time.sleep(SESSION_SECONDS + 2)
        node.signal_all(signal.SIGCONT)

    def broker_killed(self) -> None:
        self._leader()
        self._cluster.kafka.kill()
        self._cluster.kafka.start()

    def join_during_restore(self) -> None:
        restoring, joining = self._chance.sample(self._cluster.nodes, 2)
        joining.wait(lambda: joining.http.get("/livez").is_success)
        joining.stop()
        restoring.kill()
        restoring.start().wait(lambda: restoring.http.get("/readyz").status_code == 503)
        joining.start()

    def lost_reply(self) -> None:
        self._cluster.lose_reply.touch()
        wait_for(lambda: not self._cluster.lose_reply.exists(), what="a commit")

    def corrupt_snapshot(self) -> None:
        """Damage a newest snapshot, and kill the replicas of one node that would load it."""
        name = self._chance.choice(self._cluster.scenes).pipeline
        wait_for(lambda: corrupt_newest_snapshot(self._cluster.project.folder / ".tailrace", name))
        node = self._chance.choice(self._cluster.nodes)
        node.wait(lambda: node.status(name)["state"] == "ready")
        for replica in node.replicas():
            with contextlib.suppress(psutil.NoSuchProcess):
                if replica.cmdline()[-1:] == [f"{name}/0"]:
                    replica.kill()

    def full_disk(self) -> None:
        """No replica can grow a file, until a leader has failed to write a snapshot."""
        nodes, names = self._cluster.nodes, [each.pipeline for each in self._cluster.scenes]
        self._leader()

        def refused() -> bool:
            self._limit_files(1000)
            return any("too large" in (node.status(name)["problem"] or "") for node in nodes for name in names)

        wait_for(refused, what="a snapshot to fail")
        self._limit_files(psutil.RLIM_INFINITY)

    def _limit_files(self, size: int) -> None:
        for replica in (each for node in self._cluster.nodes for each in node.replicas()):
            with contextlib.suppress(psutil.NoSuchProcess):
                replica.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


def drill(folder: Path, kafka: LocalKafka, playing: Sequence[Scene], count: int, seed: int) -> dict[str, Any]:
    with Cluster(folder, kafka, playing) as cluster:
        cluster.send(300)
        cluster.settle()
        faults = Faults(cluster, seed).schedule(count)
        with cluster.under_load():
            for number, fault in enumerate(faults, 1):
                print(f"{number}: {fault.__name__}", file=sys.stderr, flush=True)
                fault()
        records, wrong = cluster.check()
    return {"faults": dict(Counter(each.__name__ for each in faults)), "records": records, "differences": wrong}


if __name__ == "__main__":
    count, seed = [*map(int, sys.argv[1:]), *(200, 1)[len(sys.argv) - 1 :]]
    with local_kafka() as broker:
        kept = Path(tempfile.mkdtemp(prefix="tailrace-cluster-"))
        print(f"The nodes' logs are in {kept}", flush=True)
        print(drill(kept, broker, scenes(), count, seed))

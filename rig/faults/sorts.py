"""The faults that the cluster drill chooses from."""

import contextlib
import random
import signal
import time
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

import psutil
from confluent_kafka import Producer

from rig.faults.checker import FATAL, corrupt_newest_snapshot
from rig.harness import Node, Project, wait_for
from tailrace.brokers.kafka.membership import SESSION_SECONDS

if TYPE_CHECKING:
    from rig.faults.cluster import Cluster


class Faults:
    """Each returns when its fault is over. The cluster may still be recovering when the next begins."""

    def __init__(self, cluster: "Cluster", seed: int) -> None:
        self._cluster = cluster
        self._chance = random.Random(seed)
        self._fatal: Counter[str] = Counter()
        self.weights: dict[Callable[[], None], int] = {
            self.sigkill: 4,
            self.sigstop: 2,
            self.sigterm: 3,
            self.broker_killed: 1,
            self.join_during_restore: 1,
            self.lost_reply: 30,
            self.corrupt_snapshot: 6,
            self.full_disk: 3,
            self.snapshot_killed: 3,
            self.hung_replica: 2,
            self.crashing_replica: 2,
            self.fatal_event: 2,
            self.deep_requests: 8,
            self.clock_ahead: 12,
            self.open_transaction: 8,
            self.second_deployment: 1,
            self.nodes_topic_deleted: 1,
        }

    def schedule(self, count: int) -> list[Callable[[], None]]:
        """Every sort of fault once, and the rest by weight."""
        sorts = list(self.weights)
        chosen = sorts + self._chance.choices(sorts, list(self.weights.values()), k=count - len(sorts))
        self._chance.shuffle(chosen)
        return chosen

    def _pipeline(self) -> str:
        return self._chance.choice(self._cluster.scenes).pipeline

    def _leader(self, name: str | None = None) -> Node:
        name = name or self._pipeline()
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

    def sigterm(self) -> None:
        node = self._leader()
        if code := node.stop():
            raise RuntimeError(f"The node exited with {code}:\n{node.log()[-2000:]}")
        node.start()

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
        name = self._pipeline()
        wait_for(lambda: corrupt_newest_snapshot(self._cluster.project.folder / ".tailrace", name))
        node = self._chance.choice(self._cluster.nodes)
        node.wait(lambda: node.status(name)["state"] == "ready")
        node.signal_replica(name, signal.SIGKILL)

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

    def snapshot_killed(self) -> None:
        """Kill the next copy that a replica makes of itself, for a snapshot or for its digest."""

        def killed() -> bool:
            with contextlib.suppress(psutil.NoSuchProcess):
                for replica in (each for node in self._cluster.nodes for each in node.replicas()):
                    for copy in replica.children():
                        copy.kill()
                        return True
            return False

        wait_for(killed, what="a snapshot")

    def hung_replica(self) -> None:
        node = self._leader(name := self._pipeline())
        if frozen := node.signal_replica(name, signal.SIGSTOP):
            node.wait(lambda: not frozen.is_running())

    def crashing_replica(self) -> None:
        """It dies three times, each as soon as it has started."""
        node = self._leader(name := self._pipeline())
        for _ in range(3):
            killed = node.wait(lambda: node.signal_replica(name, signal.SIGKILL))
            node.wait(lambda killed=killed: not killed.is_running())

    def fatal_event(self) -> None:
        cluster = self._cluster
        name = self._chance.choice(cluster.with_one_partition())
        cluster.producer.produce(topic := cluster.topics[name], cluster.next_events(topic, 1)[0], key=FATAL)
        self._fatal[name] += 1

        def isolated(node: Node) -> bool:
            return bool(node.status(name)["alerts"].get("crashed") == self._fatal[name])

        wait_for(lambda: isolated(self._chance.choice(cluster.nodes)), 300, "the dead letter")

    def deep_requests(self) -> None:
        node = self._leader(name := self._pipeline())
        for route in ("predict", "rank", "events") * 10:
            body, headers = '{"a":' * 600 + "1" + "}" * 600, {"content-type": "application/json"}
            if (
                code := node.http.post(f"/v1/pipelines/{name}/{route}", content=body, headers=headers).status_code
            ) > 422:
                raise RuntimeError(f"A deeply nested body gave {code}")

    def clock_ahead(self) -> None:
        topic, ahead = self._cluster.topics[self._pipeline()], round((time.time() + 1800) * 1000)
        self._cluster.producer.produce(topic, self._cluster.next_events(topic, 1)[0], timestamp=ahead)

    def open_transaction(self) -> None:
        """Another producer's transaction stays open for a second, and is then committed or aborted."""
        topic = self._cluster.topics[self._pipeline()]
        producer = Producer(self._cluster.kafka.client | {"transactional.id": "upstream"})
        producer.init_transactions(60)
        producer.begin_transaction()
        producer.produce(topic, self._cluster.next_events(topic, 1)[0])
        producer.flush(60)
        time.sleep(1)
        self._chance.choice([producer.commit_transaction, producer.abort_transaction])(60)

    def second_deployment(self) -> None:
        project = self._cluster.project
        second = Project(project.folder / "second", project.settings)
        if "`tailrace adopt`" not in (said := second.cli("run", "--port", "0", check=False).stderr):
            raise RuntimeError(f"A second deployment was not refused:\n{said}")

    def nodes_topic_deleted(self) -> None:
        admin, topic = self._cluster.kafka.admin, f"{self._cluster.project.settings['prefix']}.nodes"
        wait_for(lambda: topic in admin.list_topics(timeout=30).topics, what="the topic")
        admin.delete_topics([topic])[topic].result()
        time.sleep(3)

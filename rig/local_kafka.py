"""Starts the broker that `make kafka` runs, on free ports, and uses it as any other program would."""

import contextlib
import subprocess
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

from deploy.kafka.broker import free_port, prepare
from rig.harness import wait_for

USER, PASSWORD = "tailrace", "a-password-for-tests"


class LocalKafka:
    def __init__(self, folder: Path, changes: Mapping[str, object] = {}) -> None:
        port, sasl_port = free_port(), free_port()
        self.address, self.sasl_address = f"127.0.0.1:{port}", f"127.0.0.1:{sasl_port}"
        self.client = {"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 200}
        self._command = prepare(folder, port, sasl_port, {USER: PASSWORD}, changes)
        self.data = folder / "logs"
        self._log = folder / "broker.log"

    def start(self) -> None:
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        self.admin = AdminClient(self.client)
        wait_for(self._answers, what=f"Kafka, whose log is {self._log}")

    def _answers(self) -> bool:
        with contextlib.suppress(KafkaException):
            return bool(self.admin.list_topics(timeout=1).brokers)
        return False

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def settings(self) -> dict[str, Any]:
        """Top-level settings for this broker, with a prefix that nothing else uses."""
        return {"kafka": {"bootstrap.servers": self.address}, "prefix": unique("t")}

    def create(self, topic: str, partitions: int = 1, **config: str) -> str:
        self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        wait_for(lambda: topic in self.admin.list_topics(timeout=5).topics)
        return topic

    def produce(self, records: Iterable[dict[str, Any]]) -> None:
        """Write records, each the arguments of one `produce`, with a plain producer."""
        producer = Producer(self.client | {"enable.idempotence": True, "message.max.bytes": 8 << 20})
        failures = []
        for record in records:
            while len(producer) > 50_000:
                producer.poll(0.01)
            producer.produce(**record, on_delivery=lambda error, _: error and failures.append(error))
        if producer.flush(60) or failures:
            raise RuntimeError(f"Not every record was written: {failures[:1]}")


def unique(stem: str) -> str:
    return f"{stem}{uuid.uuid4().hex[:8]}"


@contextlib.contextmanager
def local_kafka(changes: Mapping[str, object] = {}) -> Iterator[LocalKafka]:
    with tempfile.TemporaryDirectory() as folder:
        kafka = LocalKafka(Path(folder), changes)
        try:
            kafka.start()
            yield kafka
        finally:
            kafka.kill()

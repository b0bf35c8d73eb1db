"""Input written beforehand, and rates read off the broker's own clock, the same way for every contender."""

import contextlib
import csv
import gzip
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rig.harness import Node, Project
from rig.local_kafka import LocalKafka, unique
from tailrace.brokers.kafka import KafkaBroker
from tailrace.runtime.storage.journal import read_range
from tailrace_services.environment import DETERMINISTIC

_STAMPED_ON_ARRIVAL = {"message.timestamp.type": "LogAppendTime", "max.message.bytes": "4000000"}


def rows(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt") as file:
        return list(csv.DictReader(file))


class Track:
    def __init__(self, kafka: LocalKafka) -> None:
        self.kafka = kafka
        self._broker = KafkaBroker({"bootstrap.servers": kafka.address}, "race")

    def fill(self, events: Iterable[Mapping[str, Any]], partitions: int = 1, key: str | None = None) -> str:
        topic = self.kafka.create(unique("input"), partitions)
        self.append(topic, events, key)
        return topic

    def append(self, topic: str, events: Iterable[Mapping[str, Any]], key: str | None = None) -> None:
        self.kafka.produce({"topic": topic, "value": json.dumps(each), "key": key and each[key]} for each in events)

    @contextlib.contextmanager
    def project(self, **pipelines: Mapping[str, Any]) -> Iterator[Project]:
        with tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder), {"pipelines": pipelines} | self.kafka.settings())
            for name in pipelines:
                self.kafka.create(predictions(project, name), **_STAMPED_ON_ARRIVAL)
            yield project

    def tailrace(self, pipeline: Mapping[str, Any], count: int, python: Path | None = None) -> float:
        """Run this Tailrace, or the one that another `python` has."""
        with self.project(p=pipeline) as project:
            project.command = [str(python or project.command[0]), *project.command[1:]]
            with project.node() as node:
                finish(node, "p", count)
            return self.rate(predictions(project, "p"), count)

    def unanswered(self, pipeline: Mapping[str, Any], count: int) -> float:
        """Time a pipeline that does not answer each event, by the offsets that its records give for their inputs."""
        with self.project(p=pipeline) as project:
            with project.node() as node:
                finish(node, "p", count)
            records = self._records(predictions(project, "p"))
        offsets = [json.loads(each.value)["input"]["offset"] for each in records]
        return steady_rate([each.timestamp for each in records], offsets)

    def peer(self, command: Sequence[object], count: int, *more: str) -> float:
        """Run a program that takes the broker's address, the topics and `more`. `command` ends with its input."""
        sink = self.kafka.create(unique("output"), **_STAMPED_ON_ARRIVAL)
        arguments = [*map(str, command[:-1]), self.kafka.address, str(command[-1]), sink, *more]
        with tempfile.TemporaryDirectory() as folder:
            process = subprocess.Popen(arguments, cwd=folder, env=os.environ | DETERMINISTIC)
            try:
                while self._broker.ends([(sink, 0)])[sink, 0] <= count and process.poll() is None:
                    time.sleep(0.5)
            finally:
                process.kill()
                process.wait()
        return self.rate(sink, count)

    def stamps(self, topic: str, count: int) -> list[int]:
        stamps = [each.timestamp for each in self._records(topic)]
        if len(stamps) != count:
            raise RuntimeError(f"{topic} holds {len(stamps):,} records, and not {count:,}")
        return stamps

    def rate(self, topic: str, count: int) -> float:
        return steady_rate(self.stamps(topic, count))

    def _records(self, topic: str) -> list[Any]:
        partition = (topic, 0)
        return list(read_range(self._broker, partition, 0, self._broker.ends([partition])[partition]))


def steady_rate(stamps: Sequence[int], offsets: Sequence[int] | None = None) -> float:
    """Events a second after the first tenth, which holds start-up. It begins at the end of a burst of writes."""
    tenth, offsets = len(stamps) // 10, offsets or range(len(stamps))
    first = max(range(tenth, 2 * tenth), key=lambda index: stamps[index + 1] - stamps[index])
    return (offsets[-1] - offsets[first]) / (stamps[-1] - stamps[first]) * 1000


def predictions(project: Project, name: str) -> str:
    return f"{project.settings['prefix']}.{name}.predictions"


def finish(node: Node, name: str, count: int) -> None:
    """Wait for the events, asking seldom so as not to slow the node."""
    node.wait(lambda: time.sleep(0.5) or node.status(name)["events"] >= count, 1800)

"""Kills one node again and again, and holds what it published against an unbroken run.

python -m rig.faults.crash DATA_DIR
"""

import csv
import gzip
import json
import random
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Any

from rig.faults.checker import INJECT, Topics, corrupt_newest_snapshot, differences
from rig.harness import Node, Project
from rig.local_kafka import LocalKafka, local_kafka, unique
from tailrace.brokers.base import TopicSpec
from tailrace.core.records import Message
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.topics import open_broker, prepare_topics

Events = Sequence[tuple[str, dict[str, Any]]]
"""Each with its stream."""

PARTITIONS = 4
_BATCHES = 240
_COMMIT = "tailrace.runtime.replica.leader.Leader._commit"


def loop_steps(on_kafka: bool) -> dict[str, tuple[str, int]]:
    """Name a function at each step of the loop, and which call of it to die after."""
    runtime = "tailrace.runtime"
    writing = ("kafka.writer.KafkaWriter._produce", 2) if on_kafka else ("embedded.writer.append", 6)
    return {
        "validating": (f"{runtime}.engine.intake.Intake.read_batch", 3),
        "reading": (f"{runtime}.replica.merge.Merge._fill", 1),
        "learning": (f"{runtime}.engine.processor.Processor.learn", 3),
        "committing": (f"tailrace.brokers.{writing[0]}", writing[1]),
        "writing a snapshot": (f"{runtime}.storage.snapshot_format.write", 1),
        "after a snapshot": (f"{runtime}.storage.store.Store.save", 1),
        "after a commit": (_COMMIT, 3),
        "replaying": (f"{runtime}.replica.follower.Follower._apply", 1),
        "taking the lead": (f"{runtime}.replica.leader.Leader.begin", 1),
    }


def drill(
    folder: Path, kafka: LocalKafka | None, pipeline: dict[str, Any], events: Events, kills: int, every_step: bool
) -> dict[str, Any]:
    """Return the counts, and in `differences` whatever the broken run got wrong."""
    batch = max(len(events) // _BATCHES, 1)
    unbroken, broken = _prepare(folder, kafka, pipeline, events, batch)
    with unbroken.node() as node:
        reference = _finish(node)
    chance = random.Random(len(events))
    steps = list(loop_steps(kafka is not None).values()) if every_step else []
    plans = [{"function": function, "call": call, "delay": 0} for function, call in steps]
    # Spread over the stream, each at a random moment of the batches after a commit.
    stride = (_BATCHES * 3 // 4 - 4 * len(steps)) // kills
    plans += [
        {"function": _COMMIT, "call": chance.randint(stride * 2 // 3, stride), "delay": chance.uniform(0.0001, 0.006)}
        for _ in range(kills)
    ]
    node = broken.node()
    try:
        for plan in plans:
            node.env = INJECT | {"KILL_AT": json.dumps(plan)}
            with suppress(TimeoutExpired):
                node.start().process.wait(120)
            if node.process.poll() != -signal.SIGKILL:
                raise RuntimeError(f"The node was not killed at {plan}:\n{node.log()}")
        left = json.loads(broken.cli("status", "--json").stdout)["pipelines"][0]["lag"]
        corrupt_newest_snapshot(broken.folder / ".tailrace")
        node.env, logged = {}, len(node.log())
        final = _finish(node.start())
    finally:
        node.kill()
    expected, last_log = Topics(unbroken, "p").published(), node.log()[logged:]
    faults = differences(expected, Topics(broken, "p").published())
    faults += [f"{key} differs" for key in reference if final[key] != reference[key]]
    return {
        "kills": len(plans),
        "records left at the last kill": left,
        "outputs": len(expected),
        "fell back": "Loaded snapshot" in last_log.partition("cannot be read")[2],
        "differences": faults,
    }


def _finish(node: Node) -> dict[str, Any]:
    node.wait_status("p", 600, lag=0, role="leader")
    node.stop()
    status = json.loads(node.project.cli("status", "--json").stdout)["pipelines"][0]
    figures = {key: status[key] for key in ("events", "rejected", "metrics", "counts", "alerts")}
    return figures | {"digest": status["shards"][0]["digest"]}


def _prepare(
    folder: Path, kafka: LocalKafka | None, pipeline: dict[str, Any], events: Events, batch: int
) -> tuple[Project, Project]:
    """Make two projects whose input is written and the same: a topic of four partitions, and their own."""
    topic = unique("events")
    shared = {"pipelines": {"p": pipeline | {"topic": topic}}, "batch": {"events": batch, "time": 60}}
    shared["snapshots"] = {"every": 0.05, "keep": 5}
    projects = [Project(folder / name, shared | (kafka.settings() if kafka else {})) for name in ("unbroken", "broken")]
    if kafka:
        kafka.create(topic, PARTITIONS)
    first = round(time.time() * 1000) - len(events)
    for project in projects[: 2 if kafka else 1]:
        settings = read_settings(project.config)
        with closing(open_broker(settings)) as broker:
            prepare_topics(broker, settings, settings.pipelines.values())
            messages = list(_messages(events, topic, settings.pipelines["p"].input_topic))
            if kafka:
                kafka.produce(
                    {"topic": each.topic, "value": each.value, "partition": each.partition}
                    | {"headers": each.headers, "timestamp": first + number}
                    for number, each in enumerate(messages)
                    if each.topic != topic or project is projects[0]
                )
                continue
            broker.create([TopicSpec(topic, PARTITIONS, None, 0)])
            with closing(broker.writer("drill")) as writer:
                for start in range(0, len(messages), 2 * batch):
                    writer.commit(messages[start : start + 2 * batch])
                    time.sleep(0.001)
    if not kafka:
        shutil.copytree(projects[0].folder, projects[1].folder, dirs_exist_ok=True)
    return projects[0], projects[1]


def _messages(events: Events, topic: str, own_topic: str) -> Any:
    for number, (stream, fields) in enumerate(events):
        value = json.dumps(fields).encode()
        if stream == "events":
            yield Message(topic, value, partition=number % PARTITIONS)
        else:
            yield Message(own_topic, value, headers={"stream": stream.encode()}, partition=0)
        if number % 200 == 100:
            yield Message(topic, b"{broken", partition=0)


def main(data: Path) -> None:
    with gzip.open(data / "online-retail.csv.gz", "rt") as file:
        events = [("events", row) for row in islice(csv.DictReader(file), 30_000)]
    pipeline = {"kind": "recommend", "repeats": True}
    with local_kafka() as kafka:
        for name, broker in (("embedded", None), ("Kafka", kafka)):
            with tempfile.TemporaryDirectory() as folder:
                print(name, drill(Path(folder), broker, pipeline, events, kills=20, every_step=True), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

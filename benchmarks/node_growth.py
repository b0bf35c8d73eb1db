"""What a large snapshot costs a running node, and how much of a keyed topic each shard reads.

python -m benchmarks.node_growth snapshot|keyed
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from itertools import pairwise
from pathlib import Path

import psutil
from confluent_kafka import Producer

from rig.harness import Node, Project, latencies, wait_for
from rig.local_kafka import LocalKafka, local_kafka, unique
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.storage.journal import read_range
from tailrace.runtime.topics import open_broker

_USERS, _ITEMS, _EVENTS_A_SECOND, _QUERIES_A_SECOND, _SNAPSHOTS = 215_000, 100, 200, 100, 3


def click(chance: random.Random, user: int) -> str:
    return json.dumps({"user": f"user-{user}", "item": f"item-{chance.randrange(_ITEMS)}"})


def snapshot(folder: Path, kafka: LocalKafka) -> None:
    topic, chance = kafka.create(unique("clicks")), random.Random(0)
    pipeline = {"kind": "recommend", "model": "boosted-isgd", "topic": topic, "publish": False}
    project = Project(folder, {"pipelines": {"p": pipeline}, "snapshots": {"replay": "1h"}} | kafka.settings())
    kafka.produce({"topic": topic, "value": click(chance, user)} for user in range(_USERS))
    with project.node() as node:
        node.wait_status("p", 3600, events=_USERS)
        node.stop()
        project.configure(
            project.settings | {"pipelines": {"p": pipeline | {"publish": True}}, "snapshots": {"every": 10}}
        )
        node.start().wait_status("p", role="leader")
        (replica,), done = node.replicas(), threading.Event()

        def load() -> None:
            producer = Producer(kafka.client)
            while not done.wait(2 / _EVENTS_A_SECOND):
                for _ in range(2):
                    producer.produce(topic, click(chance, chance.randrange(_USERS)))

        (thread := threading.Thread(target=load)).start()
        for _ in range(_SNAPSHOTS):
            _watch_one(node, replica, chance)
        done.set()
        thread.join()
    print("The snapshots' MiB:", [each.stat().st_size >> 20 for each in folder.glob(".tailrace/*/*/*.snapshot")])


def _watch_one(node: Node, replica: psutil.Process, chance: random.Random) -> None:
    """Time queries, and the gaps between predictions, from before the next snapshot until it is written."""
    snapshots = node.project.folder / ".tailrace"
    wait_for(lambda: not replica.children())
    time.sleep(7)
    before, began = set(snapshots.glob("*/*/*.snapshot")), time.time()

    def queries():
        while set(snapshots.glob("*/*/*.snapshot")) <= before or replica.children():
            for _ in range(20):
                time.sleep(1 / _QUERIES_A_SECOND)
                yield f"/v1/pipelines/p/recommendations?user=user-{chance.randrange(_USERS)}"

    timed, ended = latencies(node, queries()), time.time()
    settings = read_settings(node.project.config)
    broker, partition = open_broker(settings), (settings.pipelines["p"].predictions_topic, 0)
    start, end = (broker.offsets_at([partition], round(each * 1000))[partition] for each in (began, ended))
    stamps = [record.timestamp for record in read_range(broker, partition, start, end)]
    pause = max(later - earlier for earlier, later in pairwise([began * 1000, *stamps, ended * 1000]))
    print(f"Over {ended - began:.0f} s: the longest pause was {pause:.0f} ms; queries in ms {timed}", flush=True)


def keyed(folder: Path, kafka: LocalKafka) -> None:
    topic, chance = kafka.create(unique("orders"), 8), random.Random(0)
    producer, count = Producer(kafka.client | {"partitioner": "murmur2_random"}), 100_000
    for number in range(count):
        shop = f"shop-{chance.randrange(400)}"
        order = {"shop": shop, "user": number % 5000, "item": chance.randrange(50), "note": chance.randbytes(200).hex()}
        producer.produce(topic, json.dumps(order), shop)
        if number % 20_000 == 0:
            producer.flush(60)
    producer.flush(60)
    for more in ({}, {"keyed": "murmur2"}):
        pipeline = {"kind": "recommend", "model": "popular", "by": "shop", "shards": 4, "topic": topic, **more}
        with Project(folder / str(len(more)), {"pipelines": {"p": pipeline}} | kafka.settings()).node() as node:
            node.wait_status("p", 1200, events=count, lag=0)
            print(
                more, "MiB received by each shard:", [round(_received(each.pid) / 2**20, 1) for each in node.replicas()]
            )


def _received(pid: int) -> int:
    """What the kernel has counted on the process's open connections."""
    sockets = subprocess.check_output(["ss", "--tcp", "--info", "--processes", "--oneline"], text=True)
    return sum(map(int, re.findall(rf"pid={pid},.* bytes_received:(\d+)", sockets)))


if __name__ == "__main__":
    with local_kafka() as running, tempfile.TemporaryDirectory() as temporary:
        {"snapshot": snapshot, "keyed": keyed}[sys.argv[1]](Path(temporary), running)

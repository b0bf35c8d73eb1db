"""From `produce` to reading the committed prediction, and REST queries, under a steady load."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.race.track import Track, predictions
from rig.harness import latencies, percentiles
from rig.local_kafka import unique
from tailrace.core.times import parse_time

_WARM_UP_SECONDS, _SECONDS = 5, 20
_QUERIES_A_SECOND = 50
_SAMPLE_EVERY = 5


def under_load(
    track: Track, pipeline: Mapping[str, Any], events: Sequence[Mapping[str, Any]], rate: float, queries: Sequence[Any]
) -> dict[str, dict[str, float]]:
    """The events carry no time, so that each prediction has the time at which its event was produced."""
    topic, client = track.kafka.create(unique("live")), track.kafka.client
    count = round(rate * (_WARM_UP_SECONDS + _SECONDS))
    values = list(islice(cycle(json.dumps(event).encode() for event in events), count))
    with track.project(p={**pipeline, "topic": topic}) as project, project.node() as node:
        node.wait_status("p", role="leader")
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(time.time).result()
            load = pool.submit(_produce_and_read, client, topic, predictions(project, "p"), values, rate)
            node.wait(lambda: time.sleep(0.2) or node.status("p")["events"] > rate * _WARM_UP_SECONDS)
            answered = latencies(node, _paced(queries))
            return {"produce to committed prediction": load.result(), "REST query": answered}


def _paced(queries: Sequence[Any]) -> Iterator[Any]:
    deadline = time.monotonic() + _SECONDS - 1
    for query in cycle(queries):
        if time.monotonic() > deadline:
            return
        yield query
        time.sleep(1 / _QUERIES_A_SECOND)


def _produce_and_read(
    client: dict[str, Any], source: str, sink: str, values: list[bytes], rate: float
) -> dict[str, float]:
    producer, consumer = Producer(client), Consumer(client | {"group.id": sink, "fetch.wait.max.ms": 100})
    consumer.assign([TopicPartition(sink, 0, 0)])
    began, sent, read, waits = time.time(), 0, 0, []
    while read < len(values) and time.time() < began + 10 * _SECONDS:
        due = min(int((time.time() - began) * rate), len(values))
        for value in values[sent:due]:
            producer.produce(source, value)
        sent = due
        producer.poll(0)
        messages, now = consumer.consume(5000, 0.002), time.time()
        read += len(messages)
        stamps = (parse_time(json.loads(each.value())["time"]) / 1000 for each in messages[::_SAMPLE_EVERY])
        waits += [now - stamp for stamp in stamps if stamp > began + _WARM_UP_SECONDS]
    consumer.close()
    return percentiles(waits)

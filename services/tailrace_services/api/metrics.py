"""Every Prometheus metric, in one list, and the values behind them."""

import time
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import Literal, NamedTuple, get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector

from tailrace.runtime.engine.intake import Count
from tailrace.runtime.replica.latency import BUCKET_SECONDS
from tailrace.runtime.replica.standing import ShardState, ShardStatus
from tailrace_services.node.node import Node
from tailrace_services.status import PipelineStatus


class Definition(NamedTuple):
    name: str
    type: Literal["counter", "gauge", "histogram"]
    labels: tuple[str, ...]
    help: str
    shared: bool = False
    """Every node reports the same figure, so a sum over nodes would count it several times."""


_PIPELINE, _SHARD = ("pipeline",), ("pipeline", "shard")


def _shared(name: str, type: Literal["counter", "gauge"], labels: tuple[str, ...], help: str) -> Definition:
    return Definition(name, type, (*_PIPELINE, *labels), help, shared=True)


class Metric(Enum):
    """Users' dashboards and rules depend on these names and labels. Events never supply a label's value."""

    INFO = _shared("tailrace_pipeline_info", "gauge", ("kind",), "Always 1. It names each pipeline's kind.")
    EVENTS = _shared("tailrace_events_total", "counter", (), "Events learned and committed.")
    REJECTED = _shared("tailrace_rejected_total", "counter", (), "Records that became dead letters.")
    OPEN = _shared("tailrace_open_dead_letters", "gauge", (), "Rejected records that wait for a redrive.")
    RECORDS = _shared(
        "tailrace_records_total",
        "counter",
        ("type",),
        "Records that were `commands`, `tombstones`, `filtered` or `late`, and `predictions` published.",
    )
    ALERTS = _shared("tailrace_alerts_total", "counter", ("type",), "Alerts that the models raised.")
    MODEL_COUNTS = _shared(
        "tailrace_model_counts_total", "counter", ("type",), "What the kind counts, such as evictions."
    )
    LAG = _shared("tailrace_lag_records", "gauge", (), "Input offsets that the node's models have yet to learn.")
    QUALITY = _shared(
        "tailrace_quality",
        "gauge",
        ("metric", "span"),
        "The kind's metrics and its baselines', over the whole `stream` and in a `window`.",
    )
    TUNED = _shared("tailrace_tuned_setting", "gauge", ("setting",), "The value in use of a setting that is tuned.")
    SIZE = _shared("tailrace_state_size", "gauge", ("table",), "Entries in each table that grows with the stream.")
    SNAPSHOT_AGE = _shared("tailrace_snapshot_age_seconds", "gauge", ("shard",), "The age of the newest snapshot.")
    SNAPSHOT_SIZE = _shared("tailrace_snapshot_size_bytes", "gauge", ("shard",), "The size of the newest snapshot.")
    LEADER = Definition("tailrace_shard_leader", "gauge", _SHARD, "1 if this node leads the shard.")
    STATE = Definition("tailrace_shard_state", "gauge", (*_SHARD, "state"), "1 for the state that the shard is in.")
    LATENCY = Definition(
        "tailrace_commit_latency_seconds", "histogram", _SHARD, "From a record's timestamp to its commit on this node."
    )
    RESTARTS = Definition("tailrace_replica_restarts_total", "counter", _SHARD, "Replica processes that died.")
    BROKER_UP = Definition("tailrace_broker_up", "gauge", (), "1 if the broker answers this node.")
    NOTIFICATIONS = Definition(
        "tailrace_notifications_total", "counter", ("receiver", "outcome"), "Webhooks `delivered`, and `failed` tries."
    )
    WAITING = Definition(
        "tailrace_notifications_waiting", "gauge", ("receiver",), "Alerts that this node has yet to deliver."
    )
    HTTP_REQUESTS = Definition("tailrace_http_requests_total", "counter", ("route", "status"), "HTTP requests.")
    HTTP_SECONDS = Definition(
        "tailrace_http_request_duration_seconds", "histogram", ("route",), "Time to answer a request."
    )


Sample = tuple[Metric, Sequence[str], float]
_HTTP_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics(Collector):
    def __init__(self, node: Node) -> None:
        self._node = node
        self._families: list[Family] = []
        self._registry = registry = CollectorRegistry()
        registry.register(self)
        disable_created_metrics()  # type: ignore[no-untyped-call]
        ProcessCollector(registry=registry)
        requests, seconds = Metric.HTTP_REQUESTS.value, Metric.HTTP_SECONDS.value
        self._requests = Counter(requests.name, requests.help, requests.labels, registry=registry)
        self._seconds = Histogram(seconds.name, seconds.help, seconds.labels, registry=registry, buckets=_HTTP_BUCKETS)

    def observe_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def collect(self) -> Iterable[Family]:
        return self._families

    def render(self, pipelines: Sequence[tuple[PipelineStatus, Sequence[ShardStatus]]]) -> bytes:
        families: dict[Metric, CounterMetricFamily | GaugeMetricFamily] = {}
        samples: list[Sample] = [(Metric.BROKER_UP, (), self._node.broker_up)]
        for courier in self._node.couriers:
            samples += [(Metric.NOTIFICATIONS, (str(courier.number), how), n) for how, n in courier.outcomes.items()]
            samples.append((Metric.WAITING, (str(courier.number),), courier.waiting))
        for status, shards in pipelines:
            samples += [(Metric.INFO, (status.name, status.kind), 1), *self._shard_samples(status.name, shards)]
            if all(shard.known for shard in shards):
                samples += _pipeline_samples(status, self._node.settings.pipelines[status.name].kind.alert_types)
        for metric, labels, value in samples:
            if metric not in families:
                family = CounterMetricFamily if metric.value.type == "counter" else GaugeMetricFamily
                families[metric] = family(metric.value.name, metric.value.help, labels=metric.value.labels)
            families[metric].add_metric(labels, value)
        self._families = [*families.values(), _latency(pipelines)]
        return generate_latest(self._registry)

    def _shard_samples(self, name: str, shards: Sequence[ShardStatus]) -> Iterator[Sample]:
        for shard in shards:
            labels = (name, str(shard.shard))
            yield Metric.LEADER, labels, shard.role == "leader"
            yield Metric.RESTARTS, labels, self._node.crew.supervisors[name][shard.shard].restarts
            yield from ((Metric.STATE, (*labels, state), shard.state == state) for state in get_args(ShardState))
            if snapshot := self._node.snapshots.get((name, shard.shard)):
                yield Metric.SNAPSHOT_AGE, labels, time.time() - snapshot.written
                yield Metric.SNAPSHOT_SIZE, labels, snapshot.size


def _pipeline_samples(status: PipelineStatus, alert_types: Sequence[str]) -> Iterator[Sample]:
    name = status.name
    yield Metric.EVENTS, (name,), status.events
    yield Metric.REJECTED, (name,), status.rejected
    if status.open_dead_letters is not None:
        yield Metric.OPEN, (name,), status.open_dead_letters
    if status.lag is not None:
        yield Metric.LAG, (name,), status.lag
    for what, count in status.counts.items():
        yield Metric.RECORDS if what in get_args(Count) else Metric.MODEL_COUNTS, (name, what), count
    yield from (
        (Metric.ALERTS, (name, kind), count) for kind, count in (dict.fromkeys(alert_types, 0) | status.alerts).items()
    )
    yield from ((Metric.SIZE, (name, table), size) for table, size in status.sizes.items())
    yield from ((Metric.TUNED, (name, key), value) for key, value in status.tuned.items() if value is not None)
    for span, metrics in (("stream", status.metrics), ("window", status.window_metrics)):
        yield from ((Metric.QUALITY, (name, key, span), value) for key, value in metrics.items() if value is not None)


def _latency(pipelines: Sequence[tuple[PipelineStatus, Sequence[ShardStatus]]]) -> Family:
    definition = Metric.LATENCY.value
    family = HistogramMetricFamily(definition.name, definition.help, labels=definition.labels)
    for status, shards in pipelines:
        for shard in shards:
            latency = shard.latency
            buckets = [*zip(map(str, map(float, BUCKET_SECONDS)), latency.within, strict=True), ("+Inf", latency.count)]
            family.add_metric((status.name, str(shard.shard)), buckets, latency.seconds)
    return family

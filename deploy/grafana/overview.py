"""The dashboard of every pipeline and node."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.grafana.panels import Section, board, chart, figure
from deploy.grafana.queries import increase, lag, level, quantile, rate, select
from tailrace_services.api.metrics import Metric

_NO_PROBES = 'route!~"healthz|readyz|livez|prometheus"'


def overview() -> Dashboard:
    sections = {
        "Now": _now(),
        "Pipelines": _pipelines(),
        "Shards and snapshots": _shards(),
        "Work for people": _people(),
        "HTTP": _http(),
    }
    return board(None, "Whether the pipelines keep up, where they run, and how the API answers.", sections)


def _now() -> Section:
    troubled = select(Metric.STATE, 'state=~"halted|stalled"')
    return [
        [
            figure("Nodes", "Nodes that answer Prometheus and reach the broker.", "short", level(Metric.BROKER_UP)),
            figure(
                "Halted or stalled",
                "Pipelines that make no progress on some node. `tailrace status` says why.",
                "short",
                f"sum(max by (pipeline) ({troubled}))",
                red_from=1,
            ),
            figure(
                "Events learned", "Since each pipeline began, or was reset.", "short", f"sum({level(Metric.EVENTS)})"
            ),
            figure("Lag", "Input offsets that are not yet committed.", "short", f"sum({lag()})", red_from=10_000),
            figure(
                "Dead letters",
                "Records rejected in the time shown.",
                "short",
                f"sum({increase(Metric.REJECTED)})",
                red_from=1,
            ),
            figure("Alerts", "Raised by the models in the time shown.", "short", f"sum({increase(Metric.ALERTS)})"),
        ]
    ]


def _pipelines() -> Section:
    return [
        [
            chart("Events", "Learned and committed, a second.", "cps", {"{{pipeline}}": rate(Metric.EVENTS)}),
            chart("Lag", "Input offsets that are not yet committed.", "short", {"{{pipeline}}": lag()}),
            chart(
                "Event to commit",
                "From a record's timestamp to its commit, at the 99th percentile. Old records raise it.",
                "s",
                {"{{pipeline}}": quantile(0.99, Metric.LATENCY, "pipeline")},
            ),
        ],
        [
            chart(
                "Dead letters",
                "Records rejected a second. Each is on the dead-letter topic with its reason.",
                "cps",
                {"{{pipeline}}": rate(Metric.REJECTED)},
            ),
            chart(
                "Filtered and late",
                "Records that `where` left out, and events that were learned though out of order, a second.",
                "cps",
                {"{{pipeline}} {{type}}": rate(Metric.RECORDS, 'type=~"filtered|late"')},
            ),
            chart(
                "Predictions",
                "Published a second.",
                "cps",
                {"{{pipeline}}": rate(Metric.RECORDS, 'type="predictions"')},
            ),
        ],
    ]


def _shards() -> Section:
    return [
        [
            chart(
                "Shards led",
                "How many shards each node leads. A step is a failover or a rebalance.",
                "short",
                {"{{instance}}": f"sum by (instance) ({select(Metric.LEADER)})"},
            ),
            chart(
                "Replicas by state",
                "Each node has a replica of each shard. With `--role learn`, those that it does not lead are idle.",
                "short",
                {"{{state}}": f"sum by (state) ({select(Metric.STATE)})"},
            ),
            chart(
                "Lag on each node",
                "How far behind the input a node's answers are. A follower trails its leader.",
                "short",
                {"{{instance}}": f"max by (instance) ({select(Metric.LAG)})"},
            ),
        ],
        [
            chart(
                "Snapshot age",
                "A restart replays what was learned since. An idle pipeline writes no snapshots.",
                "s",
                {"{{pipeline}}/{{shard}}": level(Metric.SNAPSHOT_AGE)},
            ),
            chart(
                "Snapshot size",
                "The stored size of each shard's models. It should level off as their tables reach their caps.",
                "bytes",
                {"{{pipeline}}/{{shard}}": level(Metric.SNAPSHOT_SIZE)},
            ),
            chart(
                "Replica deaths",
                "Replica processes that died and were started again, in the five minutes before.",
                "short",
                {"{{pipeline}}/{{shard}}": increase(Metric.RESTARTS, over="5m")},
            ),
        ],
    ]


def _people() -> Section:
    no_receiver = "No receiver in `notify`"
    return [
        [
            chart(
                "Open dead letters",
                "Rejected records that wait for a redrive. The console groups them by reason.",
                "short",
                {"{{pipeline}}": level(Metric.OPEN)},
            ),
            chart(
                "Notifications",
                "Webhooks delivered, and tries that failed, a second. Receivers are numbered from 0, as in `notify`.",
                "cps",
                {"receiver {{receiver}} {{outcome}}": rate(Metric.NOTIFICATIONS)},
            ).no_value(no_receiver),
            chart(
                "Notifications waiting",
                "Alerts that a receiver has yet to take. They are tried until it does.",
                "short",
                {"receiver {{receiver}}": level(Metric.WAITING)},
            ).no_value(no_receiver),
        ]
    ]


def _http() -> Section:
    requests = rate(Metric.HTTP_REQUESTS, _NO_PROBES)
    return [
        [
            chart(
                "Requests by route",
                "A second, over all nodes and pipelines, without probes.",
                "reqps",
                {"{{route}}": f"sum by (route) ({requests})"},
            ),
            chart(
                "Requests by status",
                "429 means that a node is overloaded; 503, that a pipeline or the broker is unavailable.",
                "reqps",
                {"{{status}}": f"sum by (status) ({requests})"},
            ),
            chart(
                "Time to answer",
                "At the 99th percentile, over all nodes and pipelines.",
                "s",
                {"{{route}}": quantile(0.99, Metric.HTTP_SECONDS, "route", _NO_PROBES)},
            ),
        ]
    ]

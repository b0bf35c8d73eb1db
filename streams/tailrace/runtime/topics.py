"""Opens the broker that the settings name, and makes the topics that Tailrace owns."""

import logging
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tailrace.brokers.base import Broker, Refused, TopicSpec
from tailrace.core.limits import MIB, Limits
from tailrace.runtime.config.pipeline import Pipeline, alerts_topic, dead_letters_topic
from tailrace.runtime.config.settings import Settings

_warn_once = cache(logging.getLogger(__name__).warning)
_NEWS_KEPT_SECONDS = 3600


class Resolution(NamedTuple):
    """In seconds."""

    step: int
    kept: int


HISTORY = (Resolution(2, 900), Resolution(60, 86_400), Resolution(600, 7 * 86_400), Resolution(3600, 90 * 86_400))
"""What each partition of the history topic holds."""


def open_broker(settings: Settings) -> Broker:
    if settings.node.kafka is None:
        from tailrace.brokers.embedded import EmbeddedBroker

        return EmbeddedBroker(Path(settings.state) / "broker.sqlite")
    from tailrace.brokers.kafka import KafkaBroker

    return KafkaBroker(settings.node.kafka, settings.node.prefix, settings.folder)


def jobs_topic(prefix: str) -> str:
    return f"{prefix}.jobs"


def nodes_topic(prefix: str) -> str:
    return f"{prefix}.nodes"


def history_topic(prefix: str) -> str:
    return f"{prefix}.history"


def largest_output(limits: Limits) -> int:
    """A dead letter holds a whole event in base 64, which is a third longer."""
    return max(limits.event_bytes, MIB) * 3 // 2


def topic_specs(settings: Settings, pipelines: Iterable[Pipeline]) -> list[TopicSpec]:
    node = settings.node
    specs = [
        TopicSpec(nodes_topic(node.prefix), 1, _NEWS_KEPT_SECONDS, 1_000_000),
        TopicSpec(history_topic(node.prefix), len(HISTORY), HISTORY[-1].kept, 1_000_000, trimmed=True),
    ]
    expiring = [alerts_topic(node.prefix), dead_letters_topic(node.prefix), jobs_topic(node.prefix)]
    for pipeline in pipelines:
        specs.append(TopicSpec(pipeline.journal_topic, pipeline.common.shards, None, 1_000_000, trimmed=True))
        if pipeline.can_erase:
            specs.append(TopicSpec(pipeline.erasures_topic, 1, None, 1_000_000))
        expiring += [pipeline.input_topic, pipeline.predictions_topic]
    # The margin is for the record's key and headers.
    return specs + [TopicSpec(name, 1, node.retention, largest_output(node.limits) + MIB // 4) for name in expiring]


def prepare_topics(broker: Broker, settings: Settings, pipelines: Iterable[Pipeline]) -> None:
    specs = topic_specs(settings, pipelines)
    broker.create(specs)
    check_topics(broker, specs)
    for warning in broker.bound_retention(specs):
        _warn_once(warning)


def check_topics(broker: Broker, specs: list[TopicSpec]) -> None:
    if faults := broker.faults(specs):
        raise Refused(f"Change these settings in Kafka, or records would be lost: {'; '.join(faults)}")

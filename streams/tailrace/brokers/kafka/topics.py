"""Creates topics, and sees to their settings."""

from collections.abc import Mapping, Sequence

from confluent_kafka import KafkaError
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from tailrace.brokers.base import TRIMMED_SEGMENT_SECONDS, Refused, TopicSpec
from tailrace.brokers.kafka.admin import Admin
from tailrace.brokers.kafka.clients import TIMEOUT
from tailrace.core.errors import TailraceError

_SEGMENTS_PER_RETENTION = 10
_DAY_SECONDS = 86_400


def create_topics(admin: Admin, specs: Sequence[TopicSpec]) -> None:
    def create(with_segments: bool) -> None:
        topics = [NewTopic(spec.name, spec.partitions, config=_config(spec, with_segments)) for spec in specs]
        futures = admin.client.create_topics(topics, request_timeout=3 * TIMEOUT)
        # Another node may be doing the same, so what exists already is no failure.
        admin.results(futures, "Create on the topic", KafkaError.TOPIC_ALREADY_EXISTS)

    try:
        create(with_segments=True)
    except Refused:
        create(with_segments=False)  # Some hosted services forbid `segment.ms`, or short ones.


def _config(spec: TopicSpec, with_segments: bool) -> dict[str, str]:
    retention = _retention_ms(spec)
    config = {"cleanup.policy": "delete", "retention.ms": retention, "max.message.bytes": spec.max_message_bytes}
    if spec.retention is None:
        config["retention.bytes"] = -1
    if with_segments and (segment := _segment_ms(spec, retention)) is not None:
        config["segment.ms"] = segment
    return {key: str(value) for key, value in config.items()}


def _retention_ms(spec: TopicSpec) -> int:
    return -1 if spec.retention is None else round(spec.retention * 1000)


def _segment_ms(spec: TopicSpec, retention_ms: int) -> int | None:
    """Kafka deletes only whole segments, and by default a busy topic's segment spans a week."""
    if spec.trimmed:
        # Records that stay for months would fill thousands of short segments.
        return 1000 * (TRIMMED_SEGMENT_SECONDS if spec.retention is None else _DAY_SECONDS)
    return None if retention_ms < 0 else max(retention_ms // _SEGMENTS_PER_RETENTION, 1)


def topic_faults(spec: TopicSpec, config: Mapping[str, str]) -> list[str]:
    faults = []
    if "compact" in config["cleanup.policy"]:
        faults.append("cleanup.policy=delete")
    if spec.retention is None:
        faults += [f"{key}=-1" for key in ("retention.ms", "retention.bytes") if config[key] != "-1"]
    if int(config["max.message.bytes"]) < spec.max_message_bytes:
        faults.append(f"max.message.bytes={spec.max_message_bytes} or more")
    return [f"topic {spec.name} needs {fault}" for fault in faults]


def bound_retention(admin: Admin, specs: Sequence[TopicSpec]) -> list[str]:
    configs = admin.configs([spec.name for spec in specs])
    warnings, segments = [], {}
    for spec in (spec for spec in specs if spec.name in configs):
        config = configs[spec.name]
        retention = int(config["retention.ms"])
        # Lowering it would delete records that whoever set it may want.
        if spec.retention is not None and not 0 <= retention <= _retention_ms(spec):
            warnings.append(
                f"The topic {spec.name} has retention.ms={retention}, so it keeps records longer than Tailrace would. "
                f"Set retention.ms={_retention_ms(spec)} in Kafka if they should go."
            )
        wanted = _segment_ms(spec, retention)
        if wanted is not None and not 0 < int(config.get("segment.ms") or 0) <= wanted:
            segments[spec.name] = wanted
    return warnings + _set_segments(admin, segments)


def _set_segments(admin: Admin, segments: Mapping[str, int]) -> list[str]:
    warnings = []
    for name, value in segments.items():
        entry = ConfigEntry("segment.ms", str(value), incremental_operation=AlterConfigOpType.SET)
        change = ConfigResource(ResourceType.TOPIC, name, incremental_configs=[entry])
        try:
            futures = admin.client.incremental_alter_configs([change], request_timeout=TIMEOUT)
            admin.results({name: futures[change]}, "AlterConfigs on the topic")
        except TailraceError as error:
            warnings.append(f"Old records stay on Kafka's disks too long until {name} has segment.ms={value}. {error}")
    return warnings

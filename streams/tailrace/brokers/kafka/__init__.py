"""Apache Kafka, through confluent-kafka."""

from tailrace.brokers.kafka.broker import KafkaBroker

__all__ = ["KafkaBroker"]

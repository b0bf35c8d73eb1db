"""Makes librdkafka clients from the user's settings, and explains their failures."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException

from tailrace.brokers.base import Refused, Unreachable
from tailrace.core.errors import SettingsError, TailraceError

TIMEOUT = 5.0

_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)
_OURS = {
    "auto.offset.reset",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "group.instance.id",
    "isolation.level",
    "partition.assignment.strategy",
    "transactional.id",
}
_REFUSALS = {
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_REPLICATION_FACTOR,
    KafkaError.POLICY_VIOLATION,
    KafkaError.TOPIC_EXCEPTION,
}
_Client = TypeVar("_Client")


class Clients:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        if taken := sorted(_OURS & settings.keys()):
            raise SettingsError(f"kafka.{taken[0]}: Tailrace sets this itself; leave it out")
        if not settings.get("bootstrap.servers"):
            raise SettingsError("kafka.bootstrap.servers: is missing; leave `kafka` out for the embedded broker")
        self.address = str(settings["bootstrap.servers"])
        self._settings = settings
        self._last_trouble: tuple[float, KafkaError] | None = None

    def make(
        self, client: Callable[[dict[str, Any]], _Client], defaults: Mapping[str, Any], required: Mapping[str, Any]
    ) -> _Client:
        """Make a client. The user's settings override `defaults`, but not `required`."""
        shared = {
            "client.id": "tailrace",
            # librdkafka would print every failed attempt to connect. `explain` says it once.
            **({} if "debug" in self._settings else {"log_level": 0, "logger": _SILENT}),
            "reconnect.backoff.max.ms": 1000,
            "socket.nagle.disable": True,
            "allow.auto.create.topics": False,
        }
        try:
            return client({**shared, **defaults, **self._settings, **required, "error_cb": self._note})
        except KafkaException as error:
            raise SettingsError(f"kafka: {error.args[0].str()}") from None

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_trouble = (time.monotonic(), error)

    def explain(self, error: KafkaError) -> TailraceError:
        """Turn a failure into ours. A time-out has no cause of its own, so it gets the latest one reported."""
        if error.code() not in _REFUSALS and self._last_trouble:
            noted, trouble = self._last_trouble
            # librdkafka repeats an unchanged error every 30 seconds.
            error = trouble if time.monotonic() - noted < 40 else error
        if error.code() in _REFUSALS:
            return Refused(f"Kafka at {self.address} refused the request: {error.str()}")
        return Unreachable(f"Cannot reach Kafka at {self.address}: {error.str()}")

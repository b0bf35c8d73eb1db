"""The admin client, and how its requests are waited for."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from tailrace.brokers.base import Refused, Unreachable
from tailrace.brokers.kafka.clients import TIMEOUT, Clients

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")


class Admin:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        # By default, a partition that was just added would be unknown to this client for 15 minutes.
        self.client = clients.make(AdminClient, {}, {"metadata.max.age.ms": 500})

    def results(self, futures: Mapping[_Key, Future[Any]], harmless: int | None = None) -> dict[_Key, Any]:
        """Wait for admin requests, leaving out those that failed with the `harmless` code."""
        while wait(futures.values(), timeout=0.25).not_done:
            # Polling collects the reason. A refused password need not wait for the time-out.
            self.client.poll(0)
            failure = self._clients.explain(KafkaError(KafkaError._TIMED_OUT))
            if isinstance(failure, Refused):
                raise failure
        results = {}
        for key, future in futures.items():
            try:
                results[key] = future.result()
            except KafkaException as error:
                if error.args[0].code() != harmless:
                    raise self._clients.explain(error.args[0]) from None
        return results


def patiently(request: Callable[[], _Result]) -> _Result:
    """A new partition has no leader for a moment, and a new cluster no group coordinator."""
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            return request()
        except Unreachable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)

"""The admin client, and how its requests are waited for."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, wait
from functools import cached_property
from typing import Any, TypeVar

from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient, ConfigResource, ResourceType
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from tailrace.brokers.base import Unreachable
from tailrace.brokers.kafka.clients import TIMEOUT, Clients

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")


class Admin:
    def __init__(self, clients: Clients) -> None:
        self.clients = clients

    @cached_property
    def client(self) -> AdminClient:
        # By default, a partition that was just added would be unknown to this client for 15 minutes.
        return self.clients.make(AdminClient, {}, {"metadata.max.age.ms": 500})

    def results(
        self, futures: Mapping[_Key, Future[Any]], request: str, harmless: int | None = None
    ) -> dict[_Key, Any]:
        """Wait for requests such as "Create on the topic", leaving out those that failed with the `harmless` code."""
        while wait(futures.values(), timeout=0.25).not_done:
            # Polling collects the reason. A refused password need not wait for the time-out.
            self.client.poll(0)
            failure = self.clients.explain(KafkaError(KafkaError._TIMED_OUT), request)
            if not isinstance(failure, Unreachable):
                raise failure
        results, errors = {}, {}
        for key, future in futures.items():
            try:
                results[key] = future.result()
            except KafkaException as error:
                if error.args[0].code() != harmless:
                    errors[key.topic if isinstance(key, TopicPartition) else str(key)] = error.args[0]
        for first in errors.values():
            names = sorted(name for name, error in errors.items() if error.code() == first.code())
            raise self.clients.explain(first, f"{request}{'s' * (len(names) > 1)} {', '.join(names)}")
        self.clients.note_success()
        return results

    def configs(self, names: Collection[str], kind: ResourceType = ResourceType.TOPIC) -> dict[str, dict[str, str]]:
        """Return the settings of those that exist."""
        if not names:
            return {}
        futures = self.client.describe_configs([ConfigResource(kind, name) for name in names], request_timeout=TIMEOUT)
        by_name = {resource.name: future for resource, future in futures.items()}
        found = self.results(by_name, f"DescribeConfigs on the {kind.name.lower()}", KafkaError.UNKNOWN_TOPIC_OR_PART)
        return {name: {key: entry.value for key, entry in entries.items()} for name, entries in found.items()}


@retry(retry=retry_if_exception_type(Unreachable), stop=stop_after_delay(TIMEOUT), wait=wait_fixed(0.05), reraise=True)
def patiently(request: Callable[[], _Result]) -> _Result:
    """A new partition has no leader for a moment, and a new cluster no group coordinator."""
    return request()

"""Lists a group's members, in a process of its own.

librdkafka aborts the whole process when an admin request to a group coordinator meets a broken connection
(confluentinc/librdkafka#4605). No such request may be made in a node or a replica.
"""

import json
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from confluent_kafka import KafkaError

from tailrace.brokers.base import Refused, Unreachable
from tailrace.brokers.kafka.admin import Admin, patiently
from tailrace.brokers.kafka.clients import TIMEOUT, Clients
from tailrace.core.errors import TailraceError
from tailrace.core.records import Partition


def members_of(group: str, settings: Mapping[str, Any]) -> dict[str, frozenset[Partition]]:
    # The settings go by standard input, since a command line would show their secrets.
    command = [sys.executable, "-P", "-c", f"import {__name__} as census; census.answer()"]
    result = subprocess.run(command, input=json.dumps([group, settings]), capture_output=True, text=True, check=False)
    if result.returncode:
        raise Unreachable(f"Cannot reach Kafka at {settings['bootstrap.servers']}: no answer about the group {group}")
    reply = json.loads(result.stdout)
    if "error" in reply:
        raise (Refused if reply["refused"] else Unreachable)(reply["error"])
    return {node: frozenset(map(tuple, held)) for node, held in reply["members"].items()}


def answer() -> None:
    group, settings = json.load(sys.stdin)
    try:
        print(json.dumps({"members": _describe(group, Admin(Clients(settings)))}))
    except TailraceError as error:
        print(json.dumps({"error": str(error), "refused": isinstance(error, Refused)}))


def _describe(group: str, admin: Admin) -> dict[str, list[Partition]]:
    def ask() -> dict[str, Any]:
        futures = admin.client.describe_consumer_groups([group], request_timeout=TIMEOUT)
        return admin.results(futures, KafkaError.GROUP_ID_NOT_FOUND)

    return {
        member.client_id: [(each.topic, each.partition) for each in member.assignment.topic_partitions]
        for description in patiently(ask).values()
        for member in description.members
    }

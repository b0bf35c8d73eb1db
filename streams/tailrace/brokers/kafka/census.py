"""Lists a group's members, in a process of its own.

librdkafka aborts the whole process when an admin request to a group coordinator meets a broken connection
(confluentinc/librdkafka#4605). No such request may be made in a node or a replica.
"""

import json
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from tailrace.brokers.base import Refused, Unreachable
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
    from tailrace.brokers.kafka.broker import KafkaBroker

    group, settings = json.load(sys.stdin)
    try:
        print(json.dumps({"members": KafkaBroker(settings, "").describe_group(group)}))
    except TailraceError as error:
        print(json.dumps({"error": str(error), "refused": isinstance(error, Refused)}))

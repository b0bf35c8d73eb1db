"""Plants faults in replica processes, so that the product needs no hooks. Python loads it from PYTHONPATH.

KILL_AT is JSON: a function, which call of it, and how long after that call returns the whole node is killed.
LOSE_REPLY names a file. The replica that removes it is told that its commit timed out, though it succeeded.
With it, learning a record whose key is `fatal` aborts the process.
"""

import itertools
import json
import os
import pkgutil
import signal
import sys
import threading
from pathlib import Path


def after(name, action):
    owner_name, _, attribute = name.rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    original = getattr(owner, attribute)

    def wrapped(*arguments, **options):
        result = original(*arguments, **options)
        action(*arguments)
        return result

    setattr(owner, attribute, wrapped)


def kill_at(function, call, delay):
    calls = itertools.count(1)

    def count(*arguments):
        producing = function.endswith("_produce")
        if producing and len(arguments[0]._producer) < 2:
            return  # Only a transaction that holds outputs counts.
        if next(calls) == call:
            if producing:
                arguments[0]._producer.flush()  # So that the log holds records of the open transaction.
            killer = threading.Timer(delay, os.killpg, (0, signal.SIGKILL))
            killer.start()
            if not delay:
                killer.join()

    after(function, count)


def lose_reply(flag):
    from tailrace.brokers.base import CommitFailed

    def lose(_writer, messages, _meanwhile=None):
        if len(messages) > 1:
            try:
                flag.unlink()
            except FileNotFoundError:
                return
            raise CommitFailed("The commit failed: its reply was lost")

    after("tailrace.brokers.kafka.writer.KafkaWriter.commit", lose)


def abort_if_fatal(_processor, _steps, records, _quiet):
    if any(record.key == b"fatal" for record in records):
        os.abort()


if "tailrace_services.node.worker" in sys.orig_argv:
    if "KILL_AT" in os.environ:
        kill_at(**json.loads(os.environ["KILL_AT"]))
    if "LOSE_REPLY" in os.environ:
        lose_reply(Path(os.environ["LOSE_REPLY"]))
        after("tailrace.runtime.engine.processor.Processor.learn", abort_if_fatal)

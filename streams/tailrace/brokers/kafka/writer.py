"""Writing in transactions."""

import contextlib
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from confluent_kafka import KafkaException, Producer

from tailrace.brokers.base import Chore, CommitFailed, Writer
from tailrace.brokers.kafka.clients import TIMEOUT, Clients
from tailrace.core.records import Message

_COMMIT_PATIENCE = 30.0
_DEFAULTS = {
    # A transaction begins after learning, so it is short. One that a crash leaves open holds readers up this long.
    "transaction.timeout.ms": 10_000,
    "compression.type": "lz4",
    "partitioner": "murmur2_random",  # As Java's producer places keys.
    "retry.backoff.ms": 5,
    "retry.backoff.max.ms": 500,
}
# Each topic has its own limit, which the runtime keeps to.
_REQUIRED = {"message.max.bytes": 256 << 20}


class KafkaWriter(Writer):
    def __init__(self, clients: Clients, name: str) -> None:
        self._producer = clients.make(Producer, _DEFAULTS, {**_REQUIRED, "transactional.id": name})
        try:
            self._producer.init_transactions(2 * TIMEOUT)
        except KafkaException as error:
            self._producer.poll(0)
            raise clients.explain(error.args[0]) from None

    def commit(self, messages: Sequence[Message], meanwhile: Chore | None = None) -> int:
        offsets: list[int] = []
        try:
            self._producer.begin_transaction()
            produce = self._producer.produce
            for message in messages[:-1]:
                if message.partition is None and message.headers is None:
                    try:
                        produce(message.topic, message.value, message.key)  # Further arguments double its cost.
                        continue
                    except BufferError:
                        pass
                self._produce(message, None)
            self._produce(messages[-1], lambda _error, delivered: offsets.append(delivered.offset()))
            if meanwhile is None:
                self._finish()
            else:
                self._finish_beside(meanwhile)
        except KafkaException as failure:
            error = failure.args[0]
            if not error.fatal():
                with contextlib.suppress(KafkaException):
                    self._producer.abort_transaction(1)
            raise CommitFailed(f"The commit failed: {error.str()}") from None
        return offsets[0]

    def _produce(self, message: Message, on_delivery: Any) -> None:
        partition = -1 if message.partition is None else message.partition
        headers: Any = message.headers
        while True:
            try:
                self._producer.produce(
                    message.topic, message.value, message.key, partition, on_delivery, headers=headers
                )
                return
            except BufferError:
                self._producer.poll(0.05)

    def _finish_beside(self, chore: Chore) -> None:
        with ThreadPoolExecutor(1) as pool:
            finished = pool.submit(self._finish)
            while not finished.done() and chore():
                pass
            finished.result()

    def _finish(self) -> None:
        deadline = time.monotonic() + _COMMIT_PATIENCE
        while True:
            try:
                self._producer.commit_transaction()
                return
            except KafkaException as failure:
                # After a time-out the commit is still going on; calling again picks it up.
                if not failure.args[0].retriable() or time.monotonic() > deadline:
                    raise

    def close(self) -> None:
        with contextlib.suppress(KafkaException):
            self._producer.purge(blocking=False)
            self._producer.poll(0)
        del self._producer

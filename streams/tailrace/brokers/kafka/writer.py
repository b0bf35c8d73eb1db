"""Writing in transactions."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Producer
from tenacity import Retrying, retry_if_exception, stop_after_delay

from tailrace.brokers.base import Chore, CommitFailed, Refused, Unreachable, Writer
from tailrace.brokers.kafka.admin import Admin
from tailrace.brokers.kafka.clients import REFUSALS, TIMEOUT
from tailrace.brokers.kafka.diagnosis import Outlook, without_coordinator
from tailrace.core.records import Message

_COMMIT_PATIENCE = 30.0
_SUSPICIOUS_SECONDS = 1.0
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
    def __init__(self, admin: Admin, name: str) -> None:
        self._admin = admin
        self._subject = f"the transactional id {name}"
        self._producer = admin.clients.make(Producer, _DEFAULTS, {**_REQUIRED, "transactional.id": name})
        try:
            self._producer.init_transactions(2 * TIMEOUT)
        except KafkaException as error:
            self._flush(0)
            failure = admin.clients.explain(error.args[0], f"Write on {self._subject}")
            if error.args[0].fatal() and isinstance(failure, Unreachable):
                raise Refused(
                    f"Kafka at {admin.clients.address} refused {self._subject}: {error.args[0].str()}"
                ) from None
            raise without_coordinator(admin, failure, self._subject) from None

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
                self._finish(messages)
            else:
                self._finish_beside(messages, meanwhile)
        except KafkaException as failure:
            raise CommitFailed(f"The commit failed: {self._give_up(failure.args[0], messages)}") from None
        return offsets[0]

    def rehearse(self, messages: Sequence[Message]) -> None:
        """Write the messages in a transaction, and abort it."""
        errors: list[KafkaError | None] = []
        try:
            self._producer.begin_transaction()
            for message in messages:
                self._produce(message, lambda error, _message: errors.append(error))
            self._deliver(messages)
            for error in filter(None, errors):
                raise KafkaException(error)
            self._producer.abort_transaction()
        except KafkaException as failure:
            raise CommitFailed(f"A transaction failed: {self._give_up(failure.args[0], messages)}") from None

    def _give_up(self, error: KafkaError, messages: Sequence[Message]) -> str:
        """Abort, and say what went wrong."""
        if not error.fatal():
            with contextlib.suppress(KafkaException):
                self._producer.abort_transaction(1)
        if error.code() == KafkaError._FENCED:
            return error.str()
        if error.code() == KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
            return str(self._admin.clients.explain(error, f"Write on {self._subject}"))
        topics = sorted({message.topic for message in messages})
        outlook = Outlook(self._admin, topics)
        if outlook.obstacles:
            return "; ".join(outlook.obstacles.values())
        if error.code() in REFUSALS:
            return str(self._admin.clients.explain(error, f"Write on the topic {' or '.join(topics)}"))
        if short := outlook.short_of_replicas():
            return f"{error.str()}; {', '.join(short)}: {'; '.join(sorted(set(short.values())))}"
        return f"{error.str()} (writing to {', '.join(topics)})"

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
                self._flush(0.05)

    def _finish_beside(self, messages: Sequence[Message], chore: Chore) -> None:
        with ThreadPoolExecutor(1) as pool:
            finished = pool.submit(self._finish, messages)
            while not finished.done() and chore():
                pass
            finished.result()

    def _flush(self, seconds: float) -> int:
        """Return how many messages still wait. A fatal error is left for the next call to raise."""
        try:
            return self._producer.flush(seconds)
        except (KafkaException, SystemError):  # The client garbles it if a delivery report follows.
            return 0

    def _deliver(self, messages: Sequence[Message]) -> None:
        """Wait until each message is written or has failed. librdkafka would wait for a missing topic to appear."""
        while self._flush(_SUSPICIOUS_SECONDS):
            if obstacles := Outlook(self._admin, {message.topic for message in messages}).obstacles:
                raise KafkaException(KafkaError(KafkaError._UNKNOWN_TOPIC, "; ".join(obstacles.values())))

    def _finish(self, messages: Sequence[Message]) -> None:
        self._deliver(messages)
        # After a time-out the commit is still going on; calling again picks it up.
        retriable = retry_if_exception(lambda error: isinstance(error, KafkaException) and error.args[0].retriable())
        patiently = Retrying(retry=retriable, stop=stop_after_delay(_COMMIT_PATIENCE), reraise=True)
        patiently(self._producer.commit_transaction)

    def close(self) -> None:
        with contextlib.suppress(KafkaException):
            self._producer.purge(blocking=False)
        self._flush(0)
        del self._producer

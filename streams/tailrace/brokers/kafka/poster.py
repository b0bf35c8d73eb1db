"""Writing outside transactions, without waiting."""

import contextlib
import threading

from confluent_kafka import KafkaError, KafkaException, Producer

from tailrace.brokers.kafka.clients import Clients
from tailrace.core.errors import Unavailable
from tailrace.core.records import Message

# News that cannot be sent at once is soon out of date.
_REQUIRED = {"message.timeout.ms": 2000, "linger.ms": 0, "acks": 1}


class Poster:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._producer: Producer | None = None
        self._connecting = threading.Lock()

    def post(self, message: Message) -> None:
        if self._producer is not None:
            _send(self._clients, self._producer, message)
        elif self._connecting.acquire(blocking=False):
            # A client that needs a token takes a second or more to make.
            threading.Thread(target=self._connect, args=(message,), daemon=True).start()

    def _connect(self, first: Message) -> None:
        try:
            producer = self._clients.make(Producer, {}, _REQUIRED)
        except Unavailable:
            self._connecting.release()
        else:
            _send(self._clients, producer, first)
            self._producer = producer


def _send(clients: Clients, producer: Producer, message: Message) -> None:
    def delivered(error: KafkaError | None, _message: object = None) -> None:
        clients.warn_if_refused(error, f"Write on the topic {message.topic}")

    try:
        producer.poll(0)
        with contextlib.suppress(BufferError):
            producer.produce(message.topic, message.value, message.key, message.partition or 0, delivered)
    except KafkaException as error:
        delivered(error.args[0])

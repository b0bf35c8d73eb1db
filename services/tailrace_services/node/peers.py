"""What the nodes tell each other of their replicas, through a topic."""

import contextlib
import math
import threading
import time

import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.batches import each_or_none
from tailrace.core.errors import TailraceError
from tailrace.core.records import Message, Record
from tailrace.runtime.storage.journal import read_latest
from tailrace.runtime.topics import nodes_topic
from tailrace_services.node.duties import Seat

_BEAT_SECONDS = 1
_GONE_SECONDS = 5
"""Less than the group's time-out, so that a dead leader is forgotten by the time its shards are given away."""


class Beat(msgspec.Struct):
    node: str
    url: str
    host: str | None
    """Set if `url` is of use only on this host."""
    seats: dict[str, Seat]
    """By the shard's name."""


_decode = msgspec.msgpack.Decoder(Beat).decode


class Peers:
    def __init__(self, broker: Broker, prefix: str, node: str) -> None:
        self._broker = broker
        self._partition = (nodes_topic(prefix), 0)
        self._node = node
        self._heard: dict[str, tuple[float, Beat]] = {}
        self._hearing_since = self._posted_at = -math.inf
        self._posted: object = None

    def post(self, beat: Beat) -> None:
        """Call it often. It posts each second, and at once when anything changes that duties depend on."""
        gist = [(seat.assigned, seat.leads, seat.health) for seat in beat.seats.values()]
        if gist != self._posted or time.monotonic() >= self._posted_at + _BEAT_SECONDS:
            self._posted, self._posted_at = gist, time.monotonic()
            self._broker.post(Message(self._partition[0], msgspec.msgpack.encode(beat), self._node.encode()))

    def others(self) -> list[Beat]:
        return [beat for node, (_, beat) in self._heard.copy().items() if node != self._node and self._is_live(node)]

    @property
    def complete(self) -> bool:
        """Whether this node has been hearing itself for long enough to have heard every other."""
        return self._is_live(self._node) and time.monotonic() > self._hearing_since + 1.5 * _BEAT_SECONDS

    def _is_live(self, node: str) -> bool:
        return node in self._heard and time.monotonic() < self._heard[node][0] + _GONE_SECONDS

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            with contextlib.suppress(TailraceError):
                self._listen(stopping)
            stopping.wait(_BEAT_SECONDS)

    def _listen(self, stopping: threading.Event) -> None:
        with contextlib.closing(self._broker.reader(self._broker.ends([self._partition]))) as reader:
            opened = time.monotonic()
            # Silence may mean that the topic was made again.
            while not stopping.is_set() and (self._is_live(self._node) or time.monotonic() < opened + _GONE_SECONDS):
                for beat in _beats(reader.poll(0.2)):
                    self._hear(beat)

    def _hear(self, beat: Beat) -> None:
        if not self._is_live(beat.node):
            self._heard = {node: each for node, each in self._heard.items() if self._is_live(node)}
            if beat.node == self._node:
                self._hearing_since = time.monotonic()
        self._heard[beat.node] = (time.monotonic(), beat)


def latest_beats(broker: Broker, prefix: str) -> list[Beat]:
    """Return what each running node has said last, for a process that is not one of them."""
    partition = (nodes_topic(prefix), 0)
    if not broker.describe([partition[0]]):
        return []
    records = list(read_latest(broker, partition, _GONE_SECONDS))
    return list({beat.node: beat for beat in _beats(records)}.values())


def _beats(records: list[Record]) -> list[Beat]:
    return list(filter(None, each_or_none(_decode, [record.value or b"" for record in records])))

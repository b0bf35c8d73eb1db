"""Follows a shared topic on a thread of its own."""

import contextlib
import logging
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from typing import Any

from tailrace.brokers.base import Broker, partitions_of
from tailrace.core.errors import TailraceError, Unavailable
from tailrace.core.records import Offsets, Record

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_CHECK_SECONDS = 10
_LOADING_SECONDS = 10


class Feed(ABC):
    def __init__(self, broker: Broker, topic: str) -> None:
        self.topic = topic
        self.topic_id: str | None = None
        self.positions: Offsets = {}
        """All before these offsets has been taken."""
        self.loaded = threading.Event()
        """Set once what the topic held at the start has been taken."""
        self._broker = broker

    @abstractmethod
    def _take(self, records: list[Record]) -> None: ...

    @abstractmethod
    def _expire(self, starts: Offsets | None) -> None:
        """Let go of what lies before these offsets, or with None of everything."""

    def require_loaded(self) -> None:
        """Half of a topic would give wrong answers."""
        if not self.loaded.wait(_LOADING_SECONDS if self.topic_id else 1):
            raise Unavailable(f"This node has not yet read {self.topic}. Try again shortly.")

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                self._follow(stopping)
            except TailraceError:
                pass  # The node says once that the broker is away.
            except sqlite3.Error as error:
                log.error("Cannot keep %s in the temporary folder: %s", self.topic, error)
                stopping.wait(_CHECK_SECONDS)
            stopping.wait(1)

    def _starts(self) -> tuple[str | None, Offsets]:
        found = self._broker.describe([self.topic])
        return (found[self.topic].id, self._broker.starts(partitions_of(found))) if found else (None, {})

    def _follow(self, stopping: threading.Event) -> None:
        topic_id, starts = self._starts()
        if topic_id is None:
            return
        if topic_id != self.topic_id:  # It has been deleted and made again.
            self._expire(None)
            self.topic_id, self.positions = topic_id, {}
        ends, checked = self._broker.ends(starts), time.monotonic()
        first = {each: min(max(start, self.positions.get(each, 0)), ends[each]) for each, start in starts.items()}
        with contextlib.closing(self._broker.reader(first, [self.topic])) as reader:
            while not stopping.is_set() and topic_id == self.topic_id:
                if records := reader.poll(0):
                    self._take(records)
                self.positions = dict(reader.positions)
                if all(self.positions[each] >= end for each, end in ends.items()):
                    self.loaded.set()
                if time.monotonic() > checked + _CHECK_SECONDS:
                    (topic_id, starts), checked = self._starts(), time.monotonic()
                    self._expire(starts)
                stopping.wait(0 if records else _POLL_SECONDS)


class Table(Feed):
    """Holds a topic of one partition in a temporary SQLite database, which spills to a file that has no name.

    The table is called `records`, and its first column is `at`, a record's offset. A row replaces any with which it
    shares a unique column.
    """

    def __init__(self, broker: Broker, topic: str, schema: str) -> None:
        super().__init__(broker, topic)
        self.version = 0
        """Goes up whenever the rows change."""
        self._lock = threading.Lock()
        self._sql = sqlite3.connect("", check_same_thread=False)
        self._sql.executescript(f"PRAGMA secure_delete = ON; {schema}")

    @abstractmethod
    def _row(self, record: Record) -> tuple[Any, ...]:
        """Raise ValueError for a record that is not ours, which is passed over."""

    def _take(self, records: list[Record]) -> None:
        rows = []
        for record in records:
            with contextlib.suppress(ValueError, TailraceError):
                rows.append((record.offset, *self._row(record)))
        if rows:
            self._change(f"INSERT OR REPLACE INTO records VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def _expire(self, starts: Offsets | None) -> None:
        self._change("DELETE FROM records WHERE at < ?", [(starts[self.topic, 0] if starts else float("inf"),)])

    def _change(self, statement: str, rows: list[Any]) -> None:
        with self._lock, self._sql:
            self.version += self._sql.executemany(statement, rows).rowcount

    def _select(self, query: str, **values: object) -> list[Any]:
        self.require_loaded()
        with self._lock:
            return self._sql.execute(query, values).fetchall()

"""Topics, offsets, retention and leadership of the embedded broker."""

import contextlib
import fcntl
import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import IO

import msgspec

from tailrace.brokers.base import (
    Broker,
    Needs,
    OnAssignment,
    Reader,
    TopicInfo,
    TopicSpec,
    Unreachable,
    Writer,
    partitions_of,
)
from tailrace.brokers.embedded.database import Database
from tailrace.brokers.embedded.reader import EmbeddedReader
from tailrace.brokers.embedded.writer import EmbeddedWriter, append
from tailrace.core.errors import Unavailable
from tailrace.core.records import Message, Offsets, Partition

_EXPIRY_SECONDS = 300
_ONE_PARTITION = "topic = ? AND number = ?"


class EmbeddedBroker(Broker):
    lives_in_store = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self._database = Database(path)
        self.description = f"the embedded broker at {path}"

    def create(self, specs: Sequence[TopicSpec]) -> None:
        with self._database.transaction(write=True) as sql:
            for spec in specs:
                retention = None if spec.retention is None else round(spec.retention * 1000)
                sql.execute(
                    "INSERT INTO topics VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE SET retention_ms = ?",
                    (spec.name, uuid.uuid4().hex, retention, retention),
                )
                rows = [(spec.name, number) for number in range(spec.partitions)]
                sql.executemany("INSERT OR IGNORE INTO partitions VALUES (?, ?, 0, 0)", rows)

    def faults(self, specs: Sequence[TopicSpec]) -> list[str]:
        return []  # Only `create` changes a topic's settings.

    def try_out(self, needs: Needs) -> list[str]:
        self.writer(f"check-{uuid.uuid4().hex}").close()  # Both are transactions, and there are no permissions.
        return []

    def describe(self, topics: Collection[str]) -> dict[str, TopicInfo]:
        with self._database.transaction() as sql:
            rows = sql.execute("SELECT name, id, count(*) FROM topics JOIN partitions ON topic = name GROUP BY name")
            return {name: TopicInfo(topic_id, count) for name, topic_id, count in rows if name in topics}

    def starts(self, partitions: Collection[Partition]) -> Offsets:
        return self._look_up(f"SELECT start FROM partitions WHERE {_ONE_PARTITION}", partitions)

    def ends(self, partitions: Collection[Partition], decided: bool = True) -> Offsets:
        return self._look_up(f"SELECT end FROM partitions WHERE {_ONE_PARTITION}", partitions)

    def offsets_at(self, partitions: Collection[Partition], time: int) -> Offsets:
        ends, starts = self.ends(partitions), self.starts(partitions)
        query = f"SELECT start FROM batches WHERE {_ONE_PARTITION} AND time >= ? ORDER BY end LIMIT 1"
        found = ends | self._look_up(query, partitions, time)
        return {partition: max(offset, starts[partition]) for partition, offset in found.items()}

    def _look_up(self, query: str, partitions: Collection[Partition], *more: int) -> Offsets:
        with self._database.transaction() as sql:
            return {each: row[0] for each in partitions for row in sql.execute(query, (*each, *more))}

    def trim(self, partition: Partition, before: int) -> None:
        self._drop(partition, before)
        self._database.empty_log()

    def _drop(self, partition: Partition, before: int) -> None:
        with self._database.transaction(write=True) as sql:
            sql.execute(f"UPDATE partitions SET start = max(start, ?) WHERE {_ONE_PARTITION}", (before, *partition))
            sql.execute(f"DELETE FROM batches WHERE {_ONE_PARTITION} AND end <= ?", (*partition, before))
            first = f"SELECT rowid, start FROM batches WHERE {_ONE_PARTITION} ORDER BY end LIMIT 1"
            for row, start in sql.execute(first, partition).fetchall():
                if start < before:
                    (data,) = sql.execute("SELECT records FROM batches WHERE rowid = ?", (row,)).fetchone()
                    rest = msgspec.msgpack.encode(msgspec.msgpack.decode(data)[before - start :])
                    sql.execute("UPDATE batches SET start = ?, records = ? WHERE rowid = ?", (before, rest, row))

    def expire(self) -> None:
        """Drop records older than their topic's retention, but none that a pipeline has yet to read."""
        with self._database.transaction() as sql:
            retentions = dict(sql.execute("SELECT name, retention_ms FROM topics WHERE retention_ms IS NOT NULL"))
        partitions = partitions_of(self.describe(retentions))
        unread = self._look_up(f"SELECT next FROM mirrors WHERE {_ONE_PARTITION} ORDER BY next LIMIT 1", partitions)
        for partition in partitions:
            cutoff = round(time.time() * 1000) - retentions[partition[0]]
            young = self.offsets_at([partition], cutoff)[partition]
            self._drop(partition, min(young, unread.get(partition, young)))
        self._database.empty_log()

    def reader(self, offsets: Offsets, with_headers: Collection[str] = ()) -> Reader:
        return EmbeddedReader(Database(self._path), offsets)

    def writer(self, name: str) -> Writer:
        return EmbeddedWriter(Database(self._path), name)

    def post(self, message: Message) -> None:
        with contextlib.suppress(Unavailable), self._database.transaction(write=True) as sql:
            record = (message.key, message.value, message.headers)
            append(sql, (message.topic, message.partition or 0), 1, msgspec.msgpack.encode([record]))

    def mirror(self, group: str, offsets: Offsets) -> None:
        rows = [(group, *partition, offset) for partition, offset in offsets.items()]
        with contextlib.suppress(Unreachable), self._database.transaction(write=True) as sql:
            sql.executemany("INSERT OR REPLACE INTO mirrors VALUES (?, ?, ?, ?)", rows)

    def take_part(
        self, group: str, node: str, topics: Collection[str], on_change: OnAssignment, leave: Callable[[], bool]
    ) -> None:
        """The node that holds the group's file lock leads everything, and applies retention."""
        with self._lock_file(group) as lock:
            while not _try_lock(lock):
                if leave():
                    return
                time.sleep(0.1)
            partitions = partitions_of(self.describe(topics))
            lock.truncate(0)
            lock.write(msgspec.json.encode({node: partitions}))
            on_change(frozenset(partitions))
            try:
                self._expire_until(leave)
            finally:
                on_change(frozenset())

    def _expire_until(self, leave: Callable[[], bool]) -> None:
        last = time.monotonic()
        while not leave():
            time.sleep(0.05)
            if time.monotonic() - last > _EXPIRY_SECONDS:
                last = time.monotonic()
                with contextlib.suppress(Unreachable):
                    self.expire()

    def members(self, group: str) -> dict[str, frozenset[Partition]]:
        with self._lock_file(group) as lock:
            if _try_lock(lock, fcntl.LOCK_SH):
                return {}
            lock.seek(0)
            return msgspec.json.decode(lock.read() or b"{}", type=dict[str, frozenset[Partition]])

    @contextlib.contextmanager
    def _lock_file(self, group: str) -> Iterator[IO[bytes]]:
        with self._path.with_name(f"{group}.lock").open("a+b", buffering=0) as file:
            try:
                yield file
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough while a forked child has the descriptor.

    def close(self) -> None:
        self._database.close()


def _try_lock(file: IO[bytes], mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

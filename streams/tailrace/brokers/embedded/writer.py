"""Writing to the embedded broker."""

import contextlib
import sqlite3
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from tailrace.brokers.base import Chore, CommitFailed, Unreachable, Writer
from tailrace.brokers.embedded.database import Database, StoredRecord
from tailrace.core.records import Message, Partition


class EmbeddedWriter(Writer):
    """A message that names no partition goes to the first."""

    def __init__(self, database: Database, name: str) -> None:
        self._database = database
        self._claim = (name, uuid.uuid4().hex)
        with database.transaction(write=True) as sql:
            sql.execute("INSERT OR REPLACE INTO writers VALUES (?, ?)", self._claim)

    def commit(self, messages: Sequence[Message], meanwhile: Chore | None = None) -> int:
        grouped: dict[Partition, list[StoredRecord]] = defaultdict(list)
        for message in messages:
            grouped[message.topic, message.partition or 0].append((message.key, message.value, message.headers))
        encoded = {partition: msgspec.msgpack.encode(records) for partition, records in grouped.items()}
        try:
            with self._database.transaction(write=True) as sql:
                if not sql.execute("SELECT 1 FROM writers WHERE name = ? AND token = ?", self._claim).fetchone():
                    raise CommitFailed("The commit failed: this writer has been fenced by a newer one")
                ends = {key: append(sql, key, len(grouped[key]), data) for key, data in encoded.items()}
        except Unreachable as error:
            raise CommitFailed(str(error)) from None
        return ends[messages[-1].topic, messages[-1].partition or 0] - 1

    def close(self) -> None:
        with contextlib.suppress(Unreachable), self._database.transaction(write=True) as sql:
            sql.execute("DELETE FROM writers WHERE name = ? AND token = ?", self._claim)
        self._database.close()


def append(sql: sqlite3.Connection, partition: Partition, count: int, data: bytes) -> int:
    found = sql.execute("SELECT end FROM partitions WHERE topic = ? AND number = ?", partition).fetchone()
    if found is None:
        known = sql.execute("SELECT 1 FROM topics WHERE name = ?", partition[:1]).fetchone()
        fault = f"has no partition {partition[1]}" if known else "does not exist"
        raise CommitFailed(f"The commit failed: the topic {partition[0]} {fault}")
    start: int = found[0]
    row = (*partition, start, start + count, time.time_ns() // 1_000_000, data)
    sql.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?)", row)
    sql.execute("UPDATE partitions SET end = ? WHERE topic = ? AND number = ?", (start + count, *partition))
    return start + count

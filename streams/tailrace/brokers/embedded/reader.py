"""Reading the embedded broker by polling."""

import sqlite3
import time

import msgspec

from tailrace.brokers.base import OutOfRange, Reader
from tailrace.brokers.embedded.database import Database, StoredRecord
from tailrace.core.records import Offsets, Partition, Record

_POLL_SECONDS = 0.01
_ENOUGH_RECORDS = 1000
_ENOUGH_BYTES = 4 << 20
_decode = msgspec.msgpack.Decoder(list[StoredRecord]).decode


class EmbeddedReader(Reader):
    def __init__(self, database: Database, offsets: Offsets) -> None:
        self.positions = dict(offsets)
        self._database = database
        self._ends: Offsets = {}
        self._paused: set[Partition] = set()

    def poll(self, timeout: float) -> list[Record]:
        deadline = time.monotonic() + timeout
        while True:
            with self._database.transaction() as sql:
                wanted = [partition for partition in self.positions if partition not in self._paused]
                records = [record for partition in wanted for record in self._read(sql, partition)]
            if records or time.monotonic() >= deadline:
                return records
            time.sleep(_POLL_SECONDS)

    def _read(self, sql: sqlite3.Connection, partition: Partition) -> list[Record]:
        position = self.positions[partition]
        bounds = sql.execute("SELECT start, end FROM partitions WHERE topic = ? AND number = ?", partition).fetchone()
        if bounds is None or not bounds[0] <= position <= bounds[1]:
            raise OutOfRange(partition)
        self._ends[partition] = bounds[1]
        if position == bounds[1]:
            return []
        records: list[Record] = []
        topic, number = partition
        size = 0
        batches = sql.execute(
            "SELECT start, end, time, records FROM batches WHERE topic = ? AND number = ? AND end > ? ORDER BY end",
            (*partition, position),
        )
        for start, end, stamp, data in batches:
            unread = enumerate(_decode(data)[position - start :], position)
            records += [Record(topic, number, at, stamp, key, value, headers) for at, (key, value, headers) in unread]
            position = end
            size += len(data)
            if len(records) >= _ENOUGH_RECORDS or size >= _ENOUGH_BYTES:
                break
        batches.close()
        self.positions[partition] = position
        return records

    def at_end(self, partition: Partition) -> bool:
        return self.positions[partition] == self._ends.get(partition)

    def pause(self, partition: Partition, paused: bool) -> None:
        if paused:
            self._paused.add(partition)
        else:
            self._paused.discard(partition)

    def close(self) -> None:
        self._database.close()

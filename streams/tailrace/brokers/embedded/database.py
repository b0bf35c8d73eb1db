"""The embedded broker's file: its tables, and transactions on it."""

import fcntl
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tailrace.brokers.base import Refused, Unreachable
from tailrace.core.records import Headers

FORMAT_VERSION = 1

StoredRecord = tuple[bytes | None, bytes | None, Headers | None]
"""A key, a value and headers. A row of `batches` holds a MessagePack list of them."""

_TABLES = (
    "CREATE TABLE topics (name TEXT PRIMARY KEY, id TEXT NOT NULL, retention_ms INTEGER)",
    # Offsets are counted here, so that they never start again when every record has expired.
    """CREATE TABLE partitions (
        topic TEXT, number INTEGER, start INTEGER NOT NULL, end INTEGER NOT NULL, PRIMARY KEY (topic, number))""",
    """CREATE TABLE batches (
        topic TEXT, number INTEGER, start INTEGER, end INTEGER, time INTEGER NOT NULL, records BLOB NOT NULL,
        PRIMARY KEY (topic, number, end))""",
    "CREATE TABLE writers (name TEXT PRIMARY KEY, token TEXT NOT NULL)",
    "CREATE TABLE mirrors (name TEXT, topic TEXT, number INTEGER, next INTEGER, PRIMARY KEY (name, topic, number))",
)


class Database:
    """One connection. Readers and writers have one each, so that a commit holds up no other thread's reads."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            self._connection.execute("PRAGMA synchronous=FULL")
            version = self._connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise Refused(f"{path} was written by a later version of Tailrace (format {version}); upgrade to open it")
        if version == 0:
            self._create_tables()

    def _create_tables(self) -> None:
        # SQLite does not wait for its own lock when it switches to WAL, so first users take turns.
        with self._explained(), self._path.with_suffix(".setup").open("w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            self._connection.execute("PRAGMA journal_mode=WAL")
            with self.transaction(write=True) as sql:
                if sql.execute("PRAGMA user_version").fetchone()[0] == 0:
                    for statement in _TABLES:
                        sql.execute(statement)
                    sql.execute(f"PRAGMA user_version={FORMAT_VERSION}")

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise Unreachable(f"Cannot use the embedded broker at {self._path}: {error}") from None
        except (sqlite3.DatabaseError, OSError) as error:
            raise Refused(f"Cannot use the embedded broker at {self._path}: {error}") from None

    def close(self) -> None:
        with self._lock:
            self._connection.close()

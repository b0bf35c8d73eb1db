import sqlite3
import time
from contextlib import closing

import pytest

from tailrace.brokers.base import Refused, TopicSpec
from tailrace.brokers.embedded import EmbeddedBroker
from tailrace.core.records import Message


def test_retention_spares_unread_input_and_offsets_never_start_again(tmp_path):
    broker = EmbeddedBroker(tmp_path / "broker.sqlite")
    broker.create([TopicSpec("old", 1, 0, 0), TopicSpec("unread", 1, 0, 0), TopicSpec("journal", 1, None, 0)])
    partitions, writer = [("old", 0), ("unread", 0), ("journal", 0)], broker.writer("w")
    writer.commit([Message(topic, b"x") for topic, _ in partitions * 3])
    broker.mirror("pipeline", {("unread", 0): 1})
    time.sleep(0.01)
    broker.expire()
    assert list(broker.starts(partitions).values()) == [3, 1, 0]
    assert writer.commit([Message("old", b"y")]) == 3


def test_a_later_format_is_refused(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "broker.sqlite")) as later:
        later.execute("PRAGMA user_version=99")
    with pytest.raises(Refused, match="later version"):
        EmbeddedBroker(path)


def test_a_file_that_is_no_database_is_named(tmp_path):
    (path := tmp_path / "broker.sqlite").write_text("not a database, " * 100)
    with pytest.raises(Refused, match=r"broker\.sqlite"):
        EmbeddedBroker(path)

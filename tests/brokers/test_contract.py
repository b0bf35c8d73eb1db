"""What the runtime may assume of any broker."""

import threading
import time
from contextlib import closing

import pytest

from rig.local_kafka import unique
from tailrace.brokers.base import CommitFailed, OutOfRange, TopicSpec
from tailrace.brokers.embedded import EmbeddedBroker
from tailrace.brokers.kafka import KafkaBroker
from tailrace.core.records import Message
from tailrace.runtime.storage.journal import read_range
from tests.support import wait_for


@pytest.fixture
def broker(either_broker, tmp_path):
    if either_broker:
        return KafkaBroker({"bootstrap.servers": either_broker.address}, "tests")
    return EmbeddedBroker(tmp_path / "broker.sqlite")


@pytest.fixture
def topic(broker):
    broker.create([TopicSpec(name := unique("topic"), 2, None, 2_000_000)])
    return name


@pytest.fixture
def writer(broker, topic):
    with closing(broker.writer(topic)) as writer:
        yield writer


def write(writer, topic, *values, partition=0):
    return writer.commit([Message(topic, value, partition=partition) for value in values])


def read(broker, topic, last, start=0):
    return list(read_range(broker, (topic, 0), start, last + 1))


def test_creating_again_keeps_the_topic_and_adds_partitions(broker, topic):
    before = broker.describe([topic, "absent"])
    broker.create([spec := TopicSpec(topic, 3, None, 2_000_000)])
    after = broker.describe([topic])[topic]
    assert (list(before), before[topic].partitions) == ([topic], 2)
    assert (after.id, after.partitions) == (before[topic].id, 3)
    assert broker.faults([spec, TopicSpec("absent", 1, None, 1)]) == []


def test_records_come_back_as_written(broker, topic, writer):
    began = time.time() * 1000 - 1
    sent = [(b"k", b"v", {"h": b"1"}), (b"tombstone", None, None), (None, b"", None), (None, b"x" * 1_500_000, None)]
    last = writer.commit([Message(topic, value, key, headers, 0) for key, value, headers in sent])
    records = read(broker, topic, last)
    assert [(each.key, each.value, each.headers) for each in records] == sent
    assert records[-1].offset == last
    assert all(began <= each.timestamp <= time.time() * 1000 for each in records)


def test_reading_can_begin_inside_a_commit(broker, topic, writer):
    last = write(writer, topic, b"a", b"b", b"c")
    assert [each.value for each in read(broker, topic, last, start=last - 1)] == [b"b", b"c"]


def test_a_new_writer_fences_the_old_one(broker, topic, writer):
    write(writer, topic, b"before")
    with closing(broker.writer(topic)) as successor:
        with pytest.raises(CommitFailed):
            write(writer, topic, b"zombie")
        last = write(successor, topic, b"after")
    assert [each.value for each in read(broker, topic, last)] == [b"before", b"after"]


def test_a_chore_during_a_commit_changes_neither_success_nor_failure(broker, topic, writer):
    last = writer.commit([Message(topic, b"kept", partition=0)], lambda: True)
    assert [each.value for each in read(broker, topic, last)] == [b"kept"]
    with closing(broker.writer(topic)), pytest.raises(CommitFailed):
        writer.commit([Message(topic, b"fenced", partition=0)], lambda: True)


def test_a_commit_that_fails_part_way_shows_nothing(broker, topic, writer):
    with pytest.raises(CommitFailed):
        writer.commit([Message(topic, b"half", partition=0), Message(topic, b"no such partition", partition=9)])
    with closing(broker.writer(topic)) as successor:
        last = write(successor, topic, b"whole")
    assert [each.value for each in read(broker, topic, last)] == [b"whole"]


def test_a_commit_to_a_missing_topic_names_it(topic, writer):
    with pytest.raises(CommitFailed, match=f"the topic {topic}-gone does not exist"):
        writer.commit([Message(f"{topic}-gone", b"x"), Message(topic, b"x", partition=0)])


def test_a_reader_reaches_the_end_of_full_and_empty_partitions(broker, topic, writer):
    last = write(writer, topic, b"a", b"b")
    partitions, values = [(topic, 0), (topic, 1)], []
    with closing(broker.reader(dict.fromkeys(partitions, 0))) as reader:

        def at_end():
            values.extend(each.value for each in reader.poll(0.05))
            return values and all(map(reader.at_end, partitions)) and reader.positions == broker.ends(partitions)

        wait_for(at_end, 20)
        assert values == [b"a", b"b"]
        assert reader.positions[topic, 0] > last


def test_a_paused_partition_loses_nothing(broker, topic, writer):
    with closing(broker.reader({(topic, 0): 0, (topic, 1): 0})) as reader:
        wait_for(lambda: not reader.poll(0.05) and reader.at_end((topic, 0)), 20)
        reader.pause((topic, 0), True)
        write(writer, topic, b"held")
        write(writer, topic, b"free", partition=1)
        assert [each.value for each in wait_for(lambda: reader.poll(0.1), 20)] == [b"free"]
        reader.pause((topic, 0), False)
        assert [each.value for each in wait_for(lambda: reader.poll(0.1), 20)] == [b"held"]


def test_offsets_are_found_by_time(broker, topic, writer):
    older, partition = write(writer, topic, b"old"), (topic, 0)
    wait_for(lambda: broker.ends([partition])[partition] > older)  # Kafka's commit marker has a time too.
    time.sleep(0.01)
    between = round(time.time() * 1000) - 1
    newer = write(writer, topic, b"new")
    wait_for(lambda: broker.ends([partition])[partition] > newer)
    assert broker.offsets_at([partition], -5) == {partition: 0}
    assert broker.offsets_at([partition], between) == {partition: newer}
    assert broker.offsets_at([partition], between + 10**7) == broker.ends([partition])


def test_a_trimmed_position_is_an_error_and_never_skipped(broker, topic, writer):
    last = write(writer, topic, b"a", b"b", b"c")
    broker.trim((topic, 0), last)
    assert broker.starts([(topic, 0)]) == {(topic, 0): last}
    assert [each.value for each in read(broker, topic, last, start=last)] == [b"c"]
    with pytest.raises(OutOfRange):
        read(broker, topic, last)


def test_each_partition_has_one_holder_and_passes_on_when_it_leaves(broker, topic):
    group, everything = unique("group"), {(topic, 0), (topic, 1)}
    held, leave, threads = {"a": set(), "b": set()}, {"a": threading.Event(), "b": threading.Event()}, {}
    try:
        for node in held:
            arguments = (group, node, [topic], lambda now, node=node: held.update({node: now}), leave[node].is_set)
            threads[node] = threading.Thread(target=broker.take_part, args=arguments)
            threads[node].start()
            wait_for(lambda: held["a"] | held["b"] == everything and not held["a"] & held["b"], 30)
        leave["a"].set()
        wait_for(lambda: held["b"] == everything, 30)
        wait_for(lambda: broker.members(group) == {"b": everything}, 30)
    finally:
        for node, thread in threads.items():
            leave[node].set()
            thread.join()
    wait_for(lambda: broker.members(group) == {}, 30)
    assert held == {"a": set(), "b": set()}

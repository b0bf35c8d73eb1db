"""What Apache Kafka refuses or cannot do, as `tailrace check` and a running node tell of it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rig.local_kafka import local_kafka
from tailrace.brokers.base import CommitFailed, Needs, Refused, TopicSpec
from tailrace.brokers.kafka import KafkaBroker, trial
from tailrace.core.errors import Unavailable
from tailrace.core.records import Message
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.storage.journal import read_range
from tailrace.runtime.topics import topic_specs
from tests.brokers.access import User
from tests.support import Project, wait_for

POPULAR = {"kind": "recommend", "model": "popular"}


@pytest.fixture
def user(kafka):
    return User(kafka)


@pytest.fixture
def broker(user):
    with closing(KafkaBroker(user.login, user.prefix)) as broker:
        yield broker


@pytest.fixture
def project(kafka, user, tmp_path):
    pipeline = POPULAR | {"topic": kafka.create(f"{user.prefix}-clicks")}
    return Project(tmp_path, {"kafka": user.login, "prefix": user.prefix, "pipelines": {"p": pipeline}})


def test_check_fences_no_writer_and_commits_nothing(project, user, broker):
    own = f"{user.prefix}.p.input"
    with closing(broker.writer(f"{user.prefix}.p")) as leader:
        result = project.cli("check")
        assert (result.stderr, "ok  Kafka at" in result.stdout) == ("", True)
        settings = read_settings(project.config)
        topics = [spec.name for spec in topic_specs(settings, settings.pipelines.values())]
        written = [topic for (topic, _), end in broker.ends([(each, 0) for each in topics], False).items() if end]
        assert written == [own]
        last = leader.commit([Message(own, b"the leader's", partition=0)])
    assert [each.value for each in read_range(broker, (own, 0), 0, last + 1)] == [b"the leader's"]


def test_check_names_every_missing_permission_at_once(project, user):
    user.deny(
        ("READ", "TOPIC", "-clicks"),
        ("READ", "TOPIC", ".alerts"),
        ("WRITE", "TOPIC", ".dead-letters"),
        ("WRITE", "TOPIC", ".p.predictions"),
        ("DELETE", "TOPIC", ".p.journal"),
        ("CREATE", "TOPIC", ".jobs"),
        ("READ", "GROUP", ".nodes"),
        ("READ", "GROUP", ".p"),
    )
    user.deny(("WRITE", "TRANSACTIONAL_ID", ".p"), pattern="PREFIXED")
    result = project.cli("check", check=False)
    said = result.stderr.replace(user.prefix, "x")
    refusals = [
        "Read on the topic x-clicks",
        "Read on the topic x.alerts",
        "Write on the topic x.dead-letters",
        "Write on the topic x.p.predictions",
        "Delete on the topic x.p.journal",
        "Create on the topic x.jobs",
        "Read on the group x.nodes",
        "Read on the group x.p",
        "Write on the transactional id x.p",
    ]
    assert [each for each in refusals if f"refused {each}" not in said] == [], said
    assert (result.returncode, said.count("refused"), "ok  Kafka" in result.stdout) == (1, len(refusals), False)


def test_a_group_that_cannot_even_be_found_is_a_refusal_too(user, broker, monkeypatch):
    monkeypatch.setattr(trial, "TIMEOUT", 1.5)  # The client waits twice this before it closes.
    user.deny(("ALL", "GROUP", ".nodes"))
    read, describe = broker.try_out(
        Needs([TopicSpec(user.prefix, 1, 60, 1000)], [], [group := f"{user.prefix}.nodes"], {})
    )
    assert f"refused Read on the group {group}" in read
    assert f"refused Describe on the group {group}" in describe


def commit(broker, topic):
    with closing(broker.writer(topic)) as writer:
        writer.commit([Message(f"{topic}2", b"allowed"), Message(topic, b"x")])


def join(broker, topic):
    broker.take_part(topic, "node", [topic], lambda _: None, lambda: False)


@pytest.mark.parametrize(
    ("operation", "kind", "request_", "named"),
    [
        ("WRITE", "TOPIC", commit, "Write on the topic"),
        ("ALL", "TOPIC", commit, "Write on the topic"),
        ("ALL", "TRANSACTIONAL_ID", commit, "Write on the transactional id"),
        ("ALL", "GROUP", join, "Read on the group"),
        ("READ", "GROUP", join, "Read on the group"),
        ("ALL", "TOPIC", join, "Read on the topic"),
        ("READ", "TOPIC", lambda broker, topic: list(read_range(broker, (topic, 0), 0, 1)), "Read on the topic"),
        ("ALL", "TOPIC", lambda broker, topic: broker.describe([topic]), "Describe on the topic"),
        ("ALL", "TOPIC", lambda broker, topic: broker.ends([(topic, 0)]), "Describe on the topic"),
        (
            "ALL",
            "TOPIC",
            lambda broker, topic: broker.faults([TopicSpec(topic, 1, 60, 1)]),
            "DescribeConfigs on the topic",
        ),
        ("ALTER", "TOPIC", lambda broker, topic: broker.create([TopicSpec(topic, 2, 60, 1)]), "Alter on the topic"),
    ],
)
def test_a_refusal_names_the_operation_and_what_it_was_on(user, broker, operation, kind, request_, named):
    topic = f"{user.prefix}.one"
    broker.create([TopicSpec(name, 1, None, 1000) for name in (topic, f"{topic}2")])
    user.deny((operation, kind, ".one"))
    with pytest.raises((Refused, CommitFailed), match=rf"refused {named} {topic}\b"):
        request_(broker, topic)


def test_a_permission_that_is_taken_from_a_writer_is_named(user, broker):
    broker.create([TopicSpec(topic := f"{user.prefix}.one", 1, None, 1000)])
    with closing(broker.writer(topic)) as writer:
        writer.commit([Message(topic, b"x")])
        user.deny(("WRITE", "TRANSACTIONAL_ID", ".one"))
        with pytest.raises(CommitFailed, match=f"refused Write on the transactional id {topic}"):
            writer.commit([Message(topic, b"x")])


def test_refusals_that_nothing_waits_for_are_logged_once(user, broker, caplog):
    broker.create([TopicSpec(topic := f"{user.prefix}.one", 1, None, 1000)])
    user.deny(("WRITE", "TOPIC", ".one"), ("READ", "GROUP", ".one"))

    def both_logged():
        broker.post(Message(topic, b"x"))
        broker.mirror(topic, {(topic, 0): 0})
        return all(f"refused {each} {topic}" in caplog.text for each in ("Write on the topic", "Read on the group"))

    wait_for(both_logged, 30)
    assert (both_logged(), len(caplog.records)) == (True, 2)


@pytest.mark.parametrize("used_before", [False, True])
def test_a_commit_names_a_deleted_topic_without_waiting_for_it(kafka, user, used_before):
    # Waiting for librdkafka to give up would outlast the test's own time limit.
    patient = dict.fromkeys(["transaction.timeout.ms", "topic.metadata.propagation.max.ms"], 900_000)
    broker, topics = KafkaBroker(user.login | patient, user.prefix), [f"{user.prefix}.{end}" for end in ("a", "b")]
    broker.create([TopicSpec(topic, 1, None, 1000) for topic in topics])
    messages = [Message(topic, b"x", partition=0) for topic in topics]
    with closing(broker.writer(user.prefix)) as writer:
        writer.commit(messages if used_before else messages[1:])
        kafka.admin.delete_topics(topics[:1])[topics[0]].result()
        wait_for(lambda: not broker.describe(topics[:1]))
        with pytest.raises(CommitFailed, match=f"failed: the topic {topics[0]} does not exist$"):
            writer.commit(messages, lambda: False)


def test_a_failed_commit_names_a_shortage_of_replicas(kafka, user, broker):
    # This Kafka writes with too few replicas all the same, so it is the record's size that fails the commit.
    topic = kafka.create(user.prefix, **{"min.insync.replicas": "2", "max.message.bytes": "100"})
    with (
        closing(broker.writer(topic)) as writer,
        pytest.raises(CommitFailed, match=rf"{topic}: min\.insync\.replicas=2, but only 1"),
    ):
        writer.commit([Message(topic, bytes(range(256)))])


def test_one_broker_with_settings_for_three_is_explained(kafka, tmp_path):
    for_three = {
        "transaction.state.log.replication.factor": 3,
        "transaction.state.log.min.isr": 2,
        "offsets.topic.replication.factor": 3,
        "min.insync.replicas": 2,
    }
    with local_kafka(for_three) as alone, ThreadPoolExecutor(4) as pool:
        project, user = Project(tmp_path, {"pipelines": {"p": POPULAR}} | alone.settings()), User(alone)
        owner, guest = KafkaBroker({"bootstrap.servers": alone.address}, "t"), KafkaBroker(user.login, user.prefix)
        checking = pool.submit(project.cli, "check", check=False)
        attempts = [pool.submit(each, user.prefix) for each in (owner.writer, owner.members, guest.writer)]
        errors, checked = [each.exception() for each in attempts], checking.result()
    assert [type(each) for each in errors] == [Unavailable] * 3
    assert checked.returncode == 1
    for text in (checked.stderr, *map(str, errors[:2])):
        assert [key for key, value in for_three.items() if f"{key}={value}" not in text] == []
    assert "which is 1: transaction.state.log.replication.factor (by default 3)" in str(errors[2])

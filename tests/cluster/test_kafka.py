"""One node against Apache Kafka, with the things that go wrong around it."""

import base64
import json
import subprocess

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import NewPartitions

from deploy.kafka.broker import java
from rig.local_kafka import PASSWORD, USER, unique
from tests.support import Project, wait_for
from tests.tools import require

POPULAR = {"kind": "recommend", "model": "popular"}


def click(number):
    return json.dumps({"user": f"u{number}", "item": f"i{number % 5}"})


@pytest.fixture(scope="module")
def node(kafka, tmp_path_factory):
    """A pipeline for each test, named as its topic begins."""
    names = ["bad", "growing", "expiring", "recreated", "tools", "held", "unlettered"]
    pipelines = {
        name: POPULAR | {"topic": kafka.create(unique(name), **{"max.message.bytes": "4000000"})} for name in names
    }
    with Project(tmp_path_factory.mktemp("kafka"), {"pipelines": pipelines} | kafka.settings()).node() as node:
        yield node.wait_ready()


def topic_of(node, name):
    return node.project.settings["pipelines"][name]["topic"]


def halt_of(node, name):
    return node.wait_status(name, state="halted")["problem"]


def test_bad_records_become_dead_letters_and_the_stream_goes_on(kafka, node):
    bad = {
        b'{"user": "u", "item"': "JSON",
        b'{"user": "u"}': "item: is missing",
        b'{"user": {"id": 1}, "item": "i"}': "user: expected text or a whole number",
        b'{"user": "u", "item": NaN}': "item",
        b"\xff\x00": "",
        json.dumps({"user": "u", "item": "i", "note": "x" * (2 << 20)}).encode(): "limits.event_bytes",
    }
    values = [click(0), *bad, None, click(1)]
    kafka.produce({"topic": topic_of(node, "bad"), "key": "k", "value": value} for value in values)
    status = node.wait_status("bad", events=2, lag=0)
    assert (status["rejected"], status["counts"]["tombstones"], status["state"]) == (6, 1, "ready")
    letters = node.project.tail(f"{node.project.settings['prefix']}.dead-letters")
    assert [letter["input"]["offset"] for letter in letters] == [1, 2, 3, 4, 5, 6]
    assert [letter["truncated"] for letter in letters] == [False] * 5 + [True]
    for letter, (value, reason) in zip(letters, bad.items(), strict=True):
        assert reason in letter["reason"]
        assert base64.b64decode(letter["original"]) == (value[: 16 << 10] if letter["truncated"] else value)


def test_an_added_partition_is_read_from_its_start(kafka, node):
    topic = topic_of(node, "growing")
    kafka.admin.create_partitions([NewPartitions(topic, 3)])[topic].result()
    wait_for(lambda: len(kafka.admin.list_topics(topic, timeout=5).topics[topic].partitions) == 3)
    kafka.produce({"topic": topic, "value": click(number), "partition": number % 3} for number in range(9))
    assert node.wait_status("growing", events=9)["state"] == "ready"


def test_kafka_s_own_tools_can_write_events_and_show_the_lag(kafka, node):
    topic, server = topic_of(node, "tools"), ["--bootstrap-server", kafka.address]
    producers = [
        [require("kcat"), "-P", "-b", kafka.address, "-t", topic],
        java("org.apache.kafka.tools.ConsoleProducer", *server, "--topic", topic),
    ]
    for command in producers:
        subprocess.run(command, input=f"{click(1)}\n{click(2)}\n", text=True, check=True)
    node.wait_status("tools", events=4)
    group = f"{node.project.settings['prefix']}.tools"
    describe = java(
        "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", *server, "--describe", "--group", group
    )
    rows = [line.split()[:6] for line in subprocess.run(describe, capture_output=True, text=True).stdout.splitlines()]
    assert [group, topic, "0", "4", "4", "0"] in rows


def test_a_recreated_topic_halts_that_pipeline_alone(kafka, node):
    topic = topic_of(node, "recreated")
    kafka.produce([{"topic": topic, "value": click(0)}])
    node.wait_status("recreated", events=1)
    kafka.admin.delete_topics([topic])[topic].result()
    wait_for(lambda: topic not in kafka.admin.list_topics(timeout=5).topics)
    kafka.create(topic)
    # It is as long as the old one, so only its id gives it away. More would be read until the next check.
    kafka.produce([{"topic": topic, "value": click(1)}])
    assert "deleted and made again" in halt_of(node, "recreated")
    assert node.status("recreated")["events"] == 1
    assert [node.http.get(path).status_code for path in ("/healthz", "/readyz")] == [503, 200]
    assert node.wait(lambda: node.http.get("/v1/alerts?pipeline=recreated").json()["alerts"])[0]["type"] == "halted"
    node.project.cli("reset", "recreated", "--snapshot", "latest", "--from", "earliest", "--yes")
    node.wait_status("recreated", events=2, state="ready")


def test_expired_input_halts_with_the_way_on(kafka, node):
    topic = topic_of(node, "expiring")
    kafka.produce([{"topic": topic, "value": click(0)}])
    node.wait_status("expiring", events=1)
    node.stop()
    kafka.produce({"topic": topic, "value": click(number)} for number in range(10))
    for future in kafka.admin.delete_records([TopicPartition(topic, 0, 8)]).values():
        future.result()
    assert "read up to offset 1 and now begins at 8" in halt_of(node.start(), "expiring")
    assert "--snapshot latest --from earliest" in node.project.cli("check", check=False).stderr
    node.project.cli("reset", "expiring", "--snapshot", "latest", "--from", "earliest", "--yes")
    node.wait_status("expiring", events=4, state="ready")


def test_a_journal_that_could_lose_records_is_refused(kafka, tmp_path):
    project = Project(tmp_path, {"pipelines": {"p": POPULAR}} | kafka.settings())
    kafka.create(f"{project.settings['prefix']}.p.journal", **{"cleanup.policy": "compact"})
    refusal = project.cli("run", "--port", "0", check=False)
    assert refusal.returncode == 1
    assert all(needed in refusal.stderr for needed in ("cleanup.policy=delete", "retention.ms=-1"))


def test_the_main_job_runs_under_scram_and_a_wrong_password_is_explained(kafka, tmp_path):
    def settings(password):
        login = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "SCRAM-SHA-256", "sasl.username": USER}
        return base | {"kafka": {"bootstrap.servers": kafka.sasl_address, **login, "sasl.password": password}}

    topic = kafka.create(unique("secured"))
    base = {"pipelines": {"p": POPULAR | {"topic": topic}}} | kafka.settings()
    project = Project(tmp_path, settings(PASSWORD))
    kafka.produce({"topic": topic, "value": click(number)} for number in range(20))
    with project.node() as node:
        node.wait_status("p", events=20)
    assert len(project.tail("p")) == 20
    assert PASSWORD not in node.log()
    project.configure(settings("not-the-password"))
    refusal = project.cli("run", "--port", "0", check=False)
    assert refusal.returncode == 1
    assert "invalid credentials" in refusal.stderr
    assert "not-the-password" not in refusal.stderr


def test_lag_counts_what_lies_behind_an_open_transaction_and_says_so(kafka, node):
    topic, upstream = topic_of(node, "held"), Producer(kafka.client | {"transactional.id": unique("upstream")})
    upstream.init_transactions(60)
    upstream.begin_transaction()
    upstream.produce(topic, click(0))
    upstream.flush(60)
    kafka.produce({"topic": topic, "value": click(number)} for number in range(9))
    node.wait_status("held", lag=10, events=0)
    assert f"transaction is open on {topic} partition 0" in node.wait(lambda: node.status("held")["problem"])
    upstream.commit_transaction(60)
    node.wait_status("held", lag=0, events=10, problem=None)


def test_a_deleted_dead_letter_topic_is_named_and_made_again(kafka, node):
    letters = f"{node.project.settings['prefix']}.dead-letters"
    kafka.admin.delete_topics([letters])[letters].result()
    kafka.produce({"topic": topic_of(node, "unlettered"), "value": value} for value in ("{", click(0)))
    node.wait_status("unlettered", events=1, rejected=1, state="ready")
    node.wait(lambda: f"Made {letters} again" in node.log())


def test_a_deployment_with_another_store_needs_leave_to_take_a_journal_over(kafka, tmp_path):
    settings = {"pipelines": {"p": POPULAR}} | kafka.settings()
    first, second = Project(tmp_path / "first", settings), Project(tmp_path / "second", settings)
    with first.node() as node:
        node.wait_ready().http.post("/v1/pipelines/p/events", content=click(0)).raise_for_status()
        node.wait_status("p", events=1)
        node.stop()
    first.cli("reset", "p", "--yes")
    for command in (["run", "--port", "0"], ["check"], ["reset", "p", "--yes"]):
        refusal = second.cli(*command, check=False)
        assert (refusal.returncode, "give it a `prefix` of its own" in refusal.stderr) == (1, True)
    second.cli("adopt", "--yes")
    with second.node() as node:
        node.wait_status("p", events=1, role="leader")

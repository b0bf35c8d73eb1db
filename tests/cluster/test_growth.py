"""Shards that read only their partitions, on nodes that hold only some of them."""

import json
import signal

from confluent_kafka import Producer

from rig.local_kafka import unique
from tests.support import Project, wait_for

SHOPS = [f"shop-{number}é" * (number % 4 + 1) for number in range(24)]
KEY = "a-key-that-is-long-enough"


def produce(kafka, topic, partitioner, shops):
    producer = Producer(kafka.client | {"partitioner": partitioner})
    for shop in shops:
        producer.produce(topic, json.dumps({"user": "ann", "item": shop, "shop": shop}), shop)
    assert producer.flush(60) == 0


def test_keyed_shards_learn_every_record_and_a_misplaced_one_after_a_redrive(kafka, tmp_path):
    partitioners = {"murmur2": "murmur2_random", "crc32": "consistent_random"}
    topics = {name: kafka.create(unique(name), 4) for name in partitioners} | {"odd": kafka.create(unique("odd"), 3)}
    shops = {"kind": "recommend", "model": "popular", "by": "shop", "shards": 2}
    pipelines = {
        name: shops | {"topic": topic, "keyed": name.replace("odd", "crc32")} for name, topic in topics.items()
    }
    project = Project(tmp_path, {"pipelines": pipelines} | kafka.settings())
    for name, partitioner in partitioners.items():
        produce(kafka, topics[name], partitioner, SHOPS)
    stray = json.dumps({"user": "bob", "item": "tea", "shop": "stray"})
    kafka.produce({"topic": topics["crc32"], "partition": at, "value": each} for at in (0, 1) for each in (stray, "{"))
    with project.node() as node:
        node.wait_status("murmur2", events=24, rejected=0, lag=0)
        node.wait_status("crc32", events=25, rejected=3, lag=0)
        letters = project.tail(f"{project.settings['prefix']}.dead-letters")
        assert sorted("`keyed`" in letter["reason"] for letter in letters) == [False, False, True]
        project.cli("redrive", "crc32")
        node.wait_status("crc32", events=26, lag=0)
        kafka.produce({"topic": topics["crc32"], "partition": at, "value": stray} for at in (0, 1))
        node.wait_status("crc32", events=27, lag=0)
        node.http.delete("/v1/pipelines/crc32/users/bob").raise_for_status()
        node.wait(lambda: node.status("crc32")["counts"]["commands"])
        assert "1 of erased users" in project.cli("redrive", "crc32", "--wait").stderr
        assert node.status("crc32")["events"] == 27
        assert "needs a multiple of `shards`" in node.wait_status("odd", state="halted")["problem"]


def test_any_node_answers_for_shards_that_it_does_not_hold_and_a_follower_replaces_a_hung_leader(kafka, tmp_path):
    topic = kafka.create(unique("clicks"))
    pipeline = {"kind": "recommend", "model": "popular", "by": "shop", "topic": topic, "followers": 1}
    settings = {"pipelines": {"p": pipeline | {"halt": {"hang": 5}}}, "api_keys": {"write": [KEY]}}
    project = Project(tmp_path, settings | kafka.settings())
    produce(kafka, topic, "random", SHOPS)
    with project.node() as first, project.node() as second, project.node() as third:
        nodes = [first, second, third]
        for node in nodes:
            node.http.headers["authorization"] = f"Bearer {KEY}"

        def settled():
            roles = {node.wait_status("p", events=24, state="ready")["role"]: node for node in nodes}
            return len(roles) == 3 and not roles["idle"].replicas() and roles

        roles = wait_for(settled)
        idle, path, by = roles["idle"].http, "/v1/pipelines/p", {"by": SHOPS[0]}
        assert idle.get(f"{path}/recommendations", params=by).json()["items"] == SHOPS[:1]
        assert idle.post(f"{path}/rank", params=by, json={"items": SHOPS[:1]}).json()["items"] == SHOPS[:1]
        assert idle.get(f"{path}/recommendations?by=nowhere").status_code == 404
        assert idle.delete(f"{path}/users/a%2Fb%3F").status_code == 202

        roles["leader"].signal_replica("p", signal.SIGSTOP)
        produce(kafka, topic, "random", SHOPS)
        roles["follower"].wait(lambda: "Leading" in roles["follower"].log().rpartition("Handing over")[2])
        for node in nodes:
            node.wait_status("p", events=48)
        assert len(project.tail("p")) == 48
        assert project.tail(f"{project.settings['prefix']}.p.erasures")[0]["event"][1] == "a/b?"

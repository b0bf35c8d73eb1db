"""One node, whose replica crashes, hangs, or has slow work to do."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import Project, install_kind, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def start(tmp_path, monkeypatch):
    install_kind(tmp_path, monkeypatch, "troubled", "tests.service.troubled_kind:Troubled")
    return lambda top_level=None, **section: Project(
        tmp_path, {"pipelines": {"p": {"kind": "troubled", **section}}, **(top_level or {})}
    ).node()


def send(node, *events):
    body = [each if isinstance(each, dict) else {"add": each} for each in events]
    node.http.post("/v1/pipelines/p/events", json=body).raise_for_status()


def total(node):
    return node.http.get("/v1/pipelines/p/sum").json().get("sum")


@pytest.mark.parametrize("trouble", ["abort", "abort in a replica", "hang"])
def test_an_event_that_ends_the_process_becomes_a_dead_letter_and_the_node_stays_ready(start, trouble):
    with start(halt={"hang": 1 if trouble == "hang" else 20}) as node:
        send(node.wait_ready(), 1, 2, {"add": 100, "trouble": trouble}, 4)
        node.wait(lambda: node.http.get("/readyz").raise_for_status() and node.status("p")["events"] == 3)
        assert [each["sum"] for each in node.project.tail("p")] == [1, 3, 7]
        (letter,) = node.wait(lambda: node.http.get("/v1/pipelines/p/dead-letters").json()["dead_letters"])
        (alert,) = node.wait(lambda: node.http.get("/v1/alerts").json()["alerts"])
        assert (letter["input"]["offset"], alert["input"]["offset"], alert["type"]) == (2, 2, "crashed")
        assert ("halt.hang" if trouble == "hang" else "Aborted") in letter["reason"]
        assert "tailrace.p.input partition 0 offset 2, which becomes a dead letter" in node.log()


def test_too_many_such_events_halt_the_pipeline(start):
    with start(halt={"restores": 1}) as node:
        send(node.wait_ready(), *[{"add": 1, "trouble": "abort"}] * 3)
        node.wait(lambda: "halt.restores" in (node.status("p")["problem"] or ""))
        assert node.status("p")["state"] == "halted"


def test_a_frozen_replica_is_replaced_and_one_that_cannot_stop_is_reported(start):
    with start(halt={"hang": 2}) as node:
        send(node.wait_ready(), 1)
        node.wait_status("p", events=1)
        node.signal_replica("p", signal.SIGSTOP)
        send(node, 2)
        node.wait_status("p", events=2, rejected=0)
        node.signal_replica("p", signal.SIGSTOP)
        assert node.stop() == 1
        assert "with no last snapshot" in node.log()


def test_learning_and_queries_go_on_beside_a_snapshot_and_a_slow_query(start, tmp_path):
    held = tmp_path / "held"
    with start({"snapshots": {"every": 0}}) as node, ThreadPoolExecutor() as pool:
        node.wait_status("p", role="leader")
        (tmp_path / "snapshots-wait").touch()
        send(node, 1)
        wait_for((tmp_path / "snapshots-wait.waited").exists)
        node.http.get("/v1/pipelines/p/slow-sum", params={"file": str(held)}).raise_for_status()
        held.touch()
        slow = pool.submit(node.http.get, "/v1/pipelines/p/slow-sum", params={"file": str(held)})
        wait_for(held.with_suffix(".waited").exists)
        send(node, 2)
        node.wait_status("p", events=2)
        assert total(node) == 3
        held.unlink()
        assert slow.result().json() == {"sum": 1}

        (tmp_path / "snapshots-wait").unlink()
        assert node.stop() == 0
        node.start().wait(lambda: total(node) == 3)
        assert "Loaded snapshot" in node.log()


def test_a_storm_of_signals_ends_a_leader_with_its_snapshot(start):
    with start() as node:
        send(node.wait_ready(), 1)
        node.wait_status("p", events=1)
        (replica,) = node.replicas()
        while node.signal_replica("p", signal.SIGTERM) == replica:
            pass
        node.wait(lambda: "Loaded snapshot" in node.log())
        assert "ended with code 0" in node.log()


def test_a_process_that_keeps_dying_raises_a_halted_alert(start):
    def kill_and_look():
        node.signal_replica("p", signal.SIGKILL)
        return node.http.get("/v1/alerts").json()["alerts"]

    with start() as node:
        node.wait_status("p", role="leader")
        (alert,) = node.wait(kill_and_look, 60)
        assert alert["type"] == "halted"
        assert "The log may say why" in alert["message"]

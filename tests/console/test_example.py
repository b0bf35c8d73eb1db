"""The kind of `examples/anomaly` on a real node. `make test` installs it."""

import json
from contextlib import closing

from playwright.sync_api import expect
from river import datasets
from sklearn.metrics import roc_auc_score

from rig.faults.checker import Topics, differences
from rig.local_kafka import unique
from tailrace.brokers.base import TopicSpec
from tailrace.core.records import Message
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.topics import open_broker
from tests.console.streams import card
from tests.support import Project


def test_it_learns_shuttle_survives_a_kill_and_is_seen(kafka, tmp_path, page):
    topic = unique("shuttle")
    pipeline = {"kind": "anomaly", "topic": topic, "quantile": 0.93}
    settings = {"pipelines": {"p": pipeline}} | kafka.settings()
    project = Project(tmp_path, settings | {"snapshots": {"every": 0.2}})
    readings, labels = zip(*datasets.Shuttle(), strict=True)
    events = [reading | {"time": 1_700_000_000 + number} for number, reading in enumerate(readings)]
    messages = [Message(topic, json.dumps(event).encode(), partition=0) for event in events]
    with closing(open_broker(read_settings(project.config))) as broker:
        broker.create([TopicSpec(topic, 1, None, 1 << 20)])
        with closing(broker.writer(unique("shuttle"))) as writer:
            writer.commit(messages)

    with project.node() as node:
        node.wait(lambda: node.status("p")["events"] > 5000 and list(tmp_path.rglob("*.snapshot")))
    assert 0 < len(Topics(project, "p").published()) < len(events)

    project.configure(settings)
    with project.node() as node:
        status = node.wait_status("p", events=len(events), lag=0)
        assert "Loaded snapshot" in node.log()
        expected, _, _ = Topics(project, "p").expected()
        published = Topics(project, "p").published()
        assert differences(expected, published) == []
        auc = roc_auc_score(labels, [each["score"] for each in published[: len(events)]])
        print(f"AUC {auc:.4f}, with {status['alerts']['anomaly']} alerts")
        assert auc > 0.95

        alerts = node.wait(lambda: node.http.get("/v1/alerts?pipeline=p&type=anomaly").json()["alerts"])
        assert node.http.get("/v1/alerts?type=halted").json()["alerts"] == []
        assert 0 < status["alerts"]["anomaly"] < status["counts"]["anomalies"] / 5
        metrics = node.http.get("/metrics").text
        assert f'tailrace_alerts_total{{pipeline="p",type="anomaly"}} {status["alerts"]["anomaly"]}.0' in metrics
        assert 'metric="anomaly_rate",pipeline="p"' in metrics

        page.goto(f"{node.url}/#/")
        expect(card(page, "p")).to_contain_text("Anomaly rate")
        page.goto(f"{node.url}/#/pipelines/p/alerts?type=anomaly")
        expect(card(page, "Feed")).to_contain_text(alerts[-1]["message"])
        page.goto(f"{node.url}/#/pipelines/p/try")
        page.get_by_role("button", name="Ask").click()
        score = node.http.post("/v1/pipelines/p/score", json=events[-1]).json()["score"]
        expect(card(page, "Score without learning").locator("pre")).to_contain_text(f'"score": {score}')
        page.goto("about:blank")

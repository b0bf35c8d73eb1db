"""A real Prometheus scrapes a running node, and is asked every query of the dashboards and the rules."""

import contextlib
import math
import random
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import islice

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from deploy.kafka.broker import free_port
from rig.harness import Project, wait_for
from tailrace.core.records import Message
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.sending import Sender
from tailrace.runtime.topics import open_broker
from tailrace_services.api.metrics import Metric
from tailrace_services.demo.stage import scenes
from tests.deploy.files import ALERTS, CONTAINER, DASHBOARDS, PROMETHEUS, RULES, SERVICES, queries, read_yaml
from tests.tools import require

SCENES = {scene.pipeline: scene for scene in scenes()}
BAD_RECORDS_TO_HALT = 3
PIPELINES = {name: scene.settings for name, scene in SCENES.items()} | {
    "tuned": {"kind": "recommend", "model": "isgd", "tune": True},
    "tosses": {"kind": "predict", "task": "classification", "target": "heads", "model": "naive_bayes.GaussianNB"},
    "spins": {"kind": "predict", "task": "regression", "target": "spin", "model": "linear", "interval": 0.9}
    | {"by": "wheel"},
}


class Prometheus:
    def __init__(self, port):
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)

    def query(self, expression):
        """Return the labels and value of each series that has a number."""
        answer = self.http.post("/api/v1/query", data={"query": expression})
        assert answer.is_success, f"{expression}: {answer.text}"
        series = [(each["metric"], float(each["value"][1])) for each in answer.json()["data"]["result"]]
        return [(labels, value) for labels, value in series if not math.isnan(value)]

    def scrape_again(self):
        fresh = f"timestamp(up) > {time.time()} and up == 1"
        wait_for(lambda: len(self.query(fresh)) == 2, what="a scrape")

    def fill_in(self, dashboard, expression):
        """Replace variables as Grafana does, with every value chosen that each offers."""
        expression = re.sub(r"\$__(rate_interval|range)", "10m", expression)
        chosen = {}
        for variable in dashboard["templating"]["list"]:
            if variable["type"] == "query":
                series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
                offered = {labels[label] for labels, _ in self.query(series.replace("$job", chosen.get("job", "")))}
                assert offered, variable["query"]
                chosen[variable["name"]] = "|".join(offered)
        return re.sub(r"\$(\w+)", lambda match: chosen[match[1]], expression)


@contextlib.contextmanager
def scraping(node, folder):
    """Run the shipped configuration faster. The node is scraped under two names, as two that agree would be."""
    config, port = read_yaml(PROMETHEUS), free_port()
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(ALERTS)]
    twice = [{"targets": [f"127.0.0.1:{node.port}"], "labels": {"instance": name}} for name in ("one", "two")]
    config["scrape_configs"][0]["static_configs"] = twice
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}"]
    with subprocess.Popen([require("prometheus"), *options, "--log.level=warn"], cwd=folder) as process:
        try:
            prometheus = Prometheus(port)
            wait_for(lambda: prometheus.http.get("/-/ready").is_success, what="Prometheus")
            yield prometheus
        finally:
            process.kill()


def post(node, batches):
    for name, events in batches.items():
        node.http.post(f"/v1/pipelines/{name}/events", json=list(events)).raise_for_status()
    for name in batches:
        node.wait_status(name, 240, lag=0)


def play_until_every_scene_alerts(node):
    streams, draw = {name: scene.events() for name, scene in SCENES.items()}, random.Random(0)
    tosses = [{"spin": draw.random(), "heads": draw.random() < 0.5} for _ in range(50)]
    # With times of their own, visits end however fast they are sent.
    visits = (event | {"time": 1_600_000_000 + 60 * number} for number, event in enumerate(SCENES["shop"].events()))
    post(node, {"tuned": islice(visits, 2500), "tosses": tosses, "spins": [toss | {"wheel": 1} for toss in tosses]})
    post(node, {name: islice(streams[name], scene.warm_up) for name, scene in SCENES.items()})
    shown = {"user": "ada", "action": "impression", "items": ["red-tent"], "list_id": "main"}
    post(node, {"shop": [shown, {"user": "ada", "action": "click", "item": "red-tent", "list_id": "main"}]})
    for _ in range(10):
        quiet = [name for name in SCENES if not node.status(name)["alerts"]]
        post(node, {name: islice(streams[name], 10 * SCENES[name].per_second) for name in quiet})


def halt(node, names):
    settings = read_settings(node.project.config)
    for pipeline in map(settings.pipeline, names):
        with Sender(open_broker(settings), pipeline) as sender:
            for _ in range(BAD_RECORDS_TO_HALT + 1):
                sender.add(Message(pipeline.input_topic, b"not JSON", partition=0))
        node.wait_status(pipeline.name, state="halted")


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


@pytest.fixture(scope="module")
def webhook():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def node(tmp_path_factory, webhook):
    require("prometheus")
    pipelines = {name: {**each, "halt": {"dead_letters": BAD_RECORDS_TO_HALT}} for name, each in PIPELINES.items()}
    settings = {"pipelines": pipelines, "snapshots": {"every": 1}, "notify": [{"url": webhook}]}
    project = Project(tmp_path_factory.mktemp("node"), settings)
    with project.node() as node:
        # A query that comes before the replicas have started is the failed request that a rule looks for.
        node.wait(lambda: node.http.get("/v1/pipelines/shop/recommendations").status_code == 503)
        yield node


@pytest.fixture(scope="module")
def prometheus(node, tmp_path_factory):
    """A Prometheus that has watched a pipeline of each kind learn, raise an alert, write a snapshot and halt."""
    with scraping(node, tmp_path_factory.mktemp("prometheus")) as prometheus:
        wait_for(lambda: len(prometheus.query("tailrace_events_total")) == 2 * len(PIPELINES), 240, "the first counts")
        play_until_every_scene_alerts(node)
        # On a busy machine, a model's figures are refreshed a while after its counts.
        node.wait(lambda: all(any(node.status(name)["sizes"].values()) for name in PIPELINES), 240)
        halt(node, SCENES)
        wait_for(lambda: len(prometheus.query("tailrace_snapshot_age_seconds")) >= 2 * len(SCENES), what="snapshots")
        wait_for(lambda: len(prometheus.query('ALERTS{alertname="TailracePipelineHalted"}')) == len(SCENES))
        prometheus.scrape_again()
        yield prometheus


@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_query_of_a_dashboard_returns_data(prometheus, name):
    filled = [(title, prometheus.fill_in(DASHBOARDS[name], query)) for title, query in queries(DASHBOARDS[name])]
    assert [(title, query) for title, query in filled if not prometheus.query(query)] == []


@pytest.mark.parametrize("name", RULES)
def test_all_that_a_rule_compares_returns_data(prometheus, name):
    for condition in re.split(r"\n(?:and|unless) ", RULES[name]["expr"].strip()):
        measure = re.fullmatch(r"(.*) [<>=]+ [\d.]+", condition, re.S)[1]
        assert prometheus.query(measure.replace(" or vector(0)", "")), measure


def test_the_halts_and_the_drift_fire_their_rules_once_each(prometheus):
    firing = [
        (labels["alertname"], labels["pipeline"]) for labels, _ in prometheus.query('ALERTS{alertstate="firing"}')
    ]
    assert sorted(pipeline for rule, pipeline in firing if rule == "TailracePipelineHalted") == sorted(SCENES)
    assert {rule for rule, _ in firing} == {"TailracePipelineHalted", "TailraceDrift"}


@pytest.mark.parametrize(
    ("title", "metrics"),
    [
        ("Precision", {"precision", "last_value_precision", "majority_precision"}),
        ("Average precision", {"average_precision", "majority_average_precision"}),
        ("MAE", {"mae", "last_value_mae", "mean_mae", "frozen_mae"}),
        ("Feature importance", {"importance(distance_km)", "importance(vehicle)", "importance(wind_kmh)"}),
    ],
)
def test_a_panel_shows_a_metric_with_its_own_baselines(prometheus, title, metrics):
    query = prometheus.fill_in(DASHBOARDS["predict"], dict(queries(DASHBOARDS["predict"]))[title])
    assert {labels["metric"] for labels, _ in prometheus.query(query)} == metrics


def test_two_nodes_do_not_double_the_overview(node, prometheus):
    overview = DASHBOARDS["overview"]

    def shown(title):
        ((_, value),) = prometheus.query(prometheus.fill_in(overview, dict(queries(overview))[title]))
        return value

    assert shown("Nodes") == 2
    assert shown("Halted or stalled") == len(SCENES)
    assert shown("Events learned") == sum(node.status(name)["events"] for name in PIPELINES)


def test_the_tuned_settings_are_those_that_the_tuners_hold(node, prometheus):
    settings = node.http.get("/v1/pipelines/deliveries/tuning").json()["settings"]
    node.wait_status("deliveries", tuned=settings)
    prometheus.scrape_again()
    exported = {}
    for labels, value in prometheus.query("tailrace_tuned_setting"):
        exported.setdefault(labels["pipeline"], {})[labels["setting"]] = value
    assert exported.pop("tuned").keys() == {"learning_rate", "regularization"}
    assert exported == {"deliveries": settings}


@pytest.mark.usefixtures("prometheus")
def test_the_node_exports_exactly_the_listed_metrics(node):
    text = node.http.get("/metrics").text
    assert dict(re.findall(r"^# TYPE (tailrace_\w+) (\w+)", text, re.M)) == {
        metric.value.name: metric.value.type for metric in Metric
    }
    lint = subprocess.run([require("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
    assert lint.returncode == 0, lint.stdout + lint.stderr


@pytest.mark.usefixtures("prometheus")
def test_what_clients_send_never_becomes_a_label(node):
    node.http.post("/v1/pipelines/tosses/events", json={"canary": 1, "heads": "canary"})
    for path in ("/canary", "/v1/pipelines/canary", "/v1/pipelines/shop/recommendations?user=canary"):
        node.http.get(path)
    node.wait_status("tosses", lag=0)
    families = text_string_to_metric_families(node.http.get("/metrics").text)
    assert [sample for family in families for sample in family.samples if "canary" in str(sample.labels)] == []


@pytest.mark.usefixtures("prometheus")
def test_a_halted_pipeline_fails_healthz_but_no_probe(node):
    assert node.http.get("/healthz").status_code == 503
    probes = [probe["httpGet"]["path"] for key, probe in CONTAINER.items() if key.endswith("Probe")]
    assert [node.http.get(path).status_code for path in probes] == [200] * 3
    _, _, *arguments = SERVICES["node-1"]["healthcheck"]["test"]
    check = [sys.executable, *(argument.replace(":8000", f":{node.port}") for argument in arguments)]
    assert subprocess.run(check, env={"no_proxy": "*"}).returncode == 0

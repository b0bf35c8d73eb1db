"""`tailrace demo` with a settings file."""

import os
import signal
import subprocess

import httpx
import pytest

from deploy.kafka.broker import free_port
from rig.harness import TAILRACE, Project, wait_for
from tailrace.kinds.experts.scene import SCENE
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.topics import open_broker, prepare_topics


def test_a_feeder_that_restarts_goes_on_and_repeats_nothing(tmp_path):
    project = Project(tmp_path, {"pipelines": {"papers": SCENE.settings, "shop": {"kind": "words"}}})
    settings = read_settings(project.config)
    broker, papers, shop = open_broker(settings), ("tailrace.papers.input", 0), ("tailrace.shop.input", 0)
    prepare_topics(broker, settings, settings.pipelines.values())

    def feed_past(offset, stop):
        with subprocess.Popen([*TAILRACE, "demo", "--feed", "-c", project.config]) as feeder:
            try:
                wait_for(lambda: broker.ends([papers])[papers] > offset + 2)
            finally:
                feeder.send_signal(stop)
        assert feeder.returncode == 0
        return broker.ends([papers])[papers]

    end = feed_past(feed_past(SCENE.warm_up, signal.SIGINT), signal.SIGTERM)
    assert [paper["id"] for paper in project.tail(papers[0])] == [f"paper-{number}" for number in range(end)]
    assert broker.ends([shop])[shop] == 0


def test_the_demo_runs_a_files_pipelines_and_leaves_its_state_alone(tmp_path):
    papers = SCENE.settings | {"topic": "publications", "max_publications": 50}
    project = Project(tmp_path, {"pipelines": {"papers": papers}, "state": "precious"})
    port = free_port()
    with (
        subprocess.Popen([*TAILRACE, "demo", "-c", project.config, "--port", str(port)], process_group=0) as demo,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
    ):
        try:
            wait_for(lambda: http.get("/v1/pipelines/papers").json()["events"] > SCENE.warm_up, 240)
            (status,) = http.get("/v1/pipelines").json()["pipelines"]
        finally:
            os.killpg(demo.pid, signal.SIGINT)
    assert status["sizes"]["publications"] <= 50
    assert not (tmp_path / "precious").exists()


@pytest.mark.parametrize("flags", [["--feed"], []])
def test_settings_without_a_demo_pipeline_are_refused(tmp_path, flags):
    project = Project(tmp_path, {"pipelines": {"mine": {"kind": "words"}}})
    result = project.cli("demo", *flags, "-c", project.config, check=False)
    assert result.returncode == 1
    assert "papers (experts)" in result.stderr

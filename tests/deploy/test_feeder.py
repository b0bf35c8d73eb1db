"""`tailrace demo --feed`."""

import signal
import subprocess

from benchmarks.harness import TAILRACE, Project, wait_for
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


def test_settings_without_a_demo_pipeline_are_refused(tmp_path):
    result = Project(tmp_path, {"pipelines": {"mine": {"kind": "words"}}}).cli("demo", "--feed", check=False)
    assert result.returncode == 1
    assert "papers (experts)" in result.stderr

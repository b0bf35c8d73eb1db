"""`tailrace demo`, as someone who opens its console sees it."""

import os
import signal
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.harness import TAILRACE
from deploy.kafka.broker import free_port
from tests.console.streams import SCENES, card
from tests.support import wait_for


@pytest.fixture
def demo(browser, tmp_path):
    port = free_port()
    # A demo that is killed leaves its folder behind.
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with (
        subprocess.Popen([*TAILRACE, "demo", "--port", str(port)], env=env, start_new_session=True) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http,
    ):
        try:
            wait_for(lambda: http.get("/readyz").is_success, 240, "the demo to start")
            yield http
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_all_four_kinds_are_live_and_drift_comes_in_the_first_minute_of_events(demo, page):
    def first_drift():
        return next((each for each in demo.get("/v1/alerts").json()["alerts"] if "drift" in each["type"]), None)

    def all_live():
        learned = {each["kind"]: each["events"] for each in demo.get("/v1/pipelines").json()["pipelines"]}
        return all(learned[kind] > scene.warm_up for kind, scene in SCENES.items())

    assert set(SCENES) == {"recommend", "predict", "words", "experts"}
    page.goto(str(demo.base_url))
    wait_for(all_live, 240, "events after the warm-up")
    for scene in SCENES.values():
        events = card(page, scene.pipeline).locator("dd").first
        expect(events).not_to_have_text(events.inner_text())
    alert = wait_for(first_drift, 120, "a drift alert")
    expect(card(page, "Latest alerts")).to_contain_text(alert["message"])
    # Judged by the scene's own pace, so that a busy machine changes nothing.
    scene = next(each for each in SCENES.values() if each.pipeline == alert["pipeline"])
    assert (alert["input"]["offset"] - scene.warm_up) / scene.per_second < 45

"""`tailrace demo`, as someone who opens its console sees it."""

import os
import signal
import subprocess
from itertools import islice

import httpx
import msgspec
import pytest
from playwright.sync_api import expect

from deploy.kafka.broker import free_port
from rig.harness import TAILRACE
from tailrace.runtime.engine.report import values
from tailrace.sdk.testing.feed import WRITTEN, Feed
from tests.console.streams import SCENES, card, readings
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
    for kind in ("recommend", "predict"):
        page.goto(f"{demo.base_url}/#/pipelines/{SCENES[kind].pipeline}")
        expect(page.get_by_role("heading", name=SCENES[kind].pipeline)).to_be_visible()
        assert float(readings(card(page, "Quality"))[-1]["Frozen (baseline)"].rstrip("%")) > 0


def play(scene, metric, seconds):
    """Learn a scene at its own pace with no broker. Return the live and the frozen model's figure at each second."""
    feed, events, figures = Feed(scene.settings), scene.events(), {}
    feed.send(*islice(events, scene.warm_up))
    for second in range(1, seconds + 1):
        records = enumerate(map(feed.record, islice(events, scene.per_second)))
        times = (WRITTEN + 1000 * (second - 1), 1000 / scene.per_second)
        feed.process([msgspec.structs.replace(each, timestamp=times[0] + int(at * times[1])) for at, each in records])
        window = values(feed.models.report().window)
        figures[second] = window[metric], window[f"frozen_{metric}"]
    return figures


@pytest.mark.parametrize(
    ("kind", "metric", "power", "turn", "recovered"),
    [("recommend", "visit_hit_rate@20", 1, 15, 55), ("predict", "mae", -1, 10, 40)],
)
def test_a_model_falls_and_recovers_within_a_minute_and_its_frozen_copy_stays_down(
    kind, metric, power, turn, recovered
):
    figures = play(SCENES[kind], metric, recovered)
    before = figures[turn - 1][0]
    live, frozen = (
        {second: (pair[at] / before) ** power for second, pair in figures.items() if pair[at]} for at in (0, 1)
    )
    worst = min(range(turn, recovered), key=live.get)
    print(f"{metric}: {before:.3f}, then {figures[worst][0]:.3f} at {worst} s; live and frozen", figures[recovered])
    assert frozen[turn - 1] == pytest.approx(1, abs=0.1)
    assert live[worst] < 0.6
    assert live[recovered] > 0.95
    assert frozen[recovered] < 0.2

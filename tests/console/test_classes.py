"""The console on a classifier, which has many metrics and may have a rare class."""

import random
import re

import pytest
from playwright.sync_api import expect

from tests.console.streams import MARKUP, card, drawn, readings
from tests.predict.harness import rare
from tests.support import Project

CLASSIFIER = {"kind": "predict", "task": "classification", "target": "y", "challengers": {"plain": {"model": "linear"}}}
DRAW = random.Random(0).random
STREAMS = {
    "noise": [{"a": DRAW(), "b": DRAW(), "y": DRAW() < 0.03} for _ in range(3000)],
    "fraud": [*rare(3000, ("fine", MARKUP))],
    "young": [{"x": number % 2, "y": number % 2} for number in range(20)],
}


@pytest.fixture(scope="module")
def node(browser, tmp_path_factory):
    with Project(tmp_path_factory.mktemp("classes"), {"pipelines": dict.fromkeys(STREAMS, CLASSIFIER)}).node() as node:
        node.wait_ready()
        for name, events in STREAMS.items():
            node.http.post(f"/v1/pipelines/{name}/events", json=events).raise_for_status()
            node.wait_status(name, 240, lag=0, events=len(events))
        yield node


def test_recall_leads_where_the_positive_class_is_rare(page, node):
    page.goto(node.url)
    expect(card(page, "fraud")).to_contain_text("Recall")
    expect(card(page, "fraud")).not_to_contain_text("Accuracy")
    expect(card(page, "fraud").locator(".verdict")).to_contain_text("Better than its baseline. Log loss is")
    expect(card(page, "noise").locator(".verdict strong")).to_have_text(re.compile("No better|Worse"))
    expect(card(page, "young")).to_contain_text("Accuracy")
    page.goto(f"{node.url}/#/pipelines/fraud")
    expect(page.locator(".tile dt")).to_have_text(["Recall", "Precision", "Events", "Lag", "Dead letters", "Alerts"])


@pytest.mark.parametrize(
    ("metric", "lines"),
    [
        ("recall", ["Recall", "Last value (baseline)", "Majority (baseline)"]),
        ("average_precision", ["Average precision", "Majority (baseline)"]),
    ],
)
def test_a_metric_is_drawn_beside_its_own_baselines(page, node, metric, lines):
    page.goto(f"{node.url}/#/pipelines/fraud?metric={metric}")
    assert list(readings(card(page, "Quality"))[-1]) == ["time", *lines]


@pytest.mark.parametrize(("title", "metric", "best"), [("Log loss", "log_loss", min), ("AUC", "auc", max)])
def test_the_table_of_models_marks_the_best_and_fits_the_page(page, node, title, metric, best):
    models = node.http.get("/v1/pipelines/fraud/models?importance=false").json()["models"]
    scores = [each["window_metrics"].get(metric) for each in models]
    page.goto(f"{node.url}/#/pipelines/fraud/try")
    table = card(page, "Live model and challengers")
    expect(table).to_contain_text(f"The positive class is {MARKUP}.")
    titles = table.locator("th").all_inner_texts()
    assert titles[1:3] == ["Recall", "Precision"]
    cells = table.locator(f"td:nth-child({titles.index(title) + 1})").all()
    winner = best(score for score in scores if score is not None)
    assert [cell.locator(".best").count() == 1 for cell in cells] == [score == winner for score in scores]
    assert table.locator(".scroll").evaluate("box => box.scrollWidth - box.clientWidth") == 0


def test_the_tuners_path_is_drawn(page, node):
    page.goto(f"{node.url}/#/pipelines/fraud/try")
    rounds = node.http.get("/v1/pipelines/fraud/tuning").json()["history"]
    loss = drawn(card(page, "The tuner's path").locator("figure").last)["Loss"]
    assert loss["y"] == [each["loss"] for each in rounds]


def test_polling_the_models_does_not_ask_for_importance(page, node):
    asked = []
    page.on("request", lambda request: "/fraud/models" in request.url and asked.append(request.url))
    page.goto(f"{node.url}/#/pipelines/fraud/try")
    expect(card(page, "Feature importance").locator("li").first).to_be_visible()
    for _ in range(2):
        page.wait_for_event("request", lambda request: "importance=false" in request.url)
    assert sum("importance=false" not in url for url in asked) == 1


def test_promoting_a_model_with_few_scores_shows_the_warning(page, node):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{node.url}/#/pipelines/young/try")
    page.get_by_role("button", name="Promote plain").click()
    notice = card(page, "Live model and challengers").locator(".notice.warn")
    expect(notice).to_contain_text("plain has been scored on 19 labels")

"""`evaluate --report`, opened from its file."""

import json

import pytest
from playwright.sync_api import expect

from tests.console.streams import MARKUP, PIPELINES, card, drawn, events_of
from tests.predict.harness import rare
from tests.support import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, {"pipelines": PIPELINES})


@pytest.fixture
def report(page, project):
    def write_and_open(name, events):
        (project.folder / "<b>.jsonl").write_text("".join(f"{json.dumps(event)}\n" for event in events))
        printed = project.cli("evaluate", name, "<b>.jsonl", "--json", "--report", "report.html").stdout
        page.goto((project.folder / "report.html").as_uri())
        expect(page.locator(".heading")).to_contain_text("<b>.jsonl")
        return json.loads(printed)

    return write_and_open


def test_predict_shows_its_error_with_drift_marked_its_models_and_its_rejected_rows(page, report):
    events = [*events_of("predict"), {"id": "odd", "items": MARKUP}]
    result = report("predict", events)
    expect(page.locator(".tile").first).to_contain_text(f"MAE{result['metrics']['mae']:.3g}")
    traces = drawn(card(page, "MAE"))
    assert traces["MAE"]["x"][-1] == len(events)
    assert len(traces["Alert"]["x"]) == sum(result["alerts"].values())
    # The storm begins with order 2,000, and each order takes two rows.
    assert 3980 < traces["Alert"]["x"][0] < len(events)
    expect(card(page, "Alerts")).to_contain_text(MARKUP)
    expect(card(page, "Models and baselines")).to_contain_text("tree")
    expect(card(page, "Feature importance")).to_contain_text(MARKUP)
    expect(card(page, "Rejected rows").locator("td").first).to_have_text(f"{len(events):,}")


def test_a_rare_class_leads_with_recall_and_the_tuners_path_is_drawn(page, project, report):
    project.configure({"pipelines": {"fraud": {"kind": "predict", "task": "classification", "target": "y"}}})
    metrics = report("fraud", rare(1500))["metrics"]
    expect(page.locator(".tile").first).to_contain_text(f"Recall{metrics['recall']:.1%}")
    expect(page.locator(".tile").filter(has_text="AUC")).to_contain_text(f"Majority: {metrics['majority_auc']:.3g}")
    assert drawn(card(page, "The tuner's path"))


def test_words_shows_the_last_periods_changes(page, report):
    report("words", events_of("words")[:1600])
    expect(card(page, "Changed most in 2000-W04").locator("li").first).to_contain_text("cloud")
    assert drawn(card(page, "Words held"))["Alert"]["x"] == [885, 1600]
    expect(card(page, "Emerging stories")).to_contain_text("solar eclipse")


def test_experts_shows_its_areas(page, report):
    report("experts", events_of("experts"))
    expect(card(page, "Areas")).to_contain_text(f"{MARKUP} astronomy")


def test_recommend_leads_with_visits_beside_both_baselines(page, report):
    events = [event | {"time": 1_600_000_000 + number} for number, event in enumerate(events_of("recommend"))]
    metrics = report("recommend", events)["metrics"]
    first, second = page.locator(".tile").nth(0), page.locator(".tile").nth(1)
    expect(first).to_contain_text(f"Visit hit rate at 20{metrics['visit_hit_rate@20']:.1%}")
    expect(first).to_contain_text(f"Own most bought: {metrics['own_visit_hit_rate@20']:.1%}")
    expect(second).to_contain_text(f"Hit rate at 20{metrics['hit_rate@20']:.1%}")
    traces = drawn(card(page, "Visit hit rate at 20"))
    assert {"Popular (baseline)", "Own most bought (baseline)"} < set(traces)


def test_with_by_the_models_are_pooled(page, report):
    report("stores", events_of("stores") * 20)
    assert drawn(card(page, "Hit rate at 20"))["Popular (baseline)"]["y"][-1] > 0.9


def test_the_report_may_not_overwrite_the_input(project):
    events = project.folder / "events.jsonl"
    events.write_text('{"text": "kept"}\n')
    assert project.cli("evaluate", "words", events, "--report", events, check=False).returncode == 2
    assert events.read_text() == '{"text": "kept"}\n'

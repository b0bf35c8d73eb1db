"""Chromium drives every page of one node. Each test also fails on anything in the browser's console."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tailrace.jobs.announcements import Announcer
from tailrace.jobs.runner import run_job
from tailrace.runtime.config.settings_file import read_settings
from tests.console.streams import MARKUP, PIPELINES, card, drawn, events_of, readings
from tests.support import Project

READ, WRITE = "a-key-that-only-reads", "a-key-that-also-writes"


@pytest.fixture(scope="module")
def node(browser, tmp_path_factory):
    pipelines = PIPELINES | {"fresh": {"kind": "recommend", "model": "popular"}}
    settings = {"pipelines": pipelines, "api_keys": {"read": [READ], "write": [WRITE]}}
    with Project(tmp_path_factory.mktemp("console"), settings).node() as node:
        node.http.headers["Authorization"] = f"Bearer {WRITE}"
        node.wait_ready()
        # An alert from before the first sample would lie off the chart.
        node.wait(lambda: node.http.get("/v1/pipelines/experts/history").json()["times"])
        for name in PIPELINES:
            send(node, name, events_of(name))
        for name in PIPELINES:
            node.wait_status(name, 240, lag=0)
        yield node


def send(node, name, events):
    node.http.post(f"/v1/pipelines/{name}/events", json=events).raise_for_status()


@pytest.fixture
def visit(page, node):
    def go(address, key=WRITE):
        page.add_init_script(f"if (window === top) sessionStorage.setItem('tailrace.key', '{key}')")
        page.goto(f"{node.url}/#/{address}")

    return go


def test_a_node_with_keys_asks_for_one_and_keeps_the_deep_link(page, node, provoked):
    page.goto(f"{node.url}/#/pipelines/words/alerts")
    page.get_by_label("API key").fill("not-a-key-of-this-node")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("This node does not know that key.")
    provoked.append("status of 401")
    page.get_by_label("API key").fill(READ)
    page.keyboard.press("Enter")
    expect(card(page, "Feed")).to_contain_text("cloud")
    page.reload()
    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_label("API key")).to_be_visible()


def test_the_overview_follows_the_stream_without_taking_the_focus(page, node, visit):
    visit("")
    expect(page.locator(".pipelines .badge")).to_have_text(["Running"] * 6)
    expect(card(page, "words").locator(".verdict")).to_have_text("It has no measure of quality, and no baseline.")
    expect(card(page, "fresh").locator(".verdict")).to_have_text("Nothing has been scored yet.")
    button = page.get_by_role("link", name="Try it: recommend")
    button.focus()
    total = node.status("recommend")["events"] + 1
    send(node, "recommend", [{"user": "ada", "item": "red-tent"}])
    expect(card(page, "recommend").locator("dd").first).to_have_text(f"{total:,}")
    expect(button).to_be_focused()
    page.keyboard.press("Enter")
    expect(page).to_have_title("recommend · Try it · Tailrace")


def test_quality_is_drawn_beside_its_baseline_from_before_the_page_opened(page, node, visit):
    def rates():
        return node.http.get("/v1/pipelines/recommend/history").json()["metrics"].get("hit_rate@10", [])

    before = node.wait(lambda: any(found := rates()[-3:]) and len(set(found)) == 1 and found)
    visit("pipelines/recommend?metric=hit_rate@10")
    shown = readings(card(page, "Quality"))
    assert f"{100 * before[-1]:.1f}%" in [each["Hit rate at 10"] for each in shown]
    assert float(shown[-1]["Popular (baseline)"].rstrip("%")) > 0


def test_drift_is_marked_on_the_chart_and_its_subject_stays_text(page, visit):
    visit("pipelines/experts")
    expect(card(page, "Quality").locator(".mark title").first).to_have_text(f"Expertise shift: {MARKUP}")


def test_alerts_are_filtered_by_type_and_lead_to_their_subject(page, visit):
    visit("alerts")
    expect(page.locator(".feed")).to_contain_text(f"{MARKUP} has moved")
    page.get_by_role("link", name="Semantic change · 1").click()
    expect(page.locator(".feed li")).to_have_count(1)
    page.get_by_role("link", name="cloud").click()
    expect(page.get_by_label("Word", exact=True)).to_have_value("cloud")
    expect(page.get_by_label("Period", exact=True)).to_have_value("2000-W04")


def test_a_dead_letter_stays_text_and_only_a_key_that_writes_may_redrive_it(page, node, visit, provoked):
    page.on("dialog", lambda dialog: dialog.accept())
    visit("dead-letters", READ)
    expect(page.get_by_text("No open dead letters")).to_be_visible()
    # Only the model knows that this feature has been a number, so the request is accepted.
    send(node, "predict", [{"id": "odd", "items": MARKUP, "padding": "x" * 600, "last": "the very end"}])
    card(page, "predict").get_by_role("link", name="items").click()
    expect(page.locator(".letters strong")).to_contain_text("items")
    expect(page.locator(".letters pre")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Redrive").click()
    expect(page.get_by_role("alert")).to_have_text("This key may only read.")
    provoked.append("status of 403")
    page.get_by_role("link", name="Whole record").click()
    expect(page.locator("pre.record")).to_contain_text("the very end")


def test_recommend_opens_with_a_list_and_an_item_leads_to_its_like(page, node, visit):
    visit("pipelines/recommend/try")
    items = card(page, "Recommendations").locator(".ranking a")
    expect(items).to_have_count(10)
    page.get_by_label("User").fill("ada")
    page.keyboard.press("Enter")
    expected = node.http.get("/v1/pipelines/recommend/recommendations?user=ada&n=10").json()["items"]
    expect(items).to_have_text(expected)
    items.filter(has_text=MARKUP).click()
    expect(page.get_by_label("Item")).to_have_value(MARKUP)
    similar = node.http.get(f"/v1/pipelines/recommend/similar?item={quote(MARKUP)}&n=10").json()["items"]
    expect(card(page, "Similar items").locator(".ranking a")).to_have_text(similar)


def test_recommend_gives_reasons_for_a_new_visit_and_for_the_current_one(page, node, visit):
    visit("pipelines/recommend/try?user=ada")
    recommendations = card(page, "Recommendations")
    for label, value in (("New visit", "new"), ("Current visit", "current")):
        recommendations.get_by_role("link", name=label).click()
        expect(recommendations.get_by_role("link", name=label)).to_have_attribute("aria-current", "true")
        expected = node.http.get(f"/v1/pipelines/recommend/recommendations?user=ada&n=10&visit={value}").json()
        expect(recommendations.locator(".ranking a")).to_have_text(expected["items"])
        expect(recommendations.locator(".reason")).to_have_text([re.compile("Had before|Goes with|taste|Popular")] * 10)


def test_predict_answers_for_edited_features_and_shows_the_tuner(page, node, visit):
    visit("pipelines/predict/try")
    features = {"distance_km": 7.5, "items": 2, MARKUP: 10, "vehicle": "van"}
    for name, value in features.items():
        page.get_by_label(name).fill(str(value))
    page.get_by_label("rush_hour").select_option("true")
    page.get_by_role("button", name="Predict").click()
    expected = node.http.post("/v1/pipelines/predict/predict", json=features | {"rush_hour": True}).json()
    expect(page.locator(".answer .value")).to_have_text(f"{expected['prediction']:.3g}")
    page.reload()
    expect(page.get_by_label("distance_km")).to_have_value("7.5")
    expect(card(page, "The tuner's path")).to_contain_text("rests while labels come late")


def test_a_prediction_has_its_interval_its_parts_and_the_features_that_were_not_known(page, node, visit):
    features = {"distance_km": 7.5, "items": 2, "rush_hour": True, MARKUP: 10, f"{MARKUP}vehicle": "van"}
    expected = node.http.post("/v1/pipelines/predict/predict?explain=true", json=features).json()
    visit(f"pipelines/predict/try?features={quote(json.dumps(features), safe='')}")
    answer = card(page, "Prediction")
    expect(answer).to_contain_text(f"Interval: {expected['low']:.3g} to {expected['high']:.3g}")
    expect(answer.locator(".notice")).to_contain_text([f"Unknown to the model: {MARKUP}vehicle", "had them: vehicle"])
    expect(answer.locator(".effects bdi")).to_have_text(
        [name for name, part in expected["contributions"].items() if part]
    )
    expect(card(page, "Feature importance").locator("li").first).to_contain_text("distance_km")


def test_a_challenger_is_promoted_only_with_a_key_that_writes(page, visit, provoked):
    page.on("dialog", lambda dialog: dialog.accept())
    visit("pipelines/predict/try", READ)
    page.get_by_role("button", name="Promote tree").click()
    expect(page.get_by_role("alert")).to_have_text("This key may only read.")
    provoked.append("status of 403")
    page.evaluate("key => sessionStorage.setItem('tailrace.key', key)", WRITE)
    page.get_by_role("button", name="Promote tree").click()
    expect(page.get_by_role("button", name="Promote main")).to_be_visible()
    page.get_by_role("button", name="Promote main").click()
    expect(page.get_by_role("button", name="Promote tree")).to_be_visible()


def test_words_opens_on_the_word_that_changed(page, visit, provoked):
    visit("pipelines/words/try")
    expect(page.get_by_label("Word", exact=True)).to_have_value("cloud")
    expect(page.locator(".periods > div").filter(has_text="2000-W04").locator("a.new").nth(5)).to_be_visible()
    likeness = drawn(card(page, "Neighbours over time"))["To the period before"]["y"]
    assert likeness[3] < likeness[2] / 2
    expect(page.locator(".ranking li").first).to_contain_text("cloudChanged")
    turn = page.locator(".periods > .turn")
    expect(turn).to_contain_text("2000-W04")
    expect(page.locator(".periods > div:not(.turn) a.new")).to_have_count(0)
    expect(page.locator(".evidence")).to_contain_text("More often near")
    expect(page.locator(".evidence q").filter(has_text="cloud")).to_have_count(6)
    story = card(page, "Emerging stories").locator(".stories > li")
    expect(story).to_contain_text("solar eclipse")
    story.get_by_role("link", name="eclipse", exact=True).click()
    expect(page.locator(".evidence q").first).to_contain_text("solar eclipse")
    expect(page.get_by_label("Word", exact=True)).to_be_in_viewport()
    page.get_by_label("Word", exact=True).fill("the")
    page.keyboard.press("Enter")
    expect(page.locator(".periods > div")).to_have_count(5)
    expect(page.locator(".periods a.new, .periods > .turn")).to_have_count(0)
    page.get_by_label("Word", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".empty")).to_contain_text(MARKUP)
    provoked.append("series?word=%3Cscript")


def test_experts_are_searched_profiled_and_browsed(page, visit):
    visit("pipelines/experts/try")
    found = card(page, "Find experts").locator(".ranking a")
    expect(found.first).to_be_visible()
    page.get_by_label("Keywords").fill("computer vision")
    page.keyboard.press("Enter")
    found.filter(has_text=MARKUP).click()
    expect(page.get_by_label("Person")).to_have_value(MARKUP)
    expect(card(page, "Profile")).to_contain_text("computer vision")
    page.locator(".areas strong a").filter(has_text=MARKUP).click()
    expect(page.get_by_label("Areas above")).to_contain_text(MARKUP)
    expect(card(page, "Areas").locator(".ranking li").first).to_be_visible()


def test_a_search_for_experts_explains_itself_and_leaves_people_out(page, visit):
    visit("pipelines/experts/try")
    search = card(page, "Find experts")
    found = search.locator(".ranking a")
    page.get_by_label("Keywords").fill("computer visoin, databases and xylophones")
    page.keyboard.press("Enter")
    expect(search).to_contain_text("Searched for “vision” in place of “visoin”.")
    expect(search).to_contain_text("No publication has these words: xylophones.")
    expect(found).to_have_count(10)
    page.get_by_role("link", name="Show more people").click()
    expect(found.nth(10)).to_be_visible()
    first = found.filter(has_not_text=MARKUP).first.inner_text()
    search.get_by_text("Leave out").click()
    page.get_by_label("Just these people").fill(f"{first.upper()}; Nobody Known")
    search.get_by_role("button", name="Search").click()
    expect(search).to_contain_text(f"Left out as possibly “{first.upper()}”: {first}.")
    expect(search).to_contain_text("Nothing is known of “Nobody Known”")
    expect(found.filter(has_text=first)).to_have_count(0)
    page.get_by_label("Person").fill(first.lower())
    page.keyboard.press("Enter")
    expect(card(page, "Profile").locator("strong")).to_have_text(first)
    expect(card(page, "Profile").get_by_role("heading", name="publications")).to_be_visible()


def test_with_by_a_value_is_offered_and_each_has_its_own_model(page, visit):
    visit("pipelines/stores/try")
    items = card(page, "Recommendations").locator(".ranking a")
    expect(page.get_by_label("Model for store")).to_have_value("north")
    expect(items).to_have_text([re.compile("sledge|skates")] * 2)
    page.get_by_role("link", name=MARKUP).click()
    expect(items).to_have_text(["parasol"])
    page.go_back()
    expect(items).to_have_count(2)


def test_an_empty_pipeline_says_what_to_do_and_opens_at_its_first_event(page, node, visit):
    visit("pipelines/fresh/try")
    expect(page.get_by_text("tailrace send fresh FILE")).to_be_visible()
    send(node, "fresh", [{"user": "ben", "item": "tent"}])
    expect(page.get_by_label("User")).to_have_value("ben")


def test_a_jobs_card_opens_its_report_and_says_when_it_is_overwritten(page, node, visit, tmp_path):
    visit("jobs")
    expect(page.get_by_text("No job has run yet")).to_be_visible()
    settings, table = read_settings(node.project.config), tmp_path / "rows.json"
    # It announces its start, and then gives no sign of life.
    Announcer(settings, "trends", MARKUP, Path("out"), pytest.fail).announce("started")
    expect(card(page, "trends").locator(".badge")).to_have_text("Started")
    table.write_text(json.dumps([{"id": f"c{row}", "age": row, MARKUP: row > 30} for row in range(60)]))
    for _ in range(2):
        result = run_job("rule-list", table, tmp_path / "out", {"target": MARKUP}, settings)
    newer, older = (card(page, "rule-list").nth(number) for number in range(2))
    expect(older).to_contain_text("A later run has overwritten its folder")
    expect(newer).not_to_contain_text("overwritten")
    expect(newer).to_contain_text(result["warnings"][0])
    expect(newer.locator(".best")).to_have_count(len(result["leaders"]))
    expect(newer.get_by_text("(baseline)")).to_have_count(len(result["headline"]["scores"]) - 1)
    older.get_by_role("link", name="Open the report").click()
    report = page.frame_locator("iframe")
    expect(report.locator(".summary")).to_contain_text(MARKUP)
    expect(report.locator(".main-svg").first).to_be_visible()
    assert report.locator("body").evaluate("() => origin") == "null"


def test_a_node_that_goes_away_is_said_to_and_its_figures_stay(page, visit, provoked):
    visit("")
    expect(card(page, "words")).to_be_visible()
    page.context.set_offline(True)
    expect(page.get_by_text("The node does not answer.")).to_be_visible()
    expect(card(page, "words")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("The node does not answer.")).to_be_hidden()
    provoked.append("ERR_INTERNET_DISCONNECTED")


def test_every_page_fits_a_phone_in_the_dark(page, visit):
    page.set_viewport_size({"width": 360, "height": 740})
    visit("")
    page.get_by_label("Switch between light and dark").click()
    tabs = [f"pipelines/{name}{tab}" for name in PIPELINES for tab in ("", "/try")]
    for address in ["alerts", "dead-letters", "jobs", "pipelines/nobody", *tabs, ""]:
        title = page.title()
        page.evaluate("address => location.hash = `#/${address}`", address)
        expect(page).not_to_have_title(title)
        expect(page.locator(".loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, address
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 19, 23)")
    page.get_by_label("Switch between light and dark").click()


def test_the_job_that_gave_no_sign_of_life_is_lost(page, node, visit):
    if not node.http.get("/v1/jobs").json()["jobs"]:
        Announcer(read_settings(node.project.config), "trends", "in", Path("out"), pytest.fail).announce("started")
    visit("jobs")
    expect(card(page, "trends").locator(".badge")).to_have_text("Lost")


def test_pages_need_no_key_but_their_data_does(node):
    def without_key(path, **headers):
        return node.http.get(path, headers={"Authorization": "", **headers})

    policy = without_key("/").headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy
    etag = without_key("/console/main.js").headers["etag"]
    assert without_key("/console/main.js", **{"If-None-Match": etag}).status_code == 304
    assert without_key("/console/..%2Froutes.py").status_code == 404
    assert [without_key(f"/v1/pipelines/words/{each}").status_code for each in ("history", "examples")] == [401, 401]


def test_an_erased_user_is_no_longer_offered(node):
    def offered():
        return node.http.get("/v1/pipelines/stores/examples?by=north").json()["users"]

    send(node, "stores", [{"store": "north", "user": "leaver", "item": "sledge"}])
    node.wait(lambda: "leaver" in offered())
    node.http.delete("/v1/pipelines/stores/users/leaver?by=north").raise_for_status()
    node.wait_status("stores", lag=0)
    assert offered() == ["ada"]

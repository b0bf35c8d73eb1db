"""The kinds' own pages: an answer belongs to the inputs beside it, edits last, and a click shows what it changed."""

import json
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.console.streams import MARKUP, PIPELINES, card, drawn, events_of
from tests.predict.harness import rare
from tests.support import Project

PHONE = {"width": 380, "height": 700}
LINEAR = {"kind": "predict", "target": "y", "model": "linear"}
SETTINGS = {
    "shop": {"kind": "recommend", "model": "popular", "challengers": {"other": {"model": "popular", "traffic": 0.5}}},
    "sales": LINEAR | {"task": "regression", "by": "store", "interval": 0.9, "challengers": {"rival": "linear"}},
    "fraud": LINEAR | {"task": "classification"},
    "words": PIPELINES["words"],
    "experts": PIPELINES["experts"],
}
SHOWN = {"user": "ada", "list_id": "other"}
EVENTS = {
    "shop": [
        *events_of("recommend"),
        SHOWN | {"action": "impression", "items": ["red-tent", "red-stove"]},
        SHOWN | {"action": "click", "item": "red-tent"},
    ],
    "sales": [
        {"store": store, "price": number % 7, "shelf": "top", "y": base + number % 7}
        for number in range(100)
        for store, base in (("north", 10), (MARKUP, 50))
    ],
    "fraud": [*rare(600, ("fine", MARKUP))],
    "words": events_of("words"),
    "experts": events_of("experts"),
}


@pytest.fixture(scope="module")
def node(browser, tmp_path_factory):
    with Project(tmp_path_factory.mktemp("kinds"), {"pipelines": SETTINGS}).node() as node:
        node.wait_ready()
        for name, events in EVENTS.items():
            node.http.post(f"/v1/pipelines/{name}/events", json=events).raise_for_status()
        for name, events in EVENTS.items():
            node.wait_status(name, 240, lag=0, events=len(events))
        yield node


@pytest.fixture
def visit(page, node):
    return lambda name, query="": page.goto(f"{node.url}/#/pipelines/{name}/try?{query}")


@pytest.mark.parametrize(
    ("name", "query", "title", "box", "text", "answer"),
    [
        ("shop", "user=ada", "Recommendations", "User", "ben", ".ranking"),
        ("sales", "by=north", "Prediction", "price", "99", ".answer"),
        ("words", "word=cloud", "Neighbours over time", "Word", "the", ".periods"),
        ("experts", "", "Find experts", "Keywords, or a title and abstract", "transits", ".ranking"),
    ],
)
def test_an_answer_is_never_beside_other_inputs(page, visit, provoked, name, query, title, box, text, answer):
    visit(name, query)
    shown, held = card(page, title).locator(answer), []
    expect(shown).to_be_visible()
    page.route("**/v1/pipelines/*/*", lambda route: held.append(route))
    page.get_by_label(box, exact=True).fill(text)
    expect(shown).to_be_hidden()
    page.keyboard.press("Enter")
    # First the node is slow, and then it is away.
    expect(card(page, title).get_by_label("Loading")).to_be_visible()
    expect(shown).to_have_count(0)
    provoked.append("ERR_FAILED")
    page.route("**/v1/pipelines/*/*", lambda route: route.abort())
    for route in held:
        route.abort()
    expect(card(page, title).get_by_role("alert")).to_contain_text("does not answer")
    expect(shown).to_have_count(0)
    page.unroute_all()
    page.go_back()
    expect(shown).to_be_visible()


def test_the_form_of_a_kind_with_no_page_withholds_its_answer_too(page, node, visit):
    about = node.http.get("/console/about.json").json()
    about["kinds"]["recommend"]["page"] = None
    page.route("**/about.json", lambda route: route.fulfill(json=about))
    visit("shop")
    similar = card(page, "Find items like another")
    similar.get_by_label("item", exact=True).fill("nothing")
    page.keyboard.press("Enter")
    expect(similar.locator("pre")).to_contain_text('"known": false')
    similar.get_by_label("n", exact=True).fill("ten")
    expect(similar.locator("pre")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(similar.get_by_role("alert")).to_contain_text("n could not be read as JSON")


def test_an_emptied_feature_outlasts_a_reload_and_back_undoes_the_edit(page, visit):
    visit("sales", "by=north")
    price, answer = page.get_by_label("price"), page.locator(".answer .value")
    first = price.input_value(), answer.inner_text()
    price.fill("")
    page.keyboard.press("Enter")
    expect(card(page, "Prediction")).to_contain_text("recent events had them: price")
    page.reload()
    expect(price).to_have_value("")
    expect(price).to_have_attribute("type", "number")
    page.go_back()
    expect(price).to_have_value(first[0])
    expect(answer).to_have_text(first[1])


def test_another_value_of_by_keeps_the_features_and_promote_names_it(page, node, visit):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    visit("sales", "by=north")
    page.get_by_label("price").fill("3.5")
    page.get_by_role("link", name=MARKUP).click()
    features = {"price": 3.5, "shelf": "top"}
    expected = node.http.post("/v1/pipelines/sales/predict", params={"by": MARKUP}, json=features).json()
    expect(page.locator(".answer .value")).to_have_text(f"{expected['prediction']:.3g}")
    expect(page.get_by_label("price")).to_have_value("3.5")
    page.get_by_role("button", name=f"Promote rival for store {MARKUP}").click()
    expect(page.get_by_text(f"The promotion of rival for store {MARKUP} is recorded.")).to_be_visible()
    assert asked[0].startswith(f"Make rival the live model for store {MARKUP}?")


def test_an_unknown_item_is_said_to_be_unknown(page, visit):
    page.set_viewport_size(PHONE)
    visit("shop", f"item={quote(MARKUP + '?')}")
    similar = card(page, "Similar items")
    expect(similar.locator(".notice")).to_contain_text(f"The model does not know “{MARKUP}?”")
    card(page, "Recommendations").locator(".ranking a").first.click()
    expect(similar.locator(".ranking a").first).to_be_in_viewport()
    expect(similar.locator(".notice")).to_have_count(0)


@pytest.mark.parametrize(
    ("name", "clicks"),
    [
        ("experts", [("Find experts", ".ranking a", "Profile"), ("Profile", ".ranking a", "Areas")]),
        (
            "words",
            [
                ("Changed most, by score", "a", "Neighbours over time"),
                ("Emerging stories", "a", "Neighbours over time"),
            ],
        ),
    ],
)
def test_a_click_brings_what_it_changes_into_view_even_if_that_is_open_already(page, visit, name, clicks):
    page.set_viewport_size(PHONE)
    visit(name)
    for source, link, target in clicks * 2:
        expect(page.locator(".loading")).to_have_count(0)
        card(page, source).locator(link).first.click()
        expect(card(page, target).locator("h2")).to_be_in_viewport()


def test_bad_input_is_answered_in_words(page, node, visit, provoked):
    provoked.append("status of 422")
    visit("shop", "user=%20")
    expect(card(page, "Recommendations").get_by_role("alert")).to_have_text("user: must not be blank")
    visit("fraud", f"features={quote(json.dumps({'a': 1})[:-1])}")
    expect(page.get_by_role("alert")).to_contain_text("The features could not be read as JSON")
    visit("experts", "area=astronomy")
    expect(card(page, "Areas")).to_contain_text("There is no such area")
    page.get_by_role("link", name="All areas").click()
    expect(page.locator(".areas li").first).to_be_visible()
    refusals = [
        node.http.get("/v1/pipelines/experts/areas?parent=astronomy"),
        node.http.delete("/v1/pipelines/shop/users/%20"),
        node.http.post("/v1/pipelines/shop/models/-/promote"),
        node.http.post("/v1/pipelines/shop/rank", json={"items": ["tent", " "]}),
    ]
    assert [each.json()["detail"] for each in refusals] == [
        "parent: expected an area's id, such as 12, or its path, such as 5-12",
        "id: must not be blank",
        "model: a model's name is a letter or digit, and then up to 63 letters, digits, dots, _ or -",
        "items.1: must not be blank",
    ]


def test_calibration_intervals_and_the_experiment_are_shown(page, node, visit):
    tenths = node.http.get("/v1/pipelines/fraud/models?importance=false").json()["calibration"]
    visit("fraud")
    assert drawn(card(page, "Calibration"))["Came true"]["y"] == [each["observed"] for each in tenths]
    held = node.http.get("/v1/pipelines/sales/models?by=north&importance=false").json()["intervals"]["observed"]
    visit("sales", "by=north")
    expect(card(page, "Intervals").locator("dd")).to_have_text(["90.0%", f"{held:.1%}", re.compile("labels")])
    visit("shop")
    expect(card(page, "Experiment").get_by_role("row", name="other")).to_contain_text("50.00%")
    node.wait(lambda: node.status("shop")["metrics"]["click_through_rate(other)"] == 0.5)


def test_the_api_reference_works_with_no_network_beyond_the_node(page, node):
    page.route(lambda url: not url.startswith(node.url), lambda route: route.abort())
    page.goto(f"{node.url}/docs")
    page.locator(".opblock-summary-path[data-path='/v1/pipelines']").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"name": "shop"')

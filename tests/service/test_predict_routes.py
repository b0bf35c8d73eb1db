"""What `predict` answers over HTTP."""

import random

import pytest

from tests.support import Project

READ, WRITE = "a-key-that-only-reads", "a-key-that-also-writes"
LINEAR = {"kind": "predict", "task": "regression", "target": "y", "model": "linear"}
CHALLENGED = LINEAR | {"challengers": {"stump": {"model": {"tree.HoeffdingTreeRegressor": {"max_depth": 1}}}}}
PIPELINES = {"trained": CHALLENGED | {"interval": 0.9}, "young": CHALLENGED, "shops": LINEAR | {"by": "shop"}}


def events(count, level=10):
    draw = random.Random(0)
    for _ in range(count):
        up, down = draw.uniform(-1, 1), draw.uniform(-1, 1)
        yield {"up": up, "down": down, "y": level + 5 * up - down + draw.gauss(0, 0.1)}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    settings = {"pipelines": PIPELINES, "api_keys": {"read": [READ], "write": [WRITE]}}
    shops = [event | {"shop": shop} for shop, level in (("low", 10), ("high", 50)) for event in events(1000, level)]
    with Project(tmp_path_factory.mktemp("predict"), settings).node() as node:
        node.http.headers["authorization"] = f"Bearer {WRITE}"
        node.wait_ready()
        for name, sent in (("trained", [*events(2000)]), ("young", [*events(6)]), ("shops", shops)):
            node.http.post(f"/v1/pipelines/{name}/events", json=sent).raise_for_status()
            node.wait_status(name, lag=0, events=len(sent))
        yield node


def ask(node, body, pipeline="trained", **params):
    headers = {"authorization": f"Bearer {READ}"}
    return node.http.post(f"/v1/pipelines/{pipeline}/predict", json=body, params=params, headers=headers)


@pytest.mark.parametrize("params", [{}, {"model": "stump", "explain": True}])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_an_array_gets_the_answers_that_its_events_get_alone(node, count, params):
    asked = [{"id": f"e{number}", "up": number / 3, "down": 0} for number in range(count)]
    answers = ask(node, asked, **params).json()
    assert answers == [ask(node, event, **params).json() for event in asked]
    assert [answer["id"] for answer in answers] == [event["id"] for event in asked]


def test_an_array_holds_up_to_a_thousand_events(node):
    assert len(ask(node, [{"up": 0}] * 1000).json()) == 1000
    refusal = ask(node, [{"up": 0}] * 1001)
    assert refusal.status_code == 422
    assert "at most 1000" in refusal.json()["detail"]


@pytest.mark.parametrize("bad", [{"up": "far"}, 7])
def test_one_bad_event_refuses_the_array_and_its_place_is_named(node, bad):
    refusal = ask(node, [{"up": 0}, {"up": 0}, bad])
    assert refusal.status_code == 422
    assert refusal.json()["detail"].startswith("item 3 of 3: ")


def test_an_array_goes_to_the_model_that_by_names(node):
    for shop, level in (("low", 10), ("high", 50)):
        answers = ask(node, [{"up": 0, "down": 0}, {"up": 1, "down": 0}], "shops", by=shop).json()
        assert [answer["prediction"] for answer in answers] == pytest.approx([level, level + 5], abs=1)


def test_a_challenger_answers_when_it_is_named(node):
    live, named = (ask(node, {"up": 0.5, "down": 1}, **params).json() for params in ({}, {"model": "stump"}))
    assert (live["model"], named["model"]) == ("main", "stump")
    assert live["prediction"] != named["prediction"]
    assert live["low"] < 11.5 < live["high"]
    missing = ask(node, {"up": 0}, model="stomp")
    assert missing.status_code == 404
    assert "did you mean 'stump'?" in missing.json()["detail"]


def test_explain_gives_each_features_part_largest_first(node):
    event = {"down": 1, "up": 1}
    plain, explained = ask(node, event).json(), ask(node, event, explain=True).json()
    parts = explained.pop("contributions")
    assert list(parts) == ["up", "down"]
    assert parts == pytest.approx({"up": 5, "down": -1}, abs=0.3)
    assert plain.pop("contributions", None) is None
    assert plain == explained


def test_options_in_the_body_are_features_and_are_named_as_unknown(node):
    answer = ask(node, {"up": 1, "model": "stump", "explain": True}).json()
    assert (answer["model"], answer.get("contributions")) == ("main", None)
    assert (answer["unknown_features"], answer["missing_features"]) == (["model", "explain"], ["down"])


def test_models_gives_importance_unless_told_not_to(node):
    whole, cheap = (node.http.get(f"/v1/pipelines/trained/models{query}").json() for query in ("", "?importance=false"))
    assert whole["importance"] == pytest.approx({"up": 5 / 6, "down": 1 / 6}, abs=0.05)
    assert cheap == whole | {"importance": {}}


def test_promoting_a_model_with_few_scores_warns_and_is_carried_out(node):
    answer = node.http.post("/v1/pipelines/young/models/stump/promote")
    warning = "stump has been scored on 5 labels, so it may be worse."
    assert (answer.status_code, answer.json()) == (202, {"accepted": 1, "warning": warning})
    (alert,) = node.wait(lambda: node.http.get("/v1/alerts?pipeline=young").json()["alerts"])
    assert alert["type"] == "promoted"
    assert alert["message"].endswith(warning)
    node.wait(lambda: ask(node, {"up": 0}, "young").json()["model"] == "stump")


def test_promoting_a_model_with_many_scores_does_not_warn(node):
    for name in ("stump", "main"):
        answer = node.http.post(f"/v1/pipelines/trained/models/{name}/promote")
        assert (answer.status_code, answer.json()) == (202, {"accepted": 1})
        node.wait(lambda name=name: ask(node, {"up": 0}).json()["model"] == name)

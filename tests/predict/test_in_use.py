"""Computed features, answers, challengers and types, as a running pipeline meets them."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import base

from tailrace.core.errors import BadQuery, InvalidEvent, NotFound, SettingsError
from tailrace.kinds.predict import answers
from tailrace.runtime.config.settings_file import parse_settings
from tests.predict.harness import LINEAR, Driven, plane, rare
from tests.support import Feed


class Spy(base.Regressor):
    """A model of the user's own, which shows what it is asked."""

    seen = None

    def predict_one(self, x):
        Spy.seen = x
        return sum(value for value in x.values() if not isinstance(value, str))

    def learn_one(self, x, y):
        pass


def squared(x):
    return x | {"square": x["a"] ** 2}


def weekend(fields, time):
    return {"weekend": time.weekday() > 4, "shop_is_north": fields.get("shop") == "north"}


SPY = f"{__name__}:Spy"
WINDOW = {"of": "y", "by": "shop", "over": "1h"}


def test_computed_features_reach_a_users_model_and_queries_from_what_was_known():
    driven = Driven(model=SPY, ignore=["shop"], features={"windows": [WINDOW], "functions": f"{__name__}:weekend"})
    driven.send({"id": 1, "a": 1, "shop": "north", "time": 0})
    driven.send({"id": 2, "a": 1, "shop": "north", "time": 60_000}, seconds=60)
    assert Spy.seen["y.count_1h_by_shop"] == 0
    driven.send({"id": 1, "y": 8}, seconds=120)
    driven.ask(a=1, shop="north")
    assert Spy.seen == {
        "a": 1,
        "time.hour": 2 / 60,
        "time.weekday": 3,
        "y.mean_1h_by_shop": 8,
        "y.count_1h_by_shop": 1,
        "weekend": False,
        "shop_is_north": True,
    }
    driven.restored().ask(a=1, shop="north", time="1970-01-03T00:00:00Z")
    assert (Spy.seen["y.count_1h_by_shop"], Spy.seen["weekend"]) == (0, True)


def test_without_features_a_users_model_sees_the_event_as_it_is():
    event = {"a": 1, "note": "this is a sentence of some length"}
    Driven(model=SPY).send(event | {"y": 1, "time": 0})
    assert Spy.seen == event


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(0, 5000)), min_size=2, max_size=40), st.data())
def test_no_prediction_depends_on_a_later_record_or_on_its_own_label(steps, data):
    cut = data.draw(st.integers(0, len(steps) - 1))
    runs = [Driven(model="linear", features={"windows": [WINDOW, {"of": "a", "over": "1h"}]}) for _ in range(2)]
    for index, (is_label, key, seconds) in enumerate(steps[: cut + 1]):
        for driven, twist in zip(runs, (0, 99 * (index == cut)), strict=True):
            fields = {"a": key, "shop": key % 2, "time": 0} | ({"id": key} if key % 3 else {"y": index + twist})
            driven.send({"id": key, "y": index + twist} if is_label else fields, seconds=seconds)
    assert runs[0].predictions == runs[1].predictions


def test_features_ignore_and_types_change_without_a_reset():
    base = {"kind": "predict", "task": "regression", "target": "y"}
    changes = {"ignore": ["b"], "types": {"a": "number"}, "features": {"windows": [WINDOW]}, "interval": 0.9}
    assert Feed(base | changes).pipeline.model_settings.conflicts(Feed(base).pipeline.model_settings) == []
    driven = Driven().send_all(event | {"a": "oops", "shop": 1} for event in plane(700))
    driven.change(**changes)
    driven.send_all(event | {"shop": 1} for event in plane(2500))
    assert driven.recent("rmse") < 1.3
    assert driven.alerts_of("feature_drift") == []
    assert driven.restored().digest == driven.digest


@pytest.mark.parametrize("first", ["1.5", "", "N/A"])
@pytest.mark.parametrize("model", [None, "linear"])
def test_a_first_value_in_quotes_does_not_make_a_number_text(first, model):
    driven = Driven(model=model).send_all([{"a": first, "b": 0, "y": 10}, *plane(1500)])
    assert driven.recent("rmse") < 0.7
    assert driven.ask(a="1.5", b=0).prediction == driven.ask(a=1.5, b=0).prediction


def test_codes_that_look_like_numbers_stay_text_once_they_are_established():
    driven = Driven(model="linear").send_all({"zip": str(90_000 + index % 7), "y": 1} for index in range(100))
    with pytest.raises(InvalidEvent, match="`types` can change that"):
        driven.send({"zip": 90_001, "y": 1})


@pytest.mark.parametrize(("limit", "rejected"), [(50, 1), (50_000, 0)])
def test_the_caps_on_features_follow_the_nodes_limit(limit, rejected, tmp_path):
    pipeline = {"kind": "predict", "task": "regression", "target": "y", "model": "linear"}
    kind = parse_settings({"limits": {"features": limit}, "pipelines": {"p": pipeline}}, tmp_path).pipelines["p"].kind
    [event] = kind.parse_batch([{"at": [1.0] * min(limit + 1, 30_000), "y": 1}], "events")
    assert (event is None) == rejected
    if event is not None:
        (model := kind.build()).learn_one(event, 0, False)
        assert model.counts()["forgotten_features"] == 0


def test_an_answer_names_what_it_did_not_know_or_get():
    driven = Driven(model="linear").send_all(plane(100))
    wrapped, whole = driven.ask(features={"a": 1, "b": 2}), driven.ask(a=1, b=2)
    assert (wrapped.unknown_features, wrapped.missing_features) == (["features.a", "features.b"], ["a", "b"])
    assert (driven.ask().missing_features, whole.unknown_features, whole.missing_features) == (["a", "b"], [], [])


@pytest.mark.parametrize("model", [None, "linear", LINEAR])
def test_an_explanation_gives_each_features_part(model):
    driven = Driven(model=model).send_all(event | {"noise": index % 5} for index, event in enumerate(plane(2000)))
    before = driven.digest
    parts = driven.ask({"explain": True}, a=1, b=1, noise=4).contributions
    assert [parts["a"], parts["b"], parts.get("noise", 0)] == pytest.approx([3, -1, 0], abs=0.4)
    importance = driven.model.models(answers.ModelsParams()).importance
    assert list(importance)[:2] == ["a", "b"]
    assert sum(importance.values()) == pytest.approx(1)
    assert driven.digest == before


def test_a_new_challenger_warms_up_and_promoting_it_unscored_warns():
    driven = Driven(model={"dummy.StatisticRegressor": {"statistic": "stats.Mean"}})
    driven.send_all(plane(1500)).change(challengers={"line": "linear"})
    assert driven.ask({"model": "line"}, a=1, b=0).prediction == pytest.approx(13, abs=0.3)
    with pytest.raises(NotFound, match="line"):
        driven.ask({"model": "lines"})
    assert "scored on no labels" in driven.model.promote(answers.PromoteParams(model="line"))["warning"]
    driven.promote("line")
    assert "Warning" in driven.alerts_of("promoted")[0].message
    assert driven.model.promote(answers.PromoteParams(model="main")) == {"promote": "main"}


@pytest.mark.parametrize(("rate", "promoted"), [(0.2, ["rival"]), (0.011, []), (0.005, [])])
def test_only_a_significant_lead_is_promoted_by_itself(rate, promoted):
    driven = Driven(model={"linear": {"lr": rate}}, challengers={"rival": "linear"}, auto_promote=True)
    driven.send_all(plane(6000))
    assert [alert.subject for alert in driven.alerts_of("promoted")] == promoted
    assert driven.predictions[-1]["model"] == (promoted or ["main"])[0]


def test_a_function_can_be_a_step():
    driven = Driven(model=[{"compose.FuncTransformer": f"{__name__}:squared"}, *LINEAR])
    assert driven.send_all(event | {"y": event["a"] ** 2} for event in plane(2000)).restored().recent("rmse") < 0.1
    with pytest.raises(SettingsError, match=r"package\.module:function"):
        Driven(model=[{"compose.FuncTransformer": {"func": "abs"}}, *LINEAR])


@pytest.mark.parametrize("how", [{"cls": "stats.Mean", "period": "10s"}, ["stats.Mean", 10]])
def test_rivers_time_rolling_gets_the_events_time(how):
    driven = Driven(model=[{"feature_extraction.TargetAgg": {"by": "a", "how": {"utils.TimeRolling": how}}}, SPY])
    for second in range(30):
        driven.send({"a": 1, "y": second}, seconds=second)
    assert driven.restored().ask(a=1).prediction == pytest.approx(24.5)


def test_text_that_a_tree_refuses_gets_the_trees_own_remedy():
    with pytest.raises(InvalidEvent, match="nominal_attributes"):
        Driven(task="classification", model="tree.HoeffdingTreeClassifier").send({"c": "b", "x": 0.5, "y": "hi"})


@pytest.mark.parametrize("scored", [0, 200])
def test_a_challenger_that_cannot_take_the_events_cannot_go_live(scored):
    events = [event | {"city": "Oslo"} for event in plane(50 + scored)]
    driven = Driven(model="linear").send_all(events[:50])
    driven.change(challengers={"tree": {"model": "tree.HoeffdingTreeRegressor"}})
    with pytest.raises(BadQuery, match="tree cannot go live"):
        driven.send_all(events[50:]).promote("tree")


def test_importance_gives_little_to_noise_when_a_class_is_rare():
    draw = random.Random(0)
    events = [event | {"noise": draw.random(), "shop": draw.choice("abcdef")} for event in rare(4000)]
    assert Driven(task="classification").send_all(events).model.models(answers.ModelsParams()).importance["x"] > 0.5

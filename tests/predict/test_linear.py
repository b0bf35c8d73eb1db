import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import datasets, linear_model, optim, preprocessing

from tailrace.core.errors import SettingsError
from tailrace.sdk.testing.batches import compare_cut
from tests.predict.harness import LINEAR, Driven, plane, rare, split
from tests.support import Feed


def published(events, **given):
    feed = Feed({"kind": "predict", "task": "regression", "target": "y", "model": "linear"} | given)
    feed.send(*events)
    return feed.predictions


@pytest.mark.parametrize("options", [{}, {"lr": 0.03, "intercept_lr": 0.1, "l2": 0.01}])
def test_it_agrees_with_rivers_scaler_and_linear_regression(options):
    draw, events = random.Random(1), []
    for event in plane(3000, centre=1000.0):
        extras = {"late": draw.randrange(5)} if len(events) > 1500 else {}
        events.append({name: value for name, value in event.items() if name != "b" or draw.random() < 0.99} | extras)
    rates = {"lr": 0.01, "intercept_lr": 0.01, "l2": 0.0} | options
    river = preprocessing.StandardScaler() | linear_model.LinearRegression(optim.SGD(rates.pop("lr")), **rates)
    expected = []
    for x, y in split(events):
        expected.append(river.predict_one(x))
        river.learn_one(x, y)
    ours = [each["prediction"] for each in published(events, model={"linear": options})]
    assert ours[1:] == pytest.approx(expected[1:], abs=1e-9, rel=0)


def test_it_agrees_with_rivers_logistic_regression():
    stream = list(datasets.Phishing())
    river, expected = preprocessing.StandardScaler() | linear_model.LogisticRegression(), []
    for x, y in stream:
        expected.append(river.predict_proba_one(x)[True])
        river.learn_one(x, y)
    ours = published([x | {"y": y} for x, y in stream], task="classification")
    assert [each["probabilities"]["true"] for each in ours[20:]] == pytest.approx(expected[20:], abs=1e-9, rel=0)


def test_it_learns_categories_words_and_several_classes():
    draw, events = random.Random(0), []
    for _ in range(3000):
        word, urgent = draw.choice(["refund", "broken", "thanks"]), draw.random() < 0.3
        note = f"hello there, {word} is what i wrote on day {draw.randrange(300)}"
        events.append({"note": note, "tier": "gold" if urgent else "plain", "y": "first" if urgent else word})
    assert Driven(task="classification", model="linear", tune=True).send_all(events).recent("accuracy") > 0.99


def test_ids_that_never_recur_do_not_crowd_out_a_new_feature():
    events = [event | {"order": f"o{index}"} for index, event in enumerate(plane(3000))]
    events[1500:] = [{"c": event.pop("a")} | event for event in events[1500:]]
    driven = Driven(model={"linear": {"max_terms": 50}}).send_all(events)
    assert driven.recent("rmse") < 0.6
    assert len(driven.model.state()["lineup"]["contenders"]["main"]["predictor"]["vocabulary"]["slots"]) <= 50


@pytest.mark.parametrize("delay", [0, 300])
def test_tuning_mends_a_rate_at_which_the_plain_model_diverges(delay):
    events = [{f"a{copy}": event["a"] for copy in range(150)} | {"y": event["y"]} for event in plane(4000)]
    plain, tuned = Driven(model="linear"), Driven(model="linear", tune=True)
    for driven in (plain, tuned):
        for index, (x, _) in enumerate(split(events)):
            driven.send(x | {"id": index})
            driven.send({"id": index - delay, "y": events[index - delay]["y"]} if index >= delay else x | {"y": None})
    assert plain.counts["model_restarts"] > 0
    assert "model_restarts" not in tuned.counts
    assert tuned.recent("rmse") < 1.35  # The noise, and `b`, which it is not given, make 1.12. The mean gets 3.2.
    assert tuned.restored().digest == tuned.digest


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"model": {"linear": {"rate": 1}}}, "model.linear: .*'rate'"),
        ({"model": {"linear": {"lr": -1}}}, "model.linear.lr: .*greater than 0"),
        ({"model": "linear", "tune": {"depth": {"low": 1, "high": 2}}}, "no setting 'depth'"),
        ({"model": ["preprocessing.StandardScaler", "linear"]}, "cannot be a step"),
    ],
)
def test_bad_options_are_refused_by_name(given, words):
    with pytest.raises(SettingsError, match=words):
        Driven(**given)


def eventful(seed, classify):
    """A stream with drift, a spike that makes models diverge, new features and classes, late labels and bad records."""
    draw, events = random.Random(seed), []
    for index, event in enumerate([*plane(900, seed), *plane(500, seed, slope=-9.0, centre=4.0)]):
        if classify:
            event["y"] = "rare" if index > 700 and draw.random() < 0.02 else event["y"] > 10
        oddities = [{"a": 1e9}, {"b": "text"}, {"b": "2.5"}, {"b": None}, {f"tag{index}": "x"}, {"id": index % 3}]
        event |= draw.choice(oddities) if draw.random() < 0.015 else {"site": f"s{index}"} if 300 < index < 400 else {}
        events.append(event | {"time": 1_700_000_000 + index})
    events[100:100] = [{"id": "late", "a": 1, "b": 1}, *events[:30], {"id": "late", "y": events[0]["y"]}]
    return events


@settings(max_examples=12, deadline=None)
@given(
    st.integers(0, 1000),
    st.lists(st.integers(1, 700), min_size=1, max_size=4),
    st.sampled_from([{}, {"tune": True}, {"model": {"linear": {"lr": 0.3, "max_terms": 20}}}, {"model": LINEAR}]),
    st.booleans(),
)
def test_runs_give_what_single_events_give(seed, sizes, recipe, classify):
    classify = classify and recipe.get("model") != LINEAR
    pipeline = {"kind": "predict", "target": "y", "task": "classification" if classify else "regression"}
    compare_cut(pipeline | {"model": "linear"} | recipe, eventful(seed, classify), sizes)


def test_one_wild_value_does_not_mute_a_feature_of_the_tuned_model():
    events = list(plane(4000))
    events[1000]["a"] = 999_999
    assert Driven(model="linear", tune=True).send_all(events).recent("rmse") < 0.55


def test_tuning_costs_a_rare_class_little():
    noise = random.Random(0)
    events = [event | {f"z{n}": noise.gauss(0, 1) for n in range(8)} for event in rare(12_000)]
    plain, tuned = (Driven(task="classification", model="linear", tune=tune).send_all(events) for tune in (False, True))
    assert tuned.model.metrics()["log_loss"].value < 1.02 * plain.model.metrics()["log_loss"].value


def test_the_rates_are_tuned_beside_another_setting_unless_they_are_given():
    tune = {"l2": {"low": 0, "high": 0.1}}
    assert Driven(model="linear", tune=tune).model.tuned().keys() == {"lr", "intercept_lr", "l2"}
    assert Driven(model={"linear": {"lr": 0.1}}, tune=tune).model.tuned().keys() == {"intercept_lr", "l2"}

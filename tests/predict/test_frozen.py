"""A challenger that stops learning, the watched features, and how sure the model proved to be."""

import pytest

from tailrace.core.errors import SettingsError
from tailrace.runtime.engine.report import values
from tailrace.sdk.testing import Feed
from tests.predict.harness import plane, rare

PLANE = {"kind": "predict", "task": "regression", "target": "y"}


def test_a_frozen_challenger_is_the_live_model_as_it_was_even_across_a_restore():
    def answer(model):
        return feed.query("predict", options={"model": model}, a=1.0, b=0.5) | {"model": None}

    feed = Feed(
        PLANE | {"model": "linear", "interval": 0.9, "challengers": {"old": {"model": "linear", "freeze_after": 300}}}
    )
    events = [*plane(300), *plane(600, seed=1, slope=-3.0)]
    feed.send(*events[:200])
    feed.restore(feed.snapshot())
    feed.send(*events[200:300])
    then = answer("main")
    feed.restore(feed.snapshot())
    feed.send(*events[300:])
    assert answer("old") == then != answer("main")
    assert feed.metrics()["frozen_mae"] > 2 * feed.metrics()["mae"]


def test_only_one_challenger_may_freeze():
    with pytest.raises(SettingsError, match="only one may have `freeze_after`, but a and b both do"):
        Feed(PLANE | {"challengers": {"a": {"freeze_after": 1}, "b": {"freeze_after": 2}}})


def test_watched_features_have_about_the_importance_that_a_query_gives():
    feed = Feed(PLANE | {"watch": ["a", "absent"]})
    feed.send(*plane(600))
    window = values(feed.models.report().window)
    assert window["importance(a)"] == pytest.approx(feed.query("models")["importance"]["a"], abs=0.1)
    assert window["importance(absent)"] == 0
    assert "importance(b)" not in window


@pytest.mark.parametrize("classes", [("fine", "fraud"), ("fraud", "fine")])
@pytest.mark.parametrize("rare_first", [True, False])
def test_the_tenths_of_probability_add_up_to_the_calibration_error(classes, rare_first):
    feed, events = Feed(PLANE | {"task": "classification", "model": "linear"}), list(rare(1500, classes))
    feed.send(next(each for each in events if each["y"] == classes[rare_first]), *events)
    answer = feed.query("models")
    tenths = answer["calibration"]
    gap = sum(each["labels"] * abs(each["predicted"] - each["observed"]) for each in tenths) / 1000
    assert gap == pytest.approx(answer["models"][0]["window_metrics"]["calibration_error"])
    positives = sum(each["y"] == answer["positive"] for each in events[-1000:])
    assert sum(each["labels"] * each["observed"] for each in tenths) == pytest.approx(positives)

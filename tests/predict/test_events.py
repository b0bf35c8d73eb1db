import math

import pytest

from tailrace.core.errors import BadQuery, InvalidEvent
from tests.predict.harness import LINEAR, LOGISTIC, Driven, plane


def features(event, **settings):
    return Driven(model=LINEAR, **settings).kind.parse(event | {"y": 1}, "events").features


def test_objects_and_lists_are_flattened_and_null_is_missing():
    event = {"id": 1, "user": {"age": 30, "name": "Ada"}, "at": [1.5, 2], "tags": ["new"], "gap": None, "on": True}
    expected = {"user.age": 30, "at.0": 1.5, "at.1": 2, "tags.new": True, "on": True}
    assert features(event, ignore=["user.name"]) == expected


def test_a_type_can_be_fixed():
    types = {"zip": "category", "size": "number", "items": "category"}
    assert features({"zip": 90210, "size": "1.5", "items": [7]}, types=types) == {
        "zip": "90210",
        "size": 1.5,
        "items.7": True,
    }


def test_the_target_may_be_nested():
    event = Driven(target="order.total").kind.parse({"order": {"total": 5, "lines": 2}}, "events")
    assert (event.target, event.features) == (5, {"order.lines": 2})


@pytest.mark.parametrize(
    ("event", "field"),
    [
        ({"a": math.nan, "y": 1}, "a"),
        ({"a": {"b": [math.inf]}, "y": 1}, "a.b.0"),
        ({"a": 10**400, "y": 1}, "a"),
        ({"a": 1, "y": "many"}, "y"),
        ({"a": 1, "y": True}, "y"),
        ({"a": 1, "y": 1e300}, "y"),
        ({"a": 1}, "y"),
        ({"new": 1, "b": "text", "y": 1}, "b"),
        ({"new": 1, "b": True, "id": 1}, "b"),
        ({"a": 1, "city": "Oslo", "y": 1}, "city"),
        ({"a": [0] * 10_001, "y": 1}, "a.10000"),
    ],
)
def test_a_bad_event_is_refused_by_name_before_anything_changes(event, field):
    driven = Driven(model=LINEAR).send_all(plane(20))
    before = driven.digest
    with pytest.raises(InvalidEvent) as refusal:
        driven.send(event)
    assert refusal.value.field == field
    assert driven.digest == before


def test_there_is_no_prediction_before_the_first_label_and_it_is_not_scored():
    for settings in ({}, {"model": "tree.HoeffdingTreeClassifier"}):
        driven = Driven(task="classification", **settings).send_all([{"a": 1, "y": "rain"}] * 3)
        assert [made["prediction"] for made in driven.predictions] == [None, "rain", "rain"]
        assert driven.model.metrics()["accuracy"][:2] == (2, 2)


def test_a_class_is_the_same_however_it_is_spelled():
    driven = Driven(task="classification").send_all({"a": 1, "y": y} for y in (1, "1", 1.0, "1.0", True, "true", "01"))
    answer = driven.ask(a=1)
    assert list(answer.probabilities) == ["1", "true", "01"]
    assert repr(answer.prediction) in ("1", "True", "'01'")


@pytest.mark.parametrize(
    ("settings", "words"), [({"model": LOGISTIC}, "only two"), ({"max_classes": 2}, "max_classes")]
)
def test_a_class_too_many_is_refused(settings, words):
    driven = Driven(task="classification", **settings).send_all([{"a": 1, "y": "no"}, {"a": 2, "y": "yes"}])
    with pytest.raises(InvalidEvent, match=words):
        driven.send({"a": 3, "y": "maybe"})


def test_the_table_of_types_is_capped():
    driven = Driven(model=LINEAR, max_features=20).send_all({f"f{index}": 1, "y": 1} for index in range(100))
    assert driven.model.sizes()["features"] <= 20
    assert driven.model.sizes()["features"] + driven.counts["forgotten_features"] == 100


@pytest.mark.parametrize("model", [None, LINEAR])
def test_a_query_gives_what_would_be_published_and_changes_nothing(model):
    driven = Driven(model=model).send_all(plane(50))
    before = driven.digest, repr(driven.model.state())
    answer = driven.ask(a=1, b=2, unseen=3)
    with pytest.raises(BadQuery, match="a: expected a number"):
        driven.ask(a="one")
    assert (driven.digest, repr(driven.model.state())) == before
    assert answer.prediction == driven.send({"a": 1, "b": 2, "y": 0})["prediction"]

import itertools
import json

from river import base

from tailrace.core.records import Record
from tailrace.kinds.predict.scene import SCENE
from tests.predict.harness import LINEAR
from tests.support import WRITTEN, Feed

SALES = {"kind": "predict", "task": "regression", "target": "sales", "model": LINEAR}


def test_a_label_on_another_topic_finds_its_model_without_the_by_field():
    feed = Feed(SALES | {"by": "shop", "labels": {"topic": "tills", "fields": {"id": "order.no", "target": "sum"}}})
    feed.send({"id": 1, "shop": "north", "price": 2}, {"id": 2, "shop": "south", "price": 2})
    feed.process([Record("tills", 0, 0, WRITTEN, None, json.dumps({"order": {"no": "2"}, "sum": 9}).encode())])
    assert feed.dead_letters == []
    assert feed.query("predict", by="north", price=2)["prediction"] is None
    assert feed.query("predict", by="south", price=2)["prediction"] > 0


def test_a_promotion_goes_through_the_journal_and_holds_for_one_by_value():
    feed = Feed(SALES | {"by": "shop", "challengers": {"tree": "tree.HoeffdingTreeRegressor"}})
    events = [{"shop": shop, "price": 2, "sales": 5} for shop in ("north", "south")]
    feed.send(*events)
    feed.command("promote", by="south", model="tree")
    assert [made["model"] for made in feed.send(*events)] == ["main", "tree"]
    assert len(feed.steps) == 5


def test_a_feature_that_changes_type_is_a_dead_letter():
    feed = Feed(SALES)
    feed.send({"price": 2, "sales": 5}, {"price": "two", "sales": 5})
    assert [letter["reason"] for letter in feed.dead_letters] == [
        "price: expected a number, as in earlier events (`types` can change that), got 'two'"
    ]


def test_the_demos_storm_raises_both_drift_alerts_within_forty_seconds():
    feed, events = Feed(SCENE.settings), SCENE.events()
    feed.send(*itertools.islice(events, SCENE.warm_up))
    assert feed.alerts == []
    feed.send(*itertools.islice(events, 40 * SCENE.per_second))
    assert sorted((alert["type"], alert["subject"]) for alert in feed.alerts) == [
        ("feature_drift", "wind_kmh"),
        ("performance_drift", "minutes"),
    ]


class InPlace(base.Transformer):
    def transform_one(self, x):
        x["price"] /= 100
        return x


def test_a_class_that_changes_its_features_does_not_change_the_journal():
    feed = Feed(SALES | {"model": [f"{__name__}:InPlace", "linear_model.LinearRegression"]})
    feed.send({"price": 1, "sales": 3}, {"price": 2, "sales": 5})
    assert [step.event.features for step in feed.steps] == [{"price": 1}, {"price": 2}]

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.errors import InvalidEvent
from tests.predict.harness import LINEAR, Driven, plane


def waiting(**labels):
    return Driven(model=LINEAR, labels=labels).send_all(plane(1))


@pytest.mark.parametrize(
    ("label", "stream"),
    [({"id": "7", "y": 50}, "labels"), ({"id": 7, "y": 50}, "events"), ({"id": 7, "a": 1, "y": 50}, "events")],
)
def test_a_late_label_scores_the_prediction_that_was_published(label, stream):
    driven = waiting()
    published = driven.send({"id": 7, "a": 1})["prediction"]
    driven.send_all(plane(300))
    before = driven.model.metrics()["mae"]
    assert driven.send(label, stream) is None
    after = driven.model.metrics()["mae"]
    assert (after.total - before.total, after.weight - before.weight) == (pytest.approx(50 - published), 1)


def test_an_early_label_is_held_and_does_not_leak_into_the_prediction():
    early, plain = waiting(), waiting()
    early.send({"id": 1, "y": 99})
    assert early.send({"id": 1, "a": 1}) == plain.send({"id": 1, "a": 1})
    assert early.counts == {"labels": 2, "early_labels": 1, "matched_labels": 1}


def test_the_first_label_stands_and_a_second_is_counted():
    driven = waiting().send_all([{"id": 1, "a": 1}, {"id": 1, "y": 5}, {"id": 1, "y": 6}, {"id": 1, "a": 1, "y": 7}])
    assert driven.counts == {"labels": 2, "matched_labels": 1, "duplicate_labels": 2}


@pytest.mark.parametrize("between", [[], [{"a": 1, "y": None}]])
def test_a_label_later_than_the_wait_has_expired(between):
    driven = waiting(wait="1m")
    driven.send({"id": 1, "a": 1})
    for event in [*between, {"id": 1, "y": 5}]:
        driven.send(event, seconds=61)
    assert driven.counts == {"labels": 1, "expired_predictions": 1, "expired_labels": 1}


def test_a_label_whose_event_never_comes_is_dropped():
    driven = waiting(wait=60).send_all([{"id": 1, "y": 5}])
    for identity in (2, 3, 4):
        driven.send({"id": identity, "a": 1}, seconds=61)
    assert driven.counts == {"labels": 1, "early_labels": 1, "unmatched_labels": 1}


def test_a_label_from_far_ahead_expires_no_other_prediction():
    driven = waiting(wait=60).send_all([{"id": 1, "a": 1}])
    driven.send({"id": 2, "y": 5}, seconds=10**6)
    driven.send({"id": 1, "y": 5}, seconds=1)
    assert driven.counts["matched_labels"] == 1


def test_one_event_from_far_ahead_neither_expires_predictions_nor_keeps_them():
    driven = waiting(wait="2h")
    driven.send({"id": "stray", "a": 1}, seconds=4 * 3600)
    for identity in range(1000):
        driven.send({"id": identity, "a": 1}, seconds=4 * 3600 if identity == 700 else identity)
    for identity in range(500):
        driven.send({"id": identity, "y": 5}, seconds=1000)
    assert driven.counts == {"labels": 501, "matched_labels": 500}
    for _ in range(4):
        driven.send({"a": 1, "y": None}, seconds=3 * 3600)
    assert driven.counts["expired_predictions"] >= 200


def test_many_unmatched_labels_raise_one_alert_for_each_spell():
    driven = waiting()
    for spell, prefix in enumerate(["", "order-", "order-", "", "order-"]):
        for identity in range(spell * 200, spell * 200 + 200):
            driven.send_all([{"id": identity, "a": 1}, {"id": f"{prefix}{identity}", "y": 1}])
    messages = [alert.message for alert in driven.alerts_of("unmatched_labels")]
    assert (
        messages
        == ["100 of the last 100 labels of y found no prediction: 100 have an id that no event has had yet."] * 2
    )


@pytest.mark.parametrize("label", [{"id": 1}, {"y": 1}, {"id": 1, "y": "many"}])
def test_a_bad_label_is_refused(label):
    with pytest.raises(InvalidEvent):
        waiting().send(label, "labels")


def test_the_default_model_does_not_lean_on_a_last_target_that_it_will_not_have():
    driven, events, level = Driven(), list(plane(2500, noise=0.1)), 0.0
    for index, event in enumerate(events):
        level = 0.9 * level + 0.3 * events[-index]["a"]
        event["y"] += level
        driven.send({"id": index, "a": event["a"], "b": event["b"]})
        if index >= 100:
            driven.send({"id": index - 100, "y": events[index - 100]["y"]})
    # The level's spread is 0.69. Trusting a stale level would make the error 0.97.
    assert driven.recent("rmse") < 0.83


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9), st.integers(0, 30)), max_size=60))
def test_every_label_and_prediction_is_accounted_for_within_the_caps(steps):
    driven = Driven(model=LINEAR, labels={"wait": 10, "max_waiting": 3})
    for is_label, identity, seconds in steps:
        driven.send({"id": identity} | ({"y": 1} if is_label else {"a": 1}), seconds=seconds)
    counts, sizes, labels = driven.model.counts(), driven.model.sizes(), sum(step[0] for step in steps)
    settled = sum(counts[f"{fate}_labels"] for fate in ("matched", "duplicate", "expired", "unmatched"))
    given_up = sum(counts[f"{fate}_predictions"] for fate in ("expired", "evicted", "replaced"))
    assert settled + sizes["waiting_labels"] == labels
    assert counts["matched_labels"] + given_up + sizes["waiting_predictions"] == len(steps) - labels
    assert max(sizes["waiting_predictions"], sizes["waiting_labels"], sizes["settled_ids"]) <= 3
    assert driven.restored().digest == driven.digest

import random

import pytest

from tailrace.core.state import digest
from tailrace.learners.drift import ErrorDrift, FeatureDrift
from tests.predict.harness import LINEAR, Driven, plane, stored


def reports(watch, values):
    return [(index, found) for index, value in enumerate(values) if (found := watch.update(value))]


def mixed(count, draw, **changed):
    for index in range(count):
        event = {
            "load": draw.gauss(0, 1),
            "bytes": draw.lognormvariate(0, 2),
            "city": draw.choice(["Oslo", "Lima", "Pune"]),
            "visit": f"v{draw.random()}",
            "hour": index % 24,
            "version": 5,
        }
        yield {
            name: value
            for name, value in (event | {k: make() for k, make in changed.items()}).items()
            if value is not None
        }


def test_each_of_two_changes_is_reported_once():
    draw = random.Random(0)
    found = reports(FeatureDrift(), [{"v": draw.gauss(mean, 0.1)} for mean in (0.8, 0.4, 0.6) for _ in range(1000)])
    assert [index for index, _ in found] == [1199, 2199]


def test_a_steady_stream_with_a_counter_raises_nothing():
    events = [event | {"row": index} for index, event in enumerate(mixed(15_000, random.Random(0)))]
    assert reports(FeatureDrift(), events) == []


def test_a_shift_that_is_certain_but_small_raises_nothing():
    draw = random.Random(0)
    assert reports(FeatureDrift(), [{"v": draw.gauss(0.2 * (index > 3000), 1)} for index in range(20_000)]) == []


def test_a_slow_change_is_reported_once_it_has_added_up():
    draw = random.Random(0)
    found = reports(FeatureDrift(), [{"v": draw.gauss(max(index - 3000, 0) / 5000, 1)} for index in range(9000)])
    assert len(found) == 1


@pytest.mark.parametrize(
    ("feature", "make", "words"),
    [
        ("load", lambda draw: draw.gauss(1, 1), "the mean of load moved from"),
        ("load", lambda draw: draw.gauss(0, 3), "the standard deviation of load"),
        ("load", lambda draw: None, "load is missing from 100% of events, against 0%"),
        ("city", lambda draw: "Baku", "city is 'Baku' in 100% of events, against 0%"),
        ("version", lambda draw: 4, "the mean of version moved from 5 to 4"),
        ("coupon", lambda draw: draw.random(), "coupon is missing from 0% of events, against 100%"),
    ],
)
def test_a_report_names_the_feature_and_says_how_it_moved(feature, make, words):
    draw = random.Random(1)
    [(index, shifts)] = reports(
        FeatureDrift(), [*mixed(1530, draw), *mixed(1500, draw, **{feature: lambda: make(draw)})]
    )
    assert 1530 < index < 2030
    assert shifts[0].feature == feature
    assert words in shifts[0].description


def test_the_cool_down_holds_the_second_report_back():
    events = [{"v": level + index % 3} for level in (0, 10, 20, 20) for index in range(1000)]
    [(first, _), (second, _)] = reports(FeatureDrift(cool_down=1200), events)
    assert second - first >= 1200


def test_errors_that_fall_or_spike_once_raise_nothing():
    draw = random.Random(0)
    errors = [abs(draw.gauss(0, 5 if index < 1500 else 1)) for index in range(9000)]
    errors[6000] = 1e9
    assert reports(ErrorDrift(), errors) == []


@pytest.mark.parametrize("new", [FeatureDrift, ErrorDrift])
def test_a_restored_watch_continues_alike(new):
    draw = random.Random(0)
    events = [*mixed(1400, draw), *mixed(1000, draw, load=lambda: draw.gauss(3, 1))]
    values = events if new is FeatureDrift else [abs(event["load"]) for event in events]
    first, second = new(), new()
    reports(first, values[:1444])
    second.restore(stored(first.state()))
    assert reports(first, values[1444:]) == reports(second, values[1444:]) != []
    assert digest(first.state()) == digest(second.state())


def test_a_new_concept_raises_one_performance_alert_that_says_how_much():
    driven = Driven(model=LINEAR).send_all([*plane(3000), *plane(2000, seed=1, slope=-3)])
    [alert] = driven.alerts
    assert (alert.type, alert.subject) == ("performance_drift", "y")
    assert alert.after > 2 * alert.before
    assert f"rose from {alert.before:.4g} to {alert.after:.4g}" in alert.message


def test_a_performance_alert_names_the_feature_that_shifted():
    driven = Driven(model=LINEAR).send_all([*plane(3000), *plane(1000, seed=1, centre=4, noise=2)])
    [alert] = driven.alerts_of("performance_drift")
    assert "the mean of a moved" in alert.message
    assert alert.details["features"][0]["feature"] == "a"


def test_feature_drift_needs_no_labels():
    events = [
        {"id": index, "a": event["a"], "b": event["b"] if index < 900 else None}
        for index, event in enumerate(plane(1500))
    ]
    [alert] = Driven(model=LINEAR).send_all(events).alerts
    assert (alert.type, alert.subject, alert.before, alert.after) == ("feature_drift", "b", 0, 1)

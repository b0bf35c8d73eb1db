import math
import pickle
import random
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river.drift import PageHinkley

from tailrace.core.state import digest
from tailrace.learners.drift import ErrorDrift, FeatureDrift
from tailrace.learners.drift.alarm import RINGS_FOR, Alarm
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


def named(found):
    return [shift.feature for _, shifts in found for shift in shifts]


def batches(count, sizes):
    start = 0
    for size in cycle(sizes):
        if start >= count:
            return
        yield start, start + size
        start += size


SIZES = st.lists(st.integers(1, 700), min_size=1, max_size=6)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), SIZES, st.lists(st.sampled_from(["rows", "table", "one", "restore"]), min_size=1))
def test_any_cut_of_the_features_gives_the_same_reports_and_state(seed, sizes, ways):
    draw = random.Random(seed)
    rows = [
        {"a": draw.gauss(3 * (i > 1200), 1), "day": i // 700 % 3, "flag": draw.random() < 0.3, "mute": i // 900}
        | ({"late": draw.random()} if i > 2150 else {"gone": 1})
        | ({"city": draw.choice("ab")} if seed % 3 == 0 and i < 950 else {})
        for i in range(3050)
    ]
    single, batched, found = FeatureDrift(muted=["m*"]), FeatureDrift(muted=["m*"]), []
    for (start, end), way in zip(batches(len(rows), sizes), cycle(ways)):
        part, names, table = rows[start:end], None, None
        if way == "restore":
            saved, batched = stored(batched.state()), FeatureDrift(muted=["m*"])
            batched.restore(saved)
        if way != "rows" and "city" not in part[0] and part[0].keys() == part[-1].keys():
            names = sorted(part[0], reverse=draw.random() < 0.2)
            table = np.array([[row[name] for name in names] for row in part], np.float64)
        raised = reports(batched, part) if way == "one" else batched.update_many(part, names, table)
        found += [(start + index, shifts) for index, shifts in raised]
        if table is not None:
            table[:] = -1  # The caller may use its table again.
        if len(part) > 200:
            batched.most_shifted()
    assert found == reports(single, rows) != []
    assert digest(batched.state()) == digest(single.state())


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), SIZES)
def test_any_cut_of_the_errors_gives_the_same_reports_and_state(seed, sizes):
    errors = evenings(random.Random(seed), days=5)[:-17]
    single, batched, found = ErrorDrift(), ErrorDrift(), []
    for start, end in batches(len(errors), sizes):
        found += [(start + index, rise) for index, rise in batched.update_many(errors[start:end])]
        if end - start > 300:
            saved, batched = stored(batched.state()), ErrorDrift()
            batched.restore(saved)
    assert found == reports(single, errors) != []
    assert digest(batched.state()) == digest(single.state())


def test_a_table_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="2 rows of 1 names"):
        FeatureDrift().update_many([{"a": 1}, {"a": 2}], ["a"], np.ones((1, 2)))


def test_muted_features_are_never_named_and_take_no_place():
    rows = [{"a": i // 1000, "tags.x": i // 1000, "z": i // 1500} for i in range(2000)]
    watch = FeatureDrift(max_features=1, muted={"a", "tags.*"})
    assert named(watch.update_many(rows)) == ["z"]
    watch.muted = ["z"]
    assert watch.most_shifted() == []


def test_muting_can_change_and_is_itself_no_drift():
    watch = FeatureDrift(muted=["a"])
    assert watch.update_many([{"a": 1, "b": 1}] * 1500) == []
    watch.muted = ["b"]
    assert watch.update_many([{"a": 1, "b": 2}] * 1500) == []
    assert named(watch.update_many([{"a": 2, "b": 3}] * 500)) == ["a"]


CYCLES = {
    "weekday": lambda i, draw: i // 900 % 7,
    "weekday as text": lambda i, draw: f"day {i // 900 % 7}",
    "long days": lambda i, draw: i // 3100 % 4,
    "hour": lambda i, draw: i // 270 % 24,
    "date": lambda i, draw: f"day {i // 1100}",
    "timestamp": lambda i, draw: 1.7e9 + i + draw.gauss(0, 30),
    "session": lambda i, draw: f"s{(i + draw.randrange(300)) // 20}",
    "day and night": lambda i, draw: draw.gauss(2 * (i % 3000 > 1800), 1),
    "seasons": lambda i, draw: draw.gauss(math.sin(i / 1500), 1),
}


@pytest.mark.parametrize("name", CYCLES)
def test_a_feature_that_cycles_or_rises_is_soon_no_news_until_it_goes_missing(name):
    draw, watch = random.Random(0), FeatureDrift()
    found = watch.update_many([{"v": CYCLES[name](index, draw)} for index in range(40_000)])
    assert len(found) <= 3
    assert all(index < 15_000 for index, _ in found)
    [(index, [shift])] = watch.update_many([{}] * 1000)
    assert index < 500 or name == "session"
    assert "missing from 100%" in shift.description


@pytest.mark.parametrize("at", range(4000, 4900, 200))
def test_a_cycle_hides_no_shift_in_another_feature(at):
    draw = random.Random(at)
    rows = [{"weekday": i // 900 % 7, "v": draw.gauss(i >= at, 1)} for i in range(7000)]
    [_, (index, shifts)] = FeatureDrift().update_many(rows)
    assert at < index < at + 500
    assert [shift.feature for shift in shifts] == ["v"]


def test_each_leap_to_a_new_level_is_news():
    draw = random.Random(0)
    found = FeatureDrift().update_many([{"v": draw.gauss(1.5 * (i // 3000), 1)} for i in range(18_000)])
    assert [index // 500 for index, _ in found] == [6, 12, 18, 24, 30]


@pytest.mark.parametrize("every", [1530, 4000])
def test_each_new_vocabulary_is_reported_once(every):
    draw = random.Random(0)
    rows = [{"shop": f"{i // every}-{draw.randrange(300)}", "id": f"e{i}"} for i in range(4 * every)]
    found = FeatureDrift().update_many(rows)
    assert named(found) == ["shop"] * 3
    assert all(index % every < 400 and "has a new value in" in shifts[0].description for index, shifts in found)


def test_values_from_pandas_and_numpy_count_as_their_plain_equals():
    odd = {
        "time": (pd.Timestamp("1970-01-02"), 86400.0),
        "stamp": (np.datetime64("1970-01-02", "ns"), 86400.0),
        "span": (pd.Timedelta("1min"), 60.0),
        "count": (np.int8(3), 3),
        "share": (np.float32(0.5), 0.5),
        "flag": (np.True_, True),
        "city": (np.str_("Oslo"), "Oslo"),
    }
    gaps = [pd.NA, pd.NaT, np.datetime64("NaT", "ns"), np.float32("nan"), math.nan, None]
    first, second = FeatureDrift(), FeatureDrift()
    rows = [{name: pair[0] for name, pair in odd.items()}] * 1050 + [dict.fromkeys(odd, gap) for gap in gaps] * 70
    equals = [{name: pair[1] for name, pair in odd.items()}] * 1050 + [dict.fromkeys(odd)] * 420
    for part in (slice(1070), slice(1070, None)):
        assert first.update_many(rows[part]) == second.update_many(equals[part])
        assert digest(first.state()) == digest(second.state())
    assert "missing from 100%" in first.most_shifted()[0].description


def test_an_infinity_counts_as_missing():
    rows = [{"v": index % 7 if index < 1000 else np.inf * (-1) ** index} for index in range(1500)]
    [(_, [shift])] = FeatureDrift().update_many(rows)
    assert shift.description == "v is missing from 100% of events, against 0% before"


def evenings(draw, days, scale=1):
    return [abs(draw.gauss(0, scale * (3 if index % 3000 > 2200 else 1))) for index in range(days * 3000)]


def test_errors_that_rise_every_evening_are_soon_no_news_unless_they_go_higher_or_last():
    draw, watch = random.Random(0), ErrorDrift()
    assert len(watch.update_many(evenings(draw, days=20))) == 3
    saved = stored(watch.state())
    assert watch.update_many(evenings(draw, days=1, scale=2))
    watch.restore(saved)
    assert len(watch.update_many([abs(draw.gauss(0, 3)) for _ in range(6000)])) == 1


@pytest.mark.parametrize("size", [200, 1000, 5000])
def test_bursts_that_end_in_their_largest_errors_are_no_news_and_hide_no_rise(size):
    draw, watch = random.Random(0), ErrorDrift()
    errors = [error for _ in range(20_000 // size) for error in sorted(abs(draw.gauss(0, 1)) for _ in range(size))]
    assert watch.update_many(errors) == []
    [(index, rise)] = watch.update_many([3 * error for error in errors])
    assert index < max(size, 1000)
    assert rise.after > 2 * rise.before


def test_errors_from_numpy_count_as_floats_and_gaps_are_skipped():
    errors = np.array(evenings(random.Random(0), days=2)[:-17], np.float32)
    gappy = [each for index, error in enumerate(errors) for each in [error, pd.NA, math.nan][: 1 + index % 3]]
    watches = [ErrorDrift() for _ in range(3)]
    found = [watch.update_many(each) for watch, each in zip(watches, [errors.tolist(), errors, gappy], strict=True)]
    assert found[0] == found[1] != []
    assert [rise for _, rise in found[2]] == [rise for _, rise in found[0]]
    assert digest(watches[0].state()) == digest(watches[1].state())


@pytest.mark.parametrize(("spoil", "words"), [(lambda v: 0.5, "of v moved"), (lambda v: v + 4, "the mean of v")])
def test_a_feature_that_goes_round_is_news_again_when_it_sticks_or_leaves_its_range(spoil, words):
    draw, watch = random.Random(0), FeatureDrift()
    values = [draw.gauss(math.sin(index / 40) + math.sin(index / 900), 0.2) for index in range(20_500)]
    watch.update_many([{"v": value} for value in values[:20_000]])
    [(_, [shift])] = watch.update_many([{"v": spoil(value)} for value in values[20_000:]])
    assert words in shift.description


def test_the_alarm_goes_on_from_rivers_pickled_test():
    river = PageHinkley(min_instances=1, delta=1.0, threshold=7.0, mode="up")
    for score in [0.0] * 40 + [-0.5, 3.0, 4.0]:
        river.update(score)
    alarm = Alarm.load([pickle.dumps(river), 0])
    while not river.drift_detected:
        river.update(2.0)
        assert alarm.update(2.0) == RINGS_FOR * river.drift_detected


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

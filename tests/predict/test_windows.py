import io
import random
import re
import statistics
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.state import digest
from tailrace.kinds.predict.derived import Derived
from tailrace.kinds.predict.feature_settings import FeatureSettings, Stat
from tailrace.learners.features import windows
from tailrace.runtime.storage import snapshot_format

ALL = {"stats": list(get_args(Stat)), "lags": [2, 5]}
OVER = 1000
EVERYTHING = [{"of": "v", "by": "k", "over": "1s", **ALL}, {"of": "y", "by": ["k", "j"], "over": "1s", **ALL}]


def build(*listed, **settings):
    return Derived(FeatureSettings(windows=list(listed), **settings), "y")


def ask(derived, time, **context):
    return derived.features({}, context, time, False)


def restored(derived, *listed):
    snapshot_format.write(file := io.BytesIO(), None, derived.state())
    copy = build(*listed)
    copy.restore(snapshot_format.read_state(file))
    return copy


def by_hand(entries, time, name):
    inside = sorted((entry for entry in entries if time - OVER < entry[0] <= time), key=lambda entry: entry[0])
    values = [value for _, value in inside]
    stats = {"count": len(values)} | {f"lag{lag}": values[-lag] for lag in ALL["lags"] if lag <= len(values)}
    if values:
        stats |= {"sum": sum(values), "mean": statistics.fmean(values), "min": min(values), "max": max(values)}
        stats |= {"last": values[-1], "since_last": (time - inside[-1][0]) / 1000, "distinct": len(set(values))}
    if len(values) > 1:
        stats["deviation"] = statistics.stdev(values)
    return {name.replace("*", stat): value for stat, value in stats.items()}


@st.composite
def streams(draw):
    """Events and labels, out of order by up to a window's length, with now and then a stray time."""
    rng, pace = random.Random(draw(st.integers(0, 2**32))), draw(st.sampled_from([2, 20, 200]))
    now, steps = 0, []
    for index in range(draw(st.integers(10, 120))):
        now += rng.choice([0, pace, pace, 2 * pace, 3 * OVER if rng.random() < 0.1 else 1])
        time, is_label = now - rng.choice([0, 0, 0, rng.randrange(OVER), OVER]), rng.random() < 0.4
        if index % 40 == 7:
            time = rng.choice([-1, 1]) * index * 10**11
        context = {"k": rng.choice("aaab"), "j": rng.choice([1, 1, 2]), "v": rng.choice([1.0, rng.gauss(5, 3)])}
        steps.append((is_label, context, time))
    return steps


def play(derived, step):
    is_label, context, time = step
    features = derived.features(context, context, time, True)
    if is_label:
        derived.label(context, context["v"], time)
    else:
        derived.observe(context, time)
    return features


@given(streams(), st.sets(st.integers(0, 120)), st.sampled_from([4, windows.FEW_ENTRIES]))
def test_windows_agree_with_brute_force_and_snapshots_change_nothing(steps, snapshots, few):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "FEW_ENTRIES", few)
        straight, interrupted = build(*EVERYTHING), build(*EVERYTHING)
        for index, step in enumerate(steps):
            _, context, time = step
            earlier = [
                (label, other["j"], (at, other["v"]))
                for label, other, at in steps[:index]
                if other["k"] == context["k"]
            ]
            expected = by_hand([entry for label, _, entry in earlier if not label], time, "v.*_1s_by_k")
            labels = [entry for label, j, entry in earlier if label and j == context["j"]]
            expected |= by_hand(labels, time, "y.*_1s_by_k_and_j")
            assert ask(straight, time, **context) == pytest.approx(expected, abs=1e-9)
            if index in snapshots:
                interrupted = restored(interrupted, *EVERYTHING)
            assert play(straight, step) == play(interrupted, step)
        assert digest(straight.state()) == digest(interrupted.state())
        assert straight.sizes() == restored(straight, *EVERYTHING).sizes()


@given(streams(), streams(), st.integers(1, 120))
def test_no_feature_depends_on_what_arrives_later(steps, others, cut):
    def features(stream):
        derived = build(*EVERYTHING)
        return [play(derived, step) for step in stream][: min(cut, len(steps))]

    assert features(steps) == features(steps[:cut]) == features(steps[:cut] + others)


@given(streams(), st.integers(0, 119))
def test_no_feature_depends_on_an_entry_that_came_earlier_but_is_stamped_later(steps, chosen):
    _, context, time = steps[chosen % len(steps)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "FEW_ENTRIES", 4)
        plain, changed = build(*EVERYTHING), build(*EVERYTHING)
        for is_label, fields, at in steps[: chosen % len(steps)]:
            play(plain, (is_label, fields, at))
            play(changed, (is_label, fields | {"v": 1e9} if at > time else fields, at))
        assert ask(plain, time, **context) == ask(changed, time, **context)


def test_a_busy_key_agrees_with_pandas():
    rng, stats = random.Random(0), ["count", "sum", "mean", "min", "max", "deviation"]
    times, values = sorted(rng.sample(range(5000), 3000)), [rng.gauss(1000, 1) for _ in range(3000)]
    derived, rows = build({"of": "v", "over": "1s", "stats": stats}), []
    for time, value in zip(times, values, strict=True):
        derived.observe({"v": value}, time)
        rows.append(ask(derived, time))
    rolling = pd.Series(values, pd.to_datetime(times, unit="ms")).rolling("1s")
    for stat in stats:
        expected = rolling.agg(stat.replace("deviation", "std")).tolist()
        assert [row[f"v.{stat}_1s"] for row in rows[1:]] == pytest.approx(expected[1:])


def test_a_busy_key_counts_distinct_values_exactly():
    derived = build({"of": "v", "over": "3s", "stats": ["distinct"]})
    for time in range(4000):
        derived.observe({"v": f"card-{time // 2}"}, time)
    assert ask(derived, 3999) == {"v.distinct_3s": 1500}


def test_a_huge_value_leaves_no_trace_once_it_has_left_the_window():
    derived = build({"of": "v", "over": "1s", "stats": ["mean", "deviation"]})
    for time in range(1500):
        derived.observe({"v": 1e29 if time == 499 else 0.5}, time)
    assert ask(derived, 1499) == {"v.mean_1s": 0.5, "v.deviation_1s": 0.0}


def test_past_its_cap_a_key_loses_at_most_a_bucket_at_the_start_of_its_window():
    derived = build({"of": "v", "over": "3200ms", "stats": ["count", "min", "last"]}, max_entries_per_key=200)
    for time in range(9000):
        derived.observe({"v": float(time)}, time)
        found = ask(derived, time)
        assert min(time + 1, 3100) <= found["v.count_3200ms"] <= 3200
        assert found["v.min_3200ms"] == time + 1 - found["v.count_3200ms"]
        assert found["v.last_3200ms"] == time
    assert derived.sizes()["window_entries"] < 600


@pytest.mark.parametrize("stray", [-(10**13), 10**14])
@pytest.mark.parametrize("key", ["a", "new"])
def test_a_stray_time_empties_nothing(stray, key, monkeypatch):
    monkeypatch.setattr(windows, "FEW_KEYS", 1)
    derived = build({"by": "k", "over": "1h"}, {"of": "y", "by": "k", "over": "1h"})
    for context, time in [*(({"k": "a"}, time) for time in range(10)), ({"k": key}, stray), ({"k": "b"}, 10)]:
        derived.observe(context, time)
        derived.label(context, 2.0, time)
    assert ask(derived, 11, k="a") == {"events.count_1h_by_k": 10, "y.count_1h_by_k": 10, "y.mean_1h_by_k": 2}


def test_lateness_keeps_entries_for_an_event_that_lags():
    derived = build({"over": "1s", "lateness": "5s"}, {"of": "v", "over": "1s", "stats": ["count"]})
    for time in range(0, 10_000, 100):
        derived.observe({"v": 1}, time)
    assert ask(derived, 5000) == {"events.count_1s": 10, "v.count_1s": 0}


def test_the_least_recently_used_key_leaves_the_fullest_window():
    derived = build({"over": "1h"}, {"by": "k", "over": "1h"}, max_keys=4)
    for key in "abcad":
        derived.observe({"k": key}, 0)
    assert [ask(derived, 0, k=key)["events.count_1h_by_k"] for key in "abcd"] == [2, 0, 1, 1]
    assert ask(derived, 0) == {"events.count_1h": 5}
    assert derived.counts() == {"evicted_window_keys": 1}


def test_entries_are_capped_over_all_keys():
    derived = build({"by": "k", "over": "1h"}, max_entries=1000, max_entries_per_key=200)
    for time in range(3000):
        derived.observe({"k": time // 100}, time)
    assert derived.sizes() == {"window_keys": 10, "window_entries": 1000}


def test_idle_keys_leave_a_large_table_even_behind_a_stray_one(monkeypatch):
    monkeypatch.setattr(windows, "FEW_KEYS", 10)
    derived = build({"by": "k", "over": "50ms"})
    for time in range(1000):
        derived.observe({"k": time}, 10**13 if time == 5 else time)
    assert 100 <= derived.sizes()["window_keys"] <= 105
    assert derived.counts() == {"evicted_window_keys": 0}


def test_a_key_is_the_same_however_it_is_written():
    derived = build({"by": "k", "over": "1h"}, {"by": ["k", "j"], "over": "1h"})
    for key in (1, 1.0, "1", "1.0", "01", str(2**60), str(2**60 + 1), "nan"):
        derived.observe({"k": key, "j": "x"}, 0)
    counts = [set(ask(derived, 0, k=key, j="x").values()) for key in ("1", "01", 2**60, "nan", 2)]
    assert counts == [{4}, {1}, {1}, {1}, {0}]
    assert ask(derived, 0, j="x") == {}


def test_true_and_false_average_and_text_has_shares():
    window = {"of": "y", "over": "1h", "stats": ["mean", "last", "distinct", "count"]}
    flags, texts = build(window), build(window)
    for flag, text in zip([True, "TRUE", 1, "false"], ["rain", "sun", "rain", "rain"], strict=True):
        flags.label({}, flag, 0)
        texts.label({}, text, 0)
    both = {"y.count_1h": 4, "y.distinct_1h": 2}
    assert ask(flags, 0) == both | {"y.mean_1h": 0.75, "y.last_1h": 0}
    expected = both | {"y.share_1h.rain": 0.75, "y.share_1h.sun": 0.25, "y.last_1h.rain": True}
    assert ask(texts, 0) == ask(restored(texts, window), 0) == expected


def test_text_among_numbers_is_counted_but_not_added_up():
    derived = build({"of": "v", "over": "1s", "stats": ["count", "sum", "max", "deviation"]})
    for time in range(600):
        derived.observe({"v": "n/a" if time < 100 or time % 2 else 2.0}, time)
    assert ask(derived, 600) == {"v.count_1s": 600, "v.sum_1s": 500, "v.max_1s": 2, "v.deviation_1s": 0}


def test_new_settings_keep_the_entries_of_windows_that_stay():
    derived = build({"of": "v", "over": "1h"}, {"of": "y", "by": "k", "over": "1h"})
    assert derived.needs == {"k"}
    derived.observe({"v": 3.0}, 0)
    derived.label({"k": "a"}, 1.0, 0)
    derived.configure(FeatureSettings(windows=[{"over": "1d"}, {"of": "v", "over": "60m", "stats": ["max"]}]))
    assert ask(derived, 1, k="a") == {"events.count_1d": 0, "v.max_1h": 3}
    assert (derived.needs, derived.sizes()["window_keys"]) == (set(), 1)


def test_the_manuals_examples_and_defaults_are_those_of_the_code(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/features.md").read_text()
    pipeline, names, functions, code = re.findall(r"^```\w*\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    (tmp_path / "mypackage").mkdir()
    (tmp_path / "mypackage/features.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    settings = FeatureSettings(**yaml.safe_load(pipeline)["features"], **yaml.safe_load(functions)["features"])
    derived, flight = Derived(settings, "arr_delay"), {"origin": "JFK", "tailnum": "N1"}
    derived.observe(flight, 0)
    derived.label(flight, 30.0, 1)
    derived.label({"origin": "EWR"}, 10.0, 2)
    found = derived.features({}, flight, 3, True)
    assert found.keys() == {*names.split(), "time.hour", "time.weekday", "christmas", "worse_here"}
    assert found["worse_here"] == 10
    for name, field in FeatureSettings.model_fields.items():
        assert f"| `{name}` | " + (f"{field.default:,} |" if type(field.default) is int else "") in page
    assert all(f"`{stat}`" in page for stat in get_args(Stat))

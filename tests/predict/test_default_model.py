import math
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.state import digest
from tailrace.learners.tabular import AutoClassifier, AutoRegressor
from tailrace.learners.tabular.ensemble import Ensemble
from tests.predict.harness import plane, split, stored
from tests.predict.test_late_learners import published


def late_errors(model, events, last=200):
    errors = []
    for x, y in events:
        guess = model.predict_one(x)
        errors.append(guess != y if isinstance(model, AutoClassifier) else abs(guess - y))
        model.learn_one(x, y)
    return sum(errors[-last:]) / last


def test_an_interaction_between_text_and_a_number_is_learned():
    draw, slopes = random.Random(0), {"north": 5, "south": -5, "east": 0}
    features = [{"region": draw.choice(list(slopes)), "size": draw.uniform(-1, 1)} for _ in range(1200)]
    assert late_errors(AutoRegressor(), [(x, slopes[x["region"]] * x["size"]) for x in features]) < 0.25


def test_a_category_with_many_values_is_learned():
    draw = random.Random(0)
    effects = [draw.gauss(0, 10) for _ in range(80)]
    shops = [draw.randrange(80) for _ in range(2500)]
    assert late_errors(AutoRegressor(), [({"shop": f"s{shop}"}, effects[shop]) for shop in shops]) < 2


def test_a_trend_is_followed_beyond_all_earlier_targets():
    assert late_errors(AutoRegressor(), [({}, 3.0 * index) for index in range(600)]) < 3.1


def test_being_missing_can_be_the_signal():
    draw = random.Random(0)
    present = [draw.random() < 0.5 for _ in range(600)]
    assert late_errors(AutoClassifier(), [({"v": draw.random() if has else None}, has) for has in present]) < 0.02


def test_a_feature_and_a_class_that_appear_late_are_learned():
    draw, model = random.Random(0), AutoClassifier()
    numbers = [draw.random() for _ in range(1200)]
    late_errors(model, [({"a": a}, "high" if a > 0.5 else "low") for a in numbers[:600]])
    events = [({"a": a, "flag": index % 3 == 0}, "high" if a > 0.5 else "low") for index, a in enumerate(numbers[600:])]
    assert late_errors(model, [(x, "flagged" if x["flag"] else y) for x, y in events]) < 0.04
    assert sum(model.predict_proba_one({"a": 0.1}).values()) == pytest.approx(1)


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_units_do_not_matter(unit):
    events = [({name: value * unit + unit for name, value in x.items()}, y * unit) for x, y in split(plane(600))]
    assert late_errors(AutoRegressor(), events) / unit < 0.5


def test_one_huge_target_and_one_huge_feature_do_no_lasting_harm():
    events = split(plane(1000))
    events[500], events[550] = (events[500][0], 1e9), ({"a": 1e20, "b": math.nan}, 10.0)
    assert late_errors(AutoRegressor(), events) < 0.7


def test_a_new_level_is_followed_at_once():
    events = split(plane(500))
    assert late_errors(AutoRegressor(), events + [(x, y + 1e4) for x, y in events[:60]], last=40) < 100


def test_memory_is_flat_though_names_and_values_never_repeat():
    model, sizes = AutoRegressor(window=64, max_columns=8, max_terms=50), []
    for index, (x, y) in enumerate(split(plane(4000))):
        model.learn_one(x | {"visit": f"v{index}", f"field{index // 100}": 1.0 * index}, y)
        if index in (1999, 3999):
            sizes.append(len(pickle.dumps(model.state())))
    assert sizes[1] < 1.02 * sizes[0]
    assert any(name.startswith("field3") for name in model.state()["encoder"]["columns"])


def test_it_searches_for_its_own_settings():
    model = AutoRegressor()
    start = model.report()["settings"]
    late_errors(model, split(plane(1000)))
    assert len(model.report()["history"]) == 4
    assert model.report()["settings"] != start
    assert sum(model.report()["weights"].values()) == pytest.approx(1)


values = st.none() | st.booleans() | st.sampled_from("xyz") | st.floats() | st.integers(-5, 5)
rows = st.lists(st.tuples(st.dictionaries(st.sampled_from("abcdef"), values), st.floats(-1e30, 1e30)), max_size=60)


@settings(max_examples=40)
@given(rows, rows, st.booleans())
def test_any_stream_gives_finite_answers_and_a_restored_model_continues_alike(before, after, classify):
    def new():
        return (AutoClassifier if classify else AutoRegressor)(window=16, max_columns=4, max_terms=6)

    def answer(model, x):
        return list(model.predict_proba_one(x).values()) if classify else [model.predict_one(x)]

    first, second = new(), new()
    for x, y in before:
        first.learn_one(x, int(y) % 4 if classify else y)
    second.restore(stored(first.state()))
    for x, y in after:
        answer(first, {"new": "question"})
        assert answer(first, x) == answer(second, x)
        assert all(map(math.isfinite, answer(first, x)))
        for model in (first, second):
            model.learn_one(x, int(y) % 4 if classify else y)
    assert digest(first.state()) == digest(second.state())


def test_values_from_pandas_and_numpy_teach_what_plain_ones_do():
    plain, wrapped = AutoClassifier(), AutoClassifier()
    for index, (x, y) in enumerate(split(plane(60))):
        plain.learn_one(x | {"at": 3600.0 * index, "open": True, "size": index}, y > 10)
        others = {"at": pd.Timestamp(index, unit="h"), "open": np.True_, "size": np.int32(index), "gap": pd.NA}
        wrapped.learn_one({name: np.float64(value) for name, value in x.items()} | others, np.bool_(y > 10))
    assert digest(wrapped.state()) == digest(plain.state())
    with pytest.raises(ValueError, match="target is missing"):
        AutoRegressor().learn_one({"a": 1.0}, pd.NA)


def shops(count):
    draw, effects = random.Random(0), {"north": 8, "south": -8, "east": 0}
    xs = [
        {"size": draw.uniform(-1, 1), "shop": draw.choice(list(effects)), "noise": draw.random()} for _ in range(count)
    ]
    return [(x, 3 * x["size"] + effects[x["shop"]] + draw.gauss(0, 0.3)) for x in xs]


@pytest.mark.parametrize("delay", [0, 30])
def test_a_prediction_is_explained_by_the_features_that_made_it(delay):
    model = Ensemble(False, 0)
    assert model.explain({"size": 1.0}) == model.importance() == {}
    published(model, shops(1500), delay)
    before = digest(model.state())
    parts = model.explain({"size": -0.9, "shop": "north", "noise": 0.9, "new": 1.0})
    assert list(parts)[:2] == list(model.importance())[:2] == ["shop", "size"]
    assert (parts["shop"], parts["size"]) == pytest.approx((8, -2.7), rel=0.2)
    assert abs(parts.get("noise", 0)) < 0.3
    assert "new" not in parts
    assert sum(model.importance().values()) == pytest.approx(1)
    assert digest(model.state()) == before


def test_a_class_is_explained_in_probability():
    model, x = Ensemble(True, 0), {"size": 0.0, "shop": "north", "noise": 0.5}
    published(model, [(x, float(y > 4)) for x, y in shops(800)], 0)
    assert model.explain(x, 1)["shop"] == pytest.approx(2 / 3, abs=0.15)
    assert model.explain(x, 0)["shop"] == pytest.approx(-model.explain(x, 1)["shop"])

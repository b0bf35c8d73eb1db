"""A digest follows what a pickle holds, and not how it happens to be written."""

import collections
import contextlib
import os
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import (
    anomaly,
    base,
    drift,
    forest,
    linear_model,
    naive_bayes,
    neighbors,
    optim,
    preprocessing,
    rules,
    stats,
    tree,
)

from tailrace.core.pickled import hash_of_pickles
from tailrace.core.state import digest
from tailrace.learners.tuning.pickles import freeze, thaw
from tests.support import Feed


def scaled(scaler):
    return lambda: scaler() | linear_model.LinearRegression()


MODELS = {
    "linear": lambda: linear_model.LinearRegression(optim.Adam()),
    "bayesian": linear_model.BayesianLinearRegression,
    "standard": scaled(preprocessing.StandardScaler),
    "min-max": scaled(preprocessing.MinMaxScaler),
    "robust": scaled(preprocessing.RobustScaler),
    "adaptive": scaled(preprocessing.AdaptiveStandardScaler),
    "tree": lambda: tree.HoeffdingTreeRegressor(grace_period=20, memory_estimate_period=70),
    "class-tree": lambda: tree.HoeffdingAdaptiveTreeClassifier(grace_period=20, seed=1),
    "forest": lambda: forest.ARFRegressor(2, grace_period=20, seed=1),
    "class-forest": lambda: forest.ARFClassifier(2, grace_period=20, seed=1),
    "mondrian": lambda: forest.AMFRegressor(2, seed=1),
    "rules": lambda: rules.AMRules(n_min=20, delta=0.1),
    "neighbours": lambda: neighbors.KNNRegressor(engine=neighbors.LazySearch(window_size=30)),
    "half-space": lambda: anomaly.HalfSpaceTrees(2, height=4, window_size=30, seed=1),
    "gaussian": naive_bayes.GaussianNB,
    "multinomial": naive_bayes.MultinomialNB,
    "page-hinkley": drift.PageHinkley,
    "adwin": drift.ADWIN,
    "quantile": stats.Quantile,
}
WAYS = {"freeze": (lambda model: freeze(model).data, thaw), "dumps": (pickle.dumps, pickle.loads)}


def learn(model, numbers):
    for number in numbers:
        draw = random.Random(number)
        # Each event has strings of its own, as when it is parsed.
        x = {f"x{index}": draw.random() for index in range(2)}
        y = 5 * (x["x0"] > 0.5) + x["x1"]
        if hasattr(model, "update"):
            model.update(y)
        elif isinstance(model, anomaly.HalfSpaceTrees):
            model.learn_one(x)
        else:
            model.learn_one(x, int(y > 3) if isinstance(model, base.Classifier) else y)
    return model


def ask(model, **x):
    for method in ("predict_one", "score_one"):
        with contextlib.suppress(AttributeError):
            return getattr(model, method)(x)
    return None


def of(data):
    return digest({"pickle": data})


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", MODELS)
def test_a_river_model_s_digest_changes_by_learning_and_by_nothing_else(name, way):
    dump, load = WAYS[way]
    unbroken, broken = learn(MODELS[name](), range(160)), MODELS[name]()
    for start in range(0, 160, 40):
        broken = load(dump(learn(broken, range(start, start + 40))))
        ask(broken, x0=0.3, x1=0.9)
    assert of(dump(broken)) == of(dump(unbroken)) != of(dump(learn(unbroken, [160])))


@pytest.mark.parametrize("name", ["standard", "min-max", "robust", "adaptive"])
def test_the_blank_entry_that_a_query_leaves_in_a_scaler_is_overlooked(name):
    quiet, asked = (learn(MODELS[name](), range(20)) for _ in range(2))
    ask(asked, x0=0.5, unseen=1.0)
    assert of(freeze(asked).data) == of(freeze(quiet).data)


def test_a_half_updated_pipeline_has_another_digest():
    model = learn(MODELS["standard"](), range(20))
    before = of(freeze(model).data)
    model[0].learn_one({"x0": 0.5})
    assert of(freeze(model).data) != before


def test_a_scaler_that_learns_what_its_model_does_not_changes_a_shard_s_digest(monkeypatch):
    def after_learning():
        model = ["preprocessing.StandardScaler", "linear_model.LinearRegression"]
        feed = Feed({"kind": "predict", "task": "regression", "target": "y", "model": model})
        feed.send(*({"x": number, "y": number % 3} for number in range(5)))
        return feed.predictions, feed.digest()

    predictions, whole = after_learning()
    assert after_learning() == (predictions, whole)
    # No event has `idle`, so all that lies outside the pickle stays the same.
    learn_one = preprocessing.StandardScaler.learn_one
    monkeypatch.setattr(preprocessing.StandardScaler, "learn_one", lambda self, x: learn_one(self, x | {"idle": 1.0}))
    same_predictions, damaged = after_learning()
    assert same_predictions == predictions
    assert damaged != whole


def test_the_far_end_of_a_tree_too_deep_to_recurse_over_counts():
    def deep(last):
        model = tree.HoeffdingTreeRegressor(grace_period=10**6, leaf_prediction="mean")
        for value in [*range(1200), last]:
            model.learn_one({"x": value}, 1.0)
        return of(freeze(model).data)

    assert deep(2000) == deep(2000) != deep(2001)


def test_a_strided_array_is_as_its_restored_copy():
    view = np.arange(12.0).reshape(3, 4)[:2, :2]
    assert of(freeze(view).data) == of(freeze(thaw(freeze(view).data)).data)


SCALARS = st.none() | st.integers() | st.text(max_size=80) | st.binary(max_size=300) | st.floats(0.1, 0.9)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(SCALARS, inner) | st.sets(SCALARS),
    max_leaves=12,
)


def rebuilt(value):
    """An equal value that shares no part with another, and whose dicts and sets were filled backwards."""
    if isinstance(value, dict):
        return {rebuilt(key): rebuilt(item) for key, item in reversed(value.items())}
    if isinstance(value, set):
        return set(map(rebuilt, reversed(list(value))))
    return type(value)(map(rebuilt, value)) if isinstance(value, list | tuple) else pickle.loads(pickle.dumps(value))


@given(VALUES, VALUES)
def test_pickles_have_one_digest_just_when_their_values_are_equal(first, second):
    assert of(pickle.dumps([first, first])) == of(pickle.dumps(rebuilt([first, first]), 5))
    assert (of(pickle.dumps(first)) == of(pickle.dumps(second))) == (first == second)


def test_order_counts_in_an_ordered_dict_and_so_does_the_shape_of_a_cycle():
    pairs = [("a", 1), ("b", 2)]
    assert of(pickle.dumps(collections.OrderedDict(pairs))) != of(pickle.dumps(collections.OrderedDict(pairs[::-1])))
    outer, inner = [[]], [[]]
    outer[0].append(outer)
    inner[0].append(inner[0])
    assert of(pickle.dumps(outer)) != of(pickle.dumps(inner))


@given(st.binary(max_size=40), st.integers(2, 200))
def test_damaged_pickles_and_other_bytes_count_as_bytes(noise, at):
    whole = freeze(MODELS["linear"]()).data
    assert len(of(whole[:at] + noise + whole[at:])) == 16
    assert hash_of_pickles(b"\x90" + noise) is None
    assert of(b"\x90" + noise) != of(b"\x91" + noise)


def test_nothing_that_a_pickle_names_is_called(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert hash_of_pickles(pickle.dumps(Maker())) is not None
    assert not (tmp_path / "made").exists()


def test_a_state_without_bytes_keeps_the_digest_that_job_models_were_journalled_with():
    assert digest({"structure": "{}", "arrays": {"a0": np.arange(3.0)}}) == "6a07e01e2fba8bcb"

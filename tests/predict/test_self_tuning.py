import math
import random

import pytest
from river import forest, linear_model, optim, preprocessing, rules, tree

from tailrace.core.state import digest
from tailrace.learners.tuning import Integer, Log, Real, SelfTuningClassifier, SelfTuningRegressor
from tailrace.learners.tuning.knobs import Knobs
from tailrace.learners.tuning.pickles import freeze, thaw
from tests.predict.harness import Counting, plane, split, stored

RATE = {"LinearRegression.optimizer.lr": Log(1e-6, 0.1)}


def linear(rate=0.01):
    return preprocessing.StandardScaler() | linear_model.LinearRegression(optim.SGD(rate))


def predictions(model, events):
    made = []
    for x, y in events:
        made.append(model.predict_one(x))
        model.learn_one(x, y)
    return made


def rmse(model, events):
    return math.dist(predictions(model, events), [y for _, y in events]) / math.sqrt(len(events))


def test_a_rate_that_is_far_too_low_is_raised():
    events, tuned = split(plane(2000)), SelfTuningRegressor(linear(1e-6), RATE)
    assert rmse(tuned, events) < rmse(linear(1e-6), events) / 2
    assert tuned.report()["history"][-1]["settings"] == tuned.report()["settings"]


def test_a_classifier_is_tuned_too():
    events = [(x, y > 10) for x, y in split(plane(1500))]
    plain = linear_model.LogisticRegression(optim.SGD(1e-6), intercept_init=2.0, intercept_lr=0.0)
    tuned = SelfTuningClassifier(plain, {"optimizer.lr": Log(1e-6, 1)})
    right = [
        sum(guess == y for guess, (_, y) in zip(predictions(model, events), events, strict=True))
        for model in (plain.clone(), tuned)
    ]
    assert right[1] > right[0] + 300


def test_the_search_rests_once_converged_and_begins_again_on_drift():
    tuned = SelfTuningRegressor(linear(), RATE)
    predictions(tuned, split(plane(8000)))
    rested = tuned.report()
    predictions(tuned, split(plane(1000, seed=1)))
    assert rested["converged"]
    assert tuned.report() == rested
    predictions(tuned, split(plane(500, seed=2, slope=-30)))
    assert tuned.report()["searches"] > rested["searches"]


def test_noisier_losses_get_longer_windows():
    draw = random.Random(0)
    windows = []
    for noise in (lambda: draw.choice([-1, 1]), lambda: draw.expovariate(1) ** 2):
        tuned = SelfTuningRegressor(linear(), RATE)
        predictions(tuned, [({"a": draw.random()}, noise()) for _ in range(1500)])
        windows.append(tuned.report()["history"][-1]["window"])
    assert windows[0] == 30 < windows[1] / 3


def test_a_feature_that_wakes_up_does_not_ruin_the_error():
    events = [(x | {"rare": float(index >= 3000)}, y) for index, (x, y) in enumerate(split(plane(3300)))]
    assert rmse(linear(0.03), events) > 1e6
    assert rmse(SelfTuningRegressor(linear(0.03), {"LinearRegression.optimizer.lr": Log(0.02, 0.1)}), events) < 3


def test_tuning_stays_within_its_budget():
    tuned = SelfTuningRegressor(Counting(), {"optimizer.lr": Log(1e-5, 0.1), "intercept_lr": Log(1e-3, 0.5)}, 0.5)
    Counting.learned = 0
    for turn in range(20):
        predictions(tuned, split(plane(1000, seed=turn, slope=(-1) ** turn * 5)))
    assert 20_000 < Counting.learned < 1.5 * 20_000 + 8000


@pytest.mark.parametrize(
    ("model", "path", "span"),
    [
        (tree.HoeffdingTreeRegressor(), "grace_period", Integer(20, 500, log=True)),
        (tree.HoeffdingTreeRegressor(), "HoeffdingTreeRegressor.leaf_model.optimizer.lr", Log(1e-4, 0.1)),
        (tree.HoeffdingTreeClassifier(), "delta", Log(1e-9, 0.1)),
        (tree.HoeffdingTreeClassifier(), "tau", Real(0.01, 0.3)),
        (rules.AMRules(), "n_min", Integer(20, 500, log=True)),
        (rules.AMRules(), "pred_model.optimizer.lr", Log(1e-4, 0.1)),
    ],
)
def test_trees_and_rules_can_be_tuned(model, path, span):
    classify = isinstance(model, tree.HoeffdingTreeClassifier)
    events = [(x, y > 10 if classify else y) for x, y in split(plane(2000))]
    tuned = (SelfTuningClassifier if classify else SelfTuningRegressor)(model, {path: span})
    predictions(tuned, events)
    # So short a round ends only if its copies have come to differ.
    assert span.low <= tuned.report()["history"][0]["settings"][path] <= span.high


def test_a_setting_of_a_template_reaches_the_leaves_that_are_learning():
    model = tree.HoeffdingTreeRegressor(grace_period=50, delta=0.1)
    predictions(model, split(plane(400)))
    knobs = Knobs(model, ["leaf_model.optimizer.lr"])
    copy = knobs.copy(knobs.freeze(model), {"leaf_model.optimizer.lr": 0.123})
    rates = [leaf._leaf_model.optimizer.learning_rate for leaf in copy._root.iter_leaves()]
    assert len(rates) > 1
    assert set(rates) == {0.123}


@pytest.mark.parametrize(
    ("model", "path", "message"),
    [
        (linear(), "LinearRegression.intercept_init", "has no effect"),
        (tree.HoeffdingTreeRegressor(leaf_prediction="mean"), "leaf_model.l2", "has no effect"),
        (forest.ARFRegressor(n_models=1, seed=1, leaf_prediction="mean"), "model_selector_decay", "has no effect"),
        (linear(), "LinearRegression.l1", "cannot be changed"),
        (linear(), "LinearRegression.optimiser.lr", "did you mean 'optimizer'"),
        (linear(), "LinearRegression.loss", "is not a number"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(model, path, message):
    with pytest.raises(ValueError, match=message):
        SelfTuningRegressor(model, {path: Real(0.1, 0.9)})


@pytest.mark.parametrize("cut", [0, 45, 333])
def test_a_tuner_restored_in_mid_search_continues_alike(cut):
    events, (first, second) = split(plane(900)), (SelfTuningRegressor(linear(), RATE) for _ in range(2))
    predictions(first, events[:cut])
    second.restore(stored(first.state()))
    assert predictions(first, events[cut:]) == predictions(second, events[cut:])
    assert digest(first.state()) == digest(second.state())


@pytest.mark.parametrize("model", [tree.HoeffdingTreeRegressor(grace_period=5000), rules.AMRules(n_min=5000)])
def test_a_tree_too_deep_for_pickle_is_copied(model):
    predictions(model, [({"counter": float(index)}, index % 5) for index in range(700)])
    frozen = freeze(model)
    copy = thaw(frozen.data)
    assert freeze(copy).parts == frozen.parts
    assert b"tailrace" not in frozen.data
    assert predictions(copy, split(plane(50))) == predictions(model, split(plane(50)))

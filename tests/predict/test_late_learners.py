"""The default model and the tuner, when labels come late."""

import math
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import linear_model, optim, preprocessing

from tailrace.core.state import digest
from tailrace.learners.linear import TunedLinear
from tailrace.learners.tabular.ensemble import Ensemble
from tailrace.learners.tabular.steps import OPINIONS
from tailrace.learners.tuning import Log, SelfTuningClassifier, SelfTuningRegressor
from tests.predict.harness import plane, split, stored


def published(model, events, delay, with_memos=True):
    """Return what the model says of each event, when each label comes after `delay` more events."""
    said = []
    for index, (x, _) in enumerate(events):
        said.append(model.forecast(x))
        if index >= delay:
            learn = getattr(model, "learn_late", None) or model.learn
            learn(*events[index - delay], said[index - delay][1] if with_memos else [])
    return [each[0] for each in said]


def spells(count, seed=0):
    """A feature's steady effect, under spells of weather that are over within about 30 events."""
    draw, weather, events = random.Random(seed), 0.0, []
    for _ in range(count):
        weather = 0.97 * weather + draw.gauss(0, 1)
        events.append(({"a": (a := draw.uniform(-1, 1))}, 4 * a + weather))
    return events


def excess(said, events, start):
    """The error, over that of someone who knows the effect and nothing of the weather."""
    targets = [y for _, y in events[start:]]
    return math.dist(said[start:], targets) / math.dist([4 * x["a"] for x, _ in events[start:]], targets)


def test_the_default_model_does_not_chase_spells_that_are_over_when_their_labels_come():
    events = spells(8000)
    said = published(Ensemble(False, 0), events, 150)
    assert excess([each[0] if each else 0.0 for each in said], events, 2000) < 1.08


def test_it_follows_those_spells_when_labels_come_at_once():
    events = spells(2000)
    assert excess([each[0] if each else 0.0 for each in published(Ensemble(False, 0), events, 0)], events, 500) < 0.4


def test_a_model_that_was_taught_at_once_adapts_when_labels_turn_late():
    model, events = Ensemble(False, 0), spells(6000, seed=1)
    published(model, spells(3000), 0)
    assert excess([each[0] for each in published(model, events, 150)], events, 2000) < 1.1


def test_probabilities_are_calibrated_under_late_labels():
    events = [(x, float(y > 3)) for x, y in spells(8000)]
    said = np.array([each[1] for each in published(Ensemble(True, 0), events, 100)[2000:]])
    gaps = np.bincount((said * 5).astype(int), said - [y for _, y in events[2000:]])
    assert np.abs(gaps).sum() / len(said) < 0.05


@pytest.mark.parametrize("classify", [False, True])
def test_a_state_and_memos_in_the_first_layout_are_taken_up(classify):
    events = [(x, float(y > 10) if classify else y) for x, y in split(plane(900))]
    old, new = Ensemble(classify, 0), Ensemble(classify, 0)
    published(old, events[:600], 0)
    memos = [old.forecast(x).memo[3 : OPINIONS + 8 * (1 + classify)] for x, _ in events[600:700]]
    state = stored(old.state())
    del state["targets"]["level"], state["targets"]["delay"]
    new.restore({name: state[name] for name in ("targets", "encoder", "window", "sparse", "ridge", "forest", "blend")})
    for (x, y), memo in zip(events[600:700], memos, strict=True):
        new.learn(x, y, memo)
    errors = [abs(said[-1] - y) for said, (_, y) in zip(published(new, events[700:], 0), events[700:], strict=True)]
    assert new.targets.count == 900
    assert sum(errors) / len(errors) < (0.15 if classify else 0.5)


def tuned(classify=False):
    kind, wrapper = linear_model.LinearRegression, SelfTuningRegressor
    if classify:
        kind, wrapper = linear_model.LogisticRegression, SelfTuningClassifier
    model = preprocessing.StandardScaler() | kind(optim.SGD(0.003))
    return wrapper(model, {f"{kind.__name__}.intercept_lr": Log(0.0001, 0.4)})


def test_the_tuner_judges_settings_by_what_they_published():
    events, honest, hindsight = spells(8000), tuned(), tuned()
    assert excess(published(honest, events, 150), events, 3000) < 1.15
    assert excess(published(hindsight, events, 150, with_memos=False), events, 3000) > 1.25
    assert max(honest.report()["settings"].values()) < 0.1 * max(hindsight.report()["settings"].values())


@pytest.mark.parametrize("seed", range(3))
def test_the_tuned_linear_model_does_not_chase_spells(seed):
    ranges = {"lr": Log(1e-5, 1.0), "intercept_lr": Log(1e-4, 1.0)}
    model, events = TunedLinear(False, {"lr": 0.01, "intercept_lr": 0.01, "l2": 0.0}, 100, ranges), spells(12_000, seed)
    assert excess([each[0] for each in published(model, events, 150)], events, 3000) < 1.15


def test_a_memo_changes_nothing_when_labels_come_at_once():
    events, plain = split(plane(600)), tuned()
    said = published(tuned(), events, 0)
    for (x, y), guess in zip(events, said, strict=True):
        assert plain.predict_one(x) == guess
        plain.learn_one(x, y)


def test_a_tuned_model_that_diverges_under_late_labels_is_mended():
    events = split(plane(3000))
    model = SelfTuningRegressor(linear_model.LinearRegression(optim.SGD(50)), {"optimizer.lr": Log(1e-4, 50)})
    said = published(model, events, 200)
    assert math.dist(said[-500:], [y for _, y in events[-500:]]) / math.sqrt(500) < 2


def test_the_tuner_takes_values_from_pandas_and_numpy():
    plain, wrapped = tuned(), tuned()
    for x, y in split(plane(50)):
        plain.learn_one(x, y)
        wrapped.predict_one(given := {name: np.float64(value) for name, value in x.items()} | {"gap": pd.NA})
        wrapped.learn_one(given, np.float64(y))
    assert digest(stored(wrapped.state())) == digest(plain.state())


@settings(max_examples=15)
@given(st.randoms(use_true_random=True), st.booleans(), st.booleans())
def test_labels_in_any_order_leave_a_restored_learner_equal(draw, classify, default):
    def new():
        return Ensemble(classify, 0, window=16, max_columns=6, max_terms=12) if default else tuned(classify)

    models, waiting = [new()], []
    for index, (x, y) in enumerate(split(plane(200))):
        if index == 90:
            models.append(new())
            models[1].restore(stored(models[0].state()))
        if default:
            x, y = x | {"shop": f"s{index // 9 + draw.randrange(3)}"}, float(index // 70 + (y > 10)) if classify else y
        elif classify:
            y = y > 10
        answers = [stored(list(model.forecast(x)[:2])) for model in models]
        assert repr(answers[0]) == repr(answers[-1])
        waiting.append((x, y, answers[0][1]))
        while waiting and draw.random() < 0.5:
            lesson = waiting.pop(draw.randrange(len(waiting)))
            for model in models:
                (model.learn if default else model.learn_late)(*lesson)
    assert digest(models[0].state()) == digest(models[1].state())

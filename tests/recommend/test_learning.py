import random

import numpy as np
import pytest

from tailrace.learners.recommend import ISGD, Blend, BoostedISGD
from tailrace.learners.tuning import Log
from tests.recommend.shop import LEARNERS, hit_rates, shelf_events, taught

personal_models = pytest.mark.parametrize("name", ["isgd", "boosted-isgd", "blend"])


def vectors(model):
    factors = model.state()["factors"]
    return [factors[side][0].reshape(model.stages, -1).astype(float) for side in ("users", "items")]


@pytest.mark.parametrize("variant", ["b1", "b2", "h"])
def test_an_event_moves_the_vectors_as_the_formulas_say(variant):
    model = taught(BoostedISGD(stages=3, factors=5, variant=variant), [("ann", "tea")] * 3)
    (users, items), shrinkage = vectors(model), model.state()["factors"]["shrinkage"].copy()
    assert shrinkage.any() == (variant == "b1")
    predicted = carried = 0
    for user, item, shrink in zip(users, items, shrinkage, strict=True):
        output, residual = user @ item, 1 - predicted
        target = np.clip(residual + carried, -1, 1) if variant == "h" else residual
        for _ in range(8):
            error = target - user @ item
            user += 0.1 * (error * item - 0.4 * user)
            item += 0.1 * (error * user - 0.4 * item)
        predicted = (1 - shrink / 12) * predicted + output / 12
        carried = np.clip(carried + residual - output, -1, 1)
    model.learn_one("ann", "tea")
    np.testing.assert_allclose(vectors(model), [users, items], atol=1e-5)


@personal_models
def test_personal_models_beat_popularity_when_tastes_differ(name):
    own, popular = hit_rates(LEARNERS[name](repeats=True), shelf_events(6000))
    assert own > 1.5 * popular


@personal_models
def test_visitors_and_similar_items_stay_on_the_shelf(name):
    model = taught(LEARNERS[name](), shelf_events(6000))
    for answer, source in [
        (model.recommend(recent=["s3-0", "s3-1"], n=5), "recent"),
        (model.similar("s3-0", 5), "model"),
    ]:
        assert answer.source == source
        assert {item[:2] for item in answer.items} == {"s3"}


@personal_models
def test_the_harshest_settings_leave_scores_finite(name):
    model = LEARNERS[name](learning_rate=1.0, regularization=0.0, iterations=30, repeats=True)
    for number, (user, item) in enumerate(shelf_events(1500, users=10)):
        model.learn_one(user, item, 1000 if number % 3 else 1e-30)
    assert np.isfinite(model.recommend("u1").scores + model.similar("s1-0").scores).all()


def test_the_blend_learns_the_order_of_a_series():
    events = [(f"u{user}", f"episode-{(user * 7 + step) % 90}") for user in range(300) for step in range(8)]
    assert hit_rates(Blend(), events, cutoff=1)[0] > 0.9


def test_the_blend_learns_what_each_user_comes_back_for():
    chance = random.Random(0)
    staples = [chance.sample(range(400), 6) for _ in range(400)]
    events = [(f"u{user}", f"i{chance.choice(staples[user])}") for user in chance.choices(range(400), k=4000)]
    with_habits, _ = hit_rates(Blend(repeats=True), events, cutoff=5)
    without, _ = hit_rates(Blend(repeats=True, signals=["popularity", "neighbours"]), events, cutoff=5)
    assert with_habits > without + 0.02


def test_the_blend_finds_nothing_in_shuffled_items():
    users, items = zip(*shelf_events(6000), strict=True)
    own, popular = hit_rates(Blend(), zip(users, random.Random(1).sample(items, len(items)), strict=True))
    assert own < popular + 0.015


def test_tuning_rescues_a_rate_that_is_far_too_low():
    events, slow = shelf_events(16_000), {"factors": 16, "learning_rate": 0.001, "repeats": True}
    tuned = ISGD(**slow, tune={"learning_rate": Log(0.001, 0.5), "regularization": Log(0.01, 0.5)})
    assert hit_rates(tuned, events)[0] > hit_rates(ISGD(**slow), events)[0] + 0.1
    assert tuned.tuning()["settings"]["learning_rate"] > 0.01


def test_a_converged_search_rests_until_it_is_told_that_the_stream_changed():
    model, events = ISGD(factors=4, tune={"learning_rate": Log(0.01, 0.5)}), shelf_events(2000)
    for _ in range(30):
        if taught(model, events).tuning()["converged"]:
            break
    rounds = len(model.tuning()["history"])
    assert len(taught(model, events * 2).tuning()["history"]) == rounds
    model.retune()
    assert len(taught(model, events * 2).tuning()["history"]) > rounds


def test_an_erased_user_leaves_no_id_history_or_vector():
    model = taught(Blend(tune={"learning_rate": Log(0.01, 0.5)}), [("ann", "tea"), ("ann", "jam"), ("bob", "tea")])
    assert model.forget_user("ann")
    state = model.state()
    assert "ann" not in repr(state)
    assert state["histories"]["lengths"].tolist() == [0, 1]
    assert not state["factors"]["users"][0].any()
    assert not state["tuner"]["users"]["vectors"][0].any()
    assert len(state["tuner"]["events"]) == 1

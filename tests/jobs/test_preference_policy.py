import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import check_grad

from tailrace.core.errors import TailraceError
from tailrace.offline.policy import DyadRanker, Pendulum, PolicyIteration, Therapy
from tailrace.offline.policy.comparisons import Preferences
from tailrace.offline.saved import SavedModel
from tests.jobs.checks import passes_estimator_checks


def trials(count=150):
    """The best dose is the patient's weight, and 0.5 is never tried."""
    random = np.random.default_rng(0)
    doses = np.concatenate([random.choice([0, 0.25, 0.75, 1], 3, replace=False) for _ in range(count)])
    table = pd.DataFrame({"visit": np.arange(count).repeat(3), "weight": random.random(count).repeat(3), "dose": doses})
    return table.assign(pain=(table.dose - table.weight).abs())


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(DyadRanker(degree=1, alpha=100))


def test_likelihood_of_a_ranking_worked_by_hand():
    loss, _ = Preferences(np.array([3, 2, 1])).loss(np.log([4.0, 2.0, 1.0]))
    assert loss == pytest.approx(-math.log(4 / 7 * 2 / 3))


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_the_gradient_is_that_of_the_loss(seed):
    random = np.random.default_rng(seed)
    found = Preferences(np.r_[0, 1, random.integers(0, 3, 10)], np.r_[0, 0, random.integers(0, 3, 10)])
    assert check_grad(lambda at: found.loss(at)[0], lambda at: found.loss(at)[1], random.normal(size=12)) < 1e-5


@pytest.mark.parametrize("shape", [{"degree": 2}, {"degree": 1, "hidden": 6}])
def test_an_action_that_was_never_tried_can_win(shape):
    table = trials()
    ranker = DyadRanker(**shape, random_state=0).fit(table[["weight", "dose"]], -table.pain, table.visit)
    assert ranker.choose([[0.0], [0.5], [1.0]], [[0], [0.5], [1]]).tolist() == [0, 1, 2]


def test_a_random_policy_drops_the_pendulum_within_two_seconds():
    pendulum = Pendulum()
    assert 10 < pendulum.score(pendulum.random_policy(np.random.default_rng(0)), 300, seed=1) < 20


def test_therapy_has_the_death_rates_of_its_equations_and_can_be_learned():
    therapy = Therapy()
    rates = [therapy.score(lambda seen, dose=dose: np.tile(dose, (len(seen), 1)), 5000, 0) for dose in therapy.actions]
    assert rates == pytest.approx([0.52, 0.44, 0.46, 0.57], abs=0.03)
    learned = PolicyIteration(rounds=2, states=500, episodes=5000, random_state=0).fit(therapy)
    assert min(learned.scores_[1:]) < learned.scores_[0]


def test_job_balances_the_pendulum(run, out):
    scores = run("preference-policy", "simulator:pendulum", rounds=2)["headline"]["scores"]
    assert scores["dyad ranking"] == 1000
    assert scores["best constant action"] < 30
    chances = SavedModel.load(out).predict_one({"angle": 0.2, "angular velocity": 0.2})
    assert float(max(chances, key=chances.get)) > 0


def test_job_learns_from_ranked_outcomes_and_offers_new_candidates(run, write, out):
    columns = {"comparison": "visit", "action": ["dose"], "outcome": "pain", "lower_is_better": True}
    candidates = write(pd.DataFrame({"dose": [0, 0.5, 1]}), "doses")
    scores = run("preference-policy", trials(), candidates=candidates, folds=2, **columns)["headline"]["scores"]
    assert scores["dyad ranking"] > 0.9 > scores["one ranking for all"]
    chances = SavedModel.load(out).predict_one({"weight": 0.5})
    assert max(chances, key=chances.get) == "0.5"


def test_job_learns_from_duels_of_named_actions(run, out):
    duels = [{"sky": "rain", "won": "coat", "lost": "hat"}, {"sky": "sun", "won": "hat", "lost": "coat"}] * 15
    result = run("preference-policy", duels, winner=["won"], loser=["lost"], folds=2)
    assert result["headline"]["scores"]["dyad ranking"] == 1
    assert pd.read_csv(out / "policy.csv")["best action"][:2].tolist() == ["coat", "hat"]


def test_job_says_what_it_needs(run):
    with pytest.raises(TailraceError, match="either --winner"):
        run("preference-policy", trials(), comparison="visit")
    with pytest.raises(TailraceError, match="only 0 pairs"):
        run("preference-policy", trials().assign(pain=1), comparison="visit", action=["dose"], outcome="pain")
    with pytest.raises(TailraceError, match="use simulator:pendulum or"):
        run("preference-policy", "simulator:car")

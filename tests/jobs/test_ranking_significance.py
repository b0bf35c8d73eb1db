import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.errors import TailraceError
from tailrace.offline.preferences import NeighbourRanker, RankingPermutationTest
from tailrace.offline.preferences.ranker import aggregate
from tailrace.offline.preferences.ranks import positions
from tailrace.offline.preferences.significance import reinsert
from tests.jobs.checks import passes_estimator_checks


@pytest.mark.parametrize("estimator", [NeighbourRanker(), RankingPermutationTest(shuffles=1, folds=2)])
def test_follows_the_conventions_of_scikit_learn(estimator):
    passes_estimator_checks(estimator)


def test_plackett_luce_recovers_the_strengths_that_made_the_rankings():
    strengths = np.array([4.0, 2.0, 1.0])
    ranks = positions(-np.log(strengths) - np.random.default_rng(0).gumbel(size=(4000, 3)))
    found = -aggregate(ranks, np.arange(4000)[None], "plackett-luce")[0]
    assert found / found[2] == pytest.approx(strengths, rel=0.08)


@settings(max_examples=25)
@given(st.permutations(range(1, 6)), st.integers(0, 4), st.integers(1, 5))
def test_a_reinserted_label_takes_its_place_and_the_others_keep_their_order(ranking, label, place):
    moved = reinsert(np.array([ranking], float), label, np.array([place]))[0]
    assert moved[label] == place
    assert np.delete(moved, label).argsort().tolist() == np.delete(ranking, label).argsort().tolist()


def p_values(make, **options):
    tests = (
        RankingPermutationTest(5, shuffles=19, folds=2, labelwise=False, random_state=0, **options) for _ in range(30)
    )
    return np.array([test.fit(*make(np.random.default_rng(seed))).p_value_ for seed, test in enumerate(tests)])


def test_p_is_about_uniform_when_features_say_nothing():
    found = p_values(lambda random: (random.random((40, 2)), random.normal([0, 1, 2], 1, (40, 3))))
    assert 0.35 < found.mean() < 0.7
    assert np.mean(found <= 0.05) <= 0.15


def test_blocks_keep_runs_of_like_rows_from_passing_as_signal():
    def runs(random):
        return random.random((12, 2)).repeat(8, axis=0), random.random((12, 3)).repeat(8, axis=0)

    assert np.mean(p_values(runs) <= 0.05) > 0.9
    assert np.mean(p_values(runs, block=8) <= 0.05) <= 0.2


def test_job_finds_the_label_that_a_feature_moves(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(100, 4)), columns=["heat", "L1", "L2", "L3"])
    table["L2"] = 5 * table.heat
    result = run("ranking-significance", table, scores=["L*"], shuffles=59)
    assert [row["p"] for row in result["tables"]["learners"]] == pytest.approx([1 / 60, 1 / 60])
    assert result["tables"]["labels"][0]["label"] == "L2"
    assert set(result["leaders"]) <= {"nearest rows", "random forest"}
    assert result["leaders"][0] in result["summary"]
    with pytest.raises(TailraceError, match="blocks of 50 are too few for 10 folds"):
        run("ranking-significance", table, scores=["L*"], block=50)


def test_a_test_too_large_is_refused():
    with pytest.raises(TailraceError, match="limit"):
        RankingPermutationTest().check_size(40_000, 50)

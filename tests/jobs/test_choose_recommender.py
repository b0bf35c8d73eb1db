import numpy as np
import pandas as pd
import pytest

from tailrace.core.errors import TailraceError
from tailrace.jobs.methods.choose_recommender.run import PAST, describe
from tailrace.kinds.recommend.settings import MODEL_KEYS
from tailrace.offline.selection import MODELS, AlgorithmRanker, hit_rate, metafeatures, trial_rows
from tests.jobs.checks import passes_estimator_checks
from tests.support import Feed


def clicks(count=700):
    random = np.random.default_rng(0)
    users = random.integers(0, 40, count)
    return pd.DataFrame({"user": users, "item": users % 4 * 40 + random.integers(0, 40, count)})


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(AlgorithmRanker(n_neighbors=2))


def test_algorithms_that_were_not_tried_play_no_part():
    past = [[0, 0.9, 0.2, 0.1], [0, 0.0, 0.1, 0.2]]
    ranker = AlgorithmRanker(n_neighbors=1, n_trials=3).fit(past, [[1, 2, 3], [3, 2, 1]])
    assert ranker.neighbours([[0, np.nan, 0.02, 0.01], [0, np.nan, 0.8, 0.9]]).tolist() == [[0], [1]]


def test_statistics_of_a_small_log():
    found = metafeatures(np.array(list("aaab")), np.array(list("xxyy")))
    assert (found["repeated"], found["user_gini"], found["item_gini"], found["item_entropy"]) == (0.25, 0.25, 0, 1)
    assert found["density"] == pytest.approx(np.log(3 / 4))


def test_a_trial_takes_whole_users_in_order():
    users = np.arange(30_000) % 300
    rows = trial_rows(users, 5000, seed=1)
    assert (len(rows), len(set(users[rows]))) == (3000, 30)
    assert (np.diff(rows) > 0).all()


def test_a_trial_scores_as_a_pipeline_does():
    events, feed = clicks().astype(str), Feed({"kind": "recommend", "model": "popular"})
    feed.send(*events.to_dict("records"))
    assert hit_rate("popular", events.to_numpy(), False) == pytest.approx(feed.metrics()["hit_rate@20"])


def test_the_past_data_sets_cover_every_model_and_statistic():
    columns = set(pd.read_csv(PAST).columns)
    assert set(MODELS) == set(MODEL_KEYS) == {name[5:] for name in columns if name.startswith("rank_")}
    assert {f"mf_{name}" for name in describe(*clicks().to_numpy().T, False)} <= columns


def test_ranks_the_models_and_adds_a_verified_run_to_the_past(run, out, write):
    result = run("choose-recommender", clicks(), verify=True)
    ranking = result["tables"]["ranking"]
    assert {each["model"] for each in ranking} == set(MODELS)
    assert result["details"]["forecast"] == "order of the trials"
    assert ranking == sorted(ranking, key=lambda each: -each["trial_hit_rate"])
    assert result["headline"]["scores"]["CF4CF-META"] > 0

    grown = write((out / "past.csv").read_text(), "past.csv")
    again = run("choose-recommender", clicks(), past=grown, neighbours=1)
    assert again["tables"]["similar_data_sets"][0]["data set"] == result["input"]


def test_a_table_of_past_data_sets_tests_the_method(run):
    size = np.linspace(-1, 1, 20)
    past = {"dataset": range(20), "mf_size": size, "landmark_a": 1, "landmark_b": 2}
    table = pd.DataFrame(past | {"rank_a": 1 + (size > 0), "rank_b": 2 - (size > 0)})
    scores = run("choose-recommender", table, neighbours=3)["headline"]["scores"]
    assert scores["CF4CF-META"] >= 0.8 > 0 >= max(scores["order of the trials"], scores["average ranking"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (clicks(100), "too few rows"),
        (clicks().rename(columns={"user": "users"}), "did you mean 'users'"),
        (clicks().assign(user=range(700)), "no user .* comes back"),
    ],
)
def test_refusals_name_the_cause(run, table, message):
    with pytest.raises(TailraceError, match=message):
        run("choose-recommender", table)

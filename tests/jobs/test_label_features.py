import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score

from tailrace.core.errors import TailraceError
from tailrace.offline.multilabel import LabelRelief
from tailrace.offline.multilabel.relief import family_p_values, mutual_information
from tailrace.offline.multilabel.sets import DISTANCES, set_distance


@pytest.mark.parametrize("distance", DISTANCES)
def test_the_weights_are_those_of_the_formula(distance):
    random = np.random.default_rng(0)
    ranks, codes = np.c_[random.permutation(44), random.permutation(44)] / 43, random.integers(3, size=44)
    y, cluster = random.random((44, 2)) < 0.4, np.arange(44) % 4
    # Twelve columns name the cluster, so a row's ten neighbours are the rest of it.
    X = np.c_[ranks, codes, np.tile(cluster[:, None], 12)]
    one, other = np.nonzero(np.equal.outer(cluster, cluster) & ~np.eye(44, dtype=bool))
    apart = set_distance(y[one], y[other], distance)
    differences = np.c_[np.abs(ranks[one] - ranks[other]), codes[one] != codes[other]]
    expected = apart @ differences / apart.sum() - (1 - apart) @ differences / (1 - apart).sum()
    relief = LabelRelief(distance, 10, categorical=np.arange(15) >= 2, random_state=0).fit(X, y)
    assert relief.feature_importances_[:3] == pytest.approx(expected)


def test_a_category_is_weighed_though_every_row_has_many_twins():
    X = np.random.default_rng(0).integers(2, size=(1000, 3))
    relief = LabelRelief(categorical=[True] * 3, random_state=0).fit(X, np.c_[X[:, 1], 1 - X[:, 1]])
    assert (relief.feature_importances_ > 0.1).tolist() == [False, True, False]


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 1000))
def test_only_the_order_of_a_features_values_matters(seed):
    random = np.random.default_rng(seed)
    X, y = np.c_[random.normal(size=(41, 3)), np.ones(41), np.full(41, np.nan)], random.random((41, 3)) < 0.4
    X[:2, 0] = np.nan
    weights = LabelRelief(random_state=0).fit(X, y).feature_importances_
    assert weights == pytest.approx(LabelRelief(random_state=0).fit(np.exp(5 * X), y).feature_importances_)
    assert np.abs(weights).max() <= 1
    assert weights[3:].tolist() == [0, 0]


def test_sets_that_always_differ_give_no_weight():
    relief = LabelRelief("subset").fit(np.arange(20.0)[:, None], np.eye(20))
    assert relief.feature_importances_.tolist() == [0]


def test_noise_seldom_passes_the_test():
    def passes(seed):
        random = np.random.default_rng(seed)
        X, y = np.c_[random.random((60, 8)), random.random((60, 8)) < 0.2], random.random((60, 3)) < 0.4
        relief = LabelRelief(random_state=seed).fit(X, y)
        return family_p_values(relief.feature_importances_, relief.shuffled_importances(range(100, 139))).min() <= 0.05

    assert sum(map(passes, range(40))) <= 5


def test_mutual_information_is_that_of_scikit_learn_less_its_bias():
    random = np.random.default_rng(0)
    codes, y = random.integers(7, size=200), random.random((200, 2)) < 0.3
    expected = np.mean([mutual_info_score(codes, label) for label in y.T]) - 6 / 400
    assert mutual_information(codes[:, None] * 1.0, y, [True]) == pytest.approx([expected])


def test_job_finds_features_that_matter_only_together(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((300, 8))).add_prefix("x").assign(shop=random.choice(list("abc"), 300))
    table["tags"] = np.where((table.x0 > 0.5) ^ (table.x1 > 0.5), "odd;", "even;") + np.where(
        table.shop == "b", "b", ""
    )
    table.loc[::30, ["x0", "x5", "shop"]] = None
    result = run("label-features", table, labels=["tags"], folds=2, shuffles=59, copies=1)
    assert {row["feature"] for row in result["tables"]["features"] if row["p"] <= 0.05} == {"x0", "x1", "shop"}
    assert set(result["details"]["top"]) == {"x0", "x1", "shop"}
    assert "finds 3 of 9 features to bear on the 3 labels of 'tags'" in result["summary"]
    scores = result["headline"]["scores"]
    assert scores["the best 3 by Relief"] > scores["the best 3 by mutual information"] + 0.15
    assert len(result["tables"]["copies"]) == 5
    with pytest.raises(TailraceError, match="too few features to choose the best 9"):
        run("label-features", table, labels=["tags"], top=9)

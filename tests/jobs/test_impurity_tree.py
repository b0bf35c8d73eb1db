import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from tailrace.core.errors import TailraceError
from tailrace.offline.impurity_tree import ALPHAS, DynamicImpurityTree, GiniTree, impurity
from tailrace.offline.pruning import Grown
from tailrace.offline.saved import SavedModel
from tests.jobs.checks import passes_estimator_checks


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(DynamicImpurityTree(alpha=8))


def test_the_measure_changes_only_above_alpha():
    assert impurity(30, 1, alpha=30) == pytest.approx(0.062, abs=5e-4)
    assert impurity(30, 1, alpha=29) == pytest.approx(0.431, abs=5e-4)


def test_infinite_alpha_is_a_gini_tree():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4))
    y = X[:, 0] * X[:, 1] + X[:, 2] > 0
    shape = {"max_depth": 3, "min_samples_leaf": 10, "random_state": 0}
    ours, theirs = (
        DynamicImpurityTree(np.inf, **shape, prune=False).fit(X, y),
        DecisionTreeClassifier(**shape).fit(X, y),
    )
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


def test_a_nearly_pure_child_is_avoided():
    X, y = np.arange(50)[:, None], np.arange(50) >= 40
    y[30] = True
    assert [DynamicImpurityTree(alpha, prune=False).fit(X, y).tree_.threshold[0] for alpha in (np.inf, 5)] == [
        39.5,
        29.5,
    ]


@settings(max_examples=20)
@given(st.integers(0, 1000), st.sampled_from([1, 3, 30]))
def test_an_unpruned_tree_fits_distinct_rows(seed, alpha):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(30, 2)), np.arange(30) < 8
    assert DynamicImpurityTree(alpha, random_state=0, prune=False).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("tree", [DynamicImpurityTree, GiniTree])
def test_pruning_leaves_the_splits_that_are_real(tree):
    random = np.random.default_rng(0)
    X = random.random((600, 4))
    y = random.random(600) < np.where((X[:, 0] > 0.5) & (X[:, 1] > 0.4), 0.85, 0.15)
    model = tree(32, random_state=0).fit(X, y)
    assert model.unpruned_leaves_ > 60
    assert sorted(model.tree_.feature[model.tree_.left >= 0]) == [0, 1]


@settings(max_examples=20)
@given(st.integers(0, 1000), st.floats(0.1, 3))
def test_pruning_is_that_of_scikit_learn(seed, cost):
    random = np.random.default_rng(seed)
    X = random.normal(size=(120, 1))
    y = X[:, 0] + random.normal(size=120) > 0
    full, cost = GiniTree(np.inf, prune=False).fit(X, y), cost + np.pi * 1e-5
    grown = Grown(full.tree_, full.counts_)
    expected = DecisionTreeClassifier(ccp_alpha=2 * cost / 120).fit(X, y).predict_proba(X)[:, 1]
    assert grown.pruned(cost).tree(X)[:, 1] == pytest.approx(expected)
    assert grown.shares(X, np.array([0, cost]))[:, 1] == pytest.approx(expected)


def test_job_tunes_alpha_and_saves_the_tree(run, out):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"shop": random.choice(list("abc"), 150), "age": random.integers(20, 60, 150)})
    table["left"] = np.where((table.shop == "b") & (table.age > 30), "yes", "no")
    result = run("impurity-tree", table, target="left", folds=2)
    assert result["details"]["alpha"] in ALPHAS
    assert result["headline"]["scores"]["dynamic impurity"] > 0.9
    assert result["summary"].startswith("left is yes in ")
    assert "shop = b and age > 30.5: 100.0% of " in result["summary"]
    assert "random forest" in result["headline"]["scores"]
    assert "shop = b" in pd.read_csv(out / "nodes.csv")["test"].tolist()
    assert SavedModel.load(out).predict_one({"shop": "b", "age": 50}) == {"no": 0, "yes": 1}
    with pytest.raises(TailraceError, match="expected 2 classes"):
        run("impurity-tree", table, target="shop")

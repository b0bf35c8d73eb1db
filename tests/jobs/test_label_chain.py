import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.utils import estimator_checks

from tailrace.core.errors import BadFile, TailraceError
from tailrace.jobs.applying import apply_model
from tailrace.jobs.context import Terminal
from tailrace.offline.multilabel import DynamicChain, LabelForest, LabelRelief
from tailrace.offline.saved import LabelChain, SavedModel, Trees

QUICK = {"labels": ["is_*"], "folds": 2, "trees": 20, "fixed_orders": 1}


def customers(rows=160):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"name": [f"c{row}" for row in range(rows)], "shop": random.choice(list("abc"), rows)})
    table["age"] = np.where(np.arange(rows) % 40, random.integers(20, 70, rows), np.nan)
    return table.assign(
        is_old=table.age > 45, is_local=table.shop == "b", is_either=(table.age > 45) | (table.shop == "b")
    )


@pytest.mark.parametrize("estimator", [DynamicChain(10), LabelForest(10, cut=0.5), LabelRelief()], ids=type)
def test_follows_the_conventions_of_scikit_learn(estimator):
    """Most of its checks give a single target, which these refuse."""
    estimator_checks.check_no_attributes_set_in_init("", estimator)
    estimator_checks.check_parameters_default_constructible("", estimator)
    estimator_checks.check_set_params("", estimator)
    X, fitted = np.arange(20.0)[:, None], clone(estimator)
    assert fitted.fit(X, np.c_[X > 5, X > 12]) is fitted
    assert fitted.get_params() == estimator.get_params()
    with pytest.raises(ValueError, match="a column of 0 and 1 for each label"):
        fitted.fit(X, np.c_[X, X])


def _counts(trees, node, row, known):
    """The method as it is defined: go down both sides of a label that is not yet known, and add the counts."""
    test = trees.test[node]
    if test < 0:
        return trees.counts[trees.right[node]]
    side = np.float32(row[test]) > trees.threshold[node] if test < trees.features else known.get(test - trees.features)
    children = [node + 1, trees.right[node]]
    return sum(_counts(trees, child, row, known) for child in (children if side is None else [children[int(side)]]))


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 1000), st.sampled_from([None, [2, 0, 3, 1]]), st.sampled_from([0.3, 0.5]))
def test_each_decision_is_that_of_a_fresh_query(seed, order, cut):
    random = np.random.default_rng(seed)
    X, y, row = random.normal(size=(40, 3)), random.random((40, 4)) < 0.4, random.normal(size=3)
    chain = DynamicChain(5, label_share=0.4, cut=cut, order=order, random_state=seed).fit(X, y)
    (chances,), (taken,) = chain.decide([row])
    known = {}
    for label in taken:
        counts = np.array([_counts(chain.trees_, root, row, known) for root in chain.trees_.roots])
        expected = (counts[:, :-1] / counts[:, -1:]).mean(axis=0)
        assert chances[label] == pytest.approx(expected[label])
        surest = max(abs(expected[other] - cut) for other in range(4) if other not in known)
        assert order or abs(expected[label] - cut) == pytest.approx(surest)
        known[label] = chances[label] >= cut
    assert sorted(taken) == [0, 1, 2, 3]
    assert order in (None, taken.tolist())


def test_the_dynamic_order_beats_fixed_ones_on_the_same_trees():
    random = np.random.default_rng(0)
    y = np.eye(5, dtype=bool)[random.integers(5, size=600)]
    X = y + random.normal(0, 0.6, y.shape)
    chain, *fixed = (
        DynamicChain(30, cut=0.5, order=order, random_state=0).fit(X[:300], y[:300])
        for order in (None, [0, 1, 2, 3, 4], [4, 3, 2, 1, 0])
    )
    for other in fixed:
        assert np.array_equal(chain.trees_.threshold, other.trees_.threshold)
        assert chain.score(X[300:], y[300:]) > other.score(X[300:], y[300:]) + 0.05


@pytest.mark.parametrize("model", [DynamicChain(30, random_state=0), LabelForest(30, random_state=0)], ids=type)
def test_the_cut_is_lowered_for_rare_labels(model):
    random = np.random.default_rng(0)
    y = np.eye(12, dtype=bool)[random.integers(12, size=300)]
    assert model.fit(y + random.normal(0, 0.6, y.shape), y).cut_ < 0.35


def test_damaged_trees_are_refused():
    X = np.arange(20.0)[:, None]
    trees = DynamicChain(3, cut=0.5, random_state=0).fit(X, np.c_[X > 5, X > 12]).trees_
    for damage in ({"right": trees.right + 1000}, {"test": trees.test + 9}, {"order": np.array([0, 7])}):
        with pytest.raises(ValueError, match="damaged"):
            replace(trees, **damage)


def test_job_compares_and_saves_the_chain(run, out):
    table = customers()
    result = run("label-chain", table, **QUICK)
    scores = result["headline"]["scores"]
    assert list(scores) == ["dynamic chain", "best fixed order", "random forest", "the commonest labels"]
    assert scores["dynamic chain"] > 0.9 > scores["the commonest labels"]
    assert "the 3 labels (is_old, is_local, is_either)" in result["summary"]
    held_out = pd.read_csv(out / "held_out.csv")
    assert held_out["name"].tolist() == table["name"].tolist()
    assert (held_out["actual"] == held_out["chain"]).mean() > 0.9
    assert ["is_old" in json.loads(each) for each in held_out["actual"]] == table["is_old"].tolist()

    model = SavedModel.load(out)
    assert isinstance(model.function, LabelChain)
    chances = model.predict_one({"shop": "b", "age": 25})
    assert [label for label in chances if chances[label] >= model.cut] == ["is_local", "is_either"]
    with pytest.raises(BadFile, match="tailrace apply"):
        SavedModel.from_files(*SavedModel.read_files(out))


def test_keep_best_saves_the_forest_where_noise_blinds_random_trees(run, out):
    table = customers().join(pd.DataFrame(np.random.default_rng(1).random((160, 30))).add_prefix("noise"))
    result = run("label-chain", table, **QUICK | {"fixed_orders": 0}, keep="best")
    assert result["model"] == "random forest"
    model = SavedModel.load(out)
    assert isinstance(model.function, Trees)
    chances = model.predict_one({"shop": "a", "age": 65})
    assert [label for label in chances if chances[label] >= model.cut] == ["is_old", "is_either"]


def test_the_advised_fixed_order_is_named_and_is_the_one_that_is_saved(run, out, monkeypatch):
    monkeypatch.setattr("tailrace.jobs.result.Headline.ranked", lambda _: ["best fixed order", "dynamic chain"])
    result = run("label-chain", customers(), **QUICK | {"fixed_orders": 2}, cut=0.5, keep="best")
    model = SavedModel.load(out)
    order = [model.classes[label] for label in model.function.order]
    assert result["details"]["fixed_order"] == order
    assert f"in the order {', '.join(order)}. --keep best saves it" in result["summary"]


def test_apply_decides_by_the_cut_of_the_model(run, out, write):
    run("label-chain", customers(), **QUICK | {"fixed_orders": 0}, cut=0.05)
    new = customers().drop(columns=["is_old", "is_local", "is_either"])
    scored = apply_model(out, str(write(new, "new.csv")), {}, [], Terminal())
    assert scored["name"].tolist() == new["name"].tolist()
    assert scored["probability_is_old"].between(0.05, 0.5).any()
    assert ["is_old" in each for each in scored["prediction"]] == (scored["probability_is_old"] >= 0.05).tolist()


def test_too_large_a_model_is_refused(run):
    with pytest.raises(TailraceError, match="lower --trees"):
        run("label-chain", customers(4000), labels=["is_*"], trees=2000)

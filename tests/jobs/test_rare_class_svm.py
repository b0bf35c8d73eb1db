import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from tailrace.core.errors import TailraceError
from tailrace.offline.rare_class_svm import RareClassSVM
from tailrace.offline.saved import SavedModel
from tests.jobs.checks import passes_estimator_checks


def overlapping(seed=0, rows=200):
    y = np.arange(rows) < rows // 10
    return np.random.default_rng(seed).normal(size=(rows, 2)) + y[:, None], y


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(RareClassSVM())


def test_a_linear_least_squares_svm_is_ridge_regression():
    X, y = overlapping()
    svm = RareClassSVM("none", kernel="linear", C=2).fit(X, y)
    assert svm.decision_function(X) == pytest.approx(Ridge(alpha=0.5).fit(X, 2.0 * y - 1).predict(X))


def test_bbmo1_pairs_the_rows_with_the_largest_multipliers():
    svm = RareClassSVM("bbmo1", kernel="linear").fit([[0], [1], [2], [3], [4], [9], [20]], [0, 0, 0, 0, 0, 1, 1])
    assert svm.synthetic_.ravel() == pytest.approx([0.7 * 9 + 0.3 * 4])


@settings(max_examples=15)
@given(st.integers(0, 1000), st.sampled_from(["bbmo1", "bbmo2", "smote"]), st.floats(0.01, 1))
def test_synthetic_rows_never_outnumber_the_gap_and_ignore_the_names_of_classes(seed, rebalance, threshold):
    X, y = overlapping(seed, 40)
    one, other = (RareClassSVM(rebalance, threshold, random_state=0).fit(X, each) for each in (y, ~y))
    assert 1 <= len(one.synthetic_) <= 36 - 4
    assert one.decision_function(X) == pytest.approx(-other.decision_function(X))


def test_too_many_rows_are_refused_unless_the_common_class_is_sampled():
    X, y = overlapping(rows=4010)
    with pytest.raises(TailraceError, match="limit of 4,000"):
        RareClassSVM().fit(X, y)
    assert len(RareClassSVM(max_common=401).fit(X, y).function_.parts[0].centres) == 802


def test_job_finds_more_of_the_rare_class_and_saves_its_model(run, out):
    X, y = overlapping()
    table = pd.DataFrame(X, columns=["a", "b"]).assign(kind=np.where(y, "fraud", "honest"))
    result = run("rare-class-svm", table, target="kind", folds=3)
    recall = {row["method"]: row["recall"] for row in result["tables"]["methods"]}
    assert recall["BBMO2"] > recall["plain LS-SVM"]
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    expected = RareClassSVM().fit(scaled, y).predict_proba(scaled[:1])[0, 1]
    assert SavedModel.load(out).predict_one({"a": X[0, 0], "b": X[0, 1]})["fraud"] == pytest.approx(expected)

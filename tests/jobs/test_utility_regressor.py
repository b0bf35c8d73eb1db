import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from tailrace.core.errors import TailraceError
from tailrace.offline.regressors import KernelSVR, make_regressor, regressor_part
from tailrace.offline.saved import SavedModel
from tailrace.offline.utility import ExtremesUtility, InterpolatedUtility, UtilityRegressor
from tests.jobs.checks import passes_estimator_checks

TWO_SIDED = ExtremesUtility(typical=0, border=0, low=-10, high=10, miss_weight=0.8)


@pytest.mark.parametrize("estimator", [UtilityRegressor(LinearRegression(), high=1e4, density_trees=1), KernelSVR()])
def test_follows_the_conventions_of_scikit_learn(estimator):
    passes_estimator_checks(estimator)


@pytest.mark.parametrize(
    ("truth", "predicted", "worth"),
    [(10, 5, 0.5 - 0.9 * 0.25), (10, 15, 0.75 - 0.25), (10, -10, -1), (0, 10, -0.2 * 0.5), (0, 0, 0)],
)
def test_utilities_worked_by_hand(truth, predicted, worth):
    assert TWO_SIDED(truth, predicted) == pytest.approx(worth)


@settings(max_examples=40)
@given(st.integers(-30, 30), st.integers(-30, 30))
def test_no_prediction_is_worth_more_than_the_truth_or_less_than_minus_one(truth, predicted):
    for utility in (TWO_SIDED, ExtremesUtility(0, -2, None, 10), ExtremesUtility(0, 2, -10, None)):
        assert -1 <= utility(truth, predicted) <= utility(truth, truth) <= 1


def test_extremes_are_found_on_the_side_that_has_outliers():
    y = np.array([1, 2, 3, 4, 5, 6, 7, 8, 30])
    assert ExtremesUtility.from_sample(-y) == ExtremesUtility(-5, -3, -8, None)
    assert ExtremesUtility.from_sample([0] * 20 + [4, 9]).relevance([0, 4]).tolist() == [0, 1]
    with pytest.raises(TailraceError, match="no outliers"):
        ExtremesUtility.from_sample(y, extremes="low")
    with pytest.raises(TailraceError, match="median of 5"):
        ExtremesUtility.from_sample(y, high=2)


def test_a_utility_of_lopsided_loss_gives_a_quantile():
    def pinball(truth, predicted):
        return -np.maximum(0.9 * (truth - predicted), 0.1 * (predicted - truth))

    model = UtilityRegressor(LinearRegression(), pinball, density_trees=1).fit(
        np.zeros((101, 1)), np.linspace(0, 1, 101)
    )
    assert model.predict([[0]]) == pytest.approx(0.9, abs=0.02)


def test_utility_points_on_one_line_are_refused():
    with pytest.raises(TailraceError, match="one line"):
        InterpolatedUtility([[0, 0, 1], [1, 1, 1], [2, 2, 1]])


@pytest.mark.parametrize("learner", ["ridge", "svr", "forest", "tree"])
def test_each_learner_predicts_the_same_once_saved(learner):
    X = np.random.default_rng(0).normal(size=(40, 3))
    model = make_regressor(learner, 0).fit(X, 100 + X[:, 0] ** 2)
    assert regressor_part(model)(X)[:, 0] == pytest.approx(model.predict(X))


def test_job_trades_error_for_utility_and_takes_a_surface_from_a_file(run, write, out):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"heat": random.random(300)})
    table["algae"] = random.normal(2, 0.3, 300) + 8 * (random.random(300) < 0.5 * (table.heat > 0.7))
    options = {"target": "algae", "learner": "tree", "folds": 2}
    method, _, plain, _ = run("utility-regressor", table, miss_weight=0.9, high=9, **options)["tables"]["methods"]
    assert method["normalised mean utility"] > plain["normalised mean utility"]
    assert method["extremes found"] > plain["extremes found"]
    low_is_safe = pd.DataFrame({"actual": [0, 0, 12, 12], "predicted": [0, 12, 0, 12], "utility": [1, -1, 1, -1]})
    run("utility-regressor", table, utility=write(low_is_safe, "utility"), **options)
    assert SavedModel.load(out).predict_one({"heat": 0.9}) == pytest.approx(table.algae.min())

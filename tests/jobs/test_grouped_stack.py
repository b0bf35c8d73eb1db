import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from tailrace.core.errors import TailraceError
from tailrace.offline.grouped_stack import GroupedStack
from tailrace.offline.saved import SavedModel
from tests.jobs.checks import passes_estimator_checks


def plant(rows=150):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 5)), columns=["boiler_a", "boiler_b", "fan_a", "fan_b", "wind"])
    return table, 50 + 2 * table.boiler_a + table.wind + random.normal(0, 0.1, rows)


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(GroupedStack(estimators=[LinearRegression()], folds=2))


@pytest.mark.parametrize("combiner", ["non-negative", "least-squares", "ridge", "average"])
def test_the_saved_form_predicts_as_the_stack_does(combiner):
    table, y = plant(60)
    X = table.to_numpy()
    stack = GroupedStack(list("bbffw"), combiner=combiner, folds=2, random_state=0).fit(X, y)
    assert stack.weights_.shape == (3, 2)
    assert stack.as_part()(X)[:, 0] == pytest.approx(stack.predict(X))
    assert stack.score(X, y) > (0.3 if combiner == "average" else 0.8)


def test_related_rows_stay_in_one_fold_so_that_memory_earns_no_weight():
    random = np.random.default_rng(0)
    X, y, family = (each.repeat(4, axis=0) for each in (random.random((60, 2)), random.random(60), np.arange(60)))
    stack = GroupedStack(estimators=[KNeighborsRegressor(1)], random_state=0)
    assert stack.fit(X, y).weights_.item() > 0.9
    assert stack.fit(X, y, family).weights_.item() < 0.4


def test_more_weights_than_rows_to_learn_them_from_are_refused():
    with pytest.raises(TailraceError, match="10 weights from 8 rows"):
        GroupedStack(range(5)).fit(*plant(40))


def test_job_ranks_the_groups_and_saves_the_better_stack(run, out):
    table, y = plant()
    result = run("grouped-stack", table.assign(y=y), target="y", separator="_", group=["weather=w*"], folds=3)
    assert [row["group"] for row in result["tables"]["groups"]] == ["boiler", "weather", "fan"]
    scores = result["headline"]["scores"]
    assert scores[result["details"]["saved"]] == max(scores["grouped stack"], scores["ungrouped stack"]) > 0.9
    assert SavedModel.load(out).predict_one({"boiler_a": 1, "wind": 1}) == pytest.approx(53, abs=0.3)


@pytest.mark.parametrize(
    ("groups", "message"),
    [({"group": ["a=*_a", "fan=fan*"]}, "'fan_a' is in two groups"), ({"separator": ":"}, "in one group")],
)
def test_job_refuses_groups_that_do_not_divide_the_columns(run, groups, message):
    table, y = plant()
    with pytest.raises(TailraceError, match=message):
        run("grouped-stack", table.assign(y=y), target="y", **groups)


def test_job_refuses_a_constant_target(run):
    with pytest.raises(TailraceError, match="same in every row"):
        run("grouped-stack", plant()[0].assign(y=1), target="y", separator="_")

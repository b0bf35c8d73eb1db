import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.utils import estimator_checks

from tailrace.core.errors import TailraceError
from tailrace.offline.redescriptions import RedescriptionMiner
from tailrace.offline.redescriptions.conditions import Catalogue, cover

VIEWS = ["profile=age,plan", "use=use_*", "support=calls,rating"]


def customers(rows=500):
    """Young customers on the gold plan use much data by night, call often, and leave no rating."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": [f"{row:04}" for row in range(rows)], "age": random.integers(20, 60, rows)})
    table["plan"] = random.choice(["basic", "gold"], rows)
    group = (table.age <= 35) & (table.plan == "gold")
    table["use_day"], table["use_night"] = random.random(rows), random.random(rows) + 2 * group
    table["calls"] = np.where(group, 5, random.integers(0, 7, rows))
    table["rating"] = np.where(group | (table.calls < 3), np.nan, random.integers(1, 6, rows))
    return table, group


def test_follows_the_conventions_of_scikit_learn():
    """Most of its checks choose their own number of columns, which the views must match."""
    miner = RedescriptionMiner([[0], [1]])
    estimator_checks.check_no_attributes_set_in_init("", miner)
    estimator_checks.check_parameters_default_constructible("", RedescriptionMiner())
    assert miner.fit_transform(np.ones((40, 2))).shape == (40, 0)
    for views in ([[0, 1]], [[0], [0]], [[0], [2]], [[0], []]):
        with pytest.raises(ValueError, match="views must be"):
            RedescriptionMiner(views).fit(np.ones((40, 2)))


@settings(max_examples=20, deadline=None)
@given(arrays(float, (70, 2), elements=st.floats(-1e9, 1e9) | st.just(np.nan)), arrays(bool, (1, 70)))
def test_the_catalogue_counts_the_rows_that_its_conditions_hold_for(X, mask):
    catalogue = Catalogue(X, [1, 0])
    expected = np.array([cover(filter(None, [each]), X) for each in catalogue.conditions])
    assert np.array_equal(catalogue.holds(np.arange(len(expected))), expected)
    assert catalogue.count(mask)[0].tolist() == (expected & mask).sum(axis=1).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_two_views_that_agree_cannot_carry_a_third(seed):
    random = np.random.default_rng(seed)
    X = random.random((400, 1)) + random.normal(0, 0.02, (400, 3))
    miner = RedescriptionMiner([[0], [1], [2]], min_jaccard=0, random_state=seed)
    assert miner.fit(X).redescriptions_
    random.shuffle(X[:, 2])
    assert miner.fit(X).candidates_
    assert miner.redescriptions_ == []


def test_held_out_rows_do_not_steer_the_search():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 4)) + 5 * (random.random((200, 1)) < 0.3)
    miner = RedescriptionMiner([[0], [1], [2], [3]], random_state=0).fit(X)
    rules = [each.rules for each in miner.candidates_]
    assert miner.redescriptions_
    X[miner.held_out_] = random.permuted(X[miner.held_out_], axis=0)
    assert [each.rules for each in miner.fit(X).candidates_] == rules
    assert miner.redescriptions_ == []


def test_job_finds_the_planted_group_in_plain_rules(run, out):
    table, group = customers()
    result = run("redescriptions", table, view=VIEWS)
    best = result["tables"]["redescriptions"][0]
    assert best["rule in profile"] == "age <= 35 and plan = gold"
    assert best["rule in use"].startswith("use_night > 1")
    assert best["rule in support"] in {f"calls > {least} and rating is missing" for least in (2, 3, 4)}
    assert best["held-out Jaccard"] > 0.95
    assert "profile: age <= 35 and plan = gold" in result["summary"]
    assert result["headline"]["winner"] == "best redescription"
    assert [row["found"] for row in result["tables"]["searches"][2:]] == [0, 0, 0]
    rows = pd.read_csv(out / "rows.csv", dtype={"id": str})
    assert rows["id"].tolist() == table["id"].tolist()
    assert ((rows["rules met of group 1"] == 3) == group).mean() > 0.99


def test_job_says_so_if_it_finds_nothing(run):
    noise = pd.DataFrame(np.random.default_rng(0).random((120, 3)), columns=list("abc"))
    result = run("redescriptions", noise, view=list("abc"))
    assert result["summary"].startswith("No group of rows was found that each of the views a, b and c describes.")
    assert result["tables"]["redescriptions"] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"view": ["age"]}, "2 to 10 times"),
        ({"view": ["a=age,plan", "b=plan"]}, "'plan' is in the views 'a' and 'b'"),
        ({"view": ["a=age", "a=plan"]}, "two views are called 'a'"),
        ({"view": ["age", "plam"]}, "no column 'plam'"),
        ({"view": ["age", "plan"], "ignore": ["plan"]}, "no column in the view 'plan'"),
        ({"view": ["age", "country"]}, "the same in every row"),
    ],
)
def test_bad_views_are_refused(run, options, message):
    with pytest.raises((TailraceError, ValueError), match=message):
        run("redescriptions", customers(100)[0].assign(country="fi"), **options)

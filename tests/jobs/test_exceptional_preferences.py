import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tailrace.core.errors import TailraceError
from tailrace.offline.preferences import ExceptionalPreferences, preference_matrix
from tests.jobs.checks import passes_estimator_checks


def survey(rows=200):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"town": random.choice(list("abcd"), rows), "age": random.integers(18, 26, rows)})
    liking = random.normal([2, 1, 0], 0.4, (rows, 3))
    liking[(table.town == "b") & (table.age >= 22), 2] += 4
    return table, pd.DataFrame(liking, columns=["tea", "cola", "milk"])


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(ExceptionalPreferences(shuffles=1, width=2))


@pytest.mark.parametrize(("measure", "distance"), [("norm", 0.75 * 2**0.5 / 3), ("labelwise", 0.75 * 2**0.5 / 2)])
def test_quality_of_a_quarter_that_moves_one_label_from_last_to_first(measure, distance):
    X = np.repeat([[0], [1]], [30, 10], axis=0)
    best = ExceptionalPreferences(measure, shuffles=1).fit(X, np.where(X, [2, 3, 1], [1, 2, 3])).subgroups_[0]
    assert (best.size, best.quality) == (10, pytest.approx(0.5 * distance))


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_every_subgroup_has_the_size_and_quality_of_its_conditions(seed):
    random = np.random.default_rng(seed)
    X, ranks = random.choice([0, 1, 2, np.nan], (40, 3)), random.integers(0, 3, (40, 4))
    subgroups = (
        ExceptionalPreferences("pairwise", width=5, min_support=0.1, shuffles=1, paper=True).fit(X, ranks).subgroups_
    )
    assert subgroups
    for subgroup in subgroups:
        cover = subgroup.covers(X)
        shift = (preference_matrix(ranks) - preference_matrix(ranks[cover])) / 2
        assert subgroup.size == cover.sum() >= 4
        assert subgroup.quality == pytest.approx(cover.mean() ** 0.5 * np.abs(shift).max())


def test_noise_joins_no_segment_and_the_planted_one_comes_first():
    noisy = {False: 0, True: 0}
    for seed in range(20):
        random = np.random.default_rng(seed)
        X = np.column_stack(
            [random.integers(0, 4, (400, 2)), random.normal(size=400), np.eye(3)[random.choice(3, 400)]]
        )
        ranks = random.normal([0, 1, 2], 0.8, (400, 3))
        ranks[(X[:, 0] >= 2) & (X[:, 1] <= 1), 2] -= 3
        for paper in noisy:
            found = ExceptionalPreferences(width=20, shuffles=1, random_state=0, paper=paper).fit(X, ranks).subgroups_
            assert found[0].conditions == ((0, ">=", 2), (1, "<=", 1))
            noisy[paper] += any(condition.column >= 2 for each in found for condition in each.conditions)
    assert noisy[False] <= 1 < 10 <= noisy[True]


def test_two_conditions_that_only_matter_together_are_found():
    X = np.random.default_rng(0).integers(0, 2, (200, 2))
    ranks = np.where(X[:, :1] == X[:, 1:], [1, 2], [2, 1])
    found = ExceptionalPreferences(shuffles=3, random_state=0).fit(X, ranks).subgroups_
    assert [len(each.conditions) for each in found] == [2, 2]


@pytest.mark.parametrize(
    "planted", [{(2,): 3}, {(2,): 3, (3,): 3}, {(2,): 3, (3,): 2}, {(2,): 3, (5,): 2}, {(2, 5): 3, (0, 6): 2}], ids=str
)
def test_each_planted_segment_is_listed_once_with_no_echo(planted):
    """`planted` gives the label that the rows with some columns set like more. Columns 0 to 4 are towns."""
    exact = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        X = np.column_stack([np.eye(5)[random.choice(5, 800)], random.random((800, 2)) < 0.4, random.normal(size=800)])
        ranks = random.normal([0, 0.5, 1, 1.5], 1, (800, 4))
        for columns, label in planted.items():
            ranks[X[:, columns].all(axis=1), label] -= 2.5
        found = ExceptionalPreferences(width=20, shuffles=1, random_state=0).fit(X, ranks).subgroups_
        wanted = [tuple((column, ">=", 1) for column in columns) for columns in planted]
        exact += sorted(each.conditions for each in found) == sorted(wanted)
    assert exact >= 9


def test_a_search_too_large_is_refused():
    X = np.random.default_rng(0).random((2000, 50))
    with pytest.raises(TailraceError, match="limit"):
        ExceptionalPreferences(shuffles=10_000).fit(X, X)


@pytest.mark.parametrize("form", ["ranks", "scores", "order"])
def test_job_names_a_planted_segment_in_each_form_of_ranking(run, form):
    table, liking = survey()
    if form == "order":
        orders = [list(row.sort_values(ascending=False).index) for _, row in liking.iterrows()]
        table = table.assign(order=orders).to_dict("records")
    else:
        table = table.join(liking if form == "scores" else liking.rank(axis=1, ascending=False))
    where = {form: "order" if form == "order" else ["tea,cola,milk"]}
    best = run("exceptional-preferences", table, shuffles=19, width=10, **where)["tables"]["segments"][0]
    assert (best["segment"], best["order"], best["p"]) == ("town = b and age >= 22", "milk > tea > cola", 0.05)


def test_job_finds_nothing_in_unrelated_rankings(run):
    table, liking = survey()
    table = table.join(liking.sample(frac=1, random_state=0, ignore_index=True))
    result = run("exceptional-preferences", table, scores=list(liking), shuffles=19, width=10)
    assert result["summary"].startswith("No segment")
    assert result["tables"]["segments"] == []


def test_job_refuses_what_is_no_ranking(run):
    table, liking = survey(30)
    with pytest.raises(ValidationError, match="one of --ranks"):
        run("exceptional-preferences", table)
    with pytest.raises(TailraceError, match="at least 2 labels"):
        run("exceptional-preferences", table.join(liking), scores=["tea"])
    with pytest.raises(TailraceError, match="line 1: order: lists a label twice"):
        run("exceptional-preferences", table.assign(order="a;b;a").to_dict("records"), order="order")
    with pytest.raises(TailraceError, match="same ranking"):
        run("exceptional-preferences", table.assign(order="a;b").to_dict("records"), order="order")

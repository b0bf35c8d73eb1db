import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rig.closed_patterns import brute_force
from tailrace.core.errors import TailraceError
from tailrace.offline.graphs.regions import ExceptionalRegions
from tailrace.offline.graphs.trials import summarise_trials
from tests.jobs.checks import passes_estimator_checks

PATH = pd.DataFrame({"source": range(19), "target": range(1, 20)})
TRIALS = pd.DataFrame(
    [
        (0, subject, condition, mean + noise)
        for subject, means in enumerate([(9, 1), (3, 2), (-6, 3)])
        for condition, mean in zip("ab", means, strict=True)
        for noise in (-1, 1)
    ],
    columns=["vertex", "subject", "condition", "value"],
)


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.integers(2, 4), st.integers(1, 3), st.sampled_from([0, 0.0201, 0.0601]))
def test_the_patterns_are_those_of_brute_force(seed, attributes, min_size, min_score):
    random = np.random.default_rng(seed)
    counts, edges = random.integers(5, size=(12, attributes)), random.integers(12, size=(22, 2))
    model = ExceptionalRegions(min_size, min_score).fit(counts, edges=edges)
    exact = brute_force(counts, edges, min_size, min_score)
    assert len(model.patterns_) == len(exact)
    assert {tuple(each.vertices.tolist()): each.score for each in model.patterns_} == pytest.approx(exact)
    assert model.best_score(counts, edges) == pytest.approx(max(exact.values(), default=0))
    sets = [set(each.vertices) for each in model.regions_]
    assert all(len(a & b) / len(a | b) < 0.3 for number, a in enumerate(sets) for b in sets[:number])


def test_the_estimator_checks_pass():
    passes_estimator_checks(ExceptionalRegions(min_score=0.1))


@pytest.mark.parametrize(
    ("how", "row"), [("mean", [2, 2]), ("rank", [5 / 3, 4 / 3]), ("t-test", [1, 0]), ("pairwise", [2, 1])]
)
def test_repeated_measures_are_summarised_in_four_ways(how, row):
    assert summarise_trials(TRIALS, how).loc[0].tolist() == pytest.approx(row)


def test_trials_without_spread_or_with_a_gap_are_refused():
    with pytest.raises(TailraceError, match="condition a need two trials that differ"):
        summarise_trials(TRIALS[1:])
    with pytest.raises(TailraceError, match="subject 0 lack a condition"):
        summarise_trials(TRIALS[2:])


def test_the_job_finds_a_planted_region_that_shuffles_do_not_match(run, write, out):
    table = pd.DataFrame({"id": range(20), "x": range(20), "y": 0, "sick": [1] * 6 + [9] * 8 + [1] * 6, "well": 10})
    result = run("graph-regions", table, edges=write(PATH, "edges.csv"), position=["x,y"])
    best = result["tables"]["regions"][0]
    assert (best["high"], best["low"], best["p"]) == ("sick", "well", 0.05)
    assert pd.read_csv(out / "members.csv").query("region == 1")["id"].tolist() == list(range(6, 14))


def test_the_job_takes_repeated_measures(run, write):
    both = pd.concat([TRIALS, TRIALS.assign(vertex=1, value=-TRIALS["value"])])
    result = run("graph-regions", both, edges=write(PATH[:1], "edges.csv"), id="vertex", trials="pairwise")
    assert {each["high"] for each in result["tables"]["regions"]} == {"a > b", "b > a"}


def test_even_counts_give_no_region(run, write):
    result = run("graph-regions", pd.DataFrame({"id": range(20), "a": 1, "b": 2}), edges=write(PATH, "edges.csv"))
    assert result["summary"].startswith("No region")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"a": -1, "b": 1}, {}, "'a' has negative values"),
        ({"a": 1}, {}, "two attributes"),
        ({"id": 1, "a": 1, "b": range(20)}, {}, "listed twice"),
        ({"id": range(50, 70), "a": 1, "b": 1}, {}, "joins two vertices"),
        ({f"a{n}": 1 for n in range(65)}, {}, "limit of 64"),
        ({"a": range(20), "b": 5}, {"max_steps": 2}, "limit of 2 steps"),
    ],
)
def test_unsuitable_counts_are_refused(run, write, columns, options, message):
    with pytest.raises(TailraceError, match=message):
        run("graph-regions", pd.DataFrame({"id": range(20)} | columns), edges=write(PATH, "edges.csv"), **options)

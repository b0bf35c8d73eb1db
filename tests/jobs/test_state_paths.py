import json
import re
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from nltk.util import skipgrams
from pydantic import ValidationError
from sklearn.base import clone
from sklearn.utils import estimator_checks
from typer.testing import CliRunner

from tailrace.core.errors import TailraceError
from tailrace.offline.states.clusters import OrderedStates
from tailrace.offline.states.paths import StatePaths
from tailrace_services.cli import app
from tests.jobs.checks import passes_estimator_checks

STATES = {"coast": [0, 1, 2, 2], "inland": [0, 0, 1, 0]}


def pumps(count=20):
    """Pumps on the coast wear out. The temperature never moves."""
    rows = [
        {"entity": f"p{pump}", "time": 10 * visit, "site": site, "wear": 10 + 30 * state, "flow": 9 - 3 * state}
        for pump, site in zip(range(count), list(STATES) * count, strict=False)
        for visit, state in enumerate(STATES[site])
    ]
    table = pd.DataFrame(rows)
    return table.assign(wear=table["wear"] + np.random.default_rng(0).uniform(size=len(table)), temperature=20)


def timelines(out):
    return json.loads(re.search("const figures = (.*);", (out / "report.html").read_text())[1])[1:]


def test_estimator_checks():
    passes_estimator_checks(OrderedStates())
    estimator_checks.check_no_attributes_set_in_init("", StatePaths())
    assert clone(StatePaths(skips=2).fit([[0, 1]])).get_params() == StatePaths(skips=2).get_params()


def test_the_worked_history():
    paths = StatePaths().fit([[0, 1, 1, 1]])
    counts = dict(paths.patterns_[["pattern", "occurrences"]].to_numpy())
    assert counts == {(0, 1): 2, (1, 1): 3, (0, 1, 1): 3, (1, 1, 1): 1}
    assert paths.transitions_.tolist() == [[0, 1], [0, 2]]


@pytest.mark.parametrize("seed", range(12))
def test_patterns_are_the_skip_grams_of_each_history(seed):
    random = np.random.default_rng(seed)
    histories = [random.integers(3, size=size).tolist() for size in [2, *random.integers(0, 9, seed)]]
    found = [[gram for length in (2, 3, 4) for gram in skipgrams(each, length, seed % 3)] for each in histories]
    counts = Counter(gram for each in found for gram in each)
    expected = {gram: [count, np.mean([gram in each for each in found])] for gram, count in counts.items()}
    assert {gram: rest for gram, *rest in StatePaths(4, seed % 3).fit(histories).patterns_.to_numpy()} == expected


def test_groups_that_are_alike_seldom_differ_in_any_pattern():
    random = np.random.default_rng(0)
    model = StatePaths(permutations=39, random_state=0)
    least = [np.nanmin(model.fit(random.integers(3, size=(40, 6)), [0] * 30 + [1] * 10).p_values_) for _ in range(100)]
    assert np.mean(np.array(least) <= 0.05) <= 0.1


def test_the_command_finds_planted_states_and_paths_in_shuffled_rows(write, out):
    table = pumps().rename(columns={"entity": "pump", "time": "day"}).sample(frac=1, random_state=0)
    flags = ["--entity", "pump", "--time", "day", "--group", "site", "--outcome", "site", "--out", str(out), "--json"]
    result = json.loads(CliRunner().invoke(app, ["job", "state-paths", str(write(table)), *flags]).stdout)
    tables = result["tables"]
    assert result["details"]["transitions"] == [[10, 20, 0], [10, 0, 10], [0, 0, 10]]
    assert pd.read_csv(out / "visits.csv").query("entity == 'p0'")["state"].tolist() == STATES["coast"]
    patterns = {row["pattern"]: row for row in tables["patterns"]}
    assert [patterns["1 → 2"][key] for key in ("share in coast", "share in inland", "p_corrected")] == [1, 0, 0.001]
    assert patterns["0 → 1"]["p_corrected"] == 1
    assert [(row["state"], row["precision"]) for row in tables["rules"]] == [(0, 1), (1, 1), (2, 1)]
    assert {row["measure"]: row["influence"] for row in tables["measures"]} == {"wear": 1, "flow": 1, "temperature": 0}
    assert [row["share with coast"] for row in tables["outcomes"]] == [0, 1]
    assert [row["state_0"] for row in tables["first_and_last"]] == [1, 0, 1, 1]


def test_a_rule_selects_the_visits_that_it_counts(run):
    table = pumps()
    for row in run("state-paths", table, log=["wear"])["tables"]["rules"]:
        assert len(table.query(row["rule"].replace("≤", "<="))) == row["visits"]


def test_states_may_be_ordered_by_a_good_measure_and_survive_gaps(run, out):
    table = pumps()
    table.loc[1, "wear"] = table.loc[4, ["wear", "flow"]] = np.nan
    result = run("state-paths", table, features=["wear,flow"], order_by="flow", higher_is_better=True)
    assert pd.read_csv(out / "visits.csv")["state"].tolist()[:7] == [*STATES["coast"], *STATES["inland"][1:]]
    assert result["warnings"] == ["1 rows have none of the measures, and are left out"]


def test_the_baselines_are_the_means_over_all_shuffles(run):
    states = [0, 0, 1, 1, 1, 1]
    table = pd.DataFrame({"entity": list("aaabbb"), "time": range(6), "level": states})
    every = np.array(list(permutations(states)))
    scores = run("state-paths", table, states=2)["headline"]["scores"]
    shuffled = np.mean(every[:, [0, 1, 3, 4]] == every[:, [1, 2, 4, 5]])
    assert list(scores.values()) == pytest.approx([3 / 4, shuffled, (2 / 3 + 2) / 4])


def test_a_timeline_has_coloured_steps_under_treatments_that_thicken_with_the_dose(run, write, out):
    table = pumps().assign(time=lambda each: pd.Timestamp("2026-01-01") + pd.to_timedelta(each["time"], "D"))
    given = "entity,treatment,start,end,ml\np1,oil,2026-01-02,2026-01-09,1\np1,oil,2026-01-09,,4\np99,oil,2026-01-09,,4"
    result = run("state-paths", table, interventions=write(given, "given"), dose="ml", show=["p1"])
    (figure,) = timelines(out)
    *steps, low, high = figure["data"][1:]
    assert {each["name"]: each["y"][:2] for each in steps} == {"worse": [0, 1], "better": [1, 0], "unchanged": [0, 0]}
    assert low["line"]["width"] < high["line"]["width"]
    assert high["x"][1].startswith("2026-01-31")
    assert "1 of 3 interventions" in result["warnings"][-1]


@pytest.mark.parametrize(("given", "mode"), [("start\np5,oil,5", "markers"), ("start,end\np5,oil,5,", "lines")])
def test_a_treatment_may_be_a_moment_or_go_on(run, write, out, given, mode):
    run("state-paths", pumps(), interventions=write(f"entity,treatment,{given}\n", "given"))
    assert timelines(out)[0]["data"][-1]["mode"] == mode


@pytest.mark.parametrize(("times", "message"), [("9,5", "line 2: .* ends before"), ("2026-01-01,", "both be numbers")])
def test_unsuitable_interventions_are_refused(run, write, times, message):
    with pytest.raises(TailraceError, match=message):
        run("state-paths", pumps(), interventions=write(f"entity,treatment,start,end\np1,oil,{times}\n", "given"))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pumps()[:3], {}, "too few rows"),
        (pumps(), {"entity": "entiti"}, "no column 'entiti'"),
        (pumps(), {"entity": "wear"}, "has two visits"),
        (pumps(), {"features": ["site"]}, "line 2: site"),
        (pumps(), {"order_by": "site"}, "not one of the measures"),
        (pumps(), {"order_by": "temperature"}, "never varies"),
        (pumps().assign(flow=0), {"log": ["flow"]}, "line 2: flow: --log needs"),
        (pumps(), {"features": ["flow"], "states": 4}, "too few for 4 states"),
        (pumps(), {"group": "flow"}, "another row of its entity"),
        (pumps(1), {"group": "site"}, "at least 2 groups"),
        (pumps(), {"show": ["p99"]}, "--show 'p99'"),
        (pumps(), {"dose": "ml"}, "need --interventions"),
        (pumps(51), {"group": "entity"}, "limit of 50;"),
        (pumps(40), {"group": "site", "max_length": 6, "skips": 5, "permutations": 100_000}, "fewer permutations"),
        (pd.DataFrame({"a": range(110_000)}), {"max_length": 6, "skips": 5}, "limit of 50,000,000"),
    ],
)
def test_unsuitable_input_is_refused(run, table, options, message):
    with pytest.raises((TailraceError, ValidationError), match=message):
        run("state-paths", table, **options)

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from tailrace.core.errors import TailraceError
from tailrace.jobs.methods.keystrokes.screen import compare_aucs
from tailrace.offline.keystrokes import HoldVariability
from tailrace_services.cli import app
from tests.jobs.checks import passes_estimator_checks


def typing(subjects=12, keys=200):
    """Everyone holds keys equally long on average, but odd subjects less evenly."""
    subject = np.arange(subjects).repeat(keys)
    shape = np.where(subject % 2, 4, 40)
    hold = np.random.default_rng(0).gamma(shape, 0.1 / shape)
    return pd.DataFrame({"subject": subject, "hold": hold, "erratic": subject % 2, "site": subject // 6})


def score(holds, **options):
    return HoldVariability(**options).fit_transform([holds])[0, 0]


@pytest.mark.parametrize("statistic", ["macd", "std"])
def test_estimator_checks(statistic):
    passes_estimator_checks(HoldVariability(statistic=statistic))


def test_only_neighbours_in_the_original_series_are_pairs():
    assert score([1, 1, 1, 1, 1, 8, 9, 1, 7, 10]) == 2
    assert score([1, 1, 1, 1, 1, 1, 8, np.nan, 9, 7, 10]) == 2.5
    assert np.isnan([score([9, 1, 1, 1, 9]), score([]), score([np.nan, np.nan])]).all()


@pytest.mark.parametrize("seed", range(10))
def test_the_score_follows_its_definition_in_any_unit_and_direction(seed):
    holds = np.random.default_rng(seed).integers(50, 90, 101).astype(float)
    inside = pd.qcut(holds, [0.6, 1], labels=False) == 0
    changes = [abs(holds[key + 1] - holds[key]) for key in range(100) if inside[key] and inside[key + 1]]
    assert score(holds) == pytest.approx(np.mean(changes))
    assert score(holds[::-1] / 1000 + 3) == pytest.approx(np.mean(changes) / 1000)


def test_the_interval_of_an_auc_agrees_with_a_bootstrap():
    random = np.random.default_rng(0)
    truth = np.arange(200) % 2 == 1
    scores = pd.DataFrame(random.normal(size=(200, 2)) + np.outer(truth, [1, 0])).round(1)
    table = compare_aucs(scores, truth)
    assert table["auc"].tolist() == pytest.approx([roc_auc_score(truth, scores[each]) for each in scores])
    draws = [roc_auc_score(truth[rows], scores[0].to_numpy()[rows]) for rows in random.integers(200, size=(200, 200))]
    assert table["auc_high"][0] - table["auc"][0] == pytest.approx(1.96 * np.std(draws), rel=0.2)
    assert table["p_against_macd"][1] < 0.01


def test_the_command_scores_one_subject_and_says_that_it_is_no_diagnosis(write, out):
    table = typing(1).rename(columns={"subject": "who", "hold": "s"})
    flags = ["--subject", "who", "--hold", "s", "--out", str(out)]
    done = CliRunner().invoke(app, ["job", "keystrokes", str(write(table)), *flags])
    assert "no diagnosis" in " ".join(done.output.split())
    assert all("no diagnosis" in (out / name).read_text() for name in ("report.html", "result.json"))
    assert pd.read_csv(out / "subjects.csv")["macd"].tolist() == pytest.approx([score(table["s"])])


def test_groups_come_from_a_second_table_and_a_subject_without_one_is_still_scored(run, write):
    table = typing(14)
    people = table.groupby("subject", as_index=False).first()[:12].assign(mine=lambda each: -each["erratic"])
    options = {"subjects": write(people, "people"), "target": "erratic", "cohort": "site", "rivals": ["mine"]}
    result = run("keystrokes", table[["subject", "hold"]], **options)
    scores = result["headline"]["scores"]
    assert (scores["MACD"], scores["column mine"]) == (1, 0)
    assert scores["mean hold"] < 0.9
    assert [(row["group"], row["model_score"] > 0.5) for row in result["tables"]["subjects"][12:]] == [
        (None, False),
        (None, True),
    ]


def test_the_unit_of_the_holds_does_not_change_the_model(run):
    results = [run("keystrokes", typing().eval(f"hold = hold * {unit}"), target="erratic") for unit in (1, 1000)]
    seconds, milliseconds = ([row["model_score"] for row in each["tables"]["subjects"]] for each in results)
    assert seconds == pytest.approx(milliseconds)


def test_holds_come_from_shuffled_times_and_a_long_one_breaks_its_pairs(run):
    holds = pd.to_timedelta([10, 10, 10, 10, 10, 10, 80, 5000, 90, 70, 100], "ms")
    down = pd.date_range("2026-03-01", periods=11, freq="10s")
    table = pd.DataFrame({"subject": "a", "down": down, "up": down + holds}).sample(frac=1, random_state=0)
    result = run("keystrokes", table, press="down", release="up", max_hold=1000)
    assert result["tables"]["subjects"][0]["macd"] == 25
    assert "1 of 11 holds reach --max-hold" in result["warnings"][0]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (typing()[:1], {}, "too few rows"),
        (typing(), {"hold": "held"}, "no column 'held'"),
        (typing().assign(hold="long"), {}, "line 2: hold"),
        (typing(), {"max_hold": 1e-9}, "No recording"),
        (typing(), {"target": "subject"}, "expected 2 groups"),
        (typing(3), {"target": "erratic"}, "at least 2 subjects"),
        (typing(), {"target": "hold"}, "another row of its subject"),
        (typing(), {"target": "erratic", "positive": "yes"}, "is no group"),
        (typing(), {"target": "erratic", "cohort": "erratic"}, "at least 2 cohorts"),
        (typing().assign(mine=None), {"target": "erratic", "rivals": ["mine"]}, "mine has no value"),
        (typing(120, 40), {"target": "erratic", "cohort": "subject"}, "more than the limit of 100"),
        (typing(), {"low": 0.9, "high": 0.5}, "--low must be below"),
        (typing(), {"cohort": "site"}, "need --target"),
    ],
)
def test_unsuitable_input_is_refused(run, table, options, message):
    with pytest.raises((TailraceError, ValidationError), match=message):
        run("keystrokes", table, **options)

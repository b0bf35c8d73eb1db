import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from typer.testing import CliRunner

from tailrace.core.errors import TailraceError
from tailrace.offline.errors import Unsuitable
from tailrace.offline.ordinal_patterns import OrdinalPatterns, _Selection, relevance, symbols_of
from tailrace_services.cli import app
from tests.jobs.checks import passes_estimator_checks

JOB = "ordinal-patterns"
QUICK = {"target": "state", "degree": 3, "draws": 60, "patterns": 3, "folds": 2}
TABLE_1 = np.array([0.8, 0.88, 0.95, 0.1, 0.5, 0.3, 0.4, 0.35, 0.19])


def engine(samples=24, length=60):
    """Heat follows torque when it is well, and opposes it when it is faulty. No channel alone tells which."""
    random = np.random.default_rng(0)
    faulty = np.arange(samples).repeat(length) % 2 == 1
    torque, noise = random.normal(size=(2, samples * length))
    return pd.DataFrame(
        {
            "unit": np.arange(samples).repeat(length),
            "torque": torque,
            "heat": np.where(faulty, -torque, torque) + 0.1 * random.normal(size=len(torque)),
            "noise": noise,
            "state": np.where(faulty, "faulty", "well"),
        }
    )


ENGINE = engine()


def order(values):
    return "".join(map(str, np.argsort(np.argsort(values, kind="stable"))))


def test_a_feature_is_occurrences_over_steps():
    model = OrdinalPatterns(n_patterns=1, degree=3, random_state=0).fit([[1, 2, 3], [3, 2, 1]], [0, 1])
    sign = {"012": 1, "210": -1}[model.patterns_[0][0][0]]
    twice, once = [1, 2, 3, 4, 0, 5, 1, 6], [1, 2, 3, 0, 5, 1, 6, 2]
    assert model.transform(sign * np.array([twice, once]))[:, 0] == pytest.approx([2 / 6, 1 / 6])


def test_the_relevance_of_the_papers_table():
    classes = np.arange(9) // 3
    pairs = [relevance(TABLE_1[classes != left_out], classes[:6], "worst") for left_out in (2, 1, 0)]
    assert pairs == pytest.approx([0.954, 0.981, -96.56], abs=0.005)
    assert relevance(TABLE_1, classes, "worst") == pytest.approx(-96.56, abs=0.005)
    assert relevance(TABLE_1, classes, "mean") == pytest.approx(np.mean([1 / (2 - each) for each in pairs]))


def test_the_mirrored_feature_of_the_papers_table_is_redundant_and_gives_way():
    kept = _Selection(2, 9)
    kept.offer("f1", TABLE_1, 0.9)
    kept.offer("f2", 1 - TABLE_1, 0.8)
    assert kept.correlations[0, 1] == pytest.approx(1)
    kept.offer("weaker but new", np.array([1, 5, 9, 2, 4, 8, 7, 6, 3.0]), 0.5)
    assert kept.patterns == ["f1", "weaker but new"]


@pytest.mark.parametrize("degree", range(2, 8))
def test_each_order_has_its_own_symbol_and_a_flat_stretch_is_a_rise(degree):
    orders = np.array([*permutations(range(degree)), [5] * degree])
    assert symbols_of(orders, degree)[:, 0].tolist() == [*range(len(orders) - 1), 0]


@pytest.mark.parametrize("seed", range(8))
def test_features_are_what_the_patterns_say_whatever_the_scale(seed):
    random = np.random.default_rng(seed)
    degree, channels = random.integers(2, 6), random.integers(1, 5)
    samples = [random.integers(6, size=(channels, random.integers(degree, 25))) for _ in range(12)]
    model = OrdinalPatterns(4, 30, degree, max_channels=2, random_state=seed).fit(samples, np.arange(12) % 3)
    features = model.transform(samples)
    for sample, row in zip(samples, features, strict=True):
        steps = [sample[:, at : at + degree] for at in range(sample.shape[1] - degree + 1)]
        for pattern, share in zip(model.patterns_, row, strict=True):
            assert len(pattern) <= 2
            shown = [all(order(step[channel]) in allowed for channel, allowed in pattern.items()) for step in steps]
            assert share == pytest.approx(np.mean(shown))
    assert model.redundancy_ == pytest.approx((np.abs(spearmanr(features).statistic) - np.eye(4)).max(axis=1))
    assert (
        model.transform([np.exp(each) * random.uniform(0.1, 9, (channels, 1)) - 40 for each in samples]) == features
    ).all()


def test_estimator_checks():
    passes_estimator_checks(OrdinalPatterns(2, 20, degree=2, random_state=0))


def test_the_transformer_refuses_other_channels():
    X = np.random.default_rng(0).normal(size=(6, 2, 20))
    model = OrdinalPatterns(2, 5, degree=3, random_state=0).fit(X, [0, 1] * 3)
    with pytest.raises(Unsuitable, match="expected 2 channels, got 1"):
        model.transform(list(X[:, :1]))


def test_the_command_finds_the_channels_that_move_together_and_predicts_the_unlabelled(write, out):
    path = write(ENGINE.assign(state=ENGINE["state"].where(ENGINE["unit"] < 22)))
    arguments = ["--sample", "unit", "--target", "state", "--degree", "3", "--folds", "2", "--out", str(out)]
    done = CliRunner().invoke(app, ["job", JOB, str(path), *arguments])
    assert done.exit_code == 0, done.output
    result = json.loads((out / "result.json").read_text())
    ours, _, levels, _ = result["tables"]["accuracy"]
    assert ours["accuracy"] == ours["rescaled"] == 1
    assert levels["accuracy"] < 0.8
    assert {"torque", "heat"} <= result["details"]["symbols"][0].keys()
    assert pd.read_csv(out / "features.csv")["prediction"].tolist()[22:] == ["well", "faulty"]


def test_windows_follow_the_time_column_and_leave_out_what_is_left_over(run, out):
    table = ENGINE.drop(columns="unit").assign(at=pd.date_range("2026-01-01", periods=len(ENGINE), freq="min"))[:-7]
    ordered = run(JOB, table, window=60, time="at", **QUICK)
    shuffled = run(JOB, table.sample(frac=1, random_state=0), window=60, time="at", **QUICK)
    assert ordered["details"]["samples"] == 23
    assert (ordered["tables"], ordered["details"]) == (shuffled["tables"], shuffled["details"])
    assert ordered["headline"]["measured"].endswith("runs of windows")


def test_windows_of_one_recording_are_held_out_together(run):
    assert run(JOB, ENGINE, sample="unit", window=30, **QUICK)["headline"]["measured"].endswith("whole recordings")


def test_nothing_is_learned_from_the_test_split(run):
    table = ENGINE.assign(part=np.where(ENGINE["unit"] < 16, "train", "test"))
    swapped = table["state"].where(table["part"] == "train", table["state"].map({"well": "faulty", "faulty": "well"}))
    right, wrong = (
        run(JOB, each, sample="unit", split="part", **QUICK) for each in (table, table.assign(state=swapped))
    )
    assert right["tables"]["patterns"] == wrong["tables"]["patterns"]
    assert [each["headline"]["scores"]["selected patterns"] for each in (right, wrong)] == [1, 0]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (ENGINE, {"sample": "uint"}, "no column 'uint'"),
        (ENGINE[["unit", "state"]], {"sample": "unit"}, "no column left"),
        (ENGINE[:50], {"window": 60}, "too few rows: they form 0 samples"),
        (ENGINE[:62], {"sample": "unit"}, "line 62: its sample has 2 rows, fewer than --degree"),
        (ENGINE[:180], {"sample": "unit"}, "the class 'faulty' has 1 samples"),
        (ENGINE.assign(state="well"), {"sample": "unit"}, "expected 2 to 100 classes"),
        (ENGINE.assign(heat=ENGINE["heat"].shift()), {"sample": "unit"}, "line 2: heat: is missing"),
        (ENGINE.assign(part="train"), {"sample": "unit", "split": "part"}, "no labelled sample has 'test'"),
        (ENGINE.assign(heat=1), {"sample": "unit", "features": ["heat"]}, "none tells them apart"),
    ],
)
def test_unsuitable_input_is_refused(run, source, options, message):
    with pytest.raises(TailraceError, match=message):
        run(JOB, source, **QUICK, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"draws": 10_000}, "rows times draws are more than the limit"), ({}, "50,001 samples are more than the limit")],
)
def test_limits_refuse_before_any_pattern_is_drawn(run, monkeypatch, options, message):
    monkeypatch.setattr(OrdinalPatterns, "fit", lambda *_: pytest.fail("patterns were drawn"))
    table = pd.DataFrame({"x": np.arange(100_002), "state": np.arange(100_002) % 3})
    with pytest.raises(TailraceError, match=message):
        run(JOB, table, target="state", window=2, degree=2, **options)

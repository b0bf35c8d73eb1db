import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rig.planted_process import RESPONSES, plant, respond
from tailrace.core.errors import TailraceError
from tailrace.offline.causes import ProcessCauses, StagedNetwork
from tailrace.offline.causes.effects import estimate_effect
from tailrace.offline.causes.network import ancestry, distance

STAGES = ["fat,farm", "heat,stir,salt,culture,lamp", "ph"]
OPTIONS = {"target": "yield", "stage": STAGES, "control": [STAGES[1]], "draws": 10}


def batches(rows=600):
    """Stirring follows the fat, and does nothing. Heat acts through the pH, and salt is best at 2."""
    random = np.random.default_rng(0)
    fat, heat, salt, lamp, *noise = random.normal(size=(7, rows))
    farm, culture = random.choice(["hill", "vale"], rows), random.choice(["a", "b"], rows, p=[0.6, 0.4])
    ph = 5 - 0.5 * heat + 0.3 * noise[0]
    made = 2 * fat + (farm == "hill") + 2 * ph - salt**2 + 1.5 * (culture == "b") + 0.5 * noise[1]
    columns = {"fat": fat, "farm": farm, "heat": 30 + heat, "stir": fat + 0.5 * noise[2], "salt": 2 + salt}
    return pd.DataFrame(columns | {"culture": culture, "lamp": lamp, "ph": ph, "yield": made})


def verdicts(table, stages, controls):
    model = ProcessCauses(stages, controls, draws=10).fit(table.drop(columns="y"), table["y"])
    return [finding.verdict for finding in model.findings_]


def test_the_job_names_the_causes_with_their_sizes(run):
    result = run("process-causes", batches(), **OPTIONS)
    assert {each["control"]: each["verdict"] for each in result["tables"]["controls"]} == {
        **dict.fromkeys(["heat", "salt", "culture"], "cause"),
        "stir": "only correlated",
        "lamp": "no sign",
    }
    effects = pd.DataFrame(result["tables"]["effects"]).set_index("control")
    heat, salt = effects.loc["heat"], effects.loc["salt"]
    assert heat["low"] < heat["from"] - heat["to"] < heat["high"]
    assert effects.loc["culture", "low"] < 1.5 < effects.loc["culture", "high"]
    assert salt["effect"].tolist() == pytest.approx([-((to - 2) ** 2) for to in salt["to"]], abs=0.5)
    for words in ("lowers yield by", "going from a to b raises yield", "salt: the effect bends", "hidden cause"):
        assert words in result["summary"]


def test_a_class_gives_percentage_points(run):
    table = batches().assign(grade=lambda rows: np.where(rows.pop("yield") < 8.5, "poor", "good"))
    result = run("process-causes", table, **OPTIONS | {"target": "grade", "control": ["heat", "stir"]})
    assert result["details"] == {"causes": ["heat"], "positive": "poor"}
    assert "raises the chance that grade is poor by" in result["summary"]
    assert "percentage points" in result["summary"]


def test_the_order_brings_networks_closer():
    counts = []
    for columns in range(8, 18, 2):
        table, stages, arcs = plant(columns, columns)
        fitted = (StagedNetwork(each).fit(table).arcs_.to_numpy() for each in (stages, None))
        counts.append([arcs.sum(), *(distance(each, arcs) for each in fitted)])
    total, ordered, free = np.sum(counts, axis=0)
    assert ordered < free
    assert ordered < total / 6


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(1, 4))
def test_no_arc_goes_backwards_or_closes_a_circle(seed, count):
    table, stages, _ = plant(seed, 7, 80, count)
    arcs = StagedNetwork(stages[::-1], penalty=0.5).fit(table).resample(seed)
    stage = np.array([next(-number for number, names in enumerate(stages) if name in names) for name in table])
    assert not (arcs & (stage[:, None] > stage)).any()
    assert not ancestry(arcs).diagonal().any()


@pytest.mark.parametrize("trouble", ["bend", "interaction", "gaps", "outlier"])
def test_a_control_that_follows_an_awkward_common_cause_is_not_named(trouble):
    a, b, first, second = np.random.default_rng(1).normal(size=(4, 1000))
    common = {"bend": a**2, "interaction": a * b}.get(trouble, a)
    table = pd.DataFrame({"a": a, "b": b, "x": common + first, "y": common + second})
    if trouble == "gaps":
        table.loc[:400, "a"] = np.nan
    if trouble == "outlier":
        table.loc[0, "a"] = 9999
    assert verdicts(table, [["a", "b"], ["x"]], ["x"]) == ["only correlated"]


def test_what_the_data_cannot_settle_is_said():
    x, first, second = np.random.default_rng(2).normal(size=(3, 190))
    table = pd.DataFrame({"x": x, "m": x + first, "y": x + first + second})
    assert verdicts(table, [["x", "m"]], ["x"]) == ["order in stage decides"]
    assert verdicts(table, [["x"], ["m"]], ["x"]) == ["cause"]
    assert verdicts(table.assign(m=2 * x), [["m"], ["x"]], ["x"]) == ["cannot tell"]
    assert verdicts(table.assign(x=1.0), [["x"], ["m"]], ["x"]) == ["cannot tell"]


def test_intervals_cover_the_true_effect():
    covered = []
    for seed in range(40):
        a, first, second = np.random.default_rng(seed).normal(size=(3, 90))
        table = pd.DataFrame({"a": a, "x": a + first, "y": 3 * a + first + second})
        change = estimate_effect(table, "x", "y", ["a"]).changes.iloc[0]
        covered.append(change["low"] < change["to"] - change["from"] < change["high"])
    assert sum(covered) >= 35


@pytest.mark.parametrize("name", ["step", "plateau", "kink", "wave"])
def test_an_effect_need_not_be_smooth(name):
    response = RESPONSES[name]
    changes = estimate_effect(respond(response, 0, 1000), "x", "y", ["a"], ["a"]).changes
    errors = abs(response(changes["to"]) - response(changes["from"]) - changes["effect"])
    assert errors.max() < 0.7
    assert (errors < 0.75 * (changes["high"] - changes["low"])).all()


def test_each_hour_can_have_its_own_level():
    hour = np.arange(1200) % 23
    made = 20.0 * np.isin(hour, [8, 17]) + np.random.default_rng(0).normal(size=1200)
    changes = estimate_effect(pd.DataFrame({"hour": hour, "y": made}), "hour", "y", []).changes.set_index("to")
    assert changes["effect"].to_dict() == pytest.approx({1: 0, 5: 0, 17: 20, 21: 0}, abs=0.6)


def test_awkward_noise_is_not_taken_for_a_shape():
    for seed in range(10):
        x, noise, divisor = np.random.default_rng(seed).normal(size=(3, 500))
        for y in (x * noise, noise / divisor, 100.0 * (noise > 1.9)):
            assert estimate_effect(pd.DataFrame({"x": x, "y": y}), "x", "y", []).p_value > 0.002


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1), st.integers(30, 99), st.sampled_from([0.05, 0.3, 1, 100]))
def test_a_chance_changes_by_at_most_100_points(seed, rows, fineness):
    a, own, noise = np.random.default_rng(seed).normal(size=(3, rows))
    x = np.round(fineness * np.exp(a + 0.3 * own))
    table = pd.DataFrame({"a": a, "x": x, "y": 100.0 * (abs(a) + 0.3 * noise > 0.7)})
    for _, change in estimate_effect(table, "x", "y", ["a"]).changes.iterrows():
        assert -100 <= change["low"] <= change["effect"] <= change["high"] <= 100


def test_an_effect_that_is_not_ruled_out_is_inconclusive():
    x, noise = np.tile([0, 0, 1, 1], 100), np.tile([-1, 1], 200)
    assert verdicts(pd.DataFrame({"x": x, "y": 0.22 * x + noise}), [["x"]], ["x"]) == ["inconclusive"]
    a, own, noise = np.random.default_rng(0).normal(size=(3, 90))
    table = pd.DataFrame({"a": a, "x": a + 0.15 * own, "y": 0.5 * a + noise})
    assert verdicts(table, [["a"], ["x"]], ["x"]) == ["inconclusive"]


def test_the_report_names_a_twin_and_explains_its_headline(run, monkeypatch):
    scores = iter([[0.4] * 10, [0.6] * 10])
    monkeypatch.setattr("tailrace.jobs.methods.process_causes.run._agreement", lambda *_: next(scores))
    table = batches(90).assign(lamp=lambda rows: 1.8 * rows["heat"] + 32)
    result = run("process-causes", table, **OPTIONS | {"control": ["heat"]})
    assert "heat (hardly varies apart from lamp)" in result["summary"]
    text = " ".join([result["summary"], *result["notes"]])
    assert text.count("hidden cause") == 1
    assert "repeats better with no order" in text


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"stage": ["fat", "heat,fat"]}, "'fat' is in two stages"),
        ({}, {"stage": ["fat"]}, "'heat' is in no --stage"),
        ({}, {"control": ["yield"]}, "cannot be a control"),
        ({}, {"control": ["haet"]}, "no column 'haet'"),
        ({}, {"target": "farm", "positive": "dale"}, "no class of 'farm'"),
        ({"yield": 1}, {}, "one value only"),
        ({"yield": ["ok"] * 57 + ["bad"] * 3}, {}, "one side has 3"),
        ({"yield": [1, 2, None] * 20}, {}, "too few rows: 40"),
    ],
)
def test_unsuitable_processes_are_refused(run, changes, options, message):
    with pytest.raises(TailraceError, match=message):
        run("process-causes", batches(60).assign(**changes), **OPTIONS | options)

"""Scoring a new file with a saved model."""

import csv
import json
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from typer.testing import CliRunner

from tailrace.core.errors import BadFile
from tailrace.jobs.applying import apply_model
from tailrace.jobs.errors import JobError
from tailrace.offline.bag_classifier import BagClassifier, PooledForest
from tailrace.offline.fitted import votes_part
from tailrace.offline.saved import Encoding, Feature, Linear, SavedModel
from tailrace.offline.utility import UtilityRegressor
from tailrace_services.cli import app
from tests.jobs.checks import Scripted

RELEASED = Path(__file__).parents[1] / "releases" / "0.1.0" / "jobs"


@pytest.fixture
def apply(write, out):
    def apply(content, *ids, terminal=None, **reading):
        return apply_model(out, str(write(content, "new")), reading, ids, terminal or Scripted())

    return apply


@pytest.fixture
def adding(out):
    """A model whose prediction shows how each column was read."""
    features = [Feature("x", fill=0.5), Feature("code", ["007", "7", "Zürich"]), Feature("vip", ["false", "true"])]
    out.mkdir()
    SavedModel(Encoding(features), Linear(np.array([[1.0], [10], [20], [30], [0], [100]]), np.zeros(1))).save(out)


@pytest.mark.usefixtures("adding")
class TestRows:
    def test_ids_stay_as_written_and_cannot_run_in_a_spreadsheet(self, write, out, tmp_path):
        new = write("customer,x,code,vip,prediction\n007,1,7,no,a\n=1+1,2,7,no,\nNA,2,7,no,c\n", "new.csv")
        done = CliRunner().invoke(app, ["apply", str(out), str(new), "--out", str(tmp_path / "scores.csv")])
        assert done.exit_code == 0
        assert list(csv.reader((tmp_path / "scores.csv").read_text().splitlines())) == [
            ["customer", "input_prediction", "prediction"],
            ["007", "a", "21.0"],
            ["'=1+1", "", "22.0"],
            ["NA", "c", "22.0"],
        ]
        assert CliRunner().invoke(app, ["apply", str(out), str(new), "--out", str(new)]).exit_code == 2

    def test_a_long_json_id_keeps_its_digits_beside_a_gap(self, apply):
        row = {"x": 1, "code": 7, "vip": True}
        found = apply([row | {"id": 2**60 + 1}, row])
        assert found.to_dict("list") == {"id": [str(2**60 + 1), None], "prediction": [121, 121]}

    def test_columns_are_read_as_in_training(self, apply):
        decomposed = unicodedata.normalize("NFD", "Zürich")
        found = apply(f"VIP;Code;x\nTRUE;007;1,5\nno;7.0;\n0;{decomposed};2\n", "code")
        assert found.to_dict("list") == {"Code": ["007", "7.0", decomposed], "prediction": [111.5, 20.5, 32]}

    def test_an_unknown_category_is_scored_with_a_warning(self, apply):
        user = Scripted()
        assert apply("x,code,vip\n1,Bern,no\n", terminal=user)["prediction"].tolist() == [1]
        assert "1 of 1 rows have a 'code' that the model does not know, such as 'Bern'" in user.shown[0]

    def test_mostly_empty_features_are_named_in_one_warning(self, apply):
        user = Scripted()
        apply("id,x,code,vip\na,,7,no\nb,,,no\nc,,,\n", terminal=user)
        [warning] = user.shown
        assert "'x' (3 of 3 rows), 'code' (2 of 3 rows). " in warning

    def test_missing_columns_and_bad_numbers_are_named(self, apply):
        with pytest.raises(JobError, match="lacks 2 of the model's 3 feature columns: 'x', 'vip'"):
            apply("id,code\n1,7\n")
        with pytest.raises(JobError, match="line 3: x: expected a number"):
            apply("x,code,vip\n1,7,no\nmany,7,no\n")

    def test_the_training_runs_spellings_of_no_value_carry_over(self, apply, out):
        (out / "result.json").write_text(json.dumps({"job": "any", "options": {"missing": ["-999"]}}))
        assert apply("x,code,vip\n-999,7,no\n")["prediction"].tolist() == [20.5]


@pytest.mark.parametrize(
    "customers", [range(5000, 5040), range(9000, 5000, -100), [*range(1, 40, 2), *range(0, 40, 2)]]
)
def test_a_feature_that_may_number_the_rows_is_warned_of_and_stays_in_the_scores(run, apply, customers):
    cents = np.random.default_rng(0).permutation(40) * 97
    table = pd.DataFrame({"customer": customers, "cents": cents, "y": np.arange(40) > 25})
    [warning] = run("impurity-tree", table, target="y", folds=2)["warnings"]
    assert warning.endswith("--ignore customer")
    assert apply("customer,cents\n007,5\n008,5\n").iloc[:, :-3].to_dict("list") == {"customer": ["007", "008"]}


def test_a_folder_without_a_model_says_why(apply, out):
    with pytest.raises(JobError, match="no such folder"):
        apply("x\n1\n")
    out.mkdir()
    (out / "result.json").write_text('{"job": "trends", "options": {}}')
    with pytest.raises(JobError, match=r"run of trends in .* saved no model"):
        apply("x\n1\n")


def test_a_released_model_is_applied(write):
    expected = json.loads((RELEASED / "expected.json").read_text())
    for name, then in expected["predictions"].items():
        row = {each.name: None for each in SavedModel.load(RELEASED / name).encoding.features} | expected["row"]
        (found,) = apply_model(RELEASED / name, str(write([row])), {}, [], Scripted()).to_dict("records")
        columns = {f"probability_{k}": v for k, v in then.items()} if isinstance(then, dict) else {"prediction": then}
        assert {column: found[column] for column in columns} == pytest.approx(columns, abs=1e-6)


def test_keep_best_saves_the_baseline_that_wins(run, apply):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.uniform(-1, 1, 120)}).assign(y=lambda rows: rows["x"].abs() > 0.7)
    options = {"target": "y", "kernel": "linear", "folds": 3}
    own = run("rare-class-svm", table, **options)
    assert (own["headline"]["winner"], own["model"]) == ("random forest", "BBMO2")
    assert "Use random forest" in own["summary"]
    assert "--keep best saves random forest" in own["summary"]
    assert run("rare-class-svm", table, keep="best", **options)["model"] == "random forest"
    assert apply("x\n-0.9\n0\n0.9\n")["prediction"].tolist() == ["True", "False", "True"]


@pytest.mark.parametrize(
    "model",
    [
        BagClassifier("errors", "vote", max_epochs=3, random_state=0),
        BagClassifier("code", "mean", 0.5, deep=True, max_epochs=3, random_state=0),
        BagClassifier("code", "mean", 0.5, max_epochs=3, random_state=0),
        PooledForest(0),
    ],
)
def test_a_saved_model_of_bags_predicts_as_the_fitted_one(model):
    bags = np.arange(60) // 4
    X = np.random.default_rng(0).normal(size=(60, 4)) + (bags % 3)[:, None]
    part = model.fit(X, bags % 3, bags).as_part()
    assert np.vstack([part(X[bags == bag]) for bag in bags]) == pytest.approx(model.predict_proba(X, bags))


@pytest.mark.parametrize("classes", [2, 4])
def test_a_saved_svm_votes_as_the_fitted_one(classes):
    X, asked = np.random.default_rng(0).normal(size=(2, 80, 3))
    svm = SVC(gamma=0.5).fit(X, np.arange(80) % classes)
    assert votes_part(svm, 0.5)(asked).argmax(axis=1).tolist() == svm.predict(asked).tolist()


def test_saved_best_values_are_those_of_the_fitted_model():
    X, asked = np.random.default_rng(0).normal(size=(2, 80, 2))
    model = UtilityRegressor(high=2, density_trees=5, random_state=0).fit(X, np.exp(X[:, 0]))
    assert model.best_values_part()(asked)[:, 0] == pytest.approx(model.best_values(asked))


def test_a_policy_kept_as_a_forest_chooses_each_states_action(run, apply):
    # The best offer is not monotonic in the state, which a bilinear model cannot follow.
    log = [
        {"visit": visit, "age": visit, "offer": offer, "spent": (offer == "tea") == (20 <= visit < 40)}
        for visit in range(60)
        for offer in ("tea", "ale")
    ]
    options = {"comparison": "visit", "action": ["offer"], "outcome": "spent", "folds": 2, "keep": "best"}
    assert run("preference-policy", pd.DataFrame(log).astype({"spent": int}), **options)["model"] == "random forest"
    assert apply("age\n5\n30\n55\n")["prediction"].tolist() == ["ale", "tea", "ale"]


def test_bags_are_scored_whole_and_a_pipeline_refuses_their_model(run, apply, out):
    rows = [{"day": f"{n // 3:03}", "x": n // 3 % 2 * 5 + n % 3, "y": n // 3 % 2} for n in range(36)]
    run("bag-classifier", rows, bag="day", target="y", folds=2, representation="raw")
    found = apply("day,x\n020,6\n007,1\n020,5\n")
    assert found[["day", "prediction"]].to_numpy().tolist() == [["020", "1"], ["007", "0"]]
    with pytest.raises(BadFile, match="only `tailrace apply`"):
        SavedModel.from_files(*SavedModel.read_files(out))


@pytest.mark.parametrize("keep", ["own", "best"])
def test_windows_of_a_signal_are_scored(run, apply, keep):
    random, step = np.random.default_rng(0), np.arange(400)
    state = step // 20 % 2
    signal = random.normal(size=400) + (state * 9 if keep == "best" else np.where(state, 3, -3) * (step % 20))
    table = pd.DataFrame({"v": signal, "state": state})
    result = run("ordinal-patterns", table, window=20, target="state", folds=2, draws=10, degree=3, keep=keep)
    assert (result["model"] == "selected patterns") == (keep == "own")
    found = apply(table[["v"]][:85])
    assert found[["first_row", "prediction"]].to_numpy().tolist() == [[1, "0"], [21, "1"], [41, "0"], [61, "1"]]


def test_gestures_are_scored(run, apply):
    ends = {"across": (9, 0), "up": (0, 9)}
    strokes = [{"points": [[0, 0], [x + n / 9, y]], "shape": name} for name, (x, y) in ends.items() for n in range(2)]
    run("gestures", strokes, target="shape")
    found = apply([{"points": [[5, 5], [5, 50]]}, {"points": [[1, 1], [30, 2]]}])
    assert found.to_dict("list") == {"gesture": ["1", "2"], "prediction": ["up", "across"]}


def test_a_ranking_is_predicted_for_each_row(run, apply):
    rows = [{"x": x, "order": ["tea", "ale"] if x < 20 else ["ale", "tea"]} for x in range(40)]
    run("ranking-significance", rows, order="order", folds=2, shuffles=19, neighbours=3, labelwise=False)
    found = apply("x\n1\n38\n")
    assert found["prediction"].tolist() == [["tea", "ale"], ["ale", "tea"]]
    assert found["position_tea"].tolist() == [1, 2]

import math
import random
import subprocess
import sys

import pytest
from pydantic import ValidationError
from river import linear_model, preprocessing

from tailrace.core.errors import NotFound, SettingsError
from tailrace.kinds.predict import KIND, answers
from tailrace.learners.tuning.pickles import thaw
from tests.predict.harness import LINEAR, LOGISTIC, Counting, Driven, plane, split

RATE = {"LinearRegression.optimizer.lr": {"low": 1e-5, "high": 0.1, "log": True}}
STILL = {"linear_model.LinearRegression": {"optimizer": {"optim.SGD": {"lr": 0}}}}
ENCODED = {
    "compose.TransformerUnion": [
        [{"compose.SelectType": "text"}, "preprocessing.OneHotEncoder"],
        [{"compose.SelectType": "number"}, "preprocessing.StandardScaler"],
    ]
}


def test_declaring_the_kind_imports_neither_river_nor_numba():
    code = "import sys, tailrace.kinds.predict; sys.exit(bool({'river', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_given_model_predicts_exactly_as_it_does_in_river():
    model, expected = preprocessing.StandardScaler() | linear_model.LinearRegression(), []
    for x, y in split(plane(600)):
        expected.append(model.predict_one(x))
        model.learn_one(x, y)
    driven = Driven(model=LINEAR).send_all(plane(600))
    assert [made["prediction"] for made in driven.predictions] == [None, *expected[1:]]
    errors = [guess - event["y"] for guess, event in zip(expected, plane(600), strict=True)][1:]
    assert driven.model.metrics()["rmse"].value == pytest.approx(math.hypot(*errors) / math.sqrt(599))
    assert {"last_value_rmse", "mean_mae"} < driven.model.window_metrics().keys()


def test_a_class_of_ones_own_comes_by_import_path():
    Counting.learned = 0
    Driven(model={"tests.predict.harness:Counting": {"l2": 0.1}}).send_all(plane(5))
    assert Counting.learned == 5


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "os.system"}, "not a River class"),
        ({"model": "subprocess.Popen"}, "not a River class"),
        ({"model": "datasets.Bikes"}, "not a River class"),
        ({"model": "linear_model.LinearRegresion"}, "did you mean 'LinearRegression'"),
        ({"model": {"linear_model.LinearRegression": {"l3": 1}}}, "no argument 'l3'"),
        ({"model": LOGISTIC}, "not a regressor"),
        ({"model": LINEAR[::-1]}, "no transformer"),
        ({"model": "no_such.module:Model"}, "No module named"),
        ({"model": {"neighbors.KNNRegressor": {"engine": "neighbors.SWINN"}}}, "no snapshot"),
        ({"model": LINEAR, "tune": {"LinearRegression.intercept_init": {"low": 0, "high": 1}}}, "tune: .*no effect"),
        ({"challengers": {"odd": "tree.Oak"}}, r"challengers\.odd\.model: River has no class"),
    ],
)
def test_a_model_that_cannot_be_built_is_refused_with_the_reason(settings, words):
    with pytest.raises(SettingsError, match=words):
        Driven(**settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"tune": RATE},
        {"challengers": {"main": {}}},
        {"challengers": {"a": {"modle": LINEAR}}},
        {"ignore": ["y"]},
        {"labels": {"fields": {"id": "order"}}},
        {"model": LINEAR, "tune": {"x": {"low": 0, "high": 1, "log": True}}},
    ],
)
def test_settings_that_contradict_themselves_are_refused(settings):
    with pytest.raises(ValidationError):
        Driven(**settings)


def test_the_labels_topic_is_a_side_input():
    kind = Driven(labels={"topic": "outcomes", "fields": {"id": "order", "target": "paid"}}).kind
    assert (kind.side_inputs()["labels"].topic, kind.side_inputs()["labels"].fields) == (
        "outcomes",
        {"id": "order", "y": "paid"},
    )
    assert KIND.settings_type.model_validate(kind.settings.model_dump(mode="json")) == kind.settings


def test_tuning_shows_the_simplex_the_settings_and_their_history():
    driven = Driven(model=LINEAR, tune=RATE, challengers={"plain": LINEAR}).send_all(plane(600))
    tuning = driven.model.tuning(answers.TuningParams())
    assert len(tuning.simplex) == 3
    assert set(tuning.settings) == {*RATE, "LinearRegression.intercept_lr"}
    fixed = Driven(model=[LINEAR[0], {"linear_model.LinearRegression": {"intercept_lr": 0.01}}], tune=RATE)
    assert set(fixed.model.tuning(answers.TuningParams()).settings) == set(RATE)
    assert tuning.settings == tuning.simplex[0] == tuning.history[-1].settings
    assert not driven.model.tuning(answers.TuningParams(model="plain")).tuned


def test_a_challenger_joins_without_a_reset_and_is_compared_on_the_same_labels():
    driven = Driven(model=STILL).send_all(plane(400))
    driven.change(challengers={"linear": LINEAR})
    standings = driven.send_all(plane(1500, seed=1)).standings()
    assert [(name, one.role, one.scored) for name, one in standings.items()] == [
        ("main", "live", 1899),
        ("linear", "challenger", 1500),
        ("last-value", "baseline", 1899),
        ("mean", "baseline", 1899),
    ]
    assert standings["linear"].metrics["rmse"] < standings["linear"].published["rmse"] / 2
    assert standings["last-value"].metrics["rmse"] == pytest.approx(2**0.5 * standings["mean"].metrics["rmse"], rel=0.1)
    assert driven.restored().standings() == standings


def test_a_promotion_can_be_reversed_and_ends_when_its_challenger_is_removed():
    driven, live = Driven(model=STILL, challengers={"linear": LINEAR}).send_all(plane(50)), []
    for name in ("linear", "main", "linear"):
        driven.promote(name)
        live.append(driven.restored().send({"a": 1, "y": 1})["model"])
    driven.change(challengers={})
    assert [*live, driven.ask(a=1).model] == ["linear", "main", "linear", "main"]
    with pytest.raises(NotFound, match="no model called 'linear'"):
        driven.promote("linear")


def test_a_challenger_that_fails_does_not_hold_up_the_live_model():
    events = [event | {"city": "Oslo"} for event in plane(200)]
    driven, alone = Driven(challengers={"linear": LINEAR}).send_all(events), Driven().send_all(events)
    assert driven.predictions == alone.predictions
    assert [alert.subject for alert in driven.alerts] == ["linear"]
    assert "TypeError" in driven.standings()["linear"].problem


@pytest.mark.parametrize("tune", [{}, {"LinearRegression.optimizer.lr": {"low": 0.01, "high": 0.1}}])
def test_divergence_reaches_no_user_is_reported_once_and_mends_itself(tune):
    events = [event | {"rare": float(index >= 3000)} for index, event in enumerate(plane(4500))]
    driven = Driven(model=LINEAR, tune=tune).send_all(events)
    assert max(abs(made["prediction"]) for made in driven.predictions[1:]) < 80
    [alert] = driven.alerts_of("diverged")
    assert alert.subject == "main"
    assert "rare has reached 1" in alert.message
    assert driven.recent("rmse") < 0.6


def test_one_odd_event_is_answered_by_a_baseline_and_restarts_nothing():
    driven = Driven(model=LINEAR).send_all(plane(300))
    assert driven.send({"a": 1e9, "y": None})["model"] == "last-value"
    assert driven.counts == {"labels": 300, "withheld_predictions": 1}


def test_a_model_that_outgrows_its_cap_starts_afresh():
    driven = Driven(model="tree.HoeffdingTreeRegressor", max_model_parts=500).send_all(plane(2000))
    [alert] = driven.alerts_of("diverged")
    assert "max_model_parts" in alert.message


def changing_shape(classify):
    """New categories, a new feature and a new class, all after a tree has split."""
    draw = random.Random(0)
    for index in range(700):
        late = index >= 400
        colour, size = draw.choice(["red", "blue", *(["green", "teal"] if late else [])]), draw.random()
        y = colour if classify else len(colour) + size
        yield {"colour": colour, "size": size, "y": y} | ({"depth": draw.random()} if late else {})


@pytest.mark.parametrize(
    ("task", "model"),
    [
        ("regression", [ENCODED, "linear_model.LinearRegression"]),
        ("regression", [ENCODED, "preprocessing.MinMaxScaler", "linear_model.LinearRegression"]),
        ("regression", {"tree.HoeffdingTreeRegressor": {"grace_period": 30, "leaf_prediction": "mean"}}),
        ("regression", [ENCODED, {"rules.AMRules": {"n_min": 30}}]),
        ("regression", [ENCODED, {"forest.ARFRegressor": {"n_models": 2}}]),
        ("classification", {"tree.HoeffdingTreeClassifier": {"grace_period": 30, "nominal_attributes": ["colour"]}}),
        ("classification", [ENCODED, {"forest.AMFClassifier": {"n_estimators": 2}}]),
        (
            "classification",
            [ENCODED, {"neighbors.KNNClassifier": {"engine": {"neighbors.LazySearch": {"window_size": 30}}}}],
        ),
        ("classification", [ENCODED, {"multiclass.OneVsOneClassifier": {"classifier": "linear_model.Perceptron"}}]),
        ("classification", [ENCODED, "linear_model.SoftmaxRegression"]),
    ],
)
def test_river_models_take_new_categories_and_continue_exactly_after_a_snapshot(task, model):
    events = list(changing_shape(task == "classification"))
    first = Driven(task=task, model=model).send_all(events[:450])
    second = first.restored().send_all(events[450:])
    assert first.send_all(events[450:]).predictions[450:] == second.predictions
    assert {made["model"] for made in second.predictions} == {"main"}
    assert second.digest == first.digest


def test_trees_get_a_depth_cap_and_neighbours_an_engine_that_can_be_stored():
    challengers = {"tree": "tree.HoeffdingTreeRegressor", "near": "neighbors.KNNRegressor"}
    saved = Driven(challengers=challengers).send_all(plane(30)).model.state()["lineup"]["contenders"]
    models = {name: thaw(saved[name]["predictor"]["pickle"]) for name in challengers}
    assert (models["tree"].max_depth, type(models["near"].engine).__name__) == (40, "LazySearch")

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from typer.testing import CliRunner

from rig.planted_gestures import point_along
from tailrace.core.errors import TailraceError
from tailrace.offline.gestures.arm import ArmTracer
from tailrace.offline.gestures.strokes import BezierFeatures, StrokeClassifier, resample
from tailrace_services.cli import app

TURN = np.linspace(0, 2 * np.pi, 30)
SHAPES = {
    "circle": np.column_stack([np.cos(TURN), np.sin(TURN)]),
    "clockwise": np.column_stack([np.cos(TURN), -np.sin(TURN)]),
    "ell": resample(np.array([[0, 2], [0, 0], [1, 0]]), 30) / 32,
}


def drawings(people=4):
    random = np.random.default_rng(0)
    return [
        {"who": who, "shape": name, "points": (random.normal(shape, 0.02) * (who + 1) + who).tolist()}
        for who in range(people)
        for name, shape in SHAPES.items()
    ]


def arm(angles, forearm=1.0):
    """Give the device's quaternions and the hand's places, joint by joint from the paper's table of links."""
    t1, t2, t3, t4 = np.atleast_2d(angles).T

    def about(axis, angle):
        return Rotation.from_rotvec(np.multiply.outer(angle, np.eye(3)["xyz".index(axis)]))

    upper = (
        about("z", t1) * about("x", -np.pi / 2) * about("z", np.pi / 2 + t2) * about("x", np.pi / 2) * about("z", t3)
    )
    lower = upper * about("z", t4)
    return (lower * about("z", -np.pi / 2)).as_quat(), upper.apply([1, 0, 0]) + lower.apply([forearm, 0, 0])


@pytest.mark.parametrize("estimator", [ArmTracer(), BezierFeatures(), StrokeClassifier()], ids=repr)
def test_estimator_checks_that_need_no_matrix(estimator):
    estimator_checks.check_no_attributes_set_in_init("", estimator)
    estimator_checks.check_parameters_default_constructible("", estimator)
    fitted = clone(estimator)
    assert fitted.fit(list(SHAPES.values()), list(SHAPES)) is fitted
    assert pickle.loads(pickle.dumps(fitted)).get_params() == estimator.get_params()


def test_the_worked_pose():
    readings, _ = arm([0.3, 0.2, 0.25, 0.25])
    assert ArmTracer(roll=0).positions(readings)[0] == pytest.approx([-0.5653, 0.5860, -1.8097], abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_the_hand_is_recovered_from_any_smooth_motion_of_the_joints(seed):
    random = np.random.default_rng(seed)
    coupling, forearm = random.uniform(0.5, 3, 2)
    turn, tilt, lift = np.linspace(*random.uniform([-7, -1.4, 0], [7, 1.4, 4], (2, 3)), 50).T
    lifts = np.outer(lift, [1, coupling]) / (1 + coupling)
    readings, hand = arm(np.column_stack([turn, tilt, lifts]), forearm)
    tracer = ArmTracer(coupling, forearm, roll=0)
    assert tracer.positions(readings) == pytest.approx(hand)
    assert tracer.positions(readings[:, :3] * np.sign(readings[:, 3:])) == pytest.approx(hand)


@pytest.mark.parametrize("plane", ["pointing", "principal"])
@pytest.mark.parametrize("shape", [SHAPES["ell"], SHAPES["circle"], np.linspace([0, 0], [1, 0], 30)])
def test_a_trace_keeps_its_shape_at_any_bearing_and_in_any_grip(plane, shape):
    readings = [point_along(shape, bearing, roll) for bearing, roll in [(0, 0), (179, 90), (-100, -130)]]
    first, *others = ArmTracer(plane=plane).transform(readings)
    assert all(each == pytest.approx(first, abs=1e-6) for each in others)
    assert np.linalg.norm(resample(first, 30) - resample(shape, 30), axis=1).mean() < 8


def test_a_given_roll_undoes_that_grip():
    sideways, flat = (ArmTracer(roll=roll).positions(point_along(SHAPES["ell"], 0, roll)) for roll in (0, 90))
    assert flat == pytest.approx(sideways)


def test_62_features_ignore_place_size_and_speed_and_redraw_the_stroke():
    circle, bezier = SHAPES["circle"], BezierFeatures()
    features = bezier.transform([circle, circle.repeat(np.arange(30) % 3 + 1, axis=0) * 7 - 3])
    assert features.shape == (2, 62)
    assert features[0] == pytest.approx(features[1])
    assert bezier.inverse_transform(features)[0] == pytest.approx(resample(circle, 201), abs=0.2)
    assert BezierFeatures(1).transform([[(0, 0), (3, 0)]])[0] == pytest.approx([0, 32, 64 / 3, 32, 128 / 3, 32, 64, 32])


def test_the_tracer_and_a_tuned_classifier_work_in_a_pipeline():
    rows = drawings(6)
    readings = [point_along(row["points"], 60 * row["who"], 90) for row in rows]
    model = make_pipeline(ArmTracer(), StrokeClassifier(tune=True))
    assert cross_val_score(model, readings, [row["shape"] for row in rows], cv=2).tolist() == [1, 1]


def test_the_command_classifies_and_predicts_a_gesture_with_no_label(write, out):
    rows = [{"points": SHAPES["clockwise"].tolist()}, *drawings()]
    flags = ["--target", "shape", "--person", "who", "--out", str(out), "--json"]
    headline = json.loads(CliRunner().invoke(app, ["job", "gestures", str(write(rows)), *flags]).stdout)["headline"]
    assert (list(headline["scores"].values()), headline["measured"]) == ([1, 1, 1], "leaving one person out")
    assert pd.read_csv(out / "gestures.csv")["prediction"].tolist() == ["clockwise", *list(SHAPES) * 4]


def test_one_gesture_is_traced_from_shuffled_rows_of_readings(run, out):
    readings = point_along(SHAPES["circle"], 30, 90)
    table = pd.DataFrame(readings, columns=list("abc")).assign(take=1, t=range(30)).sample(frac=1, random_state=0)
    result = run("gestures", table, gesture=["take"], coordinates=["a,b,c"], time="t", orientation=True)
    assert json.loads((out / "traces.jsonl").read_text())["points"] == pytest.approx(
        ArmTracer().transform([readings])[0]
    )
    assert result["headline"]["winner"] == "Bezier curves"


def test_a_csv_file_may_hold_lists_of_points(run):
    result = run("gestures", pd.DataFrame(drawings()), target="shape", y_down=True)
    assert [row["recall"] for row in result["tables"]["classes"]] == [1, 1, 1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (drawings(), {"points": "pionts"}, "no column 'pionts'"),
        ([{"x": 1, "y": 2}], {}, "group rows with --gesture"),
        ([{"points": [[1, 2]]}], {}, "line 1: this gesture has too few readings"),
        ([{"points": [[1, 2], [3]]}], {}, "expected a list of readings"),
        (pd.DataFrame({"id": [1], "points": ["1 2"]}), {}, "line 2: points: expected a list of readings"),
        ([{"points": [[1, 2], [3, None]]}], {}, "lacks a number"),
        ([{"points": [[0, 0, 0], [0, 0, 3]]}], {}, "add --orientation"),
        ([{"points": [[0, 0, 0], [0, 0, 3]]}], {"orientation": True}, "cannot be 3 long"),
        ([{"points": [[0, 0, 0, 1], [0, 0, 0, 0]]}], {"orientation": True}, "length 1, not 0"),
        (drawings(), {"orientation": True}, "expected readings of 3 numbers"),
        (drawings(1), {"target": "shape"}, "too few gestures"),
        (drawings(1), {"target": "who"}, "at least 2 classes"),
        (drawings(1) * 2, {"target": "shape", "person": "who"}, "leave out --person"),
        (drawings(2), {"target": "shape", "tune": True}, "at least 3 strokes"),
        ([{"c": row % 2} for row in range(10_001)], {"target": "c"}, "limit of 10,000"),
        ([{"c": row % 2} for row in range(2_001)], {"target": "c", "tune": True}, "limit of 2,000"),
        ([{"c": row} for row in range(101)], {"target": "c"}, "limit of 100"),
        (drawings(), {"time": "t"}, "need --gesture"),
    ],
)
def test_unsuitable_input_is_refused(run, rows, options, message):
    with pytest.raises((TailraceError, ValidationError), match=message):
        run("gestures", rows, **options)

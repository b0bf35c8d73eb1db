"""Probabilities, thresholds and intervals, and the metrics that judge them."""

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn import metrics

from tests.predict.harness import Driven, plane, rare


def classifier(**settings):
    return Driven(task="classification", **{"model": "linear", "tune": True} | settings)


def values(driven):
    return {name: mean.value for name, mean in driven.model.metrics().items()}


@pytest.mark.parametrize(("names", "first"), [((0, 1), 0), ((0, 1), 1), (("fine", "fraud"), 1), (("a", "b"), 0)])
def test_the_metrics_are_scikit_learns_for_the_published_probabilities(names, first):
    events = [{"x": 0, "y": names[first]}, {"x": 0, "y": names[1 - first]}, *rare(6000, names)]
    driven = classifier().send_all(events)
    truth = np.array([event["y"] == names[1] for event in events[1:]])
    said = np.array([each["probabilities"].get(str(names[1]), 0.0) for each in driven.predictions[1:]])
    tenths = np.minimum(said * 10, 9).astype(int)
    found = values(driven)
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(truth, said), abs=0.002)
    assert found["average_precision"] == pytest.approx(metrics.average_precision_score(truth, said), abs=0.01)
    assert found["log_loss"] == pytest.approx(metrics.log_loss(truth, said), abs=0.001)
    assert found["calibration_error"] == pytest.approx(
        np.abs(np.bincount(tenths, said - truth)).sum() / len(said), 0.05
    )
    assert found["recall"] == pytest.approx(metrics.recall_score(truth, said > 0.5))
    assert found["auc"] > 0.7 > 0.55 > found["majority_auc"]
    assert found["log_loss"] < found["majority_log_loss"]


def test_among_several_classes_precision_and_auc_need_a_positive_one():
    events = [{"x": index % 3, "y": "abc"[index % 3]} for index in range(1500)]
    plain, told = values(classifier().send_all(events)), values(classifier(positive="c").send_all(events))
    assert [plain[name] for name in ("auc", "precision", "recall")] == [None] * 3
    assert plain["log_loss"] == told["log_loss"] < 0.5
    assert min(told["auc"], told["recall"]) > 0.95


def test_a_fixed_threshold_decides_the_published_class():
    driven = classifier(positive=1, threshold=0.1).send_all(rare(3000))
    called = [(each["prediction"], each["probabilities"].get("1", 0) >= 0.1) for each in driven.predictions[1:]]
    assert set(called) == {(0, False), (1, True)}


@pytest.mark.parametrize(("measure", "wanted"), [("recall", 0.5), ("recall", 0.9), ("precision", 0.12)])
def test_a_threshold_follows_a_wanted_measure(measure, wanted):
    driven = classifier(positive=1, threshold={measure: wanted}).send_all(rare(20_000))
    assert values(driven)[measure] == pytest.approx(wanted, rel=0.12)
    assert driven.restored().standings()["main"].threshold == driven.standings()["main"].threshold < 0.3


def test_calibration_mends_a_model_that_is_too_sure():
    events = [{f"x{copy}": event["x"] for copy in range(6)} | {"y": event["y"]} for event in rare(5000)]
    sure, mended = (classifier(model="naive_bayes.GaussianNB", tune={}, calibrate=on).send_all(events) for on in (0, 1))
    assert mended.recent("calibration_error") < 0.02 < 0.1 < sure.recent("calibration_error")
    assert mended.restored().digest == mended.digest


@pytest.mark.parametrize("delay", [1, 200])
def test_an_interval_holds_its_share_while_the_noise_changes(delay):
    events = [event for noise in (0.5, 3.0, 0.2, 1.0) for event in plane(1500, noise=noise)]
    driven = Driven(model="linear", interval=0.9)
    for index, event in enumerate(events):
        driven.send(event | {"id": index, "y": None})
        driven.send_all([{"id": index - delay, "y": events[index - delay]["y"]}] * (index >= delay))
    pairs = zip(driven.predictions, events[:-delay], strict=False)
    held = [made["low"] <= event["y"] <= made["high"] for made, event in pairs if made["low"] is not None]
    assert values(driven)["interval_coverage"] == pytest.approx(sum(held) / len(held))
    assert sum(held) / len(held) == pytest.approx(0.9, abs=0.02)
    answer = driven.restored().ask(a=0, b=0)
    # The best width is 3.29. With late labels, the misses after a change take longer to make up for.
    assert 2.8 < answer.high - answer.low < (4.2 if delay == 1 else 7)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"positive": 1}, "not for regression"),
        ({"task": "classification", "interval": 0.9}, "not for classification"),
        ({"task": "classification", "threshold": 0.2}, "needs `positive`"),
        ({"task": "classification", "positive": 1, "threshold": {"recall": 0.5, "precision": 0.5}}, "not both"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(settings, words):
    with pytest.raises(ValidationError, match=words):
        Driven(**settings)


def test_a_threshold_that_moves_is_no_drift():
    driven = Driven(task="classification", model="linear", positive=1, threshold={"recall": 0.95}).send_all(rare(5000))
    assert driven.recent("accuracy") < 0.7
    assert driven.alerts == []

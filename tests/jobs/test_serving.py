"""A job's model in a `predict` pipeline."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from tailrace.core.errors import SettingsError
from tailrace.offline.encoder import TableEncoder
from tailrace.offline.saved import Encoding, Feature, Linear, SavedModel, Trees
from tailrace.runtime.config.settings_file import parse_settings
from tests.support import Feed

REGRESSION = {"kind": "predict", "task": "regression", "target": "y"}
CLASSIFICATION = {"kind": "predict", "task": "classification", "target": "left"}


def save_line(folder, slope, feature="x"):
    folder.mkdir(exist_ok=True)
    SavedModel(Encoding([Feature(feature, fill=0.0)]), Linear(np.array([[slope]]), np.zeros(1))).save(folder)
    return {"job": str(folder)}


def line_events(count, slope=2.0, seed=0):
    random = np.random.default_rng(seed)
    return [{"x": x, "y": slope * x + random.normal(0, 0.1)} for x in random.uniform(0, 5, count).tolist()]


def customers(count=400):
    shops = np.random.default_rng(0).choice(list("abc"), count).tolist()
    return [{"shop": shop, "left": int(shop == "b")} for shop in shops]


def test_a_jobs_model_predicts_before_any_label(run, out):
    run("rule-list", customers(), target="left")
    feed = Feed(CLASSIFICATION | {"model": {"job": str(out)}})
    assert feed.query("predict", shop="b")["prediction"] == 1
    first, second = feed.send({"id": 1, "shop": "b"}, {"id": 2, "shop": "never seen"})
    assert (first["prediction"], first["model"], second["prediction"]) == (1, "main", 0)
    assert first["probabilities"]["1"] > 0.99


def test_a_baseline_that_was_kept_is_served(run, out):
    rows = [{"x": x, "left": int(abs(x) > 20)} for x in range(-30, 30)]
    result = run("rare-class-svm", rows, target="left", kernel="linear", folds=2, keep="best")
    assert result["model"] == "random forest"
    feed = Feed(CLASSIFICATION | {"model": {"job": str(out)}})
    assert [feed.query("predict", x=x)["prediction"] for x in (-28, 0, 28)] == [1, 0, 1]


def test_a_challenger_is_scored_without_changing_what_is_published_and_can_be_promoted(run, out):
    run("rule-list", customers(), target="left")
    live = CLASSIFICATION | {"model": "dummy.PriorClassifier"}
    alone, feed = Feed(live), Feed(live | {"challengers": {"rules": {"job": str(out)}}})
    assert feed.send(*customers()) == alone.send(*customers())
    standings = {each["name"]: each["metrics"]["accuracy"] for each in feed.query("models")["models"]}
    assert standings["rules"] > 0.98 > 0.75 > standings["main"]
    feed.command("promote", model="rules")
    assert [(each["model"], each["prediction"]) for each in feed.send({"id": 1, "shop": "b"})] == [("rules", 1)]


def test_a_fixed_model_has_metrics_and_raises_drift_alerts(out):
    feed = Feed(REGRESSION | {"model": save_line(out, 2.0)})
    feed.send(*line_events(1500))
    assert feed.metrics()["rmse"] == pytest.approx(0.1, rel=0.1)
    assert feed.alerts == []
    feed.send(*line_events(600, slope=3.0))
    assert {alert["type"] for alert in feed.alerts} == {"performance_drift"}


@pytest.mark.parametrize("fate", ["changed", "vanished"])
def test_a_replay_never_reads_the_folder_and_a_restart_is_refused(out, fate):
    settings = REGRESSION | {"model": save_line(out, 2.0)}
    feed = Feed(settings)
    feed.send(*line_events(20))
    snapshot = feed.snapshot()
    save_line(out, 7.0) if fate == "changed" else shutil.rmtree(out)
    feed.restore(snapshot)
    assert feed.query("predict", x=3)["prediction"] == 6
    now = parse_settings({"pipelines": {"p": settings}}, out.parent).pipelines["p"].model_settings
    conflicts = "; ".join(now.conflicts(feed.models.settings))
    assert "`model.digest` was" in conflicts
    assert ("no such folder" in conflicts) == (fate == "vanished")
    assert len(conflicts) < 400


def test_the_folder_is_relative_to_the_settings_file_and_may_move(out):
    feed = Feed(REGRESSION | {"model": save_line(out, 2.0)})
    model = {"job": out.rename(out.with_name("moved")).name}
    moved = parse_settings({"pipelines": {"p": REGRESSION | {"model": model}}}, out.parent)
    assert moved.pipelines["p"].model_settings.conflicts(feed.models.settings) == []


def test_a_retrained_challenger_takes_effect_when_the_settings_are_journalled(out):
    settings = REGRESSION | {"model": "linear_model.LinearRegression", "challengers": {"j": save_line(out, 2.0)}}
    feed = Feed(settings)
    feed.command("promote", model="j")
    save_line(out, 7.0)
    assert feed.query("predict", x=1)["prediction"] == 2
    feed.configure(settings)
    feed.command("promote", model="j")
    assert feed.query("predict", x=1)["prediction"] == 7


def damage(folder):
    (folder / "model.npz").write_bytes((folder / "model.npz").read_bytes()[:100])


def date_ahead(folder):
    (folder / "model.json").write_text(json.dumps(json.loads((folder / "model.json").read_text()) | {"format": 99}))


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (shutil.rmtree, {}, "no such folder"),
        (damage, {}, "cannot be opened"),
        (date_ahead, {}, "needs a later release"),
        (None, {"task": "classification"}, "no model for classification"),
        (None, {"ignore": ["x"]}, "trained on 'x'"),
        (None, {"tune": {"a": {"low": 0, "high": 1}}}, "takes no `tune`"),
    ],
)
def test_a_model_that_cannot_serve_is_refused(out, spoil, settings, message):
    model = save_line(out, 2.0)
    if spoil:
        spoil(out)
    with pytest.raises(SettingsError, match=message):
        Feed(REGRESSION | {"model": model} | settings)


@pytest.mark.parametrize("forest", [RandomForestRegressor, RandomForestClassifier])
def test_a_saved_forest_predicts_as_scikit_learn_does(tmp_path, forest):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.normal(size=80), "b": random.choice(["u", "v", None], 80)})
    table.loc[::7, "a"] = np.nan
    encoder = TableEncoder("standard").fit(table)
    rows = encoder.transform(table)
    fitted = forest(5, random_state=0).fit(rows, random.integers(0, 3, 80))
    classes = list("012") if forest is RandomForestClassifier else None
    SavedModel(encoder.encoding_, Trees.from_sklearn(fitted), classes).save(tmp_path)
    served = pd.DataFrame(map(SavedModel.load(tmp_path).predict_one, table.to_dict("records"))).squeeze()
    np.testing.assert_allclose(served, fitted.predict_proba(rows) if classes else fitted.predict(rows))


def test_format_1_still_opens(tmp_path):
    """These are the files as the first release wrote them. Never edit this test to suit the code."""
    (tmp_path / "model.json").write_text("""{"format": 1, "classes": ["no", "yes"],
      "encoding": {"features": [{"name": "x", "fill": 3.0, "centre": 1.0, "scale": 2.0},
        {"name": "c", "levels": ["a"]}]},
      "function": {"part": "Sum", "fields": {"parts": [
        {"part": "Chain", "fields": {"parts": [
          {"part": "Columns", "fields": {"indexes": {"array": "zero"}}},
          {"part": "Kernel", "fields": {"centres": {"array": "one"}, "gamma": 0.5}},
          {"part": "Linear", "fields": {"weights": {"array": "one"}, "bias": {"array": "bias"}}},
          {"part": "Logistic", "fields": {}}]}},
        {"part": "Rules", "fields": {"rule": {"array": "zero"}, "column": {"array": "zero"}, "low": {"array": "bias"},
          "high": {"array": "high"}, "values": {"array": "values"}}},
        {"part": "Trees", "fields": {"roots": {"array": "zero"}, "feature": {"array": "zero"},
          "threshold": {"array": "high"}, "left": {"array": "leaf"}, "right": {"array": "leaf"},
          "values": {"array": "values"}}}]}}}""")
    arrays = {"zero": [0], "one": [[1.0]], "bias": [-1.0], "high": [1.0], "leaf": [-1], "values": [[1.0, 2], [0, 0]]}
    np.savez(tmp_path / "model.npz", **arrays)
    assert SavedModel.load(tmp_path).predict_one({"c": "a"}) == {"no": 2.5, "yes": 4.5}

"""The strong ordinary model, ties, and the model that a run keeps."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.jobs.result import Headline
from tailrace.jobs.rivals import ordinary_classifier, ordinary_regressor, savers
from tailrace.offline.saved import SavedModel


@pytest.mark.parametrize(("rows", "name"), [(60, "random forest"), (1000, "boosted trees")])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_saved_ordinary_model_predicts_as_the_fitted_one(rows, name, classes, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=rows), "shop": random.choice(list("abc"), rows).astype(object)})
    y = table["x"].to_numpy() + (table["shop"] == "a").to_numpy() + random.normal(size=rows)
    table.loc[::9, "x"] = np.nan
    if classes:
        y = np.digitize(y, [0.8, 1.6][: classes - 1]).astype(str)
    models = ordinary_classifier(y, 0, balanced=True) if classes else ordinary_regressor(y, 0)
    savers(models, table, y)[name]().save(tmp_path)
    saved, fitted = SavedModel.load(tmp_path), models[name].fit(table, y)
    found = saved.function(fitted[0].transform(table))
    assert found == pytest.approx(fitted.predict_proba(table) if classes else fitted.predict(table)[:, None])


def headline(ours, theirs, **more):
    by_fold = {"ours": ours, "theirs": theirs}
    return Headline("AUC", {name: np.mean(each) for name, each in by_fold.items()}, "", by_fold=by_fold, **more)


def test_a_gap_within_the_noise_of_the_folds_is_a_tie():
    noisy = headline([0.8, 0.7, 0.9], [0.75, 0.8, 0.88])
    assert (noisy.winner(), noisy.leaders()) == ("tie", ["theirs", "ours"])
    assert noisy.advice().startswith("It is a tie between theirs (AUC 0.81) and ours (0.8).")
    steady = headline([0.8, 0.7, 0.9], [0.81, 0.71, 0.911])
    assert (steady.winner(), steady.advice()) == ("theirs", "Use theirs: AUC 0.81, against 0.8 for ours.")
    assert headline([0.8, 0.7, 0.9], [0.75, 0.8, 0.88], floor="theirs").advice().startswith("Use none")


def test_equal_scores_tie_and_an_unknown_one_wins_nothing():
    assert Headline("", {"ours": 1.0, "theirs": 1.0}, "").winner() == "tie"
    assert Headline("", {"ours": np.nan, "theirs": 1.0}, "").winner() == "theirs"
    assert Headline("", {"ours": np.nan, "theirs": np.nan}, "").leaders() == []


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=6), st.booleans())
def test_being_the_jobs_own_method_is_no_advantage(pairs, higher):
    first, second = zip(*pairs, strict=True)
    one, other = headline(first, second, higher_is_better=higher), headline(second, first, higher_is_better=higher)
    assert {one.winner(), other.winner()} in ({"tie"}, {"ours", "theirs"})

import numpy as np
import pandas as pd
import pytest

from tailrace.core.errors import TailraceError
from tailrace.offline.bag_classifier import BagClassifier
from tests.jobs.checks import passes_estimator_checks


def days(seed=0, count=20):
    """In every other bag, half the rows run hot."""
    bag = np.arange(count).repeat(4)
    X = np.random.default_rng(seed).normal(size=(len(bag), 4))
    X[(bag % 2 == 1) & (np.arange(len(bag)) % 2 == 1), :2] += 6
    return X, np.where(bag % 2, "failed", "fine"), bag


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(BagClassifier(max_epochs=1))


@pytest.mark.parametrize(("representation", "pooling"), [("errors", "mean"), ("errors", "vote"), ("code", "vote")])
def test_new_bags_are_classified_whatever_the_order_of_their_rows(representation, pooling):
    model = BagClassifier(representation, pooling, 0.75, deep=representation == "code", max_epochs=20, random_state=0)
    X, y, bag = days(seed=1)
    chances = model.fit(*days()).predict_proba(X, bag)
    order = np.random.default_rng(0).permutation(len(X))
    assert np.mean(model.predict(X, bag) == y) >= 0.8
    assert model.predict_proba(X[order], bag[order]) == pytest.approx(chances[order])


def test_errors_see_a_spread_that_the_mean_hides():
    def bags(seed):
        bag = np.arange(30).repeat(20)
        X = np.random.default_rng(seed).normal(size=(30, 20, 3)) * np.where(np.arange(30) % 2, 3, 1)[:, None, None]
        return (X - X.mean(axis=1, keepdims=True)).reshape(-1, 3), bag % 2, bag

    X, y, bag = bags(1)
    model = BagClassifier(pooling="mean", bottleneck=0.6, max_epochs=5, random_state=0).fit(*bags(0))
    assert np.mean(model.predict(X, bag) == y) > 0.9


def test_a_bag_with_two_labels_is_refused():
    with pytest.raises(TailraceError, match="the bag 'x' has more than one label"):
        BagClassifier().fit([[0], [1]], [0, 1], ["x", "x"])


def test_job_takes_a_label_from_any_row_and_predicts_bags_without_one(run, out):
    X, y, bag = days()
    table = pd.DataFrame(X, columns=list("abcd")).assign(day=bag, state=y)
    table.loc[(table.index % 4 != 2) | (bag >= 18), "state"] = None
    result = run("bag-classifier", table, bag="day", target="state", folds=2, max_epochs=5)
    assert result["details"] == {"labelled_bags": 18, "unlabelled_bags": 2}
    assert pd.read_csv(out / "bags.csv", index_col="bag")["prediction"][[18, 19]].tolist() == ["fine", "failed"]
    with pytest.raises(TailraceError, match=r"counting each bag as one row.*too few"):
        run("bag-classifier", table, bag="day", target="state", folds=10)
    table.loc[3, "state"] = "failed"
    with pytest.raises(TailraceError, match="line 5: its label is 'failed', but an earlier row"):
        run("bag-classifier", table, bag="day", target="state")

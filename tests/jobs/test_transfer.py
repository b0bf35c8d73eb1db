import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from tailrace.core.errors import TailraceError
from tailrace.offline.saved import SavedModel
from tailrace.offline.transfer import TransferClassifier, similarities
from tests.jobs.checks import passes_estimator_checks

TREE = DecisionTreeClassifier(random_state=0)
TARGET = [[8, 2], [2, 8]], ["a", "b"]


def test_follows_the_conventions_of_scikit_learn():
    passes_estimator_checks(TransferClassifier(TREE))


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=5))
def test_similarities_are_symmetric_and_lie_between_0_and_1(pairs):
    one, other = np.array(pairs, float).T
    there, back, itself = similarities(one, other[None]), similarities(other, one[None]), similarities(one, one[None])
    for name, value in there.items():
        assert 0 <= value.item() == back[name].item() <= 1
        assert itself[name].item() == one.any()


@pytest.mark.parametrize(("borrow", "count"), [("all", 5), ("similar", 4), ("balanced", 2), ("none", 0)])
def test_each_way_borrows_a_row_once_and_never_of_a_foreign_class(borrow, count):
    source = [[8, 2], [7, 2], [8, 3], [2, 7], [90, 90], [8, 2]], ["a", "a", "a", "b", "b", "c"]
    assert len(TransferClassifier(TREE, borrow).fit(*TARGET, *source).borrowed_) == count


def test_nothing_is_borrowed_when_a_class_has_nothing_to_lend():
    model = TransferClassifier(TREE).fit(*TARGET, [[8, 2], [90, 90]], ["a", "b"])
    assert (model.similar_.tolist(), model.borrowed_.tolist()) == ([0], [])


def traffic(rows, attack, seed):
    bad = np.arange(rows) % 2 == 1
    values = np.random.default_rng(seed).random((rows, 6))
    values[:, 0] += 1.2 * bad
    return pd.DataFrame(values, columns=list("abcdef")).assign(kind=np.where(bad, attack, "normal"))


def test_job_gains_from_a_relabelled_source_and_saves_its_forest(run, write, out):
    target, source = traffic(4, "bot", 0), [write(traffic(80, "zeus", 1), "source")]
    test = write(traffic(60, "bot", 2), "test")
    result = run("transfer", target, target="kind", source=source, relabel=["zeus=bot"], test=test)
    scores = result["headline"]["scores"]
    assert scores["similar rows, balanced"] > scores["target rows only"]
    assert len({row["borrowed"] for row in result["tables"]["sources"]}) == 1
    assert SavedModel.load(out).predict_one({"a": 2.0})["bot"] > 0.5


def test_job_names_what_is_wrong_with_a_source(run, write):
    target = traffic(4, "bot", 0)
    with pytest.raises(TailraceError, match="source has no column 'c'"):
        run("transfer", target, target="kind", source=[write(target.drop(columns="c"), "source")])
    with pytest.raises(TailraceError, match="--relabel"):
        run("transfer", target, target="kind", source=[write(target.assign(kind="zeus"), "source")])


def test_job_without_a_test_table_warns_of_few_rows_and_of_a_class_with_nothing_to_lend(run, write):
    target = traffic(4, "bot", 0).assign(port=["web", "web", "mail", None])
    source = write(traffic(20, "zeus", 1).assign(port=25), "source")
    result = run("transfer", target, target="kind", source=[source])
    assert result["details"]["borrowed_rows"] == 0
    assert result["headline"]["measured"] == "2-fold cross-validation"
    for expected in ("such as 'zeus'", "only 4 rows", "class 'bot' is similar enough, so nothing is borrowed"):
        assert expected in " ".join(result["warnings"])

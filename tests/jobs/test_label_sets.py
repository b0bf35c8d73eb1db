import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from sklearn import metrics

from tailrace.core.errors import TailraceError
from tailrace.core.limits import Limits
from tailrace.jobs.files import read_file
from tailrace.jobs.label_options import LabelOptions
from tailrace.jobs.label_sets import read_label_sets
from tailrace.jobs.options import InputOptions
from tailrace.offline.multilabel.sets import agreement

ROWS = np.arange(60)
SETS = np.c_[ROWS % 2 == 0, ROWS % 3 == 0]
TABLE = pd.DataFrame({"size": ROWS % 7})
LISTS = [[name for name, has in zip("ab", row, strict=True) if has] for row in SETS]


@pytest.fixture
def read(write):
    def read(content, labels=("a", "b"), **options):
        data = read_file(str(write(content)), InputOptions(), Limits(), read.warnings.append)
        return read_label_sets(data, LabelOptions(labels=list(labels), **options))

    read.warnings = []
    return read


def marked(yes=1, no=0):
    return TABLE.assign(a=[yes if has else no for has in SETS[:, 0]], b=[yes if has else no for has in SETS[:, 1]])


@settings(max_examples=10, deadline=None)
@given(arrays(bool, (5, 3)), arrays(bool, (5, 3)))
def test_the_measures_are_those_of_scikit_learn(truth, predicted):
    by_row = {"average": "samples", "zero_division": 1}
    assert {
        each: agreement(truth, predicted, each) for each in ("f1", "accuracy", "subset", "hamming")
    } == pytest.approx(
        {
            "f1": metrics.f1_score(truth, predicted, **by_row),
            "accuracy": metrics.jaccard_score(truth, predicted, **by_row),
            "subset": metrics.accuracy_score(truth, predicted),
            "hamming": 1 - metrics.hamming_loss(truth, predicted),
        }
    )


@pytest.mark.parametrize("marks", [(1, 0), (1.0, 0.0), (True, False), ("Yes", "no"), ("x", None), (1, None)])
@pytest.mark.parametrize("as_json", [False, True])
def test_columns_of_labels_in_any_spelling(read, marks, as_json):
    table = marked(*marks).astype(object).replace({np.nan: None})
    found = read(table.to_dict("records") if as_json else table)
    assert (found.names, found.y.tolist(), list(found.features)) == (["a", "b"], SETS.tolist(), ["size"])


@pytest.mark.parametrize("written", ["; ".join, str, None])
def test_one_column_of_lists(read, written):
    table = TABLE.assign(tags=list(map(written or list, LISTS)))
    found = read(table if written else table.to_dict("records"), ["tags"])
    assert (found.names, found.y.tolist()) == (["a", "b"], SETS.tolist())
    assert read.warnings == ["20 rows have nothing in 'tags', and count as having no label"]


def test_a_row_with_an_unknown_label_is_left_out(read):
    table = marked()
    found = read(table.assign(a=table.a.mask(ROWS < 4)))
    assert found.y.tolist() == SETS[4:].tolist()
    assert len(found.features) == 56
    assert "4 rows" in read.warnings[0]


def test_rare_labels_and_ids_are_no_features(read):
    table = marked().assign(
        c=ROWS < 2, d=ROWS < 9, row=np.where(ROWS, ROWS, np.nan), customer_id=ROWS * 17 % 61, paid=ROWS * 17 % 61
    )
    found = read(table, ["a,b,c,d"], max_labels=2)
    assert (found.names, list(found.features)) == (["a", "b"], ["size", "paid"])
    assert len(read.warnings) == 5
    assert read.warnings[-1].endswith("--ignore paid")
    assert list(read(table, features=["row"]).features) == ["row"]


@pytest.mark.parametrize(
    ("table", "labels", "message"),
    [
        (marked(2), "a,b", "line 2: a: expected 1 or 0"),
        (marked(), "a", "a yes-or-no column for each label"),
        (TABLE.assign(tags=list(map(",".join, LISTS))), "tags", "--list-separator ','"),
        (marked().assign(b=0), "a,b", "fewer than two labels"),
        (marked(1, 1), "a,b", "the same labels"),
        (marked().assign(size=np.where(ROWS == 3, 1e300, 1)), "a,b", "line 5: size: is too large"),
        (marked().head(20), "a,b", "too few rows"),
        (marked().drop(columns="size").assign(id=ROWS), "a,b", "no column left"),
        ([{"size": 1, "tags": [{"name": "a"}]}], "tags", "expected a list of labels"),
    ],
)
def test_bad_labels_are_refused(read, table, labels, message):
    with pytest.raises(TailraceError, match=message):
        read(table, [labels])

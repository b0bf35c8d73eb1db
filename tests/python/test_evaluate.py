"""`tailrace.evaluate` gives what the command gives."""

import json
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tailrace
from tailrace_services.python.rows import lines_of
from tests.support import Project

SALES = {"kind": "predict", "task": "regression", "target": "y", "model": "linear"}


def test_a_frame_and_its_file_give_the_commands_result(tmp_path):
    draw = np.random.default_rng(0)
    frame = pd.DataFrame({"x": draw.normal(size=200), "shop": pd.Categorical(draw.choice(["a", "é"], 200))})
    frame["y"] = 3 * frame.x + draw.normal(size=200)
    frame.loc[5, "x"] = np.nan
    frame.index = pd.date_range("2020-03-28", periods=200, freq="h", tz="Europe/Paris", name="time")
    frame.to_csv(file := tmp_path / "-sales.csv")
    project = Project(tmp_path, {"pipelines": {"sales": SALES, "other": SALES}})
    printed = json.loads(project.cli("evaluate", "sales", file, "--json", "--label-delay", "1d").stdout)
    from_frame = tailrace.evaluate(SALES, frame, pipeline="sales", label_delay=timedelta(days=1))
    assert from_frame == tailrace.evaluate(project.config, file, pipeline="sales", label_delay="1d")
    assert (from_frame.events, from_frame.metrics) == (200, printed["metrics"])
    assert from_frame.metrics["rmse"] < from_frame.metrics["mean_rmse"]
    assert (len(from_frame.predictions), from_frame.labels["scored"], from_frame.alerts) == (200, 200, [])


def test_bad_rows_warn_and_bad_input_raises(tmp_path):
    with pytest.warns(UserWarning, match="^data, line 2: y"):
        assert tailrace.evaluate(SALES, [{"x": 1, "y": 1}, {"x": 1, "y": "many"}]).rejected == 1
    with pytest.raises(tailrace.TailraceError, match=r"none\.csv"):
        tailrace.evaluate(SALES, tmp_path / "none.csv")
    with pytest.raises(tailrace.TailraceError, match="did you mean 'target'"):
        tailrace.evaluate(SALES | {"taget": "y"}, [])
    with pytest.raises(tailrace.TailraceError, match="Say which pipeline"):
        tailrace.evaluate({"pipelines": {"a": SALES, "b": SALES}}, [])
    with pytest.raises(tailrace.InvalidEvent, match="two columns"):
        tailrace.evaluate(SALES, pd.DataFrame([[1, 2]], columns=["y", "y"]))


def test_pandas_values_become_plain_ones():
    columns = {
        "code": ["007", None],
        "count": pd.array([2**60 + 1, None], "Int64"),
        "when": pd.to_datetime(["2020-01-01 10:00", None]),
        "tags": [np.array(["a", "b"]), []],
        "price": [Decimal("1.50"), np.float32("nan")],
        7: [np.True_, False],
    }
    assert [list(json.loads(line).values()) for line in lines_of(pd.DataFrame(columns))] == [
        ["007", 2**60 + 1, "2020-01-01T10:00:00", ["a", "b"], 1.5, True],
        [None, None, None, [], None, False],
    ]


@given(
    st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.integers(-(2**63), 2**63 - 1), st.text()))
)
def test_no_value_of_a_frame_changes(rows):
    assert [tuple(json.loads(line).values()) for line in lines_of(pd.DataFrame(rows, columns=[*"abc"]))] == rows

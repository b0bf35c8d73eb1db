"""Reading files for a job."""

import gzip

import numpy as np
import pandas as pd
import pytest

from tailrace.core.errors import TailraceError
from tailrace.core.limits import Limits
from tailrace.core.times import parse_time
from tailrace.jobs.context import Context, Terminal
from tailrace.jobs.files import read_file
from tailrace.jobs.options import FeatureOptions, InputOptions
from tailrace.jobs.tabular import feature_table


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def read(tmp_path, warnings):
    def read(content, **options):
        path = tmp_path / "input"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(str(path), InputOptions(**options), Limits(), warnings.append)

    return read


FORMS = {
    "csv": "code,price,town,day\n007,1.5,Köln,2024-03-25\n042,NA,Ulm,2024-04-03\n",
    "spreadsheet": "Code;Price;Town;Day\r\n007;1,5;Köln;25.03.2024\r\n042;;Ulm;03.04.2024\r\n;;;\r\n".encode(
        "utf-8-sig"
    ),
    "utf-16": "code\tprice\ttown\tday\n007\t1.5\tKöln\t3/25/2024\n042\t\tUlm\t4/3/2024\n".encode("utf-16"),
    "json lines": gzip.compress(
        '{"code":"007","price":1.5,"town":"Köln","day":"2024-03-25"}\n{"code":"042","town":"Ulm","day":1712102400}'.encode()
    ),
    "parquet": pd.DataFrame(
        {"code": ["007", "042"], "price": [1.5, None], "town": ["Köln", "Ulm"], "day": ["2024-03-25", "2024-04-03"]}
    ).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_reads_alike(read, form):
    data = read(FORMS[form])
    assert data.ids("code").tolist() == data.column("code") == ["007", "042"]
    np.testing.assert_equal(data.numbers("price", missing=True), [1.5, np.nan])
    assert data.texts("town") == ["Köln", "Ulm"]
    assert data.times("day").tolist() == [parse_time("2024-03-25"), parse_time("2024-04-03")]
    assert [dtype.kind for dtype in data.table(["code", "price"]).dtypes] == ["O", "f"]


def test_nested_fields_lists_and_fields_that_appear_late(read):
    data = read('{"user": {"id": 1}, "tags": "a;b"}\n' * 2500 + '{"user": {"id": "1"}, "tags": ["c"], "late": true}')
    assert set(data.ids("user.id")) == {"1"}
    assert data.lists("tags")[-2:] == [["a", "b"], ["c"]]
    assert data.records()[-1]["late"] is True
    assert "late" not in data.records()[0]


def test_columns_are_selected_by_name_pattern_and_list(read):
    data = read('L1,L2,"a,b",a,b\n1,2,3,4,5\n')
    assert data.select(["L*", "a,b", "b, L1"]) == ["L1", "L2", "a,b", "b"]


def test_rows_without_a_needed_value_are_left_out_with_a_warning(read, warnings):
    data = read("x,y\n1,a\n2,\noops,c\n4,d\n").complete("y")
    assert len(data) == 3
    assert "have no 'y'" in warnings[0]
    with pytest.raises(TailraceError, match="line 4: x: expected a number, got 'oops'"):
        data.numbers("x")


def test_a_few_codes_among_numbers_need_as_text_only_as_a_feature(write, tmp_path):
    path = write("sku,x\n85123A,1\n" + "".join(f"{70000 + number},1\n" for number in range(30)))

    def read(**options):
        return Context("any", str(path), tmp_path, InputOptions(**options), None, Terminal()).data

    assert len(read().complete("sku").ids("sku")) == 31
    with pytest.raises(TailraceError, match=r"line 2: sku: expected a number, got '85123A'\. .* --as-text"):
        read().table()
    assert read(as_text=["SKU"]).table()["sku"][:2].tolist() == ["85123A", "70000"]


def test_unique_text_is_no_feature_unless_asked_for(read, warnings):
    data = read("ref,x\n" + "".join(f"r{number},{number % 3}\n" for number in range(30)))
    assert list(feature_table(data, FeatureOptions())) == ["x"]
    assert "'ref' is not used" in warnings[0]
    assert list(feature_table(data, FeatureOptions(features=["ref"]))) == ["ref"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y\n", {}, "has no rows"),
        ("", {}, "has no rows"),
        ("x,x\n1,2\n", {}, "two columns have the name 'x'"),
        ("x,y\n1,2\n3,4\n5,6,7\n", {}, "line 4"),
        ('{"x": 1}\n{"x": \n', {}, "line 2"),
        ("x,y\n1,2\n,3\n", {}, "line 3: x: is missing"),
        ('{"x": 1}\n{"x": "a"}\n', {}, "line 2: x: expected a number"),
        ("x,y\n1,2\n3,4\n", {"max_cells": 3}, "more than 3 values"),
        (b"PK\x03\x04rest", {}, "workbook"),
    ],
)
def test_bad_input_names_its_cause(read, content, options, message):
    with pytest.raises(TailraceError, match=message):
        read(content, **options).numbers("x")


def test_a_job_is_told_where_the_rows_are(read):
    assert read("1::5\n2::6\n", columns=["x,y"]).numbers("y").tolist() == [5, 6]
    assert read('{"a": [{"x": 1}], "b": [{"x": 2}]}', rows="b").numbers("x").tolist() == [2]

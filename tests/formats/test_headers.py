"""The delimiter and the header are found even when no column's name is known beforehand."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.errors import BadFile
from tailrace.core.limits import Limits
from tailrace.formats.files.tables import Table


def table_of(path):
    with Table(str(path), Limits()) as table:
        rows = [cells if isinstance(cells, list) else cells.error.reason for _, cells in table.entries()]
        return [table.columns, *rows], table.source.warnings


TABLES = {
    "lists of one length": [["town", "age", "order"], ["d", "19", "tea;cola;milk"], ["e", "20", "jam;ham;egg"]],
    "lists longer than the row": [["town", "order"], ["d", "a;b;c;f"], ["e", "g;h;i;j"]],
    "lists with bars": [["town", "order"], ["d", "a|b|c"], ["e", "g|h|i"]],
    "lists with commas": [["town", "order"], ["d", "a,b,c"], ["e", "g,h,i"]],
    "lists first": [["order", "age"], ["a;b;c", "19"], ["d;e;f", "20"]],
    "a list beside a missing number": [["age", "order"], ["NA", "a;b;c"], ["19", "d;e;f"], ["20", "g;h;i"]],
    "one row": [["town", "age", "order"], ["d", "19", "tea;cola;milk;jam"]],
    "decimal commas": [["width", "height"], ["1,5", "2,5"], ["3,5", "4,5"]],
    "units after commas": [["width, m", "height, m"], ["1,5", "2,5"], ["3,5", "4,5"]],
    "a unit after a comma": [["name", "price, EUR"], ["tea", "1,5"], ["jam", "2,5"]],
    "an unnamed column": [["town", "", "order"], ["d", "19", "tea"], ["e", "20", "jam"]],
    "two unnamed columns": [["", "", "x", "y"], ["d", "e", "1", "2"], ["d", "f", "3", "4"]],
    "years for names": [["town", "2023", "2024"], ["d", "1", "2"], ["e", "3", "4"]],
    "many gaps": [["a", "b", "c", "d"], ["1", "", "", "2"], ["3", "4", "", ""], ["", "", "5", "6"]],
}


@pytest.mark.parametrize("title", ["", "Orders\n", "Orders, spring\n\n"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("name", TABLES)
def test_marks_within_cells_are_not_the_delimiter(write, name, delimiter, title):
    rows = TABLES[name]
    if delimiter == "," and len(rows[0]) == 2:
        title = title.replace(",", "")  # It would be a header in every respect.
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    found, warnings = table_of(write(title + text.getvalue()))
    assert found == rows
    assert ["for a title" in warning for warning in warnings] == [True] * bool(title)


def test_a_broken_row_does_not_change_the_delimiter(write):
    rows, _ = table_of(write("town,order\nd,a;b;c\ne,x,f;g;h\ni,j;k;l\n"))
    assert rows == [["town", "order"], ["d", "a;b;c"], "the row has 3 cells, but the header has 2", ["i", "j;k;l"]]


@pytest.mark.parametrize("content", ["a,b\n1,2,\n3,4,\n", "a,b,\n1,2\n3,4\n", "Exported,\na,b\n1,2\n3,4\n"])
def test_a_delimiter_may_end_some_lines(write, content):
    assert table_of(write(content))[0] == [["a", "b"], ["1", "2"], ["3", "4"]]


def test_a_padded_title_above_rows_with_gaps(write):
    assert table_of(write("Exported,today,,\na,b,c,d\n1,,,2\n3,4,,\n"))[0][0] == ["a", "b", "c", "d"]


@pytest.mark.parametrize(("content", "cells"), [("a,b,c\n1,2\n3,4\n", 2), ("a,b,c\n1,2,3,x\n2,5,6,y\n", 4)])
def test_rows_that_never_fit_the_header_are_rejected(write, content, cells):
    assert table_of(write(content))[0] == [["a", "b", "c"], *[f"the row has {cells} cells, but the header has 3"] * 2]


def test_a_note_beside_the_table_is_no_header(write):
    assert table_of(write("a,b,\nx,y,\nz,w,note\nu,v,\n"))[0][:2] == [["a", "b"], ["x", "y"]]


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        ("Sales, spring\nx,y\n1,2\n3,4\n", "but line 2 looks like one too"),
        ("# made by hand, v2\n# two rows\nx,y\n1,2\n3,4\n", "but line 3 looks like one too"),
        ("d,19,tea\ne,20,jam\n", "though it looks like data"),
    ],
)
def test_a_first_line_that_may_be_no_header_gets_a_warning(write, content, remark):
    [warning] = table_of(write(content))[1]
    assert f"line 1: taken for the header, {remark}" in warning


def test_one_column_of_decimal_commas(write):
    assert table_of(write("price\n1,5\n2,25\n")) == ([["price"], ["1,5"], ["2,25"]], [])


def test_one_column_of_lists_could_be_a_title_above_a_table(write):
    with pytest.raises(BadFile, match=r"line 2: this looks like data, but line 1 .* put each cell in quotes"):
        table_of(write("order\ntea;cola\nmilk;tea\n"))
    assert table_of(write('order\n"tea;cola"\n"milk;tea"\n'))[0] == [["order"], ["tea;cola"], ["milk;tea"]]


@given(st.data(), st.permutations(",;\t|"), st.integers(2, 5))
def test_a_column_of_lists_is_read_back(tmp_path_factory, data, marks, width):
    delimiter, separator = marks[:2]
    words = st.sampled_from(["tea", "cola", "milk", "7", "19"])
    listed = data.draw(st.integers(0, width - 1))
    cells = [
        st.lists(words, min_size=1, max_size=5).map(separator.join) if i == listed else words for i in range(width)
    ]
    rows = [list("abcde"[:width]), *map(list, data.draw(st.lists(st.tuples(*cells), min_size=1, max_size=8)))]
    path = tmp_path_factory.getbasetemp() / "lists.csv"
    path.write_text("".join(delimiter.join(row) + "\n" for row in rows))
    assert table_of(path)[0] == rows

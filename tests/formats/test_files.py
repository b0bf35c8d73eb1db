import gzip
import io
import json
import os
import sys
import tracemalloc
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.errors import BadFile, InvalidEvent
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import MIB, Limits
from tailrace.formats.files.events import EventFile, read_original
from tailrace.formats.files.tables import Table
from tests.formats.reading import CLICKS, FEATURES, MARCH_15, PAPERS, Reading, plain

RECORDS = [{"Who": "007", "item": "thé", "ts": 1710460800}, {"Who": "8", "item": "}]", "ts": 1710460801}]
MAPPING = {"fields": {"user": "who", "time": "ts"}}
EVENTS = [{"user": "007", "item": "thé", "time": MARCH_15}, {"user": "8", "item": "}]", "time": MARCH_15 + 1000}]


def parquet(table):
    buffer = io.BytesIO()
    pq.write_table(table, buffer)
    return buffer.getvalue()


FORMS = {
    "csv": "Who,item,ts\n007,thé,1710460800\n8,}],1710460801\n".encode(),
    "lines": "\r\n\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS).encode("utf-8-sig"),
    "lines in utf-16": "\n".join(map(json.dumps, RECORDS)).encode("utf-16"),
    "array": json.dumps(RECORDS).encode(),
    "indented array": json.dumps(RECORDS, indent=2).encode(),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "parquet": parquet(pa.Table.from_pylist(RECORDS)),
}


@pytest.mark.parametrize("piped", [False, True], ids=["file", "piped"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_events(write, monkeypatch, form, pack, piped):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(FORMS[form]))))
    assert Reading("-" if piped else write(pack(FORMS[form]), "events"), CLICKS, **MAPPING).events == EVENTS
    assert not sys.stdin.closed


@pytest.mark.timeout(10)
def test_json_lines_on_a_pipe_are_read_as_they_come(monkeypatch):
    ours, theirs = os.pipe()
    with open(ours) as stdin, open(theirs, "wb", buffering=0) as producer:  # noqa: PTH123
        monkeypatch.setattr(sys, "stdin", stdin)
        producer.write(b'{"x": 1}\n')
        with EventFile("-", FieldMapping(), FEATURES, Limits()) as file:
            rows = iter(file)
            assert next(rows).event.fields == {"x": 1}
            producer.write(b'{"x": 2}\n')
            assert next(rows).event.fields == {"x": 2}
            assert file.size is None


@pytest.mark.parametrize("form", FORMS)
def test_a_table_is_a_header_and_rows(write, form):
    with Table(write(FORMS[form], "table"), Limits()) as table:
        assert table.columns == ["Who", "item", "ts"]
        assert [values[:2] for _, values in table] == [["007", "thé"], ["8", "}]"]]


def test_a_table_stops_at_a_broken_row(write):
    with Table(write("a,b\n1,2\n3\n"), Limits()) as table, pytest.raises(BadFile, match="line 3: the row has 1 cell"):
        list(table)


def test_parquet_types_become_json_values(read):
    columns = {
        "time": pa.array([MARCH_15 * 10**6 + 1], pa.timestamp("ns", "Europe/Paris")),
        "price": [Decimal("1.50")],
        "gap": [float("nan")],
        "code": [b"A1"],
        "day": [datetime(2024, 3, 15).date()],
        "tags": [["a", "b"]],
        "__index_level_0__": [5],
    }
    expected = {"price": 1.5, "gap": None, "code": "A1", "day": "2024-03-15", "tags": ["a", "b"], "time": MARCH_15}
    assert read(parquet(pa.table(columns)), FEATURES).events == [expected]


def test_json_keeps_its_own_types_and_nesting(read):
    content = '{"doc": {"id": 1}, "authors": "Ada; Alan", "zip": "12"}\n'
    reading = read(content, PAPERS, fields={"id": "doc.id"}, split=";")
    assert reading.events == [{"id": 1, "authors": ["Ada", "Alan"], "zip": "12"}]


def test_a_broken_json_line_costs_only_itself(read):
    reading = read('{"x": 1\n\n{"x": NaN}\n[3]\n{"x": 4}\n', FEATURES)
    assert reading.lines == [1, 3, 4, 5]
    assert [row.raw for row in reading.rows] == [b'{"x": 1', b'{"x": NaN}', b"[3]", None]
    assert reading.events[1] == "x: expected a finite number"


def test_an_array_names_the_line_of_each_event_and_of_its_fault(read):
    assert read('[\n{"x":\n1},\n\n{"x": NaN}, {"x": 3}]', FEATURES).lines == [2, 5, 5]
    with pytest.raises(BadFile, match="line 3: not valid JSON"):
        read('[\n{"x": 1},\n{"x": },\n{"x": 3}]', FEATURES)


def test_an_array_longer_than_the_window_is_read_whole(read):
    events = [{"x": "a" * (index % 30)} for index in range(300)]
    assert read(json.dumps(events), FEATURES, limits=Limits(event_bytes=40)).events == events


@pytest.mark.parametrize("content", ["", "\n", "user,item\n", "[]"])
def test_a_file_with_no_rows_has_no_events(read, content):
    assert read(content, CLICKS).events == []


def test_a_file_that_cannot_be_read_says_why(read, tmp_path):
    with pytest.raises(BadFile, match=r"absent\.csv: No such file"):
        Reading(tmp_path / "absent.csv", CLICKS)
    with pytest.raises(BadFile, match="Is a directory"):
        Reading(tmp_path, CLICKS)
    with pytest.raises(BadFile, match="cut short"):
        read(gzip.compress(FORMS["csv"])[:-9], CLICKS)
    with pytest.raises(BadFile, match="not valid Parquet"):
        read(FORMS["parquet"][:-9], CLICKS)
    with pytest.raises(BadFile, match="no column 'user'"):
        read('{"who": 1, "item": 2}\n' * 50, CLICKS)


def test_where_and_first_present_apply_to_cells(read):
    content = "customer;visit;item;Rating\nc1;v1;a;5\nNULL;v2;b;4,5\nc3;v3;c;2\n;;d;5.0\n"
    reading = read(content, CLICKS, fields={"user": ["customer", "visit"]}, where={"rating": [4.5, 5]})
    assert reading.column("user") == ["c1", "v2", None, "user: is missing (looked in customer, visit)"]
    with pytest.raises(BadFile, match="no column 'type', which `where` tests"):
        read("user,item\n1,2\n", CLICKS, where={"type": "view"})


def test_warnings_about_time(read):
    (warning,) = read("user,item,time\na,b,2021\na,b,2020\na,b,2019\n", CLICKS).warnings
    assert "out of time order, first on line 3" in warning
    assert "fields: {time: Timestamp}" in read("user,item,Timestamp\na,b,2021\n", CLICKS).warnings[0]
    assert "no column 'ts'" in read("user,item\na,b\n", CLICKS, fields={"time": "ts"}).warnings[0]


@pytest.mark.parametrize("form", FORMS)
def test_an_original_is_read_again_under_a_corrected_mapping(read, form):
    rows = read(FORMS[form], CLICKS, fields={"user": "item", "item": "ts", "time": "item"}).rows
    assert [row.raw for row in rows] == [row.original() for row in rows]
    assert [plain(read_original(row.raw, FieldMapping(**MAPPING), CLICKS, Limits())) for row in rows] == EVENTS


def test_an_original_keeps_its_decimal_commas(read):
    rows = read("x;y\n0,5;1\n2;1.234\n", FEATURES).rows
    assert read_original(rows[1].original(), FieldMapping(), FEATURES, Limits()).fields == {"x": 2, "y": 1234}
    with pytest.raises(InvalidEvent, match="not valid JSON"):
        read_original(b"a,broken,line", FieldMapping(), FEATURES, Limits())


@pytest.mark.parametrize(
    ("start", "row", "end"), [("id,x\n", "1,%s\n", ""), ("", '{"x":"%s"}\n', ""), ("[", '{"x":"%s"},', "{}]")]
)
def test_memory_stays_level_while_the_position_advances(write, start, row, end):
    path = write(start + (row % ("a" * 10_000)) * 3000 + end)
    with EventFile(path, FieldMapping(), FEATURES, Limits()) as file:
        tracemalloc.start()
        positions = [file.position() for _ in file]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert positions[0] < file.size / 4 < positions[1500] < positions[-1] == file.size
    assert peak < 10 * MIB


@given(st.binary(max_size=40) | st.text('{}[]":,;\t\r\n 1.aé', max_size=40).map(str.encode), st.booleans())
def test_any_bytes_are_read_or_refused(tmp_path_factory, content, with_header):
    path = tmp_path_factory.getbasetemp() / "any"
    path.write_bytes(b"x,y,time\n" * with_header + content)
    try:
        rows = Reading(path, FEATURES).rows
    except BadFile:
        return
    assert all((row.raw is not None) == isinstance(row.event, InvalidEvent) and row.original() for row in rows)


@pytest.mark.parametrize(
    "content", ["x,y\n" + "a" * 500 + ",1\nb,2\n", json.dumps({"x": "a" * 500}) + '\n{"x": "b"}\n'], ids=["csv", "json"]
)
def test_a_row_past_the_size_limit_costs_only_itself(read, content):
    reading = read(content, FEATURES, limits=Limits(event_bytes=100))
    assert reading.column("x") == ["the event is larger than 100 bytes (limits.event_bytes)", "b"]
    assert reading.lines[1] == reading.lines[0] + 1


@pytest.mark.parametrize(
    ("content", "limit"),
    [("a,b,c,d\n1,2,3,4\n", "features"), ("a" * 500, "event_bytes"), (json.dumps([{"x": "a" * 500}]), "event_bytes")],
    ids=["columns", "header", "array"],
)
def test_a_file_that_cannot_be_read_within_a_limit_is_refused(read, content, limit):
    with pytest.raises(BadFile, match=f"line 1: .*limits.{limit}"):
        read(content, FEATURES, limits=Limits(event_bytes=100, features=3))

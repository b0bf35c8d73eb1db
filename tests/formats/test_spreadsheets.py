"""A table gives the same events however a spreadsheet saved it, or a message that names the setting in doubt."""

import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.errors import BadFile
from tailrace.core.inputs import FieldMapping
from tailrace.core.limits import Limits
from tailrace.formats.files.events import EventFile, read_original
from tailrace.formats.files.numbers import read_number
from tests.formats.reading import CLICKS, DAY, FEATURES, MARCH_15, PAPERS, Reading

CLEAN = (
    "id,time,city,y,open\n007,2024-03-15,Zürich,1234.5,true\n42,2024-03-16,Köln,-0.25,false\n43,2024-03-17,,7,true\n"
)
EVENTS = [
    {"id": "007", "city": "Zürich", "y": 1234.5, "open": True, "time": MARCH_15},
    {"id": "42", "city": "Köln", "y": -0.25, "open": False, "time": MARCH_15 + DAY},
    {"id": "43", "city": None, "y": 7, "open": True, "time": MARCH_15 + 2 * DAY},
]
HEADER, _, BODY = CLEAN.partition("\n")
GERMAN = CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("0.25", "0,25")

SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("-0.25", '"-0,25"'),
    "thousands": CLEAN.replace("1234.5", '"1,234.50"'),
    "accounting": CLEAN.replace("1234.5", "$1234.50").replace("-0.25", "(0.25)"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": GERMAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Sales, spring 2024\n\n" + CLEAN,
    "padded title": "Verkäufe;;;;\n;;;;\n" + GERMAN,
    "export details": "Exported,2024-04-01\nBy,Ada\nRows,3\nSource,shop\n\n" + CLEAN,
    "group names": "Case,,Place,Result,\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n") + '"","","","",""\n',
    "empty last column": CLEAN.replace("\n", ",\n"),
    "index column": "".join(f"{index or ''},{line}\n" for index, line in enumerate(CLEAN.splitlines())),
    "header case and spaces": " ID , Time,city ,Y,open\n" + BODY,
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "joined files": CLEAN.replace("\n42", f"\n{HEADER}\n42"),
    "joined files with byte-order marks": CLEAN.replace("\n42", f"\n\ufeff{HEADER}\n42").encode("utf-8-sig"),
    "ctrl-z at the end": CLEAN + "\x1a",
    "text as a formula": CLEAN.replace("007", '="007"').replace("42,", '"=""42""",'),
    "totals": CLEAN + "Total,,,1241.25,\n",
    "capital booleans": CLEAN.replace("true", "TRUE").replace("false", "FALSE"),
    "missing value": CLEAN.replace(",,", ",#N/A,"),
    "dotted dates": CLEAN.replace("2024-03-15", "15.03.2024").replace("2024-03-16", "16.3.2024"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_same_events(read, form):
    assert read(SAVED[form], FEATURES).events == EVENTS


def test_what_was_assumed_is_said(read):
    assert read(CLEAN, FEATURES).warnings == []
    assert "Windows-1252" in read(SAVED["windows-1252"], FEATURES).warnings[0]
    assert "line 5: left out as a row of totals" in read(SAVED["totals"], FEATURES).warnings[0]


def test_a_row_called_total_is_kept_unless_it_is_last(read):
    assert read("brand,y\nTotal,1\nShell,2\n", FEATURES).column("brand") == ["Total", "Shell"]


def test_encoding_overrides_detection(read):
    assert read("user,item\nŁucja,tea\n".encode("cp1250"), CLICKS, encoding="cp1250").column("user") == ["Łucja"]
    with pytest.raises(BadFile, match="'klingon' is no encoding"):
        read(CLEAN, FEATURES, encoding="klingon")


def test_undecodable_bytes_name_the_line_and_the_option(read):
    with pytest.raises(BadFile, match=r"line 3002: .*not utf-8.*--encoding"):
        read(b"user,item\n" + b"ada,tea\n" * 3000 + b"jos\xe9,tea\n", CLICKS, encoding="utf-8")
    with pytest.raises(BadFile, match="--encoding utf-16-le"):
        read("user,item\na,b\n".encode("utf-16-le"), CLICKS)


def test_a_mapping_finds_its_columns_in_any_case(read):
    reading = read("User ID,movie_id\n1,2\n", CLICKS, fields={"user": "userId", "item": "MovieId"})
    assert reading.events == [{"user": "1", "item": "2"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("userId,item\n1,2\n", r"line 1: user: there is no column 'user'.*fields: \{user: COLUMN\}.*userId, item"),
        ("User,USER,item\n1,2,3\n", "could be the column 'User' or 'USER'"),
        ("user,item,item\n1,2,3\n", "item: two columns have this name"),
        ("196,242,881250949\n186,302,891717742\n", "expected a header"),
        (b"PK\x03\x04\x14\x00", "save the sheet as CSV"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(read, content, message):
    with pytest.raises(BadFile, match=message):
        read(content, CLICKS)


def test_one_column_keeps_its_commas(read):
    assert read("note\nslow, but fine\ngood\n", FEATURES).column("note") == ["slow, but fine", "good"]
    assert read("y\n1,5\n2,25\n", FEATURES).column("y") == [1.5, 2.25]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "1e3", "2.5", "12%", "\N{MINUS SIGN}3"], [1, -2, 1000.0, 2.5, 0.12, -3]),
        (["1", "", "NA", "NaN", "null", "-", "?", "2"], [1, None, None, None, None, None, None, 2]),
        (["02134", "90210"], ["02134", "90210"]),
        (["A1", "12", "B7"], ["A1", "12", "B7"]),
        (["+", "-", "None"], ["+", "-", "None"]),
        (["1", "2", "#DIV/0!"], [1, 2, "x: expected a number, got '#DIV/0!'"]),
        (["1.5", "2", "inf"], [1.5, 2, "x: expected a finite number, got 'inf'"]),
        (["1.5", "2.5", "3,5"], [1.5, 2.5, "x: expected a number with a decimal point, got '3,5'"]),
        (["1.5", "2", "1_000"], [1.5, 2, "x: expected a number, got '1_000'"]),
    ],
)
def test_a_column_has_one_type(read, cells, expected):
    values = read("id\tx\n" + "".join(f"a\t{cell}\n" for cell in cells), FEATURES).column("x")
    assert [(type(value), value) for value in values] == [(type(value), value) for value in expected]


def test_numbers_mixed_with_words_get_a_warning_that_missing_mends(read):
    content = "id,x\n" + "a,1\nb,2\nc,unknown\n" * 5
    assert "list it in `missing`" in read(content, FEATURES).warnings[0]
    assert read(content, FEATURES, missing=["unknown"]).column("x") == [1, 2, None] * 5


def test_missing_can_make_na_a_value(read):
    assert read("user,item\nNA,1\n", CLICKS, missing=[]).column("user") == ["NA"]


def test_ids_that_a_tool_took_for_numbers(read):
    reading = read("user,item\n42.0,1.0\n7.0,1.1\n8.0,9.78031E+12\n", CLICKS)
    assert reading.events[:2] == [{"user": "42", "item": "1.0"}, {"user": "7", "item": "1.1"}]
    assert "item: a spreadsheet has rounded this id" in reading.events[2]


@pytest.mark.parametrize(
    ("content", "point", "comma"), [("id;y\na;7\nb;1.234\n", 1.234, 1234), ('id,y\na,7\nb,"1,234"\n', 1234, 1.234)]
)
def test_an_ambiguous_number_stops_the_file_on_opening(write, read, content, point, comma):
    with pytest.raises(BadFile, match=r"line 3: y: .* could be .*`decimal`"):
        EventFile(write(content), FieldMapping(), FEATURES, Limits())
    assert read(content, FEATURES, decimal=".").column("y") == [7, point]
    assert read(content, FEATURES, decimal=",").column("y") == [7, comma]


def test_another_cell_can_settle_the_decimal_mark(read):
    assert read("x;y\n1;1.234\n0,5;2\n", FEATURES).column("y") == [1234, 2]


def test_an_ambiguous_date_stops_the_file_on_opening(write, read):
    content = "user,item,time\na,b,03/04/2024\na,b,04/04/2024\n"
    with pytest.raises(BadFile, match=r"line 2: time: '03/04/2024' .*`time_format`"):
        EventFile(write(content), FieldMapping(), CLICKS, Limits())
    assert read(content, CLICKS, time_format="%d/%m/%Y").column("time") == [MARCH_15 + 19 * DAY, MARCH_15 + 20 * DAY]


@pytest.mark.parametrize(("late", "days"), [("25/04/2024", 19), ("04/25/2024", -11)])
def test_a_date_far_down_settles_the_order(read, late, days):
    reading = read("user,item,time\n" + "a,b,03/04/2024\n" * 2500 + f"a,b,{late}\n", CLICKS)
    assert reading.column("time") == [MARCH_15 + days * DAY] * 2500 + [MARCH_15 + 41 * DAY]


def test_dates_in_both_orders_are_refused(read):
    with pytest.raises(BadFile, match=r"day first, but '03/26/2024' on line 3"):
        read("user,item,time\na,b,25/03/2024\na,b,03/26/2024\n", CLICKS)


def test_one_odd_date_is_its_rows_fault(read):
    times = read("user,item,time\n" + "a,b,2024-03-15\n" * 3 + "a,b,03/04/2024\n", CLICKS).column("time")
    assert times[:3] == [MARCH_15] * 3
    assert "time_format" in times[3]


def test_serial_days_are_not_taken_for_seconds(read):
    content = "user;item;time\na;b;45366\na;b;45366,5\n"
    with pytest.raises(BadFile, match="`time_format` to excel or unix"):
        read(content, CLICKS)
    assert read(content, CLICKS, time_format="excel").column("time") == [MARCH_15, MARCH_15 + DAY // 2]


def test_small_numbers_are_all_years_or_all_seconds(read):
    assert read("y,time\n1,0\n1,500\n1,2024\n", FEATURES).column("time") == [0, 500_000, 2_024_000]
    assert read("y,time\n1,20000000\n1,20240315\n", FEATURES).column("time") == [20_000_000_000, 20_240_315_000]
    assert read("y,time\n1,20240315\n1,20240316\n", FEATURES).column("time") == [MARCH_15, MARCH_15 + DAY]
    years = read("y,time\n1,1970\n1,0\n1,1971\n", FEATURES).column("time")
    advice = "if they all count seconds, set `time_format` to unix"
    assert years == [0, f"time: expected a year, as in the other rows, got '0'; {advice}", 365 * DAY]


def test_lists_in_one_cell(read):
    content = (
        'id,authors,keywords\n1,"Lovelace, A.; Turing, A.",graphs|trees\n2,"[""Hopper""]",\n3,[Anonymous],"[\'a\']"\n'
    )
    assert read(content, PAPERS, split={"authors": ";", "keywords": "|"}).events == [
        {"id": "1", "authors": ["Lovelace, A.", "Turing, A."], "keywords": ["graphs", "trees"]},
        {"id": "2", "authors": ["Hopper"], "keywords": None},
        {"id": "3", "authors": ["[Anonymous]"], "keywords": ["a"]},
    ]
    with pytest.raises(BadFile, match=r'authors: .* set `split` to ";"'):
        read(content, PAPERS)
    assert read(content, PAPERS, split="").column("authors")[0] == ["Lovelace, A.; Turing, A."]


def test_a_list_may_take_several_columns_of_one_name(read):
    reading = read("id,authors,Labels,Labels\n1,ann,ui,db\n2,bo,db,\n3,cy,,\n", PAPERS, fields={"keywords": "Labels"})
    assert reading.column("keywords") == [["ui", "db"], ["db"], None]
    again = read_original(reading.rows[0].original(), FieldMapping(fields={"keywords": "Labels"}), PAPERS, Limits())
    assert again.fields["keywords"] == ["ui", "db"]


def test_tab_separated_text_may_hold_bare_quotes(read):
    assert read('id\ttitle\n1\t"Big" data\n2\t"Open\n', FEATURES).column("title") == ['"Big" data', '"Open']


def test_a_broken_row_costs_only_itself(read):
    reading = read('user,item\na,"two\nlines"\nb\nc,1,2\nd,"open\ne,5\nf,"6"\n', CLICKS)
    assert reading.lines == [2, 4, 5, 6, 7, 8]
    assert [row.raw for row in reading.rows] == [None, b"b", b"c,1,2", b'd,"open', None, None]
    assert reading.column("item")[:2] == ["two\nlines", "the row has 1 cell, but the header has 2"]
    assert reading.column("item")[4:] == ["5", "6"]


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from([(",", "."), (".", ","), ("\N{NO-BREAK SPACE}", ","), ("'", "."), ("", ",")]),
)
def test_a_formatted_number_is_read_back(cents, marks):
    group, mark = marks
    cell = f"{cents / 100:,.2f}".translate(str.maketrans({",": group, ".": mark}))
    assert read_number(cell, mark) == cents / 100


@given(
    st.lists(st.tuples(*[st.text('aé€,;|\t"\n ', max_size=6).map("<{}>".format)] * 2), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", "A title\r\n\r\n"]),
)
def test_whatever_csv_writes_is_read_back(tmp_path_factory, rows, delimiter, encoding, title):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("user", "item"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes((title + text.getvalue()).encode(encoding))
    assert Reading(path, CLICKS).events == [{"user": user, "item": item} for user, item in rows]

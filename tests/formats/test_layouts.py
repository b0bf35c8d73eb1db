"""Files with no header, other delimiters, rows under a key, and values that are not what they seem."""

import bz2
import json
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.errors import BadFile, InvalidEvent
from tailrace.core.limits import Limits
from tailrace.core.times import format_time, parse_time
from tailrace.formats.mapping import split_text
from tests.formats.reading import CLICKS, FEATURES, PAPERS, Reading

ROWS = [{"user": "1", "item": "20"}, {"user": "2", "item": "30"}]


@pytest.mark.parametrize(
    ("content", "layout"),
    [
        ("user::item\n1::20\n2::30\n", {}),
        ("1::20::5\n2::30::4\n", {"columns": ["user", "item", "rating"]}),
        ("\n1\t20\n2\t30\n", {"columns": "user, item"}),
        ("sep=;\n1;20\n2;30\n", {"columns": "user,item"}),
        ("User,Item\n1,20\n2,30\n", {"columns": ["user", "item"]}),
        ("x,20,1,y\nx,30,2,y\n", {"columns": {"user": 3, "item": 2}}),
        ("who,what\n1,20\n2,30\n", {"columns": ["user", "item"], "header_row": 1}),
        ("user,item\nby,hand\n" * 80 + "user,item\n1,20\n2,30\n", {"header_row": 161}),
        ("user  item\n1 20\n2   30\n", {"delimiter": " "}),
        ("user<>item\n1<>20\n2<>30\n", {"delimiter": "<>"}),
        ("user\titem\n1\t20\n2\t30\n", {"delimiter": "tab"}),
        (bz2.compress(b"user,item\n1,20\n2,30\n"), {}),
        (lzma.compress(b"user,item\n1,20\n2,30\n"), {}),
    ],
)
def test_settings_say_what_a_table_does_not(read, content, layout):
    reading = read(content, CLICKS, **layout)
    assert (reading.events, reading.warnings) == (ROWS, [])


@pytest.mark.parametrize(
    ("content", "layout", "message"),
    [
        ("1::20::5\n2::30::4\n", {}, "found the numbers 1, 20, 5; name the 3 `columns`"),
        ("ann,tea\nbo,jam\n", {}, "The columns are: ann, tea. If .* set `delimiter`, `header_row` or `columns`"),
        ("user,item\n1,2\n", {"header_row": 9}, "line 9: the file ends before this line"),
        (bz2.compress(b"user,item\n1,20\n")[:-9], {}, "cut short"),
        (lzma.compress(b"user,item\n1,20\n")[:-20], {}, "cut short"),
        (json.dumps({"new": ROWS, "old": ROWS}), {}, "under 'new' or 'old'; say which, as in `rows: new`"),
        (json.dumps({"data": ROWS, "n": 2}), {"rows": "results"}, "no list at 'results'.* The keys are: data, n"),
        ('{"data": [{"user": 1, "item": 2},\n{"user": }]}', {"rows": "data"}, "line 2: not valid JSON"),
    ],
)
def test_a_file_in_doubt_names_the_setting(read, content, layout, message):
    with pytest.raises(BadFile, match=message):
        read(content, CLICKS, **layout)


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [{"data": ROWS}, {"links": [{"rel": "next"}], "page": {"n": 1, "hits": ROWS}, "after": [[1], {"a": 2}]}],
)
def test_rows_under_a_key_are_found(read, document, indent):
    assert read(json.dumps(document, indent=indent), CLICKS).events == ROWS


def test_rows_of_pages_and_of_a_document_larger_than_an_event(read):
    pages = [{"a": {"data": ROWS}, "next": "x"}] * 2
    for content in (json.dumps(pages), "\n".join(map(json.dumps, pages))):
        assert read(content, CLICKS, rows="a.data").events == ROWS * 2
    for indent in (None, 2):
        long = json.dumps({"data": ROWS * 50, "included": ROWS * 50}, indent=indent)
        assert read(long, CLICKS, limits=Limits(event_bytes=100)).events == ROWS * 50


def test_an_event_that_holds_a_list_is_no_wrapper(read):
    event = {"user": "1", "item": "20", "also": ROWS}
    assert read(json.dumps(event), CLICKS).events == [event]
    assert len(read(json.dumps({"lines": ROWS}) + "\n" + json.dumps({"lines": ROWS}), FEATURES).events) == 2


@given(
    st.lists(st.dictionaries(st.text('a"]}\\', max_size=3), st.text('a"]},\n', max_size=4)), max_size=5), st.booleans()
)
def test_whatever_is_wrapped_is_read_back(tmp_path_factory, rows, indent):
    path = tmp_path_factory.getbasetemp() / "wrapped"
    path.write_text(json.dumps({"data.x": rows, "data": rows, "z": rows}, indent=indent or None))
    assert Reading(path, FEATURES, rows="data").events == rows


@pytest.mark.parametrize("cell", ["#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#BEZUG!", "#¡REF!", "Err:502", "########"])
def test_a_spreadsheets_error_is_no_id(read, cell):
    content = f"user,item\nann,{cell}\nbo,#WIN!\n"
    failed, tag = read(content, CLICKS).column("item")
    assert (failed.startswith(f"item: '{cell}' is a spreadsheet's error"), "`missing`" in failed) == (True, True)
    assert tag == "#WIN!"
    assert "spreadsheet's error" in read(f"id,authors\n1,{cell}\n", PAPERS).events[0]


def test_an_item_named_nan_is_shown_with_its_cure(read):
    content = "user,item,action\nann,nan,NA\nbo,null,x\ncy,#N/A,x\n"
    assert read(content, CLICKS).events == [
        "item: is missing, since 'nan' stands for no value; if it is a name, set `missing: {item: []}`",
        "item: is missing, since 'null' stands for no value; if it is a name, set `missing: {item: []}`",
        "item: is missing, since '#N/A' stands for no value; mend the formula",
    ]
    nan, null, failed = read(content, CLICKS, missing={"item": []}).events
    assert (nan, null["item"]) == ({"user": "ann", "item": "nan", "action": None}, "null")
    assert "'#N/A' is a spreadsheet's error" in failed


def test_two_stray_quotes_swallow_no_rows_of_a_tsv(read):
    reading = read('id\tsaid\n1\t"We will\n2\tstay\n\n3\ta rise of 14"\n4\t"two\nlines"\n', FEATURES)
    assert reading.column("said") == ['"We will', "stay", 'a rise of 14"', "two\nlines"]
    assert "lines 2 to 5: quotes span lines that look like whole rows" in reading.warnings[0]


def test_a_short_row_between_two_stray_quotes_is_rejected_alone(read):
    first, short, *rest = read('id\tsaid\n1\t"We will\n2\n3\tstay\n4\t14"\n', FEATURES).events
    assert [event["said"] for event in (first, *rest)] == ['"We will', "stay", '14"']
    assert "the row has 1 cell" in short


@pytest.mark.parametrize(("content", "name"), [("%PDF-1.4\n1 0 obj\n", "PDF"), ('<?xml version="1.0"?>\n<a/>', "XML")])
def test_a_format_that_holds_no_table_is_named(read, content, name):
    with pytest.raises(BadFile, match=f"this is (a )?{name}"):
        read(content, FEATURES)


def test_among_commas_the_quotes_hold_and_get_a_warning(read):
    reading = read('id,said\n1,"We will\n2,stay\n3,a rise of 14"\n', FEATURES)
    assert len(reading.events) == 1
    assert "lines 2 to 4" in reading.warnings[0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Alder, J., Birch, M.K., de la Cruz, J.-P.", ["Alder, J.", "Birch, M.K.", "de la Cruz, J.-P."]),
        ("Alder J., Li X., Suharto", ["Alder J.", "Li X.", "Suharto"]),
        ("King Jr., M.L., Ford, H., III, Öz, Ö.", ["King Jr., M.L.", "Ford, H., III", "Öz, Ö."]),
        ("Ada Byron, Al Turing and Bo Li", ["Ada Byron", "Al Turing", "Bo Li"]),
        ("A, B and C", ["A", "B", "C"]),
        ("Ann, Bo, and Cy & Di", ["Ann", "Bo", "Cy", "Di"]),
        ("Byron, Ada; Food and Drug Office", ["Byron, Ada", "Food and Drug Office"]),
    ],
)
def test_names_are_split_with_their_initials(text, names):
    assert split_text(text, "names") == names


def test_each_splits_a_cell_and_goes_through_two_lists(read):
    mapping = {"each": "skus", "fields": {"item": "skus"}}
    for content in ("user,skus\n1,20;30\n", '{"user": "1", "skus": "20;30"}'):
        assert read(content, CLICKS, split=";", **mapping).column("item") == ["20", "30"]
    assert 'set `split` to ";"' in read("user,skus\n1,20;30\n", CLICKS, **mapping).events[0]
    nested = {"user": "1", "orders": [{"lines": [{"n": 1}, {"n": 2}]}, {"lines": [{"n": 3, "gift": True}]}]}
    mapping = {"each": "orders.lines", "fields": {"item": "orders.lines.n"}, "where": {"orders.lines.gift": None}}
    assert read(json.dumps(nested), CLICKS, **mapping).column("item") == [1, 2, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fri Mar 15 2024 15:30:00 GMT+0100 (Central European Time)", "2024-03-15T14:30:00Z"),
        ("Tues 12 Mar 2024 20:00 +530", "2024-03-12T14:30:00Z"),
        ("15 Mar 2024 11:00 -03:30", "2024-03-15T14:30:00Z"),
    ],
)
def test_an_offset_is_ahead_of_utc_however_it_is_written(text, expected):
    assert format_time(parse_time(text)) == expected


@pytest.mark.parametrize("text", ["March", "15 March", "Friday 2024", "12 2000", "2024/25/03", "03.25.2024", "1500 m"])
def test_no_part_of_a_date_is_made_up_or_swapped(text):
    with pytest.raises(InvalidEvent):
        parse_time(text)


def test_a_short_windows_file_may_end_with_ctrl_z(read):
    assert read("user,item\r\nZoë,1\r\n\x1a".encode("cp1252"), CLICKS).column("user") == ["Zoë"]

import gzip
import io
import sys
import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from tailrace.core.errors import BadFile
from tailrace.core.limits import MIB, Limits
from tests.formats.reading import CLICKS, DAY, FEATURES, HOUR, MARCH_15, Reading

CLICKED = [["user", "item"], [1, "tea"]]


def workbook(corner=(1, 1), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row, values in enumerate(rows, corner[0]):
            for column, value in enumerate(values, corner[1]):
                sheet.cell(row, column, value)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def with_sheet(change):
    with (
        zipfile.ZipFile(io.BytesIO(workbook(a=CLICKED))) as old,
        zipfile.ZipFile(buffer := io.BytesIO(), "w", 8) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith("sheet1.xml") else old.read(name))
    return buffer.getvalue()


@pytest.mark.parametrize("settings", [{}, {"decimal": ",", "time_format": "%d/%m/%Y"}])
def test_cells_keep_their_types_and_rows_their_numbers(read, settings):
    rows = [
        ["Sales"],
        [],
        ["ID", "time", "note", "y", "open"],
        ["007", datetime(2024, 3, 15, 1), 'a "b",\nc', 1.234, True],
        [42, date(2024, 3, 16), "#N/A", 7, False],
        [1.2345678901234567e18, date(2024, 3, 16), "x", 1, True],
        ["#REF!", date(2024, 3, 16), "x", 1, True],
        ["Total", None, None, 10],
    ]
    reading = read(workbook((3, 2), sales=rows), FEATURES, **settings)
    assert reading.events[:2] == [
        {"id": "007", "note": 'a "b",\nc', "y": 1.234, "open": True, "time": MARCH_15 + HOUR},
        {"id": "42", "note": None, "y": 7, "open": False, "time": MARCH_15 + DAY},
    ]
    assert "a spreadsheet has rounded this id" in reading.events[2]
    assert "'#REF!' is a spreadsheet's error" in reading.events[3]
    assert reading.lines == [6, 7, 8, 9]


def test_the_sheet_is_the_one_with_the_columns_unless_it_is_named(read):
    content = workbook(Notes=[["By Ada"]], Empty=[], Spring=CLICKED, Autumn=[["user", "item"], [2, "jam"]])
    reading = read(content, CLICKS)
    assert reading.column("item") == ["tea"]
    assert "only 'Spring' is read; `sheet` overrides this" in reading.warnings[0]
    assert (
        read(content, CLICKS, sheet="autumn").column("item") == read(content, CLICKS, sheet=4).column("item") == ["jam"]
    )
    assert read(content, CLICKS, sheet="Empty").events == []
    with pytest.raises(BadFile, match=r"no sheet 'Winter'.* The sheets are: Notes, Empty, Spring, Autumn"):
        read(content, CLICKS, sheet="Winter")


def test_a_piped_workbook_with_no_header(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(workbook((2, 3), a=CLICKED[1:])))))
    assert Reading("-", CLICKS, columns=["user", "item"]).events == [{"user": "1", "item": "tea"}]


def test_a_workbook_past_its_limit_is_refused(read):
    with pytest.raises(BadFile, match=r"unpacks to more than 1,048,576 bytes \(limits.workbook_bytes\)"):
        read(with_sheet(lambda xml: xml + b" " * MIB), CLICKS, limits=Limits(workbook_bytes=MIB))
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with pytest.raises(BadFile, match=r"needs more than .*limits.workbook_bytes"):
        read(with_sheet(lambda xml: xml.replace(b"</sheetData>", far)), CLICKS)


def test_a_sheet_that_only_claims_to_be_huge_is_read(read):
    assert read(with_sheet(lambda xml: xml.replace(b"A1:B2", b"A1:XFD1048576")), CLICKS).column("item") == ["tea"]


def test_a_damaged_workbook_says_so(read):
    for content in (
        workbook(a=CLICKED)[:-200],
        with_sheet(lambda xml: xml.partition(b"tea")[0]),
        b"\xd0\xcf\x11\xe0" + bytes(600),
    ):
        with pytest.raises(BadFile, match="workbook that cannot be read"):
            read(content, CLICKS)


def test_numbers_stored_as_text_may_have_decimal_commas(read):
    content = workbook(a=[["id", "y"], [1, "1,5"], [2, "1.234,5"], [3, 1.234]])
    assert read(content, FEATURES).column("y") == [
        1.5,
        1234.5,
        "y: expected a number with a decimal comma, got '1.2340'",
    ]
    assert read(content, FEATURES, decimal=",").column("y") == [1.5, 1234.5, 1.234]

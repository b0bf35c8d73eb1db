from datetime import UTC, date, datetime, timedelta, timezone

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tailrace.core.errors import InvalidEvent
from tailrace.core.inputs import FieldMapping, Input
from tailrace.core.times import format_time, parse_time
from tests.formats.reading import HOUR, MARCH_15

AFTERNOON = MARCH_15 + 14 * HOUR + 30 * 60_000
ANY_TIME = st.integers(-62_135_596_800_000, 253_402_300_799_999)


@pytest.mark.parametrize(
    "value",
    [
        *("2024-03-15", " 2024-03-15 ", "2024/03/15", "2024/3/15", "2024.03.15", "20240315", 20240315, "2024-W11-5"),
        *("15.03.2024", "15. 3. 2024", "15/03/2024", "3/15/2024", "15-03-2024", "15 Mar 2024", "15-MAR-2024"),
        *("15th March 2024", "March 15, 2024", "Friday, March 15, 2024", "Mar. 15 2024", "2024 Mar 15", "15MAR2024"),
        *(1710460800, "1710460800", 1710460800.0, 1710460800000, "1710460800000", date(2024, 3, 15)),
    ],
)
def test_spellings_of_a_day(value):
    assert parse_time(value) == MARCH_15


@pytest.mark.parametrize(
    "value",
    [
        *("2024-03-15T14:30:00Z", "2024-03-15 14:30", "2024-03-15t14:30:00z", "2024-03-15T15:30:00+01:00"),
        *("2024-03-15 14:30:00 UTC", "2024-03-15 09:30:00 -0500", "2024-03-15T14:30:00.000000123Z", "20240315143000"),
        *("3/15/2024 2:30 PM", "15.03.2024 14:30:00", "Fri, 15 Mar 2024 14:30:00 GMT", "15/Mar/2024:16:30:00 +0200"),
        *("Fri Mar 15 14:30:00 +0000 2024", "2024-03-15T15:30+01:00[Europe/Paris]", "March 15, 2024 at 2:30 p.m."),
        datetime(2024, 3, 15, 14, 30),
    ],
)
def test_spellings_of_a_moment(value):
    assert parse_time(value) == AFTERNOON


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1790, "1790-01-01T00:00:00Z"),
        ("2021", "2021-01-01T00:00:00Z"),
        (2021.0, "2021-01-01T00:00:00Z"),
        ("0001", "0001-01-01T00:00:00Z"),
        ("2024-03", "2024-03-01T00:00:00Z"),
        ("Sept 2024", "2024-09-01T00:00:00Z"),
        ("03.04.2024", "2024-04-03T00:00:00Z"),
        ("04/04/2024", "2024-04-04T00:00:00Z"),
        ("1/13/2024 12:05 AM", "2024-01-13T00:05:00Z"),
        (0, "1970-01-01T00:00:00Z"),
        (-86_400, "1969-12-31T00:00:00Z"),
        (1710460800.25, "2024-03-15T00:00:00.250Z"),
    ],
)
def test_years_months_and_edges(value, expected):
    assert format_time(parse_time(value)) == expected


@pytest.mark.parametrize(
    ("value", "time_format"),
    [
        ("15/03/24", "%d/%m/%y"),
        (240315, "%y%m%d"),
        (1710460800, "unix"),
        ("1710460800000", "unix_ms"),
        (1710460800_000_999, "unix_us"),
        (1710460800_000_000_000, "unix_ns"),
        (19797, "unix_days"),
        ("45366", "excel"),
    ],
)
def test_time_format_covers_the_rest(value, time_format):
    assert parse_time(value, time_format) == MARCH_15


@pytest.mark.parametrize(
    ("value", "offer"),
    [("03/04/2024", '"%d/%m/%Y" or "%m/%d/%Y"'), ("3/4/2024 9:05", "%d/%m/%Y %H:%M"), ("15-Mar-24", "%d-%b-%y")],
)
def test_an_ambiguous_date_offers_the_formats(value, offer):
    with pytest.raises(InvalidEvent, match=f"^seen: .*time_format.*{offer}"):
        parse_time(value, field="seen")


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        [],
        "",
        "soon",
        "14:30",
        "2024-02-30",
        "31/31/2024",
        "2024-03-15 14:30 EST",
        1e300,
        10**15,
        "9" * 9999,
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_no_time_names_the_field(value):
    with pytest.raises(InvalidEvent, match=r"^time: "):
        parse_time(value)


@given(ANY_TIME)
def test_a_written_time_is_read_back(ms):
    assert parse_time(format_time(ms)) == ms


@given(st.datetimes(datetime(1974, 1, 1), datetime(2200, 1, 1)), st.integers(-720, 840))
def test_every_form_of_a_moment_agrees(moment, offset):
    moment = moment.replace(microsecond=0, tzinfo=UTC)
    local = moment.astimezone(timezone(timedelta(minutes=offset)))
    seconds = int(moment.timestamp())
    forms = [seconds, str(seconds), seconds * 1000, local.isoformat(), local.strftime("%a, %d %b %Y %I:%M:%S %p %z")]
    assert {parse_time(form) for form in forms} == {seconds * 1000}


@given(
    st.text() | st.text("0123456789-/:. TZ+amp", max_size=25) | st.integers() | st.floats(),
    st.sampled_from([None, "unix", "excel", "%Y-%m-%d"]),
)
def test_any_value_is_a_time_that_can_be_written_or_is_rejected(value, time_format):
    try:
        ms = parse_time(value, time_format)
    except InvalidEvent:
        return
    assert parse_time(format_time(ms)) == ms


@pytest.mark.parametrize("start", ["2024-03-15", "2024-03-15T01:00:00+01:00", "1710460800", "15 March 2024"])
def test_start_takes_what_yaml_makes_of_a_time(start):
    assert Input.model_validate(yaml.safe_load(f"topic: t\nstart: {start}")).start == MARCH_15


@given(ANY_TIME.map(format_time) | st.sampled_from(["earliest", "latest"]))
def test_an_input_survives_being_stored(start):
    source = Input(topic="t", start=start, where={"day": [date(2024, 3, 15), 5, None]}, split={"authors": ";"})
    assert Input.model_validate(source.model_dump(mode="json")) == source


@pytest.mark.parametrize(
    "settings",
    [
        {"time_format": "DD/MM/YYYY"},
        {"time_format": "%Y %Q"},
        {"time_format": "%Y %Y"},
        {"where": {"customer": {"tier": "gold"}}},
        {"where": {"type": []}},
        {"fields": {"user": []}},
    ],
)
def test_a_mapping_that_could_never_work_is_refused(settings):
    with pytest.raises(ValidationError, match=next(iter(settings))):
        FieldMapping(**settings)

import base64
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.errors import InvalidEvent
from tailrace.core.inputs import Input
from tailrace.core.limits import Limits
from tailrace.core.records import Record
from tailrace.formats.wire.records import RecordReader
from tests.changes.streams import POPULAR, catalog, change, encoded, reading, struct, wrapped
from tests.formats.reading import FEATURES, MARCH_15

PRICES = {"kind": "predict", "task": "regression", "target": "y", "model": "linear"}
CONNECT, TIME = "org.apache.kafka.connect.data.", "io.debezium.time."
MOMENT = MARCH_15 + 1234


def decimal(scale):
    return {"type": "bytes", "name": f"{CONNECT}Decimal", "parameters": {"scale": str(scale)}}


def unscaled(number):
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, signed=True)).decode()


def inserted(row, **types):
    return wrapped(struct(after=struct(**types)), change("c", row))


def read(value, format="debezium", **source):
    reader = RecordReader(Input(topic="t", format=format, **source), FEATURES, Limits())
    return reader.read(Record("t", 0, 0, 0, None, encoded(value)))


@given(st.integers(-(10**25), 10**25), st.integers(-3, 12))
def test_decimals_are_numbers(number, scale):
    row = {"a": unscaled(number), "b": {"scale": scale, "value": unscaled(number)}, "c": [unscaled(number), None]}
    variable = struct("io.debezium.data.VariableScaleDecimal", scale={"type": "int32"}, value={"type": "bytes"})
    found = read(inserted(row, a=decimal(scale), b=variable, c={"type": "array", "items": decimal(scale)})).fields
    expected = float(Decimal(number).scaleb(-scale)) if scale else number
    assert found == {"a": expected, "b": expected, "c": [expected, None]}


@pytest.mark.parametrize(
    ("value", "scale"), [("12.5", 2), ("AQ==", -400), pytest.param("A" * 900_000, 2, id="long"), ("AQ==", "two")]
)
def test_a_broken_decimal_names_its_column(value, scale):
    with pytest.raises(InvalidEvent, match=r"^price: expected a finite decimal.* got '"):
        read(inserted({"price": value}, price=decimal(scale)))


def test_a_decimal_in_a_key_is_the_id_that_its_row_has():
    key = wrapped(struct(id=decimal(0)), {"id": unscaled(1042)})
    assert catalog(item="id").write((key, change("d"))).removed == ["1042"]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        (f"{TIME}Date", 19_797, MARCH_15),
        (f"{CONNECT}Date", 2000, 2000 * 86_400_000),
        (f"{TIME}Timestamp", -5000, -5000),
        (f"{CONNECT}Timestamp", MOMENT, MOMENT),
        (f"{TIME}MicroTimestamp", MOMENT * 1000 + 999, MOMENT),
        (f"{TIME}NanoTimestamp", MOMENT * 10**6 + 999_999, MOMENT),
        (f"{TIME}ZonedTimestamp", "2024-03-15T01:00:01.234567891+01:00", MOMENT),
        (f"{TIME}IsoDate", "2024-03-15Z", MARCH_15),
    ],
)
def test_a_declared_time_needs_no_time_format(name, value, expected):
    assert read(inserted({"at": value}, at={"name": name}), fields={"time": "at"}).time == expected
    assert read(wrapped(struct(time={"name": name}), {"time": value}), "json").time == expected


def test_other_times_become_text():
    types = {"day": {"name": f"{TIME}Date"}, "opens": {"name": f"{TIME}MicroTime"}, "end": {"name": f"{TIME}Date"}}
    found = read(inserted({"day": 19_797, "opens": 41_400 * 10**6, "end": 2**31 - 1}, **types))
    assert found.fields == {"day": "2024-03-15", "opens": "11:30:00", "end": "infinity"}


def test_a_time_format_still_reads_the_count_and_a_feature_stays_a_number():
    micros = {"name": f"{TIME}MicroTimestamp"}
    prices = reading(PRICES, fields={"time": "at"}, time_format="unix_us")
    prices.write((None, inserted({"at": MOMENT * 1000, "due": 5, "y": "C7w="}, at=micros, due=micros, y=decimal(2))))
    (step,) = prices.steps
    assert (step.time, step.event.features, step.event.target) == (MOMENT, {"due": 5}, 30.04)


@pytest.mark.parametrize("date", [MOMENT, {"$numberLong": str(MOMENT)}, "2024-03-15T00:00:01.234Z"])
def test_extended_json_becomes_plain_values(date):
    document = {"at": {"$date": date}, "n": [{"$numberLong": "5"}], "y": {"$numberDecimal": "1.50"}}
    found = read(change("c", json.dumps(document | {"x": {"$numberDouble": "NaN"}})), fields={"time": "at"})
    assert (found.time, found.fields) == (MOMENT, {"n": [5], "y": 1.5, "x": None})


def test_paths_may_spell_out_the_tags_of_extended_json():
    document = {"user": {"$oid": "b0"}, "lines": [{"sku": {"$oid": "a1"}}], "at": {"$date": MOMENT}}
    shop = reading(POPULAR, fields={"user": "user.$oid", "item": "lines.0.sku.$oid", "time": "at.$date"})
    (step,) = shop.write((None, change("c", json.dumps(document)))).steps
    assert (step.time, step.event.user, step.event.item) == (MOMENT, "b0", "a1")


@pytest.mark.parametrize("fields", [{}, {"user": "payload.user", "item": "payload.item"}, {"user": ["$key", "user"]}])
def test_connects_wrapper_is_opened_unless_a_path_goes_through_it(fields):
    click = {"user": "ada", "item": "lamp"}
    values = [wrapped(struct(), click), wrapped(None, click), {"payload": click, "schema": {}}]
    shop = reading(POPULAR, "json", fields=fields).write(*[(None, value) for value in values])
    assert [(event.user, event.item) for event in shop.events] == [("ada", "lamp")] * 3


def test_a_target_within_the_wrapper_keeps_it_on():
    prices = reading(PRICES | {"target": "payload.y", "ignore": ["schema"]}, "json")
    (event,) = prices.write((None, wrapped(struct(x=decimal(2)), {"x": "C7w=", "y": 1}))).events
    assert (event.features, event.target) == ({"payload.x": 30.04}, 1)


def test_an_empty_wrapper_is_a_tombstone_and_a_field_called_payload_is_no_wrapper():
    assert catalog("json").write((wrapped({"type": "string"}, "a"), wrapped(None, None))).removed == ["a"]
    assert read({"schema": 1, "payload": {"x": 1}, "y": 2}, "json").fields == {"schema": 1, "payload": {"x": 1}, "y": 2}


NAMES = st.sampled_from(["name", "field", "fields", "type", "items", "parameters", "scale", "a", "$date", "$binary"])
LEAVES = st.none() | st.integers() | st.sampled_from(["a", "AQ==", f"{CONNECT}Decimal", f"{TIME}Date"])
JUNK = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3))


@given(JUNK, JUNK)
def test_any_schema_or_document_is_read_or_rejected(schema, value):
    for record in (inserted({"a": value}, a={"items": schema}), change("c", json.dumps({"a": value}))):
        try:
            assert read(record).fields.keys() == {"a"}
        except InvalidEvent as error:
            assert error.field is not None  # noqa: PT017

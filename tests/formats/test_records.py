import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.core.errors import InvalidEvent
from tailrace.core.inputs import Input
from tailrace.core.limits import Limits
from tailrace.core.records import Record
from tailrace.formats.wire.records import Parsed, RecordReader, Tombstone, read_body
from tests.formats.reading import CLICKS, FEATURES, MARCH_15, PAPERS

SCALARS = st.none() | st.booleans() | st.integers(-9, 9) | st.text(max_size=5)
NAMES = st.sampled_from(["a", "b", "a.b", "0", "time", "user", "op", "after"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3))


def read(value, schema=FEATURES, key=None, headers=None, limits=None, **settings):
    data = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
    reader = RecordReader(Input(topic="t", **settings), schema, limits or Limits())
    return reader.read(Record("t", 0, 0, 0, key, data, headers))


def test_an_unmapped_event_passes_through_without_its_time():
    assert read({"x": 1, "nested": {"y": [2]}, "time": "2024-03-15"}) == Parsed(
        {"x": 1, "nested": {"y": [2]}}, MARCH_15
    )
    assert read({"x": 1, "time": None}) == read(b'\xef\xbb\xbf{"x": 1}') == Parsed({"x": 1}, None)


def test_mapped_sources_leave_and_the_rest_stays():
    record = {"customer": {"id": 7, "tier": "gold"}, "meta": {"ts": 1710460800}, "visit": "v", "sku": "s", "price": 2}
    fields = {"user": ["customer.id", "visit"], "item": "sku", "time": "meta.ts"}
    expected = {"customer": {"tier": "gold"}, "price": 2, "user": 7, "item": "s"}
    assert read(record, CLICKS, fields=fields) == Parsed(expected, MARCH_15)


@pytest.mark.parametrize("customer", [None, {}, {"id": None}, {"id": ""}, "guest"])
def test_the_first_present_source_is_used(customer):
    assert read({"customer": customer, "visit": 0}, fields={"id": ["customer.id", "visit"]}).fields["id"] == 0


def test_fields_can_swap_names_and_share_a_source():
    assert read({"a": 1, "b": 2}, fields={"a": "b", "b": "a", "c": "a"}).fields == {"a": 2, "b": 1, "c": 1}


def test_a_mapped_field_never_comes_from_a_stranger_of_its_name():
    assert read({"time": "12:30", "x": 1}, fields={"time": "ts"}) == Parsed({"x": 1}, None)
    with pytest.raises(InvalidEvent, match=r"user: is missing \(looked in customer.id, visit\)"):
        read({"user": "admin", "item": 1}, CLICKS, fields={"user": ["customer.id", "visit"]})


def test_a_column_called_time_can_be_kept_as_a_feature():
    assert read({"time": "12:30"}, fields={"clock": "time"}) == Parsed({"clock": "12:30"}, None)


def test_paths_reach_into_lists_and_dotted_names():
    record = {"doc.id": 1, "by": [{"name": "Ada"}, {"name": "Alan"}], "tags": "graphs; trees;"}
    fields = {"id": "doc.id", "authors": "by.name", "keywords": "tags", "lead": "by.0.name"}
    got = read(record, PAPERS, fields=fields, split=";").fields
    assert [got[name] for name in fields] == [1, ["Ada", "Alan"], ["graphs", "trees"], "Ada"]


@pytest.mark.parametrize(
    ("wanted", "kept", "left_out"),
    [
        (["view", "cart"], ["view", "cart", ["x", "cart"]], ["View", "refund", None, {"view": 1}]),
        (5, [5, 5.0, "5"], [4, "five", None]),
        ("42", [42, "42"], ["042"]),
        (True, [True, "true", "yes"], [False, "no", None]),
        (None, [None, ""], ["x", 0]),
    ],
)
def test_where_keeps_the_values_it_lists(wanted, kept, left_out):
    results = [read({"event": {"type": value}}, where={"event.type": wanted}) for value in kept + left_out]
    assert [result is not None for result in results] == [True] * len(kept) + [False] * len(left_out)


def test_a_record_that_is_left_out_need_not_be_valid():
    assert read({"type": "ping", "time": "?"}, CLICKS, where={"type": "view"}, fields={"user": "who"}) is None


def test_key_and_headers_are_fields_on_request():
    settings = {"fields": {"user": "$key", "item": "$header.x.sku"}, "where": {"$header.site": "de"}}
    headers = {"x.sku": b"s1", "site": b"de"}
    assert read({}, CLICKS, b"007", headers, **settings).fields == {"user": "007", "item": "s1"}
    assert read({}, CLICKS, b"007", None, **settings) is None
    assert read({}, key=b'{"shop": 1, "id": 2}', fields={"id": "$key.id"}).fields == {"id": 2}
    assert RecordReader(Input(topic="t", **settings), CLICKS, Limits()).needs_headers
    assert not RecordReader(Input(topic="t", fields={"user": "$key"}), CLICKS, Limits()).needs_headers


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        (b"007", "007"),
        (b'"ada"', "ada"),
        (b'{"id": 42}', "42"),
        (b'{"schema": {}, "payload": {"id": 42}}', "42"),
        (b"{6f1c}", "{6f1c}"),
        (b'{"shop": 1, "id": 2}', None),
        ((42).to_bytes(8), None),
        (b"\xff", None),
        (None, None),
    ],
)
def test_a_tombstone_gives_its_key_as_an_id(key, expected):
    assert read(None, key=key) == Tombstone(expected)


@pytest.mark.parametrize("enveloped", [False, True])
def test_debezium_changes(enveloped):
    def change(op, after):
        payload = {"before": None, "after": after, "op": op, "source": {"ts_ms": MARCH_15}}
        value = {"schema": {"type": "struct"}, "payload": payload} if enveloped else payload
        return read(value, key=b'{"id": 9}', format="debezium", fields={"y": "total", "time": "$change.source.ts_ms"})

    for op in "cru":
        assert change(op, {"id": 9, "total": 3}) == Parsed({"id": 9, "y": 3}, MARCH_15)
    assert change("c", '{"total": 3}') == Parsed({"y": 3}, MARCH_15)
    assert change("d", None) == Tombstone("9")
    assert change("t", None) is None


def test_an_unwrapped_row_is_not_taken_for_a_debezium_change():
    with pytest.raises(InvalidEvent, match="format: json"):
        read({"id": 9}, format="debezium")


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (b'{"x": 1', "not valid JSON"),
        (b'{"x": "\xff"}', "not valid JSON"),
        (b'{"note": "NaN", "x": NaN}', "^x: expected a finite number"),
        (b'{"x": [-Infinity]}', "^x: expected a finite number"),
        (b'{"x": 1e999}', "^x: expected a finite number"),
        (b"[1]", "expected a JSON object, got an array"),
        (b"", "empty"),
        (b"\0\0\0\0\1\2", "format: avro"),
        (b'{"time": "soon"}', "^time: "),
    ],
)
def test_a_bad_record_says_why(value, message):
    with pytest.raises(InvalidEvent, match=message):
        read(value)


@pytest.mark.parametrize(
    ("limit", "build"),
    [
        ("event_bytes", lambda size: b'{"x":"%s"}' % (b"a" * (size - 8))),
        ("depth", lambda depth: b'{"":%s%s}' % (b"[" * (depth - 1), b"]" * (depth - 1))),
        ("features", lambda count: {f"f{index}": 1 for index in range(count)}),
        ("features", lambda count: {"inner": {f"f{index}": 1 for index in range(count - 1)}}),
    ],
)
def test_a_limit_can_be_reached_but_not_passed(limit, build):
    most = getattr(Limits(), limit)
    assert isinstance(read(build(most)), Parsed)
    with pytest.raises(InvalidEvent, match=f"limits.{limit}"):
        read(build(most + 1))


def test_brackets_in_text_are_not_nesting():
    assert read({"x": "[{" * 100}).fields == {"x": "[{" * 100}


@given(st.dictionaries(st.text("abc", min_size=1), st.integers(), min_size=1), st.lists(NAMES, max_size=3))
def test_mapping_undoes_any_renaming_and_nesting(event, nesting):
    nesting = [step for step in nesting if step in ("a", "b", "op")]
    record = {name.upper(): value for name, value in event.items()}
    for step in reversed(nesting):
        record = {step: record}
    assert read(record, fields={name: ".".join([*nesting, name.upper()]) for name in event}).fields == event


@given(VALUES | st.binary(), st.none() | st.binary(max_size=8), NAMES, st.sampled_from(["json", "debezium"]))
def test_any_record_is_read_or_rejected(value, key, path, form):
    try:
        result = read(value, key=key, format=form, fields={"id": [path, "a.b.0", "$key"]}, where={"b": [None, 1]})
    except InvalidEvent:
        return
    assert not isinstance(result, Parsed) or not {"time", "$key"} & result.fields.keys()


@given(st.lists(st.dictionaries(NAMES, VALUES, max_size=3), min_size=1, max_size=4))
def test_every_form_of_a_body_gives_the_same_events(events):
    bodies = [json.dumps(events), json.dumps(events, indent=2), "\r\n\n".join(map(json.dumps, events))]
    bodies.append("\ufeff" + "\n".join(json.dumps(event, indent=2) for event in events))
    for body in bodies:
        assert [json.loads(document) for document in read_body(body.encode(), Limits())] == events


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b" ", "expected a JSON object"),
        (b'[{"a": 1}, 2]', "every event must be a JSON object"),
        pytest.param(b"{}" * 2_000_000, "more than 1,048,576 objects", id="many-objects"),
        (b"user=1&item=2", "expected a JSON object"),
        (b"[1, 2]", "expected a JSON object"),
        (b'{"x": 1}\n{"x": }\n{"x": 3}', "line 2"),
        (b'{"x": 1}\n{"x": NaN}', "^x: .*line 2"),
        (b'[{"x": 1}', "not valid JSON"),
    ],
)
def test_a_body_that_cannot_be_split_says_why(body, message):
    with pytest.raises(InvalidEvent, match=message):
        read_body(body, Limits())

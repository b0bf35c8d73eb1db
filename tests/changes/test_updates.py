import base64

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.changes.streams import POPULAR, UNCHANGED, catalog, change, reading, struct, wrapped

KEY, LINE = {"id": 1}, {"id": 1, "user": "ada", "item": "tent", "state": "new"}
PRICES = {"kind": "predict", "task": "regression", "target": "y", "model": "linear"}
AS_BYTES = base64.b64encode(UNCHANGED.encode()).decode()


@pytest.mark.parametrize("before", [None, LINE])
@pytest.mark.parametrize("by", [None, "user"])
def test_an_update_that_changes_no_mapped_field_is_no_purchase(before, by):
    shop = reading(POPULAR | {"by": by}, fields={"time": "$change.source.ts_ms"})
    shop.write((KEY, change("c", LINE)), (KEY, change("u", LINE | {"state": "paid"}, before, ts_ms=1_700_000_500_000)))
    shop.write((KEY, change("u", LINE | {"item": "lamp"}, before)))
    assert [event.item for event in shop.events] == ["tent", "lamp"]
    assert shop.processor.totals.counts["filtered"] == 1


@pytest.mark.parametrize(("field", "values"), [("action", ["cart", "purchase"]), ("time", [2023, 2024])])
def test_an_update_of_a_mapped_field_is_an_event(field, values):
    first, second = (LINE | {"state": value} for value in values)
    shop = reading(POPULAR, fields={field: "state"})
    assert len(shop.write((KEY, change("c", first)), *[(KEY, change("u", second))] * 2).events) == 2


def test_the_row_before_is_enough_and_a_row_never_seen_is_new():
    shop = reading(POPULAR, fields={"time": "$change.source.ts_ms"})
    assert shop.write((KEY, change("u", LINE | {"state": "paid"}, LINE))).events == []
    assert len(shop.write((KEY, change("u", LINE)), ({"id": 2}, change("u", LINE))).events) == 2


def test_a_new_primary_key_is_no_purchase():
    old, new = (wrapped(struct(), {"id": number}) for number in (1, 2))
    shop = reading(POPULAR).write((old, change("c", LINE)), (old, change("d")), (old, None))
    assert len(shop.write((new, change("c", LINE))).events) == 1
    assert len(shop.write((old, change("d")), (new, change("c", LINE, ts_ms=1))).events) == 2


def test_a_change_to_an_ignored_column_is_no_sample():
    prices, row = reading(PRICES | {"ignore": ["seen"]}), {"x": 1, "y": 2, "seen": 1}
    prices.write((KEY, change("c", row)), (KEY, change("u", row | {"seen": 2})), (KEY, change("u", row | {"x": 2})))
    assert [event.features for event in prices.events] == [{"x": 1}, {"x": 2}]


def test_rows_are_forgotten_past_max_links():
    shop = reading(POPULAR | {"max_links": 2})
    for number, op in [(1, "c"), (2, "c"), (3, "c"), (3, "u"), (1, "u")]:
        shop.write(({"id": number}, change(op, LINE | {"item": number})))
    assert [event.item for event in shop.events] == ["1", "2", "3", "1"]


@given(st.lists(st.tuples(st.integers(1, 2), st.sampled_from("ab")), max_size=12), st.integers(0, 12), st.booleans())
def test_rows_are_remembered_alike_in_batches_snapshots_and_replays(updates, cut, by):
    whole, broken, resumed, follower = (reading(POPULAR | {"by": "user" if by else None}) for _ in range(4))
    records = [({"id": number}, change("u", LINE | {"item": item})) for number, item in updates]
    whole.write(*records)
    resumed.restore(broken.write(*records[:cut]).snapshot())
    for record in records[cut:]:
        resumed.write(record)
    follower.models.replay(follower.models.decode_steps(msgspec.msgpack.encode(whole.steps)))
    assert whole.digest() == resumed.digest() == follower.digest()
    table, expected = {}, []
    for number, item in updates:
        expected += [item] * (table.get(number) != item)
        table[number] = item
    assert [event.item for event in whole.events] == expected


@pytest.mark.parametrize("unwrapped", [False, True])
@pytest.mark.parametrize(
    "placeholder",
    [
        *(UNCHANGED, AS_BYTES, [UNCHANGED], [AS_BYTES], list(UNCHANGED.encode())),
        *(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"], {UNCHANGED: UNCHANGED}),
    ],
)
def test_the_placeholder_is_never_learned(placeholder, unwrapped):
    def update(row):
        return KEY, row if unwrapped else change("u", row)

    form = "json" if unwrapped else "debezium"
    assert reading(PRICES, form).write(update({"x": 1, "note": placeholder, "y": 2})).events[0].features == {"x": 1}
    nested = reading(PRICES, form).write(update({"row": {"x": 1, "note": placeholder}, "y": 2}))
    assert nested.events[0].features == {"row.x": 1}
    shop = catalog(form, tags="labels").write(update({"item": "a", "labels": placeholder}))
    shop.write(update({"item": "b", "note": placeholder}))
    assert shop.on_sale == {"b"}
    assert [reason.startswith("tags: ") and "REPLICA IDENTITY" in reason for reason in shop.reasons] == [True]


def test_a_ticket_keeps_its_text_through_an_update_that_lacks_it():
    desk = reading({"kind": "experts"}, fields={"title": ["text", "state"]})
    ticket = {"id": 1, "authors": "oak", "text": "Printer spooler hangs", "state": "open"}
    desk.write((KEY, change("c", ticket)), (KEY, change("u", ticket | {"text": UNCHANGED})))
    assert [each["author"] for each in desk.query("experts", text="spooler")["experts"]] == ["oak"]
    desk.write((KEY, change("u", ticket | {"text": UNCHANGED, "authors": "yew"}, ticket)))
    assert [each["author"] for each in desk.query("experts", text="spooler")["experts"]] == ["yew"]
    assert len(desk.reasons) == 1


def test_a_document_whose_text_is_unchanged_is_left_out():
    words = reading({"kind": "words"}).write((KEY, change("u", {"text": UNCHANGED})))
    assert words.processor.totals.counts == {"filtered": 1}


@pytest.mark.parametrize(("key", "left"), [({"sku": "tent"}, set()), ({"id": 1}, {"tent"})])
def test_a_listing_that_leaves_where_with_no_row_before_goes_if_its_id_is_the_key(key, left):
    shop, row = catalog(item="sku", where={"state": "live"}), {"id": 1, "sku": "tent", "state": "live"}
    shop.write((key, change("c", row)), (key, change("u", row | {"state": "archived"})))
    assert shop.on_sale == left


def test_where_takes_both_spellings_of_an_accent():
    shop = reading(POPULAR, where={"state": "pay\xe9"}).write((KEY, change("c", LINE | {"state": "paye\u0301"})))
    assert len(shop.events) == 1


def test_a_column_in_another_case_is_named():
    shop = reading(POPULAR, fields={"item": "sku"}).write((KEY, change("c", {"user": "ada", "SKU": "tent"})))
    assert "the record has 'SKU'" in shop.reasons[0]

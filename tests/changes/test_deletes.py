import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.changes.streams import POPULAR, Topic, catalog, change, reading, struct, wrapped

KEY, ROW = {"id": 7}, {"id": 7, "sku": "1042", "shop": "de"}


def test_a_delete_withdraws_the_item_of_its_row_and_its_tombstone_nothing_more():
    shop = catalog(item="sku").write((KEY, change("c", ROW)), ({"id": 8}, change("c", {"id": 8, "sku": "7"})))
    shop.write((KEY, change("d", None, ROW)), (KEY, None))
    assert shop.query("recommendations", user="new")["items"] == ["7"]
    assert (shop.removed, shop.reasons) == (["1042"], [])
    assert shop.processor.totals.counts == {"events": 2, "tombstones": 2}


@pytest.mark.parametrize("key", [KEY, b"7", None])
def test_a_tombstone_after_a_restart_withdraws_nothing_by_mistake(key):
    shop = catalog(item="sku").write((key, None))
    assert (shop.events, shop.reasons) == ([], [])


@pytest.mark.parametrize("paths", ["sku", ["sku", "id"]])
@pytest.mark.parametrize("before", [None, KEY, *({"id": 7, "sku": each, "state": "new"} for each in (None, "", 0))])
def test_a_delete_without_the_id_is_one_dead_letter(before, paths):
    shop = catalog(item=paths).write((KEY, change("d", None, before, connector="postgresql")), (KEY, None))
    (reason,) = shop.reasons
    assert reason.startswith("item: ")
    assert "REPLICA IDENTITY FULL" in reason
    assert shop.events == []


def test_a_zero_from_a_database_that_logs_whole_rows_is_an_id():
    assert catalog(item="sku").write((KEY, change("d", None, ROW | {"sku": 0}, connector="mysql"))).removed == ["0"]


@pytest.mark.parametrize("path", ["sku", "$key.sku"])
@pytest.mark.parametrize("value", [change("d"), None])
def test_a_column_of_a_composite_key_is_enough(path, value):
    shop = catalog(item=path, where={"$key.shop": "de", "$change.op": ["c", "u"], "state": "sold"})
    shop.write(({"shop": "fr", "sku": "a"}, value), ({"shop": "de", "sku": "b"}, value))
    assert (shop.removed, shop.reasons) == (["b"], [])


def test_a_delete_goes_to_the_model_of_its_row():
    shops = catalog(by="shop", item="sku")
    german, french = ({"shop": shop, "sku": "a"} for shop in ("de", "fr"))
    shops.write((german, change("c", german)), (french, change("c", french)), (german, change("d")), (german, None))
    assert [shops.query("recommendations", shop, user="new")["items"] for shop in ("de", "fr")] == [[], ["a"]]


def test_a_default_in_place_of_a_column_that_was_not_logged_picks_no_model():
    shops = catalog(by="shop", item="id").write((KEY, change("c", ROW)), (KEY, change("d", None, ROW | {"shop": "uk"})))
    assert (shops.models.by_values(), shops.query("recommendations", "de", user="new")["items"]) == (["de"], [])


def test_a_new_id_or_model_replaces_the_old_one():
    shops = catalog(by="shop", item="sku").write((KEY, change("c", ROW)))
    shops.write((KEY, change("u", renamed := ROW | {"sku": "2000"}, ROW)))
    assert shops.query("recommendations", "de", user="new")["items"] == ["2000"]
    shops.write((KEY, change("u", renamed | {"shop": "fr"}, renamed)))
    assert [shops.query("recommendations", shop, user="new")["items"] for shop in ("de", "fr")] == [[], ["2000"]]
    assert shops.processor.totals.counts == {"events": 3}


def test_a_ticket_is_withdrawn_by_its_mapped_id():
    desk = reading({"kind": "experts"}, fields={"id": "number", "authors": "assignee"})
    ticket = {"id": 7, "number": "OPS-1", "assignee": "oak", "title": "Printer spooler"}
    desk.write((KEY, change("c", ticket)), (KEY, change("u", moved := ticket | {"number": "IT-1"}, ticket)))
    assert desk.models.report().sizes["publications"] == 1
    desk.write((KEY, change("d", None, moved)), (KEY, None))
    assert (desk.models.report().sizes["publications"], desk.reasons) == (0, [])


def test_a_row_that_moves_between_two_inputs_stays():
    inputs = [{"topic": "t", "format": "debezium", "where": {"state": state}} for state in ("open", "closed")]
    ticket = {"id": 7, "authors": "oak", "title": "Printer", "state": "open"}
    desk = Topic({"kind": "experts", "inputs": inputs})
    desk.write((KEY, change("c", ticket)), (KEY, change("u", ticket | {"state": "closed"}, ticket)))
    assert desk.models.report().sizes["publications"] == 1


def test_a_delete_reaches_the_catalog_on_a_topic_that_it_shares():
    source = {"topic": "t", "format": "debezium", "fields": {"item": "sku"}}
    shop = Topic(POPULAR | {"inputs": [source], "catalog": source}).write((KEY, change("d", None, ROW)))
    assert shop.removed == ["1042"]


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["de", "fr", None]), st.integers(0, 1)), max_size=20))
def test_the_catalog_follows_the_table(edits):
    shop, table = catalog(item="sku", where={"shop": "de"}), {}
    for number, owner, variant in edits:
        key, before = {"id": number}, table.pop(number, None)
        if owner is not None:
            table[number] = key | {"sku": str(2 * number + variant), "shop": owner}
            shop.write((key, change("u" if before else "c", table[number], before)))
        elif before:
            shop.write((key, change("d", None, before)), (key, None))
        assert shop.on_sale == {row["sku"] for row in table.values() if row["shop"] == "de"}
    assert shop.reasons == []


@pytest.mark.parametrize(
    ("identity", "path", "item"),
    [
        ({"$oid": "a1"}, "_id", "a1"),
        ({"$oid": "a1"}, "_id.$oid", "a1"),
        ({"$oid": "a1"}, "$key.id", "a1"),
        ({"$numberLong": "9007199254740993"}, "_id", "9007199254740993"),
        ({"$binary": "ABEiM0RVZneImaq7zN3u/w==", "$type": "04"}, "_id", "00112233-4455-6677-8899-aabbccddeeff"),
        ({"shop": "de", "sku": {"$numberLong": "5"}}, "_id.sku", "5"),
        ("lamp", "_id", "lamp"),
        (12, "_id", "12"),
    ],
)
def test_mongodb_names_a_document_in_extended_json(identity, path, item):
    if path == "_id.$oid":
        assert catalog(item=path).write(({"id": json.dumps(identity)}, None)).removed == [item]
    key, shop = {"id": json.dumps(identity)}, catalog(item=path)
    assert shop.write((key, change("c", json.dumps({"_id": identity})))).on_sale == {item}
    assert shop.write((key, change("d", connector="mongodb")), (key, None)).removed == [item]


def test_a_mongodb_field_called_id_is_not_the_key():
    shop, key = catalog(item="id"), {"id": "12"}
    shop.write((key, change("d", connector="mongodb")), (key, None))
    shop.write((key, change("d", None, '{"_id": 12, "id": "lamp"}', connector="mongodb")))
    assert shop.removed == ["lamp"]
    assert ["pre-images" in reason for reason in shop.reasons] == [True]


@pytest.mark.parametrize("wrap", [lambda row: row, lambda row: wrapped(struct(), row)])
@pytest.mark.parametrize("flag", ["true", True])
@pytest.mark.parametrize("key", [KEY, b"7"])
def test_an_unwrapped_row_that_is_flagged_is_a_delete(wrap, flag, key):
    shop = catalog("json", item="sku")
    shop.write((key, wrap(ROW | {"__deleted": "false"})), (key, wrap(ROW | {"__deleted": flag})), (key, None))
    assert (len(shop.events), shop.removed, shop.reasons) == (2, ["1042"], [])
    assert reading(POPULAR, "json").write((key, wrap({"user": 1, "item": 2, "__deleted": flag}))).events == []


@pytest.mark.parametrize(
    ("key", "path", "removed"),
    [
        (b"a", "sku", "a"),
        ({"sku": "a"}, "sku", "a"),
        ({"sku": "a"}, "payload.sku", "a"),
        ({"id": "a"}, ["sku", "$key.id"], "a"),
        ({"id": "a"}, "_id", "a"),
        ({"id": "a"}, None, "a"),
        ({"id": "a"}, "sku", None),
        ({"id": "a", "shop": 1}, None, None),
    ],
)
def test_a_plain_tombstone_needs_a_key_that_is_the_id(key, path, removed):
    shop = catalog("json", **{"item": path} if path else {}).write((key, None))
    assert shop.removed == ([removed] if removed else [])
    assert ["$key.id" in reason for reason in shop.reasons] == ([] if removed else [True])

"""`each`: one record is several events, each of which takes effect once."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.brokers.base import CommitFailed, TopicSpec
from tailrace.brokers.embedded.writer import EmbeddedWriter
from tailrace.core.errors import InvalidEvent
from tailrace.core.records import Message
from tailrace.formats.files.events import EventFile
from tailrace.runtime.redriving import redriven, untried_dead_letters
from tailrace.runtime.sending import Events, Sender
from tests.changes.streams import POPULAR, change, reading
from tests.support import Feed, wait_for

ORDERS = {"each": "products", "fields": {"user": "userId", "item": "products.sku"}}
SUMS = {"topic": "t", "each": "lines", "fields": {"add": "lines.n", "trouble": "lines.trouble"}}


def order(*skus, user="ada"):
    return {"userId": user, "products": [{"sku": sku} for sku in skus]}


def write(rig, *records):
    documents = ({"lines": [each if isinstance(each, dict) else {"n": each} for each in lines]} for lines in records)
    rig.write(*(Message("t", json.dumps(each).encode()) for each in documents))


@pytest.fixture
def sums(rig):
    rig.configure(**SUMS)
    rig.broker.create([TopicSpec("t", 1, None, 0)])
    return rig


def redrive(rig):
    with Sender(rig.broker, rig.pipeline) as sender:
        for offset, letter in untried_dead_letters(rig.broker, rig.pipeline):
            sender.add(redriven(rig.pipeline, offset, letter))


def test_each_item_is_an_event_with_an_output_id_of_its_own():
    shop = reading(POPULAR, format="json", **ORDERS).write((None, order("a", "b", "a")), (None, order()))
    assert [event.item for event in shop.events] == ["a", "b", "a"]
    assert [each["output_id"] for each in shop.predictions] == [f"p:1:t:0:0:{part}.0" for part in range(3)]
    assert (shop.processor.totals.counts["filtered"], shop.dead_letters) == (1, [])


def test_a_list_mapped_to_the_item_needs_no_setting_unless_it_was_only_shown():
    shop = reading(POPULAR, format="json", fields=ORDERS["fields"])
    shop.write((None, order("a", "b")), (None, order("c", "d") | {"action": "impression"}))
    assert [getattr(event, "item", None) or event.items for event in shop.events] == ["a", "b", ["c", "d"]]


@given(st.lists(st.lists(st.sampled_from(["a", "b", None]), max_size=4), max_size=6), st.integers(1, 6))
def test_the_cut_into_batches_changes_nothing(baskets, size):
    whole, cut = (reading(POPULAR, format="json", **ORDERS) for _ in range(2))
    records = [(None, order(*skus)) for skus in baskets]
    whole.write(*records)
    for start in range(0, len(records), size):
        cut.write(*records[start : start + size])
    assert [event.item for event in whole.events] == [sku for skus in baskets for sku in skus if sku]
    assert len(whole.dead_letters) == sum(None in skus for skus in baskets)
    assert (cut.predictions, cut.dead_letters, cut.digest()) == (whole.predictions, whole.dead_letters, whole.digest())


def test_parts_may_go_to_the_models_of_other_shards():
    settings = POPULAR | {"by": "shop", "shards": 2}
    mapping = {"each": "products", "fields": ORDERS["fields"] | {"shop": "products.shop"}}
    record = {"userId": "ada", "products": [{"sku": f"i{n}", "shop": f"s{n}"} for n in range(8)]}
    shards = [reading(settings, format="json", **mapping) for _ in range(2)]
    shards[1].processor._shard = 1
    ids = [[each["output_id"] for each in shard.write((None, record)).predictions] for shard in shards]
    assert all(ids)
    assert sorted(ids[0] + ids[1]) == [f"p:1:t:0:0:{part}.0" for part in range(8)]


def test_a_key_is_read_for_every_part_and_is_no_feature():
    settings = {"kind": "predict", "task": "regression", "target": "y", "model": "linear"}
    meter = reading(settings, format="json", each="at", fields={"site": "$key.site", "y": "at.y", "x": "at.x"})
    meter.write(({"site": "north", "id": 1}, {"at": [{"x": 1, "y": 2}, {"x": 3, "y": 4}]}))
    assert [event.features for event in meter.events] == [{"site": "north", "x": 1}, {"site": "north", "x": 3}]


@pytest.mark.parametrize("logged", [True, False], ids=["with the row before", "without"])
@pytest.mark.parametrize("write_list", [list, json.dumps], ids=["array", "JSON column"])
def test_an_update_of_an_order_gives_only_its_new_items(logged, write_list):
    first, second = (each | {"products": write_list(each["products"])} for each in (order("a"), order("a", "b", "a")))
    shop = reading(POPULAR, **ORDERS).write(({"id": 1}, change("c", first)))
    for before in (first, second):
        shop.write(({"id": 1}, change("u", second, before if logged else None)))
    assert [event.item for event in shop.events] == ["a", "b", "a"]


@pytest.mark.parametrize("logged", [True, False])
def test_an_update_of_columns_that_are_not_read_gives_no_item_again(logged):
    first = order("a", "b") | {"status": "new"}
    paid = first | {"status": "paid", "products": [{"sku": "a", "quantity": 2}, {"sku": "b"}]}
    shop = reading(POPULAR, **ORDERS).write(({"id": 1}, change("c", first)))
    shop.write(({"id": 1}, change("u", paid, first if logged else None)))
    assert [event.item for event in shop.events] == ["a", "b"]


def test_too_many_events_of_one_record_are_refused():
    shop = reading(POPULAR, format="json", each="skus", fields={"item": "skus"})
    shop.write((None, {"user": "u", "skus": [1] * 10_001}), (None, {"user": "u", "x": "x" * 10**5, "skus": [1] * 200}))
    assert [letter["reason"][-16:] for letter in shop.dead_letters] == ["limits.features)", "s.request_bytes)"]
    assert shop.events == []


def test_a_part_that_fails_the_learner_is_set_aside_alone_and_replay_agrees(sums):
    write(sums, [1, 2], [4, {"n": 100, "trouble": "raise"}, 8, {"n": 100, "trouble": "refuse"}], [16])
    leader = sums.start()
    assert sums.reach(leader, 5) == sums.reach(sums.start("follow"), 5) == 31
    assert sums.sums() == [1, 3, 7, 15, 31]
    assert len({each["output_id"] for each in sums.published(sums.pipeline.predictions_topic)}) == 5
    [letter] = sums.published(sums.pipeline.dead_letters_topic)
    assert letter["reason"].endswith("(event 2 of the record's 4, and 1 more)")


def test_a_redrive_tries_only_the_parts_that_failed(sums):
    write(sums, [1, {"m": 2}, 4, {"k": 8}])
    sums.reach(first := sums.start(), 2)
    sums.stop(first)
    for paths, events, total in [(["lines.n", "lines.m"], 3, 7), (["lines.n", "lines.m", "lines.k"], 4, 15)]:
        sums.configure(**SUMS | {"fields": {"add": paths}})
        redrive(sums)
        replica = sums.start()
        assert sums.reach(replica, events) == total
        sums.stop(replica)
    assert sums.sums() == [1, 5, 7, 15]


def test_after_a_commit_whose_reply_is_lost_no_part_is_repeated(sums, monkeypatch):
    commit, outcomes = EmbeddedWriter.commit, [True, False]

    def doubtful(writer, messages, meanwhile=None):
        if not outcomes or messages[0].topic != sums.pipeline.predictions_topic:
            return commit(writer, messages)
        if outcomes.pop():
            commit(writer, messages)
        raise CommitFailed("timed out")

    monkeypatch.setattr(EmbeddedWriter, "commit", doubtful)
    write(sums, [1, 2, 4], [8, 16])
    assert sums.reach(sums.start(), 5) == 31
    wait_for(lambda: not outcomes, 20)
    assert sums.sums() == [1, 3, 7, 15, 31]


@pytest.mark.parametrize("section", [ORDERS, {"inputs": [{"topic": "t", **ORDERS}]}])
def test_a_posted_order_is_mapped_and_a_posted_event_is_not(section):
    feed = Feed(POPULAR | section)
    events = Events(feed.pipeline, feed.settings.node)

    def post(document):
        return [json.loads(each.value) for each in events.from_posted(json.dumps(document).encode())]

    assert post(order("a", "b")) == [{"user": "ada", "item": "a"}, {"user": "ada", "item": "b"}]
    assert post({"user": "bo", "item": "c"}) == [{"user": "bo", "item": "c"}]
    with pytest.raises(InvalidEvent, match=r"item: is missing \(looked in products.sku\)"):
        post(order("a", None))


@pytest.mark.parametrize(
    "content",
    [
        '{"userId": "ada", "products": [{"sku": "a"}, {"id": "b"}]}\n{"userId": "bo", "products": []}',
        'userId,products\nada,"[{""sku"": ""a""}, {""id"": ""b""}]"\nbo,[]\n',
    ],
    ids=["JSON", "CSV"],
)
def test_a_bad_item_of_a_file_is_a_dead_letter_that_holds_no_other(tmp_path, content):
    (path := tmp_path / "orders").write_text(content)
    feed = Feed(POPULAR | ORDERS)
    with EventFile(
        str(path), feed.pipeline.file_mapping, feed.pipeline.schemas["events"], feed.settings.node.limits
    ) as file:
        good, bad, empty = file
    assert (good.event.fields, empty.event) == ({"user": "ada", "item": "a"}, None)
    mended = Feed(POPULAR | ORDERS | {"fields": {"user": "userId", "item": ["products.sku", "products.id"]}})
    record = mended.record(bad.original())
    record.headers = {"tailrace-origin": b'{"source": "(file)"}'}
    mended.process([record])
    assert [step.event.item for step in mended.steps] == ["b"]

"""Debezium's own engine reads a real PostgreSQL, and a node reads what it writes."""

from contextlib import closing
from itertools import takewhile

import pytest

from tailrace.brokers.base import TopicSpec
from tailrace.core.records import Record
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.topics import open_broker
from tests.changes.postgres import debezium, postgres
from tests.changes.streams import POPULAR
from tests.formats.reading import HOUR, MARCH_15
from tests.support import WRITTEN, Feed, Project

FORMS = {"wrapped": "debezium", "bare": "debezium", "unwrapped": "json"}
TABLES = """
create table products (id int primary key, sku text not null, in_stock boolean not null default true, tags text[]);
alter table products replica identity full;
create table parts (id int primary key, number int not null, state text default 'new', tags text[]);
alter table parts alter tags set storage external;
create table lines (id int primary key, customer text, sku text, price numeric(8, 2), weight numeric, day date,
    at timestamp, zoned timestamptz, state text);
create table finished (id int primary key);
insert into products values (7, '1042'), (8, '7'), (9, 'mug');
"""
CHANGES = """
insert into products values (10, 'lamp', true, '{light}'), (11, 'tent', true, null), (12, 'cup', true, null);
update products set in_stock = false where sku = 'mug';
update products set sku = 'big-tent' where sku = 'tent';
update products set id = 20 where sku = 'cup';
delete from products where id = 7;
insert into parts values (1, 5, 'new', array_fill(repeat('long', 50), array[50]));
update parts set state = 'old';
delete from parts;
insert into lines values
    (1, 'ada', 'lamp', 30.04, 1.125, '2024-03-15', '2024-03-15 11:00:00.123456', '2024-03-15 12:00+01', 'new');
update lines set state = 'paid';
update lines set id = 2;
insert into finished values (1);
"""


@pytest.fixture(scope="module")
def messages():
    with postgres() as database:
        database.run(TABLES)
        with debezium(database) as written:
            database.run(CHANGES)
            return list(takewhile(lambda message: not message.topic.endswith(".finished"), written))


def source(form, table, **fields):
    return {"topic": f"{form}.shop.public.{table}", "format": FORMS[form], "fields": fields}


def test_inserts_updates_and_deletes_reach_the_catalog(messages, tmp_path):
    pipelines = {
        form: POPULAR | {"catalog": source(form, "products", item="sku", available="in_stock")} for form in FORMS
    }
    project = Project(tmp_path, {"pipelines": pipelines})
    with closing(open_broker(parse_settings(project.settings, tmp_path))) as broker:
        broker.create([TopicSpec(topic, 1, None, 1 << 20) for topic in {message.topic for message in messages}])
        with closing(broker.writer("debezium")) as writer:
            writer.commit(messages)
    with project.node() as node:
        for form in FORMS:
            status = node.wait_ready().wait_status(form, events=9, lag=0)
            items = node.http.get(f"/v1/pipelines/{form}/recommendations?user=new").json()["items"]
            # An unwrapped update does not say which id its row had.
            assert set(items) == {"7", "lamp", "big-tent", "cup"} | ({"tent"} if form == "unwrapped" else set())
            assert (status["rejected"], status["counts"]["tombstones"]) == (0, 4)


def fed(messages, pipeline):
    feed = Feed(pipeline)
    read = [each for each in messages if each.topic in feed.pipeline.starts]
    feed.process(
        [Record(each.topic, 0, at, WRITTEN, each.key, each.value, each.headers) for at, each in enumerate(read)]
    )
    return feed


@pytest.mark.parametrize("form", FORMS)
def test_what_postgresql_does_not_log_makes_dead_letters(messages, form):
    feed = fed(messages, POPULAR | {"catalog": source(form, "parts", item="number")})
    assert [step.event.item for step in feed.steps] == ["5"]
    assert [letter["field"] for letter in feed.dead_letters] == ["tags", "item"]
    assert all("REPLICA IDENTITY FULL" in letter["reason"] for letter in feed.dead_letters)


@pytest.mark.parametrize("form", ["wrapped", "bare"])
def test_an_order_line_is_one_purchase(messages, form):
    feed = fed(messages, POPULAR | {"inputs": [source(form, "lines", user="customer", item="sku")]})
    assert [(step.event.user, step.event.item) for step in feed.steps] == [("ada", "lamp")]


@pytest.mark.parametrize("form", ["wrapped", "unwrapped"])
@pytest.mark.parametrize(("column", "after"), [("day", 0), ("at", 11 * HOUR + 123), ("zoned", 11 * HOUR)])
def test_decimals_and_times_are_decoded(messages, form, column, after):
    pipeline = {"kind": "predict", "task": "regression", "target": "price", "model": "linear"}
    step = fed(messages, pipeline | {"inputs": [source(form, "lines", time=column)]}).steps[0]
    assert (step.time, step.event.target, step.event.features["weight"]) == (MARCH_15 + after, 30.04, 1.125)

"""Change events as Debezium writes them, and a pipeline to give them to."""

import json

from tailrace.core.records import Record
from tailrace.kinds.recommend.events import Listing, Removal
from tests.support import WRITTEN, Feed

POPULAR = {"kind": "recommend", "model": "popular"}
UNCHANGED = "__debezium_unavailable_value"


def change(op, after=None, before=None, **source):
    return {"before": before, "after": after, "source": {"ts_ms": WRITTEN} | source, "op": op}


def struct(name=None, /, **fields):
    return {"type": "struct", "name": name, "fields": [each | {"field": key} for key, each in fields.items()]}


def wrapped(schema, payload):
    return {"schema": schema, "payload": payload}


def encoded(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value, separators=(",", ":")).encode()


class Topic(Feed):
    """A pipeline that reads the topic `t`."""

    def make(self, key, value, headers=None):
        self.offset += 1
        return Record("t", 0, self.offset - 1, WRITTEN, encoded(key), encoded(value), headers)

    def write(self, *records):
        self.process([self.make(*each) for each in records])
        return self

    @property
    def events(self):
        return [step.event for step in self.steps]

    @property
    def reasons(self):
        return [letter["reason"] for letter in self.dead_letters]

    @property
    def removed(self):
        return [event.item for event in self.events if isinstance(event, Removal)]

    @property
    def on_sale(self):
        latest = {event.item: isinstance(event, Listing) and event.available for event in self.events}
        return {item for item, available in latest.items() if available}


def catalog(format="debezium", by=None, where=(), **fields):
    return Topic(
        POPULAR | {"by": by, "catalog": {"topic": "t", "format": format, "fields": fields, "where": dict(where)}}
    )


def reading(pipeline, format="debezium", **source):
    return Topic(pipeline | {"inputs": [{"topic": "t", "format": format, **source}]})

"""Avro is tested on confluent-kafka's mock client, and on a real registry too if TAILRACE_TEST_REGISTRY names one."""

import json
import os
import threading
import uuid
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tailrace.core.errors import InvalidEvent, SettingsError, Unavailable
from tailrace.core.inputs import Input, SchemaRegistry
from tailrace.core.limits import Limits
from tailrace.core.records import Record
from tailrace.formats.wire.records import Parsed, RecordReader, Tombstone
from tests.formats.reading import FEATURES, MARCH_15

REAL_REGISTRY = os.environ.get("TAILRACE_TEST_REGISTRY")


def record_type(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


class Registry:
    def __init__(self, client, url):
        self.client, self.settings = client, SchemaRegistry(url=url)

    def encode(self, schema, value):
        context = SerializationContext(f"test-{uuid.uuid4()}", MessageField.VALUE)
        return AvroSerializer(self.client, json.dumps(schema))(value, context)


@pytest.fixture(params=["mock", "real"] if REAL_REGISTRY else ["mock"])
def registry(request, monkeypatch):
    if request.param == "real":
        return Registry(SchemaRegistryClient({"url": REAL_REGISTRY}), REAL_REGISTRY)
    client = SchemaRegistryClient.new_client({"url": "mock://tests"})
    monkeypatch.setattr(SchemaRegistryClient, "new_client", lambda settings: client)
    return Registry(client, "http://registry.invalid")


def reader(settings, **source):
    read = RecordReader(Input(**{"topic": "t", "format": "avro"} | source), FEATURES, Limits(), settings).read
    return lambda value, key=None: read(Record("t", 0, 0, 0, key, value))


def test_logical_types_and_nesting_are_mapped(registry):
    schema = record_type(
        "Sale",
        customer=record_type("Customer", id="long"),
        at={"type": "long", "logicalType": "timestamp-micros"},
        total={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        note=["null", "string"],
    )
    sale = {"customer": {"id": 7}, "at": datetime(2024, 3, 15, tzinfo=UTC), "total": Decimal("19.99"), "note": None}
    read = reader(registry.settings, fields={"id": "customer.id", "y": "total", "time": "at"})
    assert read(registry.encode(schema, sale)) == Parsed({"id": 7, "y": 19.99, "note": None}, MARCH_15)


def test_each_record_is_read_with_its_own_schema(registry):
    old = registry.encode(record_type("Sale", y="int"), {"y": 1})
    new = registry.encode(record_type("Sale", y="double", shop="string"), {"y": 2.5, "shop": "a"})
    read = reader(registry.settings)
    assert [read(value).fields for value in (old, new, old)] == [{"y": 1}, {"y": 2.5, "shop": "a"}, {"y": 1}]


def test_debezium_and_keys_in_avro(registry):
    envelope = record_type("Envelope", op="string", after=["null", record_type("Value", y="int")])
    key = registry.encode(record_type("Key", id="int"), {"id": 9})
    read = reader(registry.settings, format="debezium", fields={"id": "$key.id"})
    assert read(registry.encode(envelope, {"op": "c", "after": {"y": 3}}), key).fields == {"id": 9, "y": 3}
    assert read(registry.encode(envelope, {"op": "d", "after": None}), key) == read(None, key) == Tombstone("9")


def test_broken_records_are_invalid(registry):
    read = reader(registry.settings)
    with pytest.raises(InvalidEvent, match="not Avro"):
        read(b'{"y": 1}')
    with pytest.raises(InvalidEvent, match="not valid Avro"):
        read(registry.encode(record_type("Note", text="string"), {"text": "cut short"})[:-3])
    with pytest.raises(InvalidEvent, match="not Avro"):
        read(b"\0\xff\xff\xff\xff\2")


class Flaky(BaseHTTPRequestHandler):
    """Gives the server's `answer`, or hangs up if there is none."""

    def do_GET(self):
        self.server.authorization = self.headers["Authorization"]
        if self.server.answer is not None:
            status, body = self.server.answer
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def flaky():
    with HTTPServer(("127.0.0.1", 0), Flaky) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    "outage",
    [None, (503, "busy"), (401, '{"error_code": 401, "message": "no"}'), (404, "<html>"), (200, "<html>Sign in")],
)
def test_a_registry_that_is_down_makes_no_dead_letter(flaky, outage):
    read = reader(SchemaRegistry(url=f"http://127.0.0.1:{flaky.server_port}", username="ada", password="secret"))
    value = b"\0\0\0\0\1\6"
    flaky.answer = outage
    with pytest.raises(Unavailable, match="Schema Registry"):
        read(value)
    flaky.answer = 200, json.dumps({"schema": json.dumps(record_type("Sale", y="int"))})
    assert read(value).fields == {"y": 3}
    assert flaky.authorization == "Basic YWRhOnNlY3JldA=="
    flaky.answer = outage
    assert read(value).fields == {"y": 3}


def test_a_schema_that_the_registry_denies_is_the_records_fault(flaky):
    flaky.answer = 404, '{"error_code": 40403, "message": "Schema not found"}'
    read = reader(SchemaRegistry(url=REAL_REGISTRY or f"http://127.0.0.1:{flaky.server_port}"))
    with pytest.raises(InvalidEvent, match="has no schema 9999999"):
        read(b"\0" + (9_999_999).to_bytes(4) + b"\2")


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(SettingsError, match="needs a `schema_registry`"):
        reader(None)
    with pytest.raises(SettingsError, match=r"schema_registry: .*ssl\.ca\.locaton"):
        reader(SchemaRegistry(url="http://registry.invalid", client={"ssl.ca.locaton": "x"}))


def test_secrets_are_not_shown():
    settings = SchemaRegistry(
        url="http://registry.invalid", password="hunter2", client={"bearer.auth.token": "hunter2"}
    )
    assert "hunter2" not in repr(settings) + settings.model_dump_json()

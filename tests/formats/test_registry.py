"""Protobuf, JSON Schema and ids in headers, as confluent-kafka's serialisers write them."""

import json
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass

from tailrace.core.errors import InvalidEvent, SettingsError, Unavailable
from tailrace.core.inputs import Input, SchemaRegistry
from tailrace.core.limits import Limits
from tailrace.core.records import Record
from tailrace.formats.wire.records import Parsed, RecordReader
from tests.changes.streams import POPULAR, UNCHANGED, Topic, change
from tests.formats.reading import FEATURES, MARCH_15
from tests.formats.test_avro import flaky, record_type  # noqa: F401

URL = "http://registry.invalid"
PEOPLE = """name: "people.proto" package: "crm" syntax: "proto3"
message_type { name: "Customer" field { name: "id" number: 1 type: TYPE_INT64 } }"""
SHOP = """name: "shop.proto" package: "shop" syntax: "proto3"
dependency: ["people.proto", "google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
dependency: ["google/protobuf/struct.proto", "confluent/type/decimal.proto"]
enum_type { name: "Action" value { name: "VIEW" number: 0 } }
message_type { name: "Node"
  field { name: "children" number: 1 label: LABEL_REPEATED type_name: ".shop.Node" }
  field { name: "numbers" number: 2 label: LABEL_REPEATED type: TYPE_INT32 } }
message_type { name: "Sale"
  field { name: "customer" number: 1 type_name: ".crm.Customer" }
  field { name: "in_stock" number: 2 type: TYPE_BOOL }
  field { name: "share" number: 3 type: TYPE_FLOAT }
  field { name: "action" number: 4 type_name: ".shop.Action" }
  field { name: "time" number: 5 type_name: ".google.protobuf.Timestamp" }
  field { name: "size" number: 6 type_name: ".google.protobuf.Int64Value" }
  field { name: "extra" number: 7 type_name: ".google.protobuf.Struct" }
  field { name: "price" number: 8 type_name: ".confluent.type.Decimal" }
  field { name: "stock" number: 9 label: LABEL_REPEATED type_name: ".shop.Sale.StockEntry" }
  nested_type { name: "StockEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING } field { name: "value" number: 2 type: TYPE_INT32 } }
  nested_type { name: "Line" field { name: "sku" number: 1 type: TYPE_STRING } } }"""
for text in (PEOPLE, SHOP):
    descriptor_pool.Default().Add(text_format.Parse(text, FileDescriptorProto()))
Node, Sale, Line = (
    GetMessageClass(descriptor_pool.Default().FindMessageTypeByName(f"shop.{name}"))
    for name in ("Node", "Sale", "Sale.Line")
)


class Writer:
    """Gives a record's key or value. The headers that go with them collect in `headers`."""

    def __init__(self, in_header):
        self.client, self.headers = SchemaRegistryClient.new_client({"url": "mock://tests"}), {}
        self._settings = {"schema.id.serializer": header_schema_id_serializer} if in_header else {}

    def protobuf(self, message):
        return self._write(ProtobufSerializer(type(message), self.client, self._settings), message)

    def json_schema(self, schema, value):
        return self._write(JSONSerializer(json.dumps({"title": "T"} | schema), self.client, conf=self._settings), value)

    def avro(self, schema, value, field=MessageField.VALUE):
        return self._write(AvroSerializer(self.client, json.dumps(schema), conf=self._settings), value, field)

    def _write(self, serialise, value, field=MessageField.VALUE):
        return serialise(value, SerializationContext("t", field, self.headers))

    def read(self, value, form, url=URL):
        reader = RecordReader(Input(topic="t", format=form), FEATURES, Limits(), SchemaRegistry(url=url))
        assert reader.needs_headers
        return reader.read(Record("t", 0, 0, 0, None, value, self.headers))


@pytest.fixture(params=[False, True], ids=["prefix", "header"])
def writer(request, monkeypatch):
    writer = Writer(request.param)
    monkeypatch.setattr(SchemaRegistryClient, "new_client", lambda settings: writer.client)
    return writer


def test_protobuf_is_read_without_generated_code(writer):
    sale = Sale(customer={"id": 2**60}, share=0.1, time={"seconds": MARCH_15 // 1000, "nanos": 5 * 10**6})
    sale.MergeFrom(Sale(size={"value": 3}, price={"value": b"\x0b\xbc", "scale": 2}, stock={"de": 1}))
    sale.extra.update({"tags": ["a", 1.5, None]})
    expected = {"customer": {"id": 2**60}, "in_stock": False, "share": 0.1, "action": "VIEW", "size": 3}
    expected |= {"extra": {"tags": ["a", 1.5, None]}, "price": 30.04, "stock": {"de": 1}}
    assert writer.read(writer.protobuf(sale), "protobuf") == Parsed(expected, MARCH_15 + 5)
    assert writer.read(writer.protobuf(Line(sku="a")), "protobuf").fields == {"sku": "a"}
    assert writer.read(writer.protobuf(Line()), "protobuf").fields == {"sku": ""}


def nested(depth):
    return Node(children=[nested(depth - 1)] if depth else [])


@pytest.mark.parametrize(
    ("message", "limit"),
    [(nested(17), "depth"), (Node(children=[{}] * 6000), "features"), (Node(numbers=[1] * 70_000), "event_bytes")],
    ids=["deep", "wide", "long"],
)
def test_protobuf_stops_at_the_limits(writer, message, limit):
    with pytest.raises(InvalidEvent, match=f"limits.{limit}"):
        writer.read(writer.protobuf(message), "protobuf")


@pytest.mark.parametrize("rest", [b"\2\x7e", b"\2\1", b"\xff" * 500_000, b"\0\x0a\x05a"], ids=range(4))
def test_broken_protobuf_is_invalid(writer, rest):
    data = writer.protobuf(Node())
    for name, frame in writer.headers.items():
        writer.headers[name] = frame[:-1]
    with pytest.raises(InvalidEvent, match="not valid Protobuf"):
        writer.read(data[:-1] + rest, "protobuf")


def test_json_schema_has_connects_logical_types(writer):
    micros = {"oneOf": [{"type": "null"}, {"type": "integer", "title": "io.debezium.time.MicroTimestamp"}]}
    value = writer.json_schema({"properties": {"time": micros}}, {"time": MARCH_15 * 1000, "y": 1})
    assert writer.read(value, "json_schema") == Parsed({"y": 1}, MARCH_15)
    with pytest.raises(InvalidEvent, match="not valid JSON"):
        writer.read(value[:-1], "json_schema")
    with pytest.raises(InvalidEvent, match=r"limits\.depth"):
        writer.read(writer.json_schema({}, {"a": json.loads("[" * 40 + "]" * 40)}), "json_schema")
    assert writer.read(writer.json_schema({}, change("c", {"y": 2})), "debezium").fields == {"y": 2}


def test_debeziums_types_placeholders_and_deletes_in_avro(writer):
    variable = record_type("VariableScaleDecimal", scale="int", value="bytes")
    row = record_type(
        "Value",
        sku="string",
        time=["null", {"type": "long", "connect.name": "io.debezium.time.NanoTimestamp"}],
        price={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        low=variable | {"connect.name": "io.debezium.data.VariableScaleDecimal", "namespace": "io.debezium.data"},
        high="io.debezium.data.VariableScaleDecimal",
        photo="bytes",
    )
    envelope = record_type("Envelope", before=["null", row], after=["null", "Value"], op="string")
    lamp = {"sku": "lamp", "time": MARCH_15 * 10**6, "price": Decimal("19.99"), "photo": UNCHANGED.encode()}
    lamp |= {"low": {"scale": 1, "value": b"\x0f"}, "high": {"scale": 0, "value": b"\x02"}}
    found = writer.read(writer.avro(envelope, {"op": "u", "before": None, "after": lamp}), "debezium")
    assert found == Parsed({"sku": "lamp", "price": 19.99, "low": 1.5, "high": 2}, MARCH_15)
    source = {"topic": "t", "format": "debezium", "fields": {"item": "sku"}}
    shop = Topic(POPULAR | {"catalog": source}, schema_registry={"url": URL})
    for key, before in [({"id": "7"}, lamp), ({"sku": "mug"}, None)]:
        written = writer.avro(record_type("Key", **dict.fromkeys(key, "string")), key, MessageField.KEY)
        shop.write((written, writer.avro(envelope, {"op": "d", "before": before, "after": None}), writer.headers))
    assert shop.removed == ["lamp", "mug"]


def test_protobuf_as_text_from_the_registry_is_not_the_records_fault(flaky):  # noqa: F811
    flaky.answer = 200, json.dumps({"schemaType": "PROTOBUF", "schema": 'syntax = "proto3"; message A {}'})
    with pytest.raises(Unavailable, match="format=serialized"):
        Writer(False).read(b"\0\0\0\0\1\0", "protobuf", f"http://127.0.0.1:{flaky.server_port}")


@pytest.mark.parametrize("form", ["protobuf", "json_schema"])
def test_these_formats_need_a_registry(form):
    with pytest.raises(SettingsError, match=f"`format: {form}` needs a `schema_registry`"):
        Topic(POPULAR | {"topic": "t", "format": form})

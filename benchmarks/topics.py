"""How fast a pipeline reads each form of record, and how fast one past a limit is refused under a 1 GiB memory cap.

python -m benchmarks.topics [speed | refusals]
"""

import base64
import json
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from google.protobuf import text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from tailrace.core.errors import InvalidEvent
from tailrace.core.limits import MIB
from tailrace.core.records import Record
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.engine.intake import Intake

RECORDS, BATCH, ROUNDS = 2000, 200, 40
REGISTRY = SchemaRegistryClient.new_client({"url": "mock://benchmark"})
SOURCE = {"version": "3.7.1.Final", "connector": "postgresql", "name": "shop", "ts_ms": 1_700_000_000_000}
SOURCE |= {"snapshot": "false", "db": "shop", "schema": "public", "table": "lines", "txId": 741, "lsn": 24_000_000}
PROTO = """name: "click.proto" syntax: "proto3" message_type { name: "Click"
field { name: "user" number: 1 type: TYPE_INT64 } field { name: "item" number: 2 type: TYPE_INT64 }
field { name: "more" number: 3 label: LABEL_REPEATED type_name: ".Click" }
field { name: "numbers" number: 4 label: LABEL_REPEATED type: TYPE_INT32 } }"""


def compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def schema_of(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {"type": "string" if isinstance(value, str) else "int64", "optional": True}
    return {"type": "struct", "fields": [schema_of(each) | {"field": name} for name, each in value.items()]}


def wrapped(value: Any) -> dict[str, Any]:
    return {"schema": schema_of(value), "payload": value}


def frame(schema: str, form: str) -> bytes:
    return b"\0" + REGISTRY.register_schema(form, Schema(schema, form)).to_bytes(4)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def intake(**source: Any) -> Intake:
    pipeline = {"kind": "recommend", "inputs": [{"topic": "t", **source}]}
    settings = parse_settings({"pipelines": {"p": pipeline}, "schema_registry": {"url": "http://mock.invalid"}}, Path())
    return Intake(settings.pipelines["p"], settings.node)


SchemaRegistryClient.new_client = lambda settings: REGISTRY  # type: ignore[method-assign]
FIELDS = [{"name": name, "type": "long"} for name in ("user", "item")]
AVRO = frame(json.dumps({"type": "record", "name": "Click", "fields": FIELDS}), "AVRO")
JSON_SCHEMA = frame('{"type": "object"}', "JSON")
DESCRIPTOR = text_format.Parse(PROTO, FileDescriptorProto()).SerializeToString()
PROTOBUF = frame(base64.b64encode(DESCRIPTOR).decode(), "PROTOBUF") + b"\0"


def read_all(reader: Intake, records: list[Record]) -> float:
    """Read as a leader does, and return the microseconds of CPU time for a record of the quickest batch."""
    took, read = [], reader.read_all
    for start in range(0, len(records), BATCH):
        batch, began = records[start : start + BATCH], time.process_time()
        for record, step in zip(batch, reader.read_batch(batch), strict=True):
            if step is None:
                read(record)
        took.append(time.process_time() - began)
    return min(took) / BATCH * 1e6


def measure_speed() -> None:
    def insert(row: dict[str, Any]) -> dict[str, Any]:
        return {"before": None, "after": row, "source": SOURCE, "op": "c", "ts_ms": 1_700_000_000_000}

    through = {"user": "payload.user", "item": "payload.item"}
    forms: dict[str, tuple[dict[str, Any], Callable[[dict[str, Any]], bytes]]] = {
        "JSON": ({}, compact),
        "JSON, with `where`": ({"where": {"state": "new"}}, compact),
        "JSON, with `$key`": ({"fields": {"user": "$key.id"}}, compact),
        "JSON, unwrapped by Debezium": ({}, lambda row: compact(row | {"__deleted": "false"})),
        "JSON, mapped through Connect's wrapper": ({"fields": through}, lambda row: compact(wrapped(row))),
        "Debezium": ({"format": "debezium"}, lambda row: compact(insert(row))),
        "Debezium, with schemas": ({"format": "debezium"}, lambda row: compact(wrapped(insert(row)))),
        "Avro": ({"format": "avro"}, lambda row: AVRO + varint(2 * row["user"]) + b"\2"),
        "JSON Schema": ({"format": "json_schema"}, lambda row: JSON_SCHEMA + compact(row)),
        "Protobuf": ({"format": "protobuf"}, lambda row: PROTOBUF + b"\x08" + varint(row["user"]) + b"\x10\1"),
    }
    rows = [{"user": row, "item": row % 97, "state": "new", "time": 1_700_000_000 + row} for row in range(RECORDS)]
    for name, (source, write) in forms.items():
        keys = [compact(wrapped({"id": row}) if "schemas" in name else {"id": row}) for row in range(RECORDS)]
        records = [Record("t", 0, 0, 0, key, write(row)) for key, row in zip(keys, rows, strict=True)]
        reader = intake(**source)
        print(f"{name:<50}{min(read_all(reader, records) for _ in range(ROUNDS)):>8.2f} µs", flush=True)


def measure_refusals() -> None:
    deep = b""
    for _ in range(20_000):
        deep = b"\x1a" + varint(len(deep)) + deep
    documents = {
        "64 MiB": b'{"x":"%s"}' % (b"a" * 64 * MIB),
        "nested 400,000 deep": b'{"x":%s%s}' % (b"[" * 400_000, b"]" * 400_000),
        "90,000 fields": b"{%s}" % b",".join(b'"%d":1' % field for field in range(90_000)),
    }
    decimal = {"field": "x", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
    cases = [
        ("protobuf", "64 MiB", PROTOBUF + b"\x1a\0" * 32 * MIB),
        ("protobuf", "nested 20,000 deep", PROTOBUF + deep),
        ("protobuf", "500,000 empty messages", PROTOBUF + b"\x1a\0" * 500_000),
        ("protobuf", "a million numbers", PROTOBUF + b"\x22" + varint(10**6) + b"\1" * 10**6),
        ("protobuf", "an endless index", PROTOBUF[:-1] + b"\xff" * 10**6),
        *(("json_schema", name, JSON_SCHEMA + each) for name, each in documents.items()),
        *(("json", f"wrapped, {name}", b'{"schema":{},"payload":%s}' % each) for name, each in documents.items()),
        *(("json", f"its schema {name}", b'{"schema":%s,"payload":{}}' % each) for name, each in documents.items()),
        ("json", "a decimal of 1 MB", compact({"schema": {"fields": [decimal]}, "payload": {"x": "B" * 10**6}})),
        ("debezium", "MongoDB, 400,000 deep", compact({"op": "c", "after": documents["nested 400,000 deep"].decode()})),
    ]
    for form, name, value in cases:
        read, began = partial(intake(format=form).read, Record("t", 0, 0, 0, None, value)), time.process_time()
        try:
            read()
        except InvalidEvent as error:
            print(f"{f'{form}: {name}':<50}{(time.process_time() - began) * 1000:>8.0f} ms   {error!s:.90}")
        else:
            raise SystemExit(f"{name} was accepted")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))
    for part in sys.argv[1:] or ["speed", "refusals"]:
        {"speed": measure_speed, "refusals": measure_refusals}[part]()

"""Reads Protobuf with no generated code, by the descriptors that the registry holds."""

from base64 import b64decode
from collections.abc import Callable, Sequence
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass

from tailrace.core.errors import InvalidEvent
from tailrace.core.limits import Limits
from tailrace.formats.documents import encode, too_deep, too_wide
from tailrace.formats.wire.logical import MOMENT, decimal, iso_time

_SMALLEST_ITEM = 16
_PLAIN: dict[str, Callable[[Any], Any]] = {
    "google.protobuf.Timestamp": lambda time: iso_time(1, MOMENT, time.seconds * 10**9 + time.nanos),
    "google.protobuf.Duration": lambda span: span.seconds + span.nanos / 1e9,
    "google.type.Date": lambda date: f"{date.year:04d}-{date.month:02d}-{date.day:02d}",
    "google.type.TimeOfDay": lambda time: f"{time.hours:02d}:{time.minutes:02d}:{time.seconds:02d}",
    "confluent.type.Decimal": lambda number: decimal(number.value, number.scale),
}


def reader(
    client: SchemaRegistryClient, schema: Schema, indexes: Sequence[int], limits: Limits
) -> Callable[..., bytes]:
    """Return what rewrites one of a schema's messages as JSON."""
    pool = descriptor_pool.DescriptorPool()
    file = _add(pool, client, "record.proto", schema, set())
    message = file.message_type[indexes[0]]
    names = [file.package, message.name]
    for index in indexes[1:]:
        message = message.nested_type[index]
        names.append(message.name)
    message_type: Any = GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, names))))
    deserialise = ProtobufDeserializer(message_type)
    return lambda data: encode(_Unpacking(limits).message(deserialise(data), 1))


def _add(pool: Any, client: SchemaRegistryClient, name: str, schema: Schema | None, added: set[str]) -> Any:
    """Add a file after its imports. With no `schema` it is Google's or Confluent's, which the deserialiser loads."""
    added.add(name)
    if schema is None:
        file = FileDescriptorProto.FromString(descriptor_pool.Default().FindFileByName(name).serialized_pb)
    else:
        file = FileDescriptorProto.FromString(b64decode(schema.schema_str or ""))
    references = {each.name: each for each in (schema and schema.references) or ()}
    for needed in file.dependency:
        if needed not in added:
            found: Any = references.get(needed)
            other = found and client.get_version(found.subject, found.version, True, "serialized").schema
            _add(pool, client, needed, other, added)
    file.name = name
    pool.Add(file)
    return file


class _Unpacking:
    """Unlike `json_format`, it keeps 64-bit numbers as numbers, and stops at the limits."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._fields = self._items = 0

    def message(self, message: Any, depth: int) -> Any:
        descriptor = message.DESCRIPTOR
        if (plain := _PLAIN.get(descriptor.full_name)) is not None:
            return plain(message)
        self._count(0, depth)
        if descriptor.file.name == "google/protobuf/wrappers.proto":
            return self._value(descriptor.fields[0], message.value, depth)
        if descriptor.full_name == "google.protobuf.Value":
            held = message.WhichOneof("kind")
            return (
                None if held in (None, "null_value") else self._field(descriptor.fields_by_name[held], message, depth)
            )
        if descriptor.file.name == "google/protobuf/struct.proto":
            return self._field(descriptor.fields[0], message, depth)
        # A field with no presence of its own is left out of the bytes when it is 0 or false.
        given = [each for each in descriptor.fields if not each.has_presence or message.HasField(each.name)]
        self._count(len(descriptor.fields), depth)
        return {field.name: self._field(field, message, depth + 1) for field in given}

    def _field(self, field: Any, message: Any, depth: int) -> Any:
        value = getattr(message, field.name)
        if not field.is_repeated:
            return self._value(field, value, depth)
        self._items += len(value)
        if field.message_type is not None and field.message_type.GetOptions().map_entry:
            self._count(len(value), depth)
            entry = field.message_type.fields_by_name["value"]
            return {str(key): self._value(entry, value[key], depth + 1) for key in sorted(value)}
        self._count(0, depth)
        return [self._value(field, item, depth + 1) for item in value]

    def _value(self, field: Any, value: Any, depth: int) -> Any:
        if field.message_type is not None:
            return self.message(value, depth)
        if field.enum_type is not None and value in field.enum_type.values_by_number:
            return field.enum_type.values_by_number[value].name
        # Widened as it is, 0.1 would become 0.10000000149.
        return float(f"{value:.7g}") if field.type == FieldDescriptor.TYPE_FLOAT else value

    def _count(self, fields: int, depth: int) -> None:
        self._fields += fields
        if self._fields > self._limits.features:
            raise too_wide(self._limits)
        if depth > self._limits.depth:
            raise too_deep(self._limits)
        if self._items > (most := self._limits.event_bytes // _SMALLEST_ITEM):
            raise InvalidEvent(None, f"the event's lists have more than {most:,} items (limits.event_bytes / 16)")

"""Avro, Protobuf and JSON Schema in Confluent's framing, read by confluent-kafka's own deserialisers."""

import io
import uuid
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from importlib import import_module
from typing import Any

import msgspec

from tailrace.core.errors import InvalidEvent, SettingsError, TailraceError, Unavailable
from tailrace.core.inputs import SchemaRegistry
from tailrace.core.limits import Limits
from tailrace.formats.documents import encode
from tailrace.formats.wire.logical import Convert, LogicalTypes

_TITLES = {"avro": "Avro", "protobuf": "Protobuf", "json_schema": "JSON Schema"}
_FORMATS = {"AVRO": "avro", "PROTOBUF": "protobuf", "JSON": "json_schema"}
_ID_END, _GUID_END = 5, 17
_LONGEST_FRAME = 256  # With the indexes of a Protobuf message. A number that never ends would take minutes to read.
_NO_SUCH_SCHEMA = 40403

_Reader = tuple[Callable[[bytes], Any], Convert | None]


def framed(data: bytes, header: bytes | None) -> bytes | None:
    """Put the id of its schema first, if it has one: 0 and a number or, from a header, 1 and a GUID."""
    frame = header or data
    # Asked for a number that is not positive, a registry may answer as if it were out of order.
    if len(frame) >= _ID_END and frame[0] == 0 and int.from_bytes(frame[1:_ID_END], signed=True) > 0:
        return (header or b"") + data
    return header + data if header and header[0] == 1 and len(header) >= _GUID_END else None


class RegistryDecoder:
    """Rewrites records as JSON, each by its own schema, for which it asks the registry once."""

    def __init__(self, registry: SchemaRegistry, form: str, limits: Limits, types: LogicalTypes) -> None:
        _require(form if form in _TITLES else None, SettingsError)
        from confluent_kafka.schema_registry import SchemaRegistryClient

        self._new_client = partial(SchemaRegistryClient.new_client, _client_settings(registry))
        try:
            self._client = self._new_client()
        except (ValueError, TypeError, OSError) as error:
            raise SettingsError(f"schema_registry: {error}") from None
        self._url, self._form, self._limits, self._types = registry.url, form, limits, types
        self._schema = lru_cache(1000)(self._fetch)
        self._reader = lru_cache(1000)(self._make_reader)

    def to_json(self, data: bytes | None) -> tuple[bytes, Convert | None]:
        """Rewrite what is `framed`, and say how to decode its types. Raise `Unavailable` if the registry fails."""
        if data is None:
            title = _TITLES.get(self._form, "from the registry")
            raise InvalidEvent(None, f"not {title}: the id of a schema is neither at its start nor in a header")
        frame = data[: _GUID_END if data[0] else _ID_END]
        label, form, _ = self._schema(frame)
        try:
            read, convert = self._reader(frame, _message_indexes(data) if form == "protobuf" else ())
            return read(data), convert
        except TailraceError:
            raise
        except Exception as error:  # Broken bytes surface as almost any exception.
            if _is_from_registry(error):
                raise self._unavailable(error) from None
            raise InvalidEvent(None, f"not valid {_TITLES[form]} for schema {label}: {error!r:.200}") from None

    def _fetch(self, frame: bytes) -> tuple[object, str, Any]:
        """Return a schema's id, its format and itself. Fetched first, no failure to get it is blamed on the record."""
        label = uuid.UUID(bytes=frame[1:]) if frame[0] else int.from_bytes(frame[1:])
        schema = self._ask(self._client, label, None)
        if (form := _FORMATS.get(schema.schema_type or "AVRO")) is None:
            raise InvalidEvent(None, f"schema {label} is of the type {schema.schema_type}, which cannot be read")
        _require(form, Unavailable)
        if form == "protobuf" and ";" in (schema := self._ask(self._descriptors, label, "serialized")).schema_str:
            raise Unavailable(f"the Schema Registry at {self._url} does not give Protobuf with `format=serialized`")
        return label, form, schema

    def _ask(self, client: Any, label: int | uuid.UUID, form: str | None) -> Any:
        try:
            if isinstance(label, int):
                return client.get_schema(label, fmt=form)
            return client.get_schema_by_guid(str(label), fmt=form)
        except Exception as error:
            # A plain 404 may come from a wrong address or a proxy. Only this code is the registry's own word.
            if getattr(error, "error_code", None) == _NO_SUCH_SCHEMA:
                raise InvalidEvent(None, f"the Schema Registry has no schema {label}") from None
            raise self._unavailable(error) from None

    @cached_property
    def _descriptors(self) -> Any:
        """Protobuf is fetched again, in a form that needs no compiler. A client caches only one form of a schema."""
        return self._new_client()

    def _make_reader(self, frame: bytes, indexes: tuple[int, ...]) -> _Reader:
        _, form, schema = self._schema(frame)
        if form == "protobuf":
            from tailrace.formats.wire.protobuf import reader

            return reader(self._descriptors, schema, indexes, self._limits), None
        convert = self._types.declared_by(msgspec.json.decode(schema.schema_str))
        if form == "avro":
            from confluent_kafka.schema_registry.avro import AvroDeserializer

            deserialise = AvroDeserializer(self._client)
            return lambda data: encode(deserialise(data)), convert
        from confluent_kafka.schema_registry.json_schema import JSONDeserializer

        # The text is decoded later, within the limits. Validating would follow a schema's links to any address.
        settings = {"validate": False, "subject.name.strategy": lambda *_: None}
        return JSONDeserializer(None, None, self._client, settings, json_decode=bytes), convert

    def _unavailable(self, error: Exception) -> Unavailable:
        return Unavailable(f"the Schema Registry at {self._url} gave no schema: {error!s:.200}")


def _require(form: str | None, failure: type[TailraceError]) -> None:
    try:
        import_module("confluent_kafka.schema_registry" + (f".{form}" if form else ""))
    except ImportError:
        extra = (form or "avro").replace("_", "-")
        raise failure(f"{_TITLES[form or 'avro']} needs an extra: pip install 'tailrace[{extra}]'") from None


def _message_indexes(data: bytes) -> tuple[int, ...]:
    from confluent_kafka.schema_registry.serde import SchemaId

    (found := SchemaId("PROTOBUF")).from_bytes(io.BytesIO(data[:_LONGEST_FRAME]))
    if min(indexes := tuple(found.message_indexes or [0])) < 0:
        raise ValueError("a message's index is negative")
    return indexes


def _is_from_registry(error: Exception) -> bool:
    """Tell a failure to fetch a schema that another refers to."""
    return hasattr(error, "http_status_code") or type(error).__module__.startswith("http")


def _client_settings(registry: SchemaRegistry) -> dict[str, Any]:
    # The caller tries again, and answers queries meanwhile, so the client need not.
    settings: dict[str, Any] = {"url": registry.url, "timeout": registry.timeout, "max.retries": 0}
    if registry.username is not None:
        password = registry.password.get_secret_value() if registry.password else ""
        settings["basic.auth.user.info"] = f"{registry.username}:{password}"
    return settings | {key: secret.get_secret_value() for key, secret in registry.client.items()}

"""Avro in Confluent's framing, read by confluent-kafka's own deserialiser."""

from typing import Any

from tailrace.core.errors import InvalidEvent, SettingsError, Unavailable
from tailrace.core.inputs import SchemaRegistry
from tailrace.formats.documents import encode

_FRAME_BYTES = 5  # A zero, and the id of the schema.
_NO_SUCH_SCHEMA = 40403


def is_framed(data: bytes) -> bool:
    """An id is a positive 32-bit integer. Asked for any other, a registry may answer as if it were out of order."""
    return len(data) >= _FRAME_BYTES and data[0] == 0 and int.from_bytes(data[1:_FRAME_BYTES], signed=True) > 0


class AvroDecoder:
    """Rewrites Avro as JSON, asking the registry once for each schema."""

    def __init__(self, registry: SchemaRegistry) -> None:
        try:
            from confluent_kafka.schema_registry import SchemaRegistryClient
            from confluent_kafka.schema_registry.avro import AvroDeserializer
        except ImportError:
            raise SettingsError("Avro needs an extra: pip install 'tailrace[avro]'") from None
        try:
            self._client = SchemaRegistryClient.new_client(_client_settings(registry))
        except (ValueError, TypeError, OSError) as error:
            raise SettingsError(f"schema_registry: {error}") from None
        self._deserialise = AvroDeserializer(self._client)
        self._url = registry.url

    def to_json(self, data: bytes) -> bytes:
        """Raise `InvalidEvent` if the record is at fault, and `Unavailable` if the registry is."""
        if not is_framed(data):
            raise InvalidEvent(None, "not Avro: it does not begin with a zero byte and the id of a schema")
        schema_id = int.from_bytes(data[1:_FRAME_BYTES])
        self._fetch(schema_id)
        try:
            return encode(self._deserialise(data))
        except Exception as error:  # Broken bytes surface as almost any exception.
            if _is_from_registry(error):
                raise self._unavailable(error) from None
            raise InvalidEvent(None, f"not valid Avro for schema {schema_id}: {error!r:.200}") from None

    def _fetch(self, schema_id: int) -> None:
        """Bring a schema into the client's cache, so that no failure to get it is blamed on the record."""
        try:
            self._client.get_schema(schema_id)
        except Exception as error:
            # A plain 404 may come from a wrong address or a proxy. Only this code is the registry's own word.
            if getattr(error, "error_code", None) == _NO_SUCH_SCHEMA:
                raise InvalidEvent(None, f"the Schema Registry has no schema {schema_id}") from None
            raise self._unavailable(error) from None

    def _unavailable(self, error: Exception) -> Unavailable:
        return Unavailable(f"the Schema Registry at {self._url} gave no schema: {error!s:.200}")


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

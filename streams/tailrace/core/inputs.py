"""Settings that say where events come from and what their fields are called."""

import re
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, SecretStr, field_validator

from tailrace.core.errors import InvalidEvent
from tailrace.core.layout import Layout
from tailrace.core.settings import Seconds, Section, in_words
from tailrace.core.times import check_time_format, format_time, parse_time

TopicName = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$"), in_words("a topic's name is 1 to 249 letters, digits, dots, _ or -")
]
Format = Literal["json", "debezium", "avro", "protobuf", "json_schema"]
REGISTRY_FORMATS = ("avro", "protobuf", "json_schema")
_Path = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


def _to_start(value: object) -> object:
    if value in ("earliest", "latest"):
        return value
    try:
        return parse_time(value)
    except InvalidEvent as error:
        raise ValueError(f"write earliest, latest or a time: {error.reason}") from None


def _from_start(start: str | int) -> str:
    # Written as a number, a time before 1973 would be read back as seconds.
    return start if isinstance(start, str) else format_time(start)


Start = Annotated[
    Literal["earliest", "latest"] | int,
    BeforeValidator(_to_start, json_schema_input_type=str | float),
    PlainSerializer(_from_start),
]
"""`earliest`, `latest`, or any time that an event may have, held as Unix milliseconds."""


def _to_wanted(value: object) -> object:
    if isinstance(value, list):
        if not value or any(isinstance(item, list) for item in value):
            raise ValueError("expected a list of one or more values")
        return [_to_wanted(item) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError("expected a value or a list of values; write a nested field as a dotted path, such as a.b")


class FieldMapping(Layout):
    """How someone else's records become a kind's events."""

    fields: dict[str, _Path | Annotated[list[_Path], Field(min_length=1)]] = Field(default_factory=dict)
    """Where each field comes from: a name or dotted path, or a list of them, of which the first present.

    On a topic, `$key` is the record's key and `$header.NAME` one of its headers.
    """
    where: dict[str, Annotated[Any, AfterValidator(_to_wanted)]] = Field(default_factory=dict)
    """Keep only the records in which each path has this value, or one of these values."""
    time_format: Annotated[str, AfterValidator(check_time_format)] | None = None
    """A `strptime` pattern, or unix, unix_ms, unix_us, unix_ns, unix_days or excel. Most times need none."""
    split: str | dict[str, str] | None = None
    """What separates the items of a list written as one text: for all list fields, or by field. "" splits nothing."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of a CSV file whose numbers do not show it."""
    missing: list[str] | dict[str, list[str]] | None = None
    """The cells of a CSV file that mean "no value", in place of NA, null and the like: for all fields, or by field."""
    each: _Path | None = None
    """The path of a list. A record becomes one event for each item, which then stands in the list's place."""


class Input(FieldMapping):
    """One topic that a pipeline reads."""

    topic: TopicName
    start: Start = "earliest"
    """Where a new pipeline begins: `earliest`, `latest` or a time."""
    format: Format = "json"
    """How records are written: `json`, `debezium` or, with `schema_registry`, `avro`, `protobuf` or `json_schema`."""


class SchemaRegistry(Section):
    """The Schema Registry that holds the schemas of Avro, Protobuf and JSON Schema topics."""

    url: str
    """Its address, or several with commas between them."""
    username: str | None = None
    """The user or API key, for basic authentication."""
    password: SecretStr | None = None
    """The password or API secret."""
    timeout: Annotated[Seconds, Field(gt=0)] = 5
    """How long to wait for one answer."""
    client: dict[str, SecretStr] = Field(default_factory=dict)
    """Further settings of confluent-kafka's `SchemaRegistryClient`, such as `ssl.ca.location`."""

    @field_validator("url")
    @classmethod
    def _plain_http(cls, url: str) -> str:
        if not re.match("https?://", url):
            raise ValueError("expected an address that begins with http:// or https://")
        if "@" in url:
            raise ValueError("give credentials as `username` and `password`, which are kept out of messages")
        return url

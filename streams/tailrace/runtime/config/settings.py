"""The top level of `tailrace.yaml`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from tailrace.core.errors import NotFound
from tailrace.core.inputs import SchemaRegistry
from tailrace.core.limits import MIB, Limits
from tailrace.core.settings import Seconds, Section, in_words, suggest
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.receivers import Receiver

_Name = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"),
    in_words("a name is a letter or digit, and then up to 63 letters, digits, _ or -"),
]
_Prefix = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"),
    in_words("expected a letter or digit, and then up to 99 letters, digits, dots, _ or -"),
]
_SECRET_NAME = re.compile(
    r"pass(word|phrase)|secret|key|token|jaas|oauthbearer\.config|credential|authorization|_string"
)
_PASSWORD_IN_URL = re.compile(r"://[^/:]*:([^/]+)@")

ApiKey = Annotated[SecretStr, Field(min_length=16)]


class BatchLimits(Section):
    """A leader commits what has arrived without waiting for more. Under a backlog, these end a batch."""

    events: int = Field(25_000, ge=1)
    """Records in one transaction."""
    bytes: int = Field(4 * MIB, ge=1)
    """Input bytes in one transaction."""
    time: Seconds = 0.25
    """Time spent learning for one transaction."""


class SnapshotRules(Section):
    """When snapshots are written, and how many stay."""

    keep: int = Field(3, ge=2)
    """Snapshots kept for each shard: the newest two, and earlier ones that are `every` apart."""
    replay: Seconds = 5
    """Write one when replaying the journal since the last would take this long."""
    every: Seconds = 600
    """Write one at least this often while events arrive."""


class ApiKeys(Section):
    """With any key set, every route under `/v1` needs one."""

    read: list[ApiKey] = Field(default_factory=list)
    """Keys that may query."""
    write: list[ApiKey] = Field(default_factory=list)
    """Keys that may also send events and commands."""


class NodeSettings(Section):
    """`tailrace.yaml`."""

    kafka: dict[str, str | bool | int | float] | None = Field(None, repr=False)
    """librdkafka settings. Leave out for the embedded broker."""
    schema_registry: SchemaRegistry | None = None
    state: str = Field(".tailrace", min_length=1)
    """Where snapshots go: a folder, relative to this file, or an fsspec URL such as `s3://bucket/path`."""
    state_options: dict[str, Any] = Field(default_factory=dict, repr=False)
    """fsspec's storage options for `state`."""
    prefix: _Prefix = "tailrace"
    """Begins the name of every topic, group and transactional id."""
    retention: Seconds = Field(7 * 86_400, ge=60)
    """How long the input, prediction, alert and dead-letter topics that Tailrace creates keep records."""
    limits: Limits = Limits()
    batch: BatchLimits = BatchLimits()
    snapshots: SnapshotRules = SnapshotRules()
    api_keys: ApiKeys = ApiKeys()
    notify: list[Receiver] = Field(default_factory=list, max_length=100)
    """The webhooks that alerts are sent to."""
    log: Literal["text", "json"] = "text"
    """The format of the log, which goes to standard error."""
    pipelines: dict[_Name, dict[str, Any]] = Field(min_length=1)
    """Each pipeline, by name."""

    @model_validator(mode="after")
    def _embedded_broker_is_local(self) -> Self:
        if self.kafka is None and "://" in self.state:
            raise ValueError("`state` must be a folder when there is no `kafka`: the embedded broker lives in it")
        return self


@dataclass(frozen=True)
class Settings:
    node: NodeSettings
    pipelines: dict[str, Pipeline]
    folder: Path
    """The folder of the settings file."""

    @property
    def state(self) -> str:
        state = self.node.state
        return state if "://" in state else str(self.folder / Path(state).expanduser())

    @property
    def group(self) -> str:
        return f"{self.node.prefix}.nodes"

    def pipeline(self, name: str) -> Pipeline:
        if name not in self.pipelines:
            raise NotFound(f"There is no pipeline {name[:100]!r}; {suggest(name[:100], self.pipelines)}")
        return self.pipelines[name]

    def secrets(self) -> list[str]:
        """List the values that must appear in no log, error or status."""
        return sorted({secret for secret in _secrets(self.node.model_dump(exclude={"pipelines"}), "") if secret})


def _secrets(value: object, key: str) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _secrets(item, str(name).lower())
    elif isinstance(value, list):
        for item in value:
            yield from _secrets(item, key)
    elif _SECRET_NAME.search(key) and not key.endswith("location") and type(value) in (str, int):
        yield str(value)
    elif isinstance(value, str):
        yield from _PASSWORD_IN_URL.findall(value)

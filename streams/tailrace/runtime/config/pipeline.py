"""One pipeline's settings, and the names that follow from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import msgspec
from pydantic import Field, ValidationError, model_validator

from tailrace.core.capped import ByteCap
from tailrace.core.errors import Halt
from tailrace.core.fields import FieldSpec, Schema
from tailrace.core.inputs import FieldMapping, Input
from tailrace.core.partitioners import HASHES, Partitioner
from tailrace.core.records import Partition
from tailrace.core.settings import Seconds, Section
from tailrace.kinds import load_kind, require_model
from tailrace.sdk.kind import EVENTS, AnyKind, Kind

_MODELS_BYTES = 2 << 30


class HaltRules(Section):
    """When a pipeline stops rather than discard its input."""

    dead_letters: int = Field(1000, ge=1)
    """Halt after this many records in a row are rejected."""
    restores: int = Field(5, ge=1)
    """Halt when the learner fails more often than this in ten minutes."""
    hang: Seconds = Field(20, ge=1)
    """Replace a replica that is silent, or busy with one event or query, for this long."""


class CommonSettings(Section):
    """The keys that every kind of pipeline has, besides those of one `Input`."""

    kind: str
    """What the pipeline does."""
    inputs: list[Input] = Field(default_factory=list)
    """The topics to read. `topic: NAME` is short for one input."""
    by: str | None = Field(None, min_length=1)
    """Keep a model for each value of this field."""
    shards: int = Field(1, ge=1, le=256)
    """Split the values of `by` over this many processes."""
    keyed: Partitioner | None = None
    """The hash by which producers place the `by` value as a record's key. Each shard then reads only its partitions."""
    followers: int | None = Field(None, ge=0)
    """How many nodes follow each shard, beside its leader. By default they all do."""
    max_models: int = Field(1000, ge=1)
    """Models in memory in each shard, with `by`. The one that has gone longest without an event is spilled to disk."""
    max_models_bytes: int = Field(_MODELS_BYTES, ge=1)
    """Models are also spilled when the states of those in memory come to about this size."""
    max_stored_models: int = Field(1_000_000, ge=1)
    """Models in each shard, spilled or not, and never fewer than `max_models`. Past it the idlest is dropped."""
    max_links: int = Field(200_000, ge=1)
    """Ids remembered in each shard: with `by`, for a later label or tombstone, and those of a change stream's rows."""
    max_links_bytes: ByteCap = None
    """The size of those ids, and that of the events that wait for theirs. By default 256 for each of `max_links`."""
    halt: HaltRules = HaltRules()

    @model_validator(mode="after")
    def _shards_need_by(self) -> Self:
        if self.shards > 1 and self.by is None:
            raise ValueError("`shards` splits the values of `by`, so it needs `by`: one model has one writer")
        if self.keyed is not None and self.by is None:
            raise ValueError("`keyed` says that a record's key is its `by` value, so it needs `by`")
        return self


class ModelSettings(msgspec.Struct, frozen=True):
    """All the settings that a shard's state depends on. The journal holds them, so every replica uses the same."""

    kind: str
    by: str | None
    shards: int
    max_models: int
    max_links: int
    options: dict[str, Any]
    """The kind's own settings, as JSON."""
    keyed: str | None = None
    max_stored_models: int = 0
    """What was journalled without it dropped the models past `max_models`, and is replayed so."""
    max_models_bytes: int = _MODELS_BYTES
    max_links_bytes: int | None = None

    def load(self) -> AnyKind:
        kind = load_kind(self.kind)
        try:
            return kind(kind.settings_type.model_validate(self.options))
        except ValidationError as error:
            fault = error.errors()[0]["msg"]
            raise Halt(f"A later version has stored settings that this one cannot use ({fault}). Upgrade it.") from None

    def completed(self) -> "ModelSettings":
        """Fill in the defaults of settings that are newer than these."""
        return msgspec.structs.replace(self, options=self.load().settings.model_dump(mode="json", by_alias=True))

    def conflicts(self, stored: "ModelSettings") -> list[str]:
        """Describe each setting that shapes the model and is not as it was stored."""
        before, now = stored._shaping(), self._shaping()
        if stored.kind != self.kind:
            before, now = {"kind": stored.kind}, {"kind": self.kind}
        return [
            f"`{key}` was {_show(before.get(key))} and is now {_show(now.get(key))}"
            for key in sorted(before.keys() | now.keys())
            if before.get(key) != now.get(key)
        ]

    def _shaping(self) -> dict[str, object]:
        # Loading fills in the defaults of settings that are newer than the stored ones.
        settings = self.load().settings
        options = _flatten(settings.model_dump(mode="json", by_alias=True), "", settings.changeable)
        return {"by": self.by, "shards": self.shards, "keyed": self.keyed, **dict(options)}


def _flatten(section: Mapping[str, Any], prefix: str, left_out: frozenset[str]) -> Iterator[tuple[str, object]]:
    for name, value in section.items():
        if (key := prefix + name) in left_out:
            continue
        if isinstance(value, dict):
            yield from _flatten(value, f"{key}.", left_out)
        else:
            yield key, value


def _show(value: object) -> str:
    return "not set" if value is None else msgspec.json.encode(value).decode()


@dataclass(frozen=True)
class Pipeline:
    name: str
    prefix: str
    common: CommonSettings
    file_mapping: FieldMapping
    kind: AnyKind

    def require_model(self) -> None:
        require_model(self.common.kind, self.kind)

    def require_enricher(self) -> None:
        """Only a leader, or a server that is asked a query, needs it."""
        if (enricher := self.kind.enricher()) is not None:
            enricher.load()

    def topic(self, purpose: str) -> str:
        return f"{self.prefix}.{self.name}.{purpose}"

    @cached_property
    def input_topic(self) -> str:
        return self.topic("input")

    @cached_property
    def journal_topic(self) -> str:
        return self.topic("journal")

    @cached_property
    def predictions_topic(self) -> str:
        return self.topic("predictions")

    @property
    def erasures_topic(self) -> str:
        return self.topic("erasures")

    @property
    def can_erase(self) -> bool:
        return type(self.kind).erases is not Kind.erases

    @property
    def alerts_topic(self) -> str:
        return alerts_topic(self.prefix)

    @property
    def dead_letters_topic(self) -> str:
        return dead_letters_topic(self.prefix)

    def shard_name(self, shard: int) -> str:
        """Name the shard's writer, and the group that shows its lag."""
        return f"{self.prefix}.{self.name}" + (f".{shard}" if shard else "")

    def shard_of(self, by: str) -> int:
        return HASHES[self.common.keyed or "crc32"](by.encode()) % self.common.shards

    @cached_property
    def keyed_topics(self) -> frozenset[str]:
        """The topics whose partitions are dealt out among the shards."""
        common = self.common
        return frozenset(each.topic for each in common.inputs if common.keyed and common.shards > 1)

    def reads(self, shard: int, partition: Partition) -> bool:
        return partition[0] not in self.keyed_topics or partition[1] % self.common.shards == shard

    @cached_property
    def sources(self) -> list[tuple[str, Input]]:
        """The user's topics, each with the stream that it feeds."""
        return [*((EVENTS, source) for source in self.common.inputs), *self.kind.side_inputs().items()]

    @cached_property
    def starts(self) -> dict[str, str | int]:
        """Every topic that is read, the pipeline's own included, and where reading it begins."""
        return {source.topic: source.start for _, source in reversed(self.sources)} | {self.input_topic: "earliest"}

    @cached_property
    def schemas(self) -> dict[str, Schema]:
        """The kind's schemas, with the `by` field."""
        by = self.common.by
        if by is None:
            return dict(self.kind.schemas())
        selector = FieldSpec("id", "Selects the model.")
        return {
            stream: replace(schema, fields={by: selector, **schema.fields})
            for stream, schema in self.kind.schemas().items()
        }

    @cached_property
    def model_settings(self) -> ModelSettings:
        common = self.common
        options = self.kind.settings.model_dump(mode="json", by_alias=True)
        caps = () if common.by is None else (common.max_stored_models, common.max_models_bytes, common.max_links_bytes)
        return ModelSettings(
            common.kind, common.by, common.shards, common.max_models, common.max_links, options, common.keyed, *caps
        )


def alerts_topic(prefix: str) -> str:
    return f"{prefix}.alerts"


def dead_letters_topic(prefix: str) -> str:
    return f"{prefix}.dead-letters"

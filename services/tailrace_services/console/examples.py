"""Finds things to ask a pipeline about, in the end of its journal."""

from typing import Any

import msgspec
from pydantic import ConfigDict, Field

from tailrace.brokers.base import Broker
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.engine.intake import Step
from tailrace.runtime.storage.journal import Journal, Read
from tailrace.sdk.guide import commonest
from tailrace.sdk.routes import Answer

_MOST_VALUES = 100
_MOST_SHARDS, _MOST_STEPS, _ENOUGH_STEPS = 8, 1000, 50
_SPANS = (8, 64)


class Examples(Answer):
    """Values from the latest events. Only the lists of the pipeline's kind are filled, and it may add others."""

    model_config = ConfigDict(extra="allow")

    by: list[str]
    """Values of the pipeline's `by` field."""
    users: list[str] = Field(default_factory=list)
    items: list[str] = Field(default_factory=list)
    features: list[dict[str, bool | int | float | str]] = Field(default_factory=list)
    """The features of the latest events, flattened as the model sees them."""
    words: list[str] = Field(default_factory=list)
    authors: list[str] = Field(default_factory=list)
    keywords: list[str] = Field(default_factory=list)


def find_examples(broker: Broker, pipeline: Pipeline, by: str | None) -> Examples:
    shards = range(min(pipeline.common.shards, _MOST_SHARDS)) if by is None else [pipeline.shard_of(by)]
    steps = [step for shard in shards for step in _latest_steps(broker, pipeline, shard)]
    events = [step.event for step in steps if by is None or step.by in (by, None)]
    values = commonest((step.by for step in steps if step.by is not None), _MOST_VALUES)
    return Examples.model_validate({**pipeline.kind.guide.examples(events), "by": values})


def _latest_steps(broker: Broker, pipeline: Pipeline, shard: int) -> list[Step[Any]]:
    journal = Journal(broker, pipeline.journal_topic, shard)
    decode = msgspec.msgpack.Decoder(list[Step[pipeline.kind.event_type]]).decode  # type: ignore[name-defined]
    start, end = journal.start(), journal.end()
    steps: list[Step[Any]] = []
    for span in _SPANS:
        entries = [each for each in journal.read(max(start, end - span), end) if isinstance(each, Read)]
        steps = []
        for each in reversed(entries):
            # An earlier generation may be of another kind.
            if len(steps) >= _MOST_STEPS or each.entry_id.generation != entries[-1].entry_id.generation:
                break
            if each.entry.steps:
                steps[:0] = decode(each.entry.steps)
        if len(steps) >= _ENOUGH_STEPS or end - span <= start:
            break
    return steps[-_MOST_STEPS:]

"""Finds things to ask a pipeline about, in the end of its journal."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from pydantic import Field

from tailrace.brokers.base import Broker
from tailrace.kinds.experts.events import Published, Withdrawn
from tailrace.kinds.predict.events import Observation
from tailrace.kinds.recommend.events import Erasure, Interaction
from tailrace.kinds.words.kind import Document
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.engine.intake import Step
from tailrace.runtime.storage.journal import Journal, Read
from tailrace.sdk.routes import Answer

_MOST_EXAMPLES, _MOST_VALUES = 8, 100
_MOST_SHARDS, _MOST_STEPS, _ENOUGH_STEPS = 8, 1000, 50
_SPANS = (8, 64)
_READ_OF_A_TEXT = 1000
_LONG_WORD = re.compile(r"[^\W\d_]{5,40}")


class Examples(Answer):
    """Values from the latest events. Only the lists of the pipeline's kind are filled."""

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
    events = _not_taken_back([step.event for step in steps if by is None or step.by in (by, None)])
    interactions = [event for event in events if isinstance(event, Interaction)]
    publications = [event for event in events if isinstance(event, Published)]
    texts = [event.text[:_READ_OF_A_TEXT].lower() for event in events if isinstance(event, Document)]
    return Examples(
        by=_commonest((step.by for step in steps if step.by is not None), _MOST_VALUES),
        users=_typical(event.user for event in interactions),
        items=_commonest(event.item for event in interactions),
        features=[event.features for event in events if isinstance(event, Observation)][-_MOST_EXAMPLES:],
        words=_commonest(word for text in texts for word in _LONG_WORD.findall(text)),
        authors=_commonest(author for event in publications for author in event.authors),
        keywords=_commonest(keyword for event in publications for keyword in event.keywords),
    )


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


def _not_taken_back(events: Sequence[object]) -> list[object]:
    """Leave out erased users and withdrawn publications."""
    erased = {event.user for event in events if isinstance(event, Erasure)}
    withdrawn = {event.id for event in events if isinstance(event, Withdrawn)}
    return [
        event
        for event in events
        if not (isinstance(event, Interaction) and event.user in erased)
        and not (isinstance(event, Published) and event.id in withdrawn)
    ]


def _commonest(values: Iterable[str], most: int = _MOST_EXAMPLES) -> list[str]:
    return [value for value, _ in Counter(values).most_common(most)]


def _typical(users: Iterable[str]) -> list[str]:
    """Take the middle of the ranking, since the busiest users are often robots."""
    ranked = [user for user, _ in Counter(users).most_common()]
    return ranked[max(len(ranked) - _MOST_EXAMPLES, 0) // 2 :][:_MOST_EXAMPLES]

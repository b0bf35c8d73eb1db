"""Tries a pipeline's dead letters again."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.errors import InvalidEvent
from tailrace.core.records import Message, Record
from tailrace.core.times import parse_time
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.engine.erasures import Erased
from tailrace.runtime.engine.intake import Intake
from tailrace.runtime.envelopes import (
    FILE,
    PLACE_IN_FILE,
    PROVENANCE_HEADER,
    DeadLetter,
    Provenance,
    RecordAddress,
    provenance_of,
)
from tailrace.runtime.sending import Sender, last_entries
from tailrace.runtime.storage.journal import read_all, read_range

_NO_SHARD = -1
_decode = msgspec.json.Decoder(DeadLetter).decode


@dataclass
class Redrive:
    """Each set holds where records were first written. With several shards, one record can have several letters."""

    sent: set[RecordAddress] = field(default_factory=set)
    too_large: set[RecordAddress] = field(default_factory=set)
    erased: set[RecordAddress] = field(default_factory=set)
    letters_end: int = 0
    """The offset after the last dead letter that was looked at."""
    end: int = 0
    """The offset in the pipeline's own topic after the last record sent."""


def redrive(broker: Broker, pipeline: Pipeline, node: NodeSettings) -> Redrive:
    done, erased = Redrive(), _ErasedLetters(broker, pipeline, node)
    with Sender(broker, pipeline) as sender:
        for offset, letter in untried_dead_letters(broker, pipeline):
            done.letters_end = offset + 1
            if letter.truncated:
                done.too_large.add(letter.origin)
            elif (message := redriven(pipeline, offset, letter)) in erased:
                done.erased.add(letter.origin)
                # This closes the letter, and copies nothing of it.
                passed = msgspec.structs.replace(letter, original=None, key=None, headers={}, shard=_NO_SHARD)
                sender.add(redriven(pipeline, offset, passed))
            else:
                done.sent.add(letter.origin)
                sender.add(message)
    done.end = sender.end
    return done


def failed_again(broker: Broker, pipeline: Pipeline, done: Redrive) -> int:
    """Count them, once every shard has read up to `done.end`."""
    return len(done.sent & {letter.origin for _, letter in _dead_letters(broker, pipeline, done.letters_end)})


def count_open(broker: Broker, pipeline: Pipeline) -> int:
    """Count as a node does, but from the topics."""
    if not (lasts := last_entries(broker, pipeline)):
        return 0
    tried = min(last.entry.totals.redriven for last in lasts)
    letters = _dead_letters(broker, pipeline, 0, lasts[0].entry_id.generation)
    return len({letter.origin for offset, letter in letters if offset >= tried or letter.truncated})


def untried_dead_letters(broker: Broker, pipeline: Pipeline) -> Iterator[tuple[int, DeadLetter]]:
    """Yield the offset and content of this generation's dead letters that no `redrive` has tried, oldest first."""
    if lasts := last_entries(broker, pipeline):
        tried = min(last.entry.totals.redriven for last in lasts)
        yield from _dead_letters(broker, pipeline, tried, lasts[0].entry_id.generation)


def _dead_letters(
    broker: Broker, pipeline: Pipeline, start: int, generation: int | None = None
) -> Iterator[tuple[int, DeadLetter]]:
    partition = (pipeline.dead_letters_topic, 0)
    start, end = max(start, broker.starts([partition])[partition]), broker.ends([partition], decided=False)[partition]
    for record in read_range(broker, partition, start, end):
        if record.key == pipeline.name.encode() and record.value is not None:
            letter = _decode(record.value)
            if generation in (None, letter.generation):
                yield record.offset, letter


def redriven(pipeline: Pipeline, offset: int, letter: DeadLetter) -> Message:
    provenance = Provenance(
        letter.source,
        redriven=(letter.generation, offset),
        timestamp=parse_time(letter.time),
        shard=letter.shard,
        first_input=letter.origin,
        attempts=letter.attempts,
    )
    if letter.source == FILE and (place := PLACE_IN_FILE.search(letter.reason)):
        provenance.place = place[0]
        # A line that could not be split into cells was kept as it was. No mapping can mend it.
        if letter.original is not None and not letter.original.lstrip().startswith(b"{"):
            provenance.rejected = (None, letter.reason[: place.start()])
    headers = letter.headers | {PROVENANCE_HEADER: msgspec.json.encode(provenance)}
    return Message(pipeline.input_topic, letter.original, letter.key, headers, 0)


class _ErasedLetters:
    """Tells the dead letters of those who have been erased since, which must not be learned now."""

    def __init__(self, broker: Broker, pipeline: Pipeline, node: NodeSettings) -> None:
        records = read_all(broker, (pipeline.erasures_topic, 0)) if pipeline.can_erase else ()
        self._erased, self._intake = Erased(pipeline, sys.maxsize, records), Intake(pipeline, node)

    def __contains__(self, message: Message) -> bool:
        record = Record(message.topic, 0, 0, 0, message.key, message.value, message.headers)
        if not self._erased.steps or (provenance := provenance_of(record)) is None:
            return False
        with suppress(InvalidEvent):
            steps = (step for _, step in self._intake.read_all(record, provenance) if step is not None)
            return any(self._erased.covers(provenance.timestamp or 0, step) for step in steps)
        return False

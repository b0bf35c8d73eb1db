"""Decides when a pipeline's figures go into its history, and writes them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.records import Message
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.engine.report import pool, values
from tailrace.runtime.replica.standing import ShardStatus
from tailrace.runtime.storage.progress import Lag
from tailrace.runtime.topics import HISTORY
from tailrace_services.feeds.history import Sample, Timelines
from tailrace_services.node.crew import Crew

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25
_LEADERS_START_MS = 4000
_SAMPLES_PER_RUSH = 100


@dataclass
class Pace:
    """When one resolution is due: after a step of the clock or, in a backlog, of the events' own time.

    While events rush ahead of the clock, samples are at least a hundredth of the rush's length apart, so that even an
    endless one leaves only about a thousand more.
    """

    step: int
    time: int = 0
    generation: int = 0
    reached: int | None = None
    """The greatest event time so far. Against the latest, times that come in no order would always seem to rush."""
    rush_began: int | None = None

    def is_due(self, sample: Sample, patience: int = 0) -> bool:
        waited = sample.time - self.time - patience
        rush = sample.time - (self.rush_began or sample.time)
        return waited >= self.step or (self._rushes(sample) and waited >= rush / _SAMPLES_PER_RUSH)

    def _rushes(self, sample: Sample) -> bool:
        if sample.event_time is None:
            return False
        if self.reached is None or sample.generation != self.generation:
            return True
        return sample.event_time - self.reached >= max(self.step, 2 * (sample.time - self.time))

    def note(self, sample: Sample) -> None:
        if sample.time > self.time:
            self.rush_began = (self.rush_began or sample.time) if self._rushes(sample) else None
            times = [sample.event_time, self.reached if sample.generation == self.generation else None]
            self.reached = max((each for each in times if each is not None), default=None)
            self.time, self.generation = sample.time, sample.generation


class Sampler:
    """The leader of the first shard takes the samples. Any other node does when they stay away, as after a halt."""

    def __init__(self, broker: Broker, timelines: Timelines, pipeline: Pipeline) -> None:
        self._broker = broker
        self._timelines = timelines
        self._pipeline = pipeline
        self._paces = [Pace(1000 * resolution.step) for resolution in HISTORY]

    async def run(self, crew: Crew, lag_of: Callable[[Pipeline, list[ShardStatus]], Awaitable[Lag | None]]) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            try:
                if self._is_due(shards := crew.last_statuses(self._pipeline)):
                    lag = await lag_of(self._pipeline, shards)
                    await asyncio.to_thread(self._record, shards, lag.offsets if lag else None)
            except Exception:
                log.exception("Could not sample %s for its history", self._pipeline.name)

    def _is_due(self, shards: Sequence[ShardStatus]) -> bool:
        if not self._timelines.loaded.is_set() or not all(shard.known for shard in shards):
            return False
        for pace, last in zip(self._paces, self._timelines.last(self._pipeline.name), strict=True):
            if last is not None:
                pace.note(last)
        return self._paces[0].is_due(_outline(shards), 0 if shards[0].role == "leader" else _LEADERS_START_MS)

    def _record(self, shards: Sequence[ShardStatus], lag: int | None) -> None:
        sample, report = _outline(shards), pool(shard.report for shard in shards)
        sample.lag, sample.metrics = lag, values(report.metrics | report.window)
        value, key = msgspec.msgpack.encode(sample), self._pipeline.name.encode()
        for partition, pace in enumerate(self._paces):
            if partition == 0 or pace.is_due(sample):
                pace.note(sample)
                self._broker.post(Message(self._timelines.topic, value, key, partition=partition))


def _outline(shards: Sequence[ShardStatus]) -> Sample:
    generation = max(shard.entry_id.generation for shard in shards if shard.entry_id)
    event_time = max((shard.totals.last_time for shard in shards if shard.totals.last_time is not None), default=None)
    events = sum(shard.totals.counts.get("events", 0) for shard in shards)
    return Sample(time.time_ns() // 1_000_000, generation, event_time, events, None, {})

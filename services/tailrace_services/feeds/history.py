"""The history topic: samples of each pipeline's progress and quality, with a partition for each resolution."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter
from typing import Literal

import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.errors import TailraceError
from tailrace.core.records import Offsets, Record
from tailrace.runtime.topics import HISTORY
from tailrace_services.feeds.feed import Feed

Axis = Literal["time", "event_time"]

_TRIM_SECONDS = 600


class Sample(msgspec.Struct, gc=False):
    """A record of the topic, as MessagePack, whose key is the pipeline's name. Times are in Unix milliseconds."""

    time: int
    generation: int
    event_time: int | None
    events: int
    lag: int | None
    metrics: dict[str, float | None]


_decode = msgspec.msgpack.Decoder(Sample).decode


class Timelines(Feed):
    def __init__(self, broker: Broker, topic: str, pipelines: Iterable[str]) -> None:
        super().__init__(broker, topic)
        self._lock = threading.Lock()
        self._samples = {name: [deque[Sample]() for _ in HISTORY] for name in pipelines}
        self._next_trim = 0.0

    def _take(self, records: list[Record]) -> None:
        with self._lock:
            for record in records:
                with suppress(LookupError, ValueError):
                    self._samples[(record.key or b"").decode()][record.partition].append(_decode(record.value or b""))

    def _expire(self, starts: Offsets | None) -> None:
        with self._lock:
            for timeline in self._samples.values():
                for samples, earliest in zip(timeline, _horizons(), strict=True):
                    while samples and (starts is None or samples[0].time < earliest):
                        samples.popleft()
        if starts and time.monotonic() >= self._next_trim:
            self._next_trim = time.monotonic() + _TRIM_SECONDS
            self._trim(starts)

    def _trim(self, starts: Offsets) -> None:
        """The topic's own retention is that of the coarsest partition."""
        with suppress(TailraceError):
            for number, earliest in enumerate(_horizons()[:-1]):
                partition = (self.topic, number)
                if (first := self._broker.offsets_at([partition], earliest)[partition]) > starts.get(partition, 0):
                    self._broker.trim(partition, first)

    def last(self, pipeline: str) -> list[Sample | None]:
        """By resolution."""
        with self._lock:
            return [samples[-1] if samples else None for samples in self._samples[pipeline]]

    def since(self, pipeline: str, earliest: float, axis: Axis = "time", most: int | None = None) -> list[Sample]:
        self.require_loaded()
        with self._lock:
            timeline = zip(self._samples[pipeline], _horizons(), strict=True)
            found = {
                sample.time: sample
                for samples, horizon in timeline
                for sample in samples
                if sample.time >= horizon and sample.time >= 1000 * earliest
            }
        samples = [found[moment] for moment in sorted(found)]
        if axis == "time":
            return _thinned(samples, attrgetter("time"), most)
        learned = [
            each for each in samples if each.generation == samples[-1].generation and each.event_time is not None
        ]
        # Spaced by the events learned, since one stray timestamp would stretch their times.
        return sorted(_thinned(learned, attrgetter("events"), most), key=attrgetter("event_time"))


def _horizons() -> list[int]:
    return [round(1000 * (time.time() - resolution.kept)) for resolution in HISTORY]


def _thinned(samples: list[Sample], place: Callable[[Sample], int], most: int | None) -> list[Sample]:
    """Keep the last of each stretch. Its length is a power of two, so that a chart holds still as samples arrive."""
    width = 1
    if most is not None and len(places := set(map(place, samples))) > most:
        width = 2 ** math.ceil(math.log2((max(places) - min(places)) / (most - 1)))
    return list({place(sample) // width: sample for sample in samples}.values())

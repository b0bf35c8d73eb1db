"""What a node has seen of each pipeline lately, so that a chart is full when its page opens."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tailrace.core.times import format_time
from tailrace.sdk.routes import Answer

if TYPE_CHECKING:
    from tailrace.runtime.config.pipeline import Pipeline
    from tailrace_services.node.node import Node

log = logging.getLogger(__name__)

FINE_STEP, FINE_SPAN = 2, 900
COARSE_STEP, COARSE_SPAN = 60, 86_400

Figures = Mapping[str, float | None]


class Sample(NamedTuple):
    time: float
    events: int
    lag: int | None
    metrics: Figures


class History(Answer):
    """Every list has an entry for each of `times`."""

    times: list[str]
    """When this node looked, oldest first."""
    events: list[int]
    """Events committed so far."""
    lag: list[int | None]
    metrics: dict[str, list[float | None]]
    """Quality over recent events or, for a metric that has no window, over the whole stream."""


class Timeline:
    """One pipeline's samples: all of the last quarter of an hour, and one a minute for a day."""

    def __init__(self) -> None:
        self._fine: deque[Sample] = deque(maxlen=FINE_SPAN // FINE_STEP)
        self._coarse: deque[Sample] = deque(maxlen=COARSE_SPAN // COARSE_STEP)

    def add(self, sample: Sample) -> None:
        self._fine.append(sample)
        if not self._coarse or abs(sample.time - self._coarse[-1].time) >= COARSE_STEP:
            self._coarse.append(sample)

    def since(self, earliest: float) -> History:
        fine = list(self._fine)
        older = [sample for sample in self._coarse if sample.time < fine[0].time]
        samples = [sample for sample in older + fine if sample.time >= earliest]
        return History(
            times=[format_time(round(sample.time * 1000)) for sample in samples],
            events=[sample.events for sample in samples],
            lag=[sample.lag for sample in samples],
            metrics=by_name([sample.metrics for sample in samples]),
        )


def by_name(rows: Sequence[Figures]) -> dict[str, list[float | None]]:
    """Turn rows into columns.

    >>> by_name([{}, {"mae": 2.0}])
    {'mae': [None, 2.0]}
    """
    names: Iterable[str] = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


async def keep_sampling(node: "Node", pipeline: "Pipeline", timeline: Timeline) -> None:
    while True:
        try:
            status = await node.status(pipeline)
        except Exception:
            log.exception("Could not sample %s for its history", pipeline.name)
        else:
            # While a shard restores, its counters would seem to start again and then race.
            if all(shard.sequence is not None and shard.state != "restoring" for shard in status.shards):
                timeline.add(Sample(time.time(), status.events, status.lag, status.metrics | status.window_metrics))
        await asyncio.sleep(FINE_STEP)

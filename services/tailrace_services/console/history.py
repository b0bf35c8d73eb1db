"""A pipeline's history, as the API shows it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from tailrace.core.times import format_time
from tailrace.sdk.routes import Answer
from tailrace_services.feeds.history import Sample

Figures = Mapping[str, float | None]


class History(Answer):
    """Every list has an entry for each of `times`."""

    times: list[str]
    """When each sample was taken."""
    event_times: list[str | None]
    """The time of the latest event that had been learned."""
    events: list[int]
    """Events committed so far."""
    lag: list[int | None]
    metrics: dict[str, list[float | None]]
    """Quality over recent events or, for a metric that has no window, over the whole stream."""

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        return cls(
            times=[format_time(sample.time) for sample in samples],
            event_times=[None if sample.event_time is None else format_time(sample.event_time) for sample in samples],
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

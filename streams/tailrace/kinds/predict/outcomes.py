"""Finds the label of each published prediction among a pipeline's inputs, for jobs."""

from collections.abc import Iterable, Iterator, Mapping

from tailrace.kinds.predict.events import Observation, Target
from tailrace.sdk.supervision import Outcome, PlacedEvent


def join(events: Iterable[PlacedEvent], published: Mapping[str, str | None]) -> Iterator[Outcome]:
    wanted = set(published.values()) - {None}
    waiting: dict[tuple[str | None, str], Outcome] = {}
    early: dict[tuple[str | None, str], Target] = {}
    owner: dict[str, str | None] = {}
    for place, by, event in events:
        opens = isinstance(event, Observation) and (place in published or event.target is None)
        if opens:
            outcome = Outcome(place, by, event.features, event.target)
            if event.target is None and event.id in wanted:
                owner[event.id] = by
                outcome.target = early.pop((by, event.id), early.pop((None, event.id), None))
                if outcome.target is None:
                    waiting[by, event.id] = outcome
            if place in published:
                yield outcome
        elif event.id in wanted:
            key = (by or owner.get(event.id), event.id)
            if key in waiting:
                waiting.pop(key).target = event.target
            elif event.id not in owner and not isinstance(event, Observation):
                early.setdefault(key, event.target)

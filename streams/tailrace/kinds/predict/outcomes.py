"""Finds the label of each published prediction among a pipeline's inputs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from tailrace.core.joins import Join
from tailrace.kinds.predict.events import Observation, Target
from tailrace.sdk.supervision import Outcome, PlacedEvent


def join(events: Iterable[PlacedEvent], published: Mapping[str, str | None]) -> Iterator[Outcome]:
    wanted = set(published.values()) - {None}
    # One for each `by` value. Only wanted ids enter them, so nothing has to make room.
    joins: defaultdict[str | None, Join[Outcome, Target]] = defaultdict(lambda: Join(len(wanted)))
    owner: dict[str, str | None] = {}
    for place, by, event in events:
        if isinstance(event, Observation) and (place in published or event.target is None):
            outcome = Outcome(place, by, event.features, event.target)
            if event.target is None and event.id is not None and event.id in wanted:
                owner[event.id] = by
                outcome.target = joins[by].early.pop(event.id, joins[None].early.pop(event.id, None))
                if outcome.target is None:
                    joins[by].open(event.id, outcome)
            if place in published:
                yield outcome
        elif event.id in wanted:
            labels = joins[by or owner.get(event.id)]
            if event.id in labels.opened:
                labels.opened.pop(event.id).target = event.target
            elif event.id not in owner and not isinstance(event, Observation):
                labels.hold(event.id, event.target)

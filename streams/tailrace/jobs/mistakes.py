"""Joins a `predict` pipeline's predictions with the events and the labels that they came from."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import msgspec

from tailrace.core.fields import Fields
from tailrace.core.times import parse_time
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.files import gather
from tailrace.jobs.topics import Event, Ranges, Window, describe_range, place_of
from tailrace.jobs.values import Values
from tailrace.kinds.predict.events import Observation, Target
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.envelopes import RecordAddress
from tailrace.runtime.topics import open_broker

__all__ = ["Outcomes", "read_outcomes"]


class _Published(msgspec.Struct):
    id: str | None
    prediction: Target | None
    time: str
    input: RecordAddress


@dataclass
class _Case:
    place: str
    features: Fields
    prediction: Target | None
    target: Target | None


@dataclass(frozen=True)
class Outcomes:
    """A row of `features` for each prediction that has its label. With `by`, that field is among them."""

    features: Data
    predictions: list[Target]
    targets: list[Target]


def read_outcomes(context: Context, settings: Settings, pipeline: Pipeline) -> Outcomes:
    """The range selects events. Their labels count whenever they came."""
    with closing(open_broker(settings)) as broker:
        window = Window(context, broker, settings.node)
        ranges = window.fix([pipeline.predictions_topic, *pipeline.starts], lead=pipeline.kind.settings.labels.wait)
        outputs = {each: ranges.pop(each) for each in list(ranges) if each[0] == pipeline.predictions_topic}
        published = _predictions(window, outputs, context.reading.max_cells // 10)
        if not published:
            raise JobError(f"{pipeline.name} has published no predictions{describe_range(context)}")
        cases = list(_join(window.events(pipeline, ranges), published, pipeline.common.by))
    known = [
        (case, case.prediction, case.target)
        for case in cases
        if case.prediction is not None and case.target is not None
    ]
    if waiting := sum(case.target is None for case in cases):
        context.warn(f"{waiting:,} of {len(cases):,} predictions have no label yet, and are left out")
    if lost := len(published) - len(cases):
        context.warn(f"the events of {lost:,} predictions have expired or were not read, and these are left out")
    raw, places = gather(((case.place, case.features) for case, _, _ in known), context.reading, pipeline.name)
    context.sources[-1]["rows"] = len(places)
    features = context.typed(Data(pipeline.name, raw, places, Values(context.reading), context.warn))
    return Outcomes(features, [prediction for _, prediction, _ in known], [target for _, _, target in known])


def _predictions(window: Window, ranges: Ranges, most: int) -> dict[str, _Published]:
    """After a reset an event has several predictions, of which the last stands."""
    decode = msgspec.json.Decoder(_Published).decode
    found: dict[str, _Published] = {}
    for record in window.records(ranges):
        try:
            published = decode(record.value or b"")
        except msgspec.DecodeError:  # The pipeline's name once belonged to another kind.
            continue
        if window.holds(parse_time(published.time)):
            found[place_of(published.input)] = published
            at_most(len(found), most, "predictions", "choose a shorter range, or raise --max-cells")
    return found


def _join(events: Iterable[Event], published: dict[str, _Published], by_field: str | None) -> Iterator[_Case]:
    """Yield the case of each prediction. Its target may be filled in until the events end."""
    wanted = {each.id for each in published.values()} - {None}
    waiting: dict[tuple[str | None, str], _Case] = {}
    early: dict[tuple[str | None, str], Target] = {}
    owner: dict[str, str | None] = {}
    for record, _, _, step in events:
        event, place = step.event, place_of(record)
        opens = isinstance(event, Observation) and (place in published or event.target is None)
        if opens:
            by = {} if by_field is None else {by_field: step.by}
            case = _Case(place, by | event.features, None, event.target)
            if event.target is None and event.id in wanted:
                owner[event.id] = step.by
                case.target = early.pop((step.by, event.id), early.pop((None, event.id), None))
                if case.target is None:
                    waiting[step.by, event.id] = case
            if place in published:
                case.prediction = published[place].prediction
                yield case
        elif event.id in wanted:
            key = (step.by or owner.get(event.id), event.id)
            if key in waiting:
                waiting.pop(key).target = event.target
            elif event.id not in owner and not isinstance(event, Observation):
                early.setdefault(key, event.target)

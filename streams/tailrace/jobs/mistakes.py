"""Joins a pipeline's predictions with the events and the labels that they came from."""

from contextlib import closing
from dataclasses import dataclass

import msgspec

from tailrace.core.times import parse_time
from tailrace.jobs.context import Context
from tailrace.jobs.data import Data
from tailrace.jobs.errors import JobError, at_most
from tailrace.jobs.files import gather
from tailrace.jobs.topics import Ranges, Window, describe_range, place_of
from tailrace.jobs.values import Values
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.envelopes import RecordAddress
from tailrace.runtime.topics import open_broker
from tailrace.sdk.supervision import Supervision, Value

__all__ = ["Outcomes", "read_outcomes"]


class _Published(msgspec.Struct):
    id: str | None
    prediction: Value | None
    time: str
    input: RecordAddress


@dataclass(frozen=True)
class Outcomes:
    """A row of `features` for each prediction that has its label. With `by`, that field is among them."""

    features: Data
    predictions: list[Value]
    targets: list[Value]


def read_outcomes(context: Context, settings: Settings, pipeline: Pipeline, supervision: Supervision) -> Outcomes:
    """The range selects events. Their labels count whenever they came."""
    with closing(open_broker(settings)) as broker:
        window = Window(context, broker, settings.node)
        ranges = window.fix([pipeline.predictions_topic, *pipeline.starts], lead=supervision.wait)
        outputs = {each: ranges.pop(each) for each in list(ranges) if each[0] == pipeline.predictions_topic}
        published = _predictions(window, outputs, context.reading.max_cells // 10)
        if not published:
            raise JobError(f"{pipeline.name} has published no predictions{describe_range(context)}")
        events = ((place_of(each.record), each.step.by, each.step.event) for each in window.events(pipeline, ranges))
        cases = list(supervision.join(events, {place: each.id for place, each in published.items()}))
    known = [
        (case, prediction, case.target)
        for case in cases
        if (prediction := published[case.place].prediction) is not None and case.target is not None
    ]
    if waiting := sum(case.target is None for case in cases):
        context.warn(f"{waiting:,} of {len(cases):,} predictions have no label yet, and are left out")
    if lost := len(published) - len(cases):
        context.warn(f"the events of {lost:,} predictions have expired or were not read, and these are left out")
    by = pipeline.common.by
    rows = ((case.place, ({by: case.by} if by else {}) | case.features) for case, _, _ in known)
    raw, places = gather(rows, context.reading, pipeline.name)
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

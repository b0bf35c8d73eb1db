"""Declares the kind. Every `tailrace` command may load this, so River is imported only in `build`."""

from collections.abc import Mapping, Sequence

from tailrace.sdk import EVENTS, Fields, FieldSpec, Guide, Kind, Model, Route, Schema
from tailrace_anomaly.events import Reading, Scored, ScoreParams, parse_reading
from tailrace_anomaly.settings import AnomalySettings


class AnomalyGuide(Guide):
    purpose = "Scores how unusual each event is"

    def examples(self, events: Sequence[Reading]) -> Mapping[str, Sequence[Fields]]:
        return {"score": [event.features for event in events[-1:]]}


class Anomaly(Kind[AnomalySettings, Reading]):
    settings_type = AnomalySettings
    event_type = Reading
    prediction_type = Scored
    routes = (Route("POST", "/score", "score", ScoreParams, Scored, "Score without learning"),)
    alert_types = ("anomaly",)
    guide = AnomalyGuide()

    def schemas(self) -> Mapping[str, Schema]:
        ignored = {name: FieldSpec("text", "Ignored.") for name in self.settings.ignore}
        return {EVENTS: Schema(ignored | {"id": FieldSpec("id", "Repeated in the event's score.")}, others="number")}

    def parse(self, fields: Fields, stream: str) -> Reading:
        return parse_reading(fields, self.settings)

    def build(self) -> Model[AnomalySettings, Reading]:
        from tailrace_anomaly.model import AnomalyModel

        return AnomalyModel(self.settings)

"""A kind that adds numbers up. It shows that a new kind needs no change to the runtime, and can fail on demand."""

import msgspec
import numpy as np

from tailrace.core.errors import InvalidEvent, SettingsError
from tailrace.core.fields import FieldSpec, Schema, to_number
from tailrace.sdk.kind import Kind
from tailrace.sdk.model import KindSettings, Model
from tailrace.sdk.outputs import Mean, Prediction
from tailrace.sdk.routes import Params


class TallySettings(KindSettings):
    changeable = frozenset({"factor"})
    initial: float = 0
    factor: float = 1


class Addition(msgspec.Struct, array_like=True):
    add: float
    trouble: str | None
    opens: str | None
    follows: str | None


class Nothing(Params):
    pass


class TallyModel(Model):
    def __init__(self, settings):
        super().__init__(settings)
        self.total, self.count = np.array([settings.initial], float), 0

    def learn_one(self, event, time, quiet):
        if event.trouble == "refuse":
            raise InvalidEvent("trouble", "is refused by the model")
        self.total += event.add * self.settings.factor
        self.count += 1
        if event.trouble == "raise":
            raise RuntimeError("half an update")
        return [Prediction({"sum": float("nan") if event.trouble == "nan" else float(self.total[0])})]

    def sum(self, _params):
        return float(self.total[0])

    def state(self):
        return {"total": self.total, "count": self.count}

    def restore(self, state):
        self.total, self.count = state["total"], state["count"]

    def sizes(self):
        return {}

    def metrics(self):
        return {"mean": Mean(self.total[0], self.count)}


class Tally(Kind):
    settings_type = TallySettings
    event_type = Addition

    def schemas(self):
        return {"events": Schema({"add": FieldSpec("number", "What to add.", required=True)}, "auto")}

    def parse(self, fields, stream):
        return Addition(to_number(fields.get("add"), "add"), *map(fields.get, ("trouble", "opens", "follows")))

    def opens(self, event):
        return event.opens

    def follows(self, event):
        return event.follows

    def build(self):
        if self.settings.initial < 0:
            raise SettingsError("initial: makes no model")
        return TallyModel(self.settings)

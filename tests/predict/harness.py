"""Drives the kind's model directly, as the runtime would."""

import math
import pickle
import random

from river import linear_model

from tailrace.core.state import digest
from tailrace.kinds.predict import KIND, answers
from tailrace.sdk.outputs import Alert, Prediction

LINEAR = ["preprocessing.StandardScaler", "linear_model.LinearRegression"]
LOGISTIC = ["preprocessing.StandardScaler", "linear_model.LogisticRegression"]


class Counting(linear_model.LinearRegression):
    """A class of the user's own, which counts what all its copies learn."""

    learned = 0

    def learn_one(self, x, y):
        Counting.learned += 1
        super().learn_one(x, y)


def stored(state):
    """Copy a state, which holds only plain data."""
    return pickle.loads(pickle.dumps(state))


def plane(count, seed=0, slope=3.0, noise=0.5, centre=0.0):
    draw = random.Random(seed)
    for _ in range(count):
        a, b = draw.gauss(centre, 1), draw.gauss(0, 1)
        yield {"a": a, "b": b, "y": 10 + slope * (a - centre) - b + draw.gauss(0, noise)}


def split(events):
    return [({name: value for name, value in event.items() if name != "y"}, event["y"]) for event in events]


class Driven:
    def __init__(self, **settings):
        self.given = {"task": "regression", "target": "y"} | settings
        self.kind = KIND(KIND.settings_type.model_validate(self.given))
        self.model = self.kind.build()
        self.predictions, self.alerts = [], []

    def send(self, fields, stream="events", seconds=0):
        outputs = self.model.learn_one(self.kind.parse(dict(fields), stream), seconds * 1000, False)
        self.alerts += [output for output in outputs if isinstance(output, Alert)]
        published = [output.fields for output in outputs if isinstance(output, Prediction)]
        self.predictions += published
        return published[0] if published else None

    def send_all(self, events):
        for event in events:
            self.send(event)
        return self

    def change(self, **settings):
        self.given |= settings
        self.kind = KIND(KIND.settings_type.model_validate(self.given))
        self.model.configure(self.kind.settings)

    def promote(self, name):
        self.send(self.model.promote(answers.PromoteParams(model=name)), "commands")

    def ask(self, options=(), **features):
        return self.model.predict(answers.PredictParams(**features), answers.PredictOptions(**dict(options)))

    def standings(self):
        return {standing.name: standing for standing in self.model.models(answers.ModelsParams()).models}

    def restored(self):
        copy = Driven(**self.given)
        copy.model.restore(stored(self.model.state()))
        return copy

    def alerts_of(self, kind):
        return [alert for alert in self.alerts if alert.type == kind]

    def recent(self, metric):
        return self.model.window_metrics()[metric].value

    @property
    def counts(self):
        return {name: count for name, count in self.model.counts().items() if count}

    @property
    def digest(self):
        return digest(self.model.state())


def rare(count, names=(0, 1), seed=0):
    """About one case in 25, which is never the likelier class."""
    draw = random.Random(seed)
    for _ in range(count):
        x = draw.uniform(-2, 2)
        yield {"x": x, "y": names[draw.random() < 1 / (1 + math.exp(4 - 1.3 * x))]}

"""The plug-ins of another package: a kind that supplies only what it must, one with a page, and a job."""

from pathlib import Path

import msgspec

from tailrace import sdk


class Settings(sdk.KindSettings):
    factor: float = 1
    """What each amount is multiplied by."""


class Amount(msgspec.Struct):
    amount: float


class Question(sdk.Params):
    plus: float = 0


class Options(sdk.Params):
    negate: bool = False
    """Change the sign."""


class Total(sdk.Answer):
    total: float


class Sum(sdk.Model):
    total = 0.0

    def learn_one(self, event, time, quiet):
        self.total += event.amount * self.settings.factor
        return [sdk.Prediction({"total": self.total})]

    def ask(self, params):
        return Total(total=self.total + params.plus)

    def share(self, params, options):
        if not params.plus:
            raise sdk.BadQuery("plus: nothing is divided by 0")
        return Total(total=self.total / params.plus * (-1 if options.negate else 1))

    def state(self):
        return {"total": self.total}

    def restore(self, state):
        self.total = state["total"]

    def sizes(self):
        return {}


class Bare(sdk.Kind):
    settings_type, event_type, prediction_type = Settings, Amount, Total
    # One of our own kinds has this route too, with other arguments.
    routes = (sdk.Route("POST", "/experts", "ask", Question, Total, "Add to the total"),)

    def schemas(self):
        return {sdk.EVENTS: sdk.Schema({"amount": sdk.FieldSpec("number", "What to add", True, ("price",))})}

    def parse(self, fields, stream):
        return Amount(sdk.to_number(fields.get("amount"), "amount"))

    def build(self):
        return Sum(self.settings)


class PagedGuide(sdk.Guide):
    console = Path(__file__).with_name("console")


class Paged(Bare):
    routes = (
        *Bare.routes,
        sdk.Route("POST", "/share", "share", Question, Total, "Divide", options=Options, max_items=3),
    )
    guide = PagedGuide()

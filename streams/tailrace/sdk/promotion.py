"""Which of a pipeline's models is live, and how another takes its place. Every kind with challengers uses this."""

from collections.abc import Mapping
from typing import Annotated, Any, Generic, Protocol, TypeVar

from pydantic import Field

from tailrace.core.errors import InvalidEvent, NotFound
from tailrace.core.settings import in_words, suggest
from tailrace.core.times import format_time
from tailrace.learners.leads import Lead
from tailrace.learners.plain import Plain
from tailrace.sdk.outputs import Alert, Mean
from tailrace.sdk.routes import Params, Route

MAIN = "main"
"""The name of the model that a pipeline's own `model` describes."""
PROMOTIONS_KEPT = 50
EVIDENCE = 1000.0
"""The odds against chance at which a lead is significant, if there is one challenger."""
TRUSTED = 100
"""Promoting a model that has been scored fewer times gets a warning."""

ModelName = Annotated[
    str,
    Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"),
    in_words("a model's name is a letter or digit, and then up to 63 letters, digits, dots, _ or -"),
]


class PromoteParams(Params):
    model: ModelName
    """The model that is to be live. `main` is the pipeline's own."""


PROMOTE = Route("POST", "/models/{model}/promote", "promote", PromoteParams, None, "Make a model the live one")


class Rival(Protocol):
    lead: Lead
    """Over the live model."""

    @property
    def failing(self) -> bool: ...


RivalT = TypeVar("RivalT", bound=Rival)


class Rivals(Plain, Generic[RivalT]):
    """Models by name, of which one is live."""

    def __init__(self) -> None:
        self._contenders: dict[str, RivalT] = {}
        self.live = MAIN
        self.promotions: list[dict[str, Any]] = []

    @property
    def contenders(self) -> dict[str, RivalT]:
        return self._contenders

    def known(self, name: str) -> str:
        """Check a name that a query gives."""
        if name not in self._contenders:
            raise NotFound(f"There is no model called {name!r}; {suggest(name, self._contenders)}")
        return name

    def promote(self, name: str, time: int) -> None:
        if name not in self._contenders:
            raise InvalidEvent("promote", f"there is no model called {name!r}")
        if name != self.live:
            promotion = {"from": self.live, "to": name, "time": format_time(time)}
            self.promotions, self.live = [*self.promotions[1 - PROMOTIONS_KEPT :], promotion], name
            self.forget_leads()

    def forget_leads(self) -> None:
        for contender in self._contenders.values():
            contender.lead = Lead()

    def significant_leader(self, least: float) -> str | None:
        """Name the challenger with the largest lead, of those whose lead is significant and above `least`."""
        needed = EVIDENCE * (len(self._contenders) - 1)
        leads = {name: one.lead for name, one in self._contenders.items() if not one.failing}
        gains = {name: lead.gain for name, lead in leads.items() if lead.evidence >= needed and lead.gain > least}
        return max(gains, key=gains.__getitem__, default=None)

    def warning(self, name: str, scored: int, unit: str) -> str | None:
        """Word the risk in promoting a model that has been scored on so many of `unit`, if there is one."""
        if scored >= TRUSTED or name == self.live:
            return None
        return f"{name} has been scored on {scored or 'no'} {unit}{'s' * (scored != 1)}, so it may be worse."


def frozen_challenger(freeze_after: Mapping[str, int | None]) -> str | None:
    """Name the challenger that stops learning. It is reported as a baseline, so there is room for only one."""
    names = [name for name, count in freeze_after.items() if count is not None]
    if len(names) > 1:
        raise ValueError(f"only one may have `freeze_after`, but {names[0]} and {names[1]} both do")
    return names[0] if names else None


def as_frozen_baseline(means: Mapping[str, Mean]) -> dict[str, Mean]:
    return {f"frozen_{name}": mean for name, mean in means.items()}


def promoted(model: str, former: str, why: str, before: float, after: float) -> Alert:
    return Alert("promoted", model, f"{model} is live in place of {former}: {why}.", before, after, {"from": former})


def promoted_with_warning(model: str, former: str, warning: str) -> Alert:
    message = f"{model} is live in place of {former}. Warning: {warning}"
    return Alert("promoted", model, message, details={"from": former})

"""What can be asked about a recommender's challengers and its experiment."""

from typing import Any, Literal

from pydantic import Field

from tailrace.sdk.promotion import PROMOTE
from tailrace.sdk.routes import Answer, Params, Route

Role = Literal["live", "challenger", "outside"]
Goal = Literal["clicks", "conversions"]


class NoParams(Params):
    pass


class Entrant(Answer):
    name: str
    role: Role
    traffic: float
    """The share of users that it serves now."""


class RecommenderStanding(Entrant):
    description: str
    scored: int = 0
    """How many events it has been scored on."""
    metrics: dict[str, float | None] = Field(default_factory=dict)
    published: dict[str, float | None] = Field(default_factory=dict)
    """How the live model did on those same events."""
    window_metrics: dict[str, float | None] = Field(default_factory=dict)
    warm_up_left: int = 0
    """How many more events it must learn before it takes traffic."""
    restarts: int = 0
    """How often it has failed, and lost what it had learned."""
    problem: str | None = None
    """Why it last did."""
    freeze_after: int | None = None
    """After how many events it stops learning. Such a model cannot go live."""


class Recommenders(Answer):
    live: str
    models: list[RecommenderStanding]
    promotions: list[dict[str, Any]]
    """The latest changes of the live model, oldest first, each with `from`, `to` and `time`."""


class Estimate(Answer):
    value: float
    low: float | None
    """The interval holds however often it is looked at. An end is null while there are too few users to give it."""
    high: float | None


class ArmResult(Entrant):
    users: int
    """How many users have been shown one of its lists."""
    impressions: int
    """How many items they have been shown."""
    clicks: int
    conversions: int
    click_through_rate: Estimate | None
    """Clicks for each item shown."""
    conversions_per_user: Estimate | None
    click_lift: Estimate | None
    """By what share its click-through rate is above the live model's."""
    conversion_lift: Estimate | None


class Results(Answer):
    number: int
    """It rises whenever the experiment starts again, and is part of each `list_id`."""
    since: str | None
    """The time of its first impression."""
    goal: Goal
    confidence: float
    live: str
    winner: str | None
    """The best of the arms that beat the live model, or the live model if it beats them all."""
    verdict: str
    """The same in a sentence."""
    arms: list[ArmResult]


class ExperimentResults(Results):
    previous: Results | None
    """The last experiment before this one that had any users, as it ended."""


EXPERIMENT_ROUTES = (
    Route("GET", "/models", "models", NoParams, Recommenders, "Compare the live model and its challengers"),
    PROMOTE,
    Route("GET", "/experiment", "experiment", NoParams, ExperimentResults, "Compare the arms' clicks and conversions"),
)

"""The routes' arguments and answers."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from tailrace.kinds.predict.settings import ModelName
from tailrace.sdk.routes import Answer, Params


class NoParams(Params):
    pass


class PredictParams(Params):
    """An event's features, as they would be sent to be learned. Its `id` and target, if any, are not used."""

    model_config = ConfigDict(extra="allow")


class TuningParams(Params):
    model: ModelName | None = None
    """Whose search to show; by default the live model's."""


class PromoteParams(Params):
    model: ModelName
    """The model that is to be live. `main` is the pipeline's own."""


class Predicted(Answer):
    id: str | None
    prediction: bool | int | float | str | None
    """Made before the event was learned. It is null until a label has been learned."""
    probabilities: dict[str, float] | None
    """Each class's probability. It is null for regression."""
    model: str
    """The model that predicted. A baseline stands in for one that cannot yet, or has diverged."""


class Round(Answer):
    events: int
    """How many events the model had learned when the round ended."""
    search: int
    window: int
    """How many events the round lasted."""
    loss: float
    """The winner's mean squared error, or Brier score, in the round."""
    settings: dict[str, int | float]


class Tuning(Answer):
    model: str
    tuned: bool
    """False for a model that has no `tune`, and then the rest is empty."""
    settings: dict[str, int | float] = Field(default_factory=dict)
    """The best settings so far."""
    simplex: list[dict[str, int | float]] = Field(default_factory=list)
    """The vertices, best first."""
    converged: bool = False
    searches: int = 0
    """How many searches have begun. Drift or divergence begins another."""
    history: list[Round] = Field(default_factory=list)
    """The latest rounds, oldest first."""
    weights: dict[str, float] = Field(default_factory=dict)
    """For the default model: each member's weight in the blend."""


class Standing(Answer):
    name: str
    role: Literal["live", "challenger", "baseline"]
    description: str
    scored: int
    """How many labels it has been scored on."""
    metrics: dict[str, float | None]
    published: dict[str, float | None]
    """How the published predictions did on those same labels."""
    window_metrics: dict[str, float | None]
    """Over those of the latest 1,000 labels that it was scored on."""
    restarts: int = 0
    """How often it has started afresh."""
    problem: str | None = None
    """Why it last did."""


class Comparison(Answer):
    live: str
    models: list[Standing]
    promotions: list[dict[str, Any]]
    """The latest changes of the live model, oldest first, each with `from`, `to` and `time`."""

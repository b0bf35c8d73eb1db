"""The routes' arguments and answers."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from tailrace.sdk.promotion import ModelName
from tailrace.sdk.promotion import PromoteParams as PromoteParams
from tailrace.sdk.routes import Answer, Params


class ModelsParams(Params):
    importance: bool = True
    """False leaves out `importance`, which takes a model of River's up to 1,000 predictions."""


class PredictParams(Params):
    """An event's features, as they would be sent to be learned. Its `id` and target, if any, are not used."""

    model_config = ConfigDict(extra="allow")


class PredictOptions(Params):
    model_config = ConfigDict(extra="ignore")

    model: ModelName | None = None
    """Which model answers; by default the live one."""
    explain: bool = False
    """Add each feature's part in the prediction."""


class TuningParams(Params):
    model: ModelName | None = None
    """Whose search to show; by default the live model's."""


class Predicted(Answer):
    id: str | None
    prediction: bool | int | float | str | None
    """Made before the event was learned. It is null until a label has been learned."""
    probabilities: dict[str, float] | None
    """Each class's probability. It is null for regression."""
    model: str
    """The model that predicted. A baseline stands in for one that cannot yet, or has diverged."""
    low: float | None = None
    """With `interval`, its lower end. It is null for the first 20 labels."""
    high: float | None = None


class Asked(Predicted):
    unknown_features: list[str]
    """Those of the features that no event has had."""
    missing_features: list[str]
    """Features that the latest events all had, and this one lacks."""
    contributions: dict[str, float] | None = None
    """With `explain`: each feature's part in the number, or in the predicted class's probability, largest first."""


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
    threshold: float | None = None
    """The probability from which it now predicts the positive class."""


class Tenth(Answer):
    labels: int
    predicted: float
    """Their mean probability."""
    observed: float
    """The share of them that came true."""


class Coverage(Answer):
    wanted: float
    """The setting `interval`."""
    labels: int
    observed: float | None
    """The share of those labels that fell inside their intervals."""


class Comparison(Answer):
    live: str
    models: list[Standing]
    promotions: list[dict[str, Any]]
    """The latest changes of the live model, oldest first, each with `from`, `to` and `time`."""
    positive: bool | int | float | str | None = None
    """The class that precision, recall and average precision are about."""
    importance: dict[str, float] = Field(default_factory=dict)
    """Each feature's share in the live model's predictions, largest first."""
    calibration: list[Tenth] = Field(default_factory=list)
    """The latest 1,000 labels, grouped by the probability published for the positive class, or else the predicted."""
    intervals: Coverage | None = None
    """With `interval`: how those published for the latest 1,000 labels turned out."""

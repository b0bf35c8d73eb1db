"""The settings of a `predict` pipeline."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, ValidationInfo, field_validator, model_validator

from tailrace.core.inputs import FieldMapping, TopicName
from tailrace.core.settings import Seconds, Section
from tailrace.kinds.predict.job_models import copy_in, names_job
from tailrace.sdk.model import KindSettings

ID = "id"
MAIN = "main"
"""The name of the model that a pipeline's own `model` and `tune` describe."""
LAST_VALUE, MEAN, MAJORITY = "last-value", "mean", "majority"

ModelName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
Steps = str | dict[str, JsonValue] | Annotated[list[str | dict[str, JsonValue]], Field(min_length=1)] | None


class Span(Section):
    """The values that one setting may be tuned over."""

    low: float
    high: float
    log: bool = False
    """Search by order of magnitude."""
    integer: bool | None = None
    """Try whole numbers only. By default, do so if the setting and both ends are whole numbers, and `low` is not 0."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low >= self.high:
            raise ValueError("`low` must be less than `high`")
        if self.log and self.low <= 0:
            raise ValueError("`low` must be above 0 on a log scale")
        return self


class Recipe(Section):
    """A model, and what to tune in it."""

    model: Steps = None
    """River classes, chained, your own as `package.module:Class`, or `{job: DIR}`. Leave it out for the default."""
    tune: dict[str, Span] = Field(default_factory=dict, max_length=8)
    """Settings of `model` to tune while it learns, by dotted path."""

    @field_validator("model")
    @classmethod
    def _holds_its_job_model(cls, model: Steps, info: ValidationInfo) -> Steps:
        return copy_in(model, (info.context or {}).get("folder", Path())) if names_job(model) else model

    @model_validator(mode="after")
    def _tunes_a_given_model(self) -> Self:
        if self.tune and names_job(self.model):
            raise ValueError("a job's model does not learn, so it takes no `tune`")
        if self.tune and self.model is None:
            raise ValueError("`tune` needs `model`; the default model tunes itself")
        return self


def _as_recipe(given: object) -> object:
    is_section = isinstance(given, Recipe) or (isinstance(given, dict) and not any("." in str(key) for key in given))
    return given if is_section and not names_job(given) else {"model": given}


class Labels(FieldMapping):
    """Labels that arrive after their events, and are matched to them by `id`."""

    topic: TopicName | None = None
    """A topic of labels. They may also come among the events themselves."""
    start: Literal["earliest", "latest"] = "earliest"
    """Where a new pipeline begins in that topic."""
    wait: Seconds = 7 * 86_400
    """How long a prediction waits for its label, and a label for its event, by the events' own times."""
    max_waiting: int = Field(100_000, ge=1)
    """How many predictions may wait; the oldest makes room. Early labels and settled ids have the same cap."""

    @model_validator(mode="after")
    def _maps_a_topic(self) -> Self:
        if self.topic is None and (self.fields or self.where):
            raise ValueError("`fields` and `where` need a `topic`; other labels are mapped as the events are")
        return self


class Alerts(Section):
    """How large a change must be to raise an alert."""

    error_rise: float = Field(0.25, gt=0)
    """For `performance_drift`: by what share of itself the error must rise."""
    feature_shift: float = Field(0.2, gt=0, le=1)
    """For `feature_drift`: the share of a feature's histogram that must move."""
    cool_down: int = Field(500, ge=0)
    """How many events or labels must pass between two alerts of one type."""


class PredictSettings(KindSettings, Recipe):
    changeable: ClassVar[frozenset[str]] = frozenset(
        {"challengers", "labels", "alerts", "max_features", "max_classes", "max_model_parts"}
        | {"model.job", "model.content"}  # `model.digest` stands for these.
    )

    task: Literal["regression", "classification"]
    """Whether the target is a number or a class."""
    target: str = Field(min_length=1)
    """The field to predict."""
    ignore: list[str] = Field(default_factory=list)
    """Fields that are not features. A dotted path names a part of a nested object."""
    types: dict[str, Literal["number", "category"]] = Field(default_factory=dict)
    """Fixes a feature's type. Otherwise its first value decides."""
    challengers: dict[ModelName, Annotated[Recipe, BeforeValidator(_as_recipe)]] = Field(
        default_factory=dict, max_length=16
    )
    """Models that learn beside the live one, by name."""
    labels: Labels = Labels()
    alerts: Alerts = Alerts()
    max_features: int = Field(20_000, ge=1)
    """How many features' types are remembered. The oldest is forgotten first."""
    max_classes: int = Field(100, ge=2, le=1000)
    """An event with a further class is a dead letter."""
    max_model_parts: int = Field(5_000_000, ge=1)
    """A River model that grows beyond this many objects and entries starts afresh."""
    seed: int = Field(0, ge=0, lt=2**32)
    """For the default model, and for each River class that takes a seed and is given none."""

    @field_validator("challengers")
    @classmethod
    def _names_are_free(cls, challengers: dict[str, Any]) -> dict[str, Any]:
        for name in (MAIN, LAST_VALUE, MEAN, MAJORITY):
            if name in challengers:
                raise ValueError(f"the name {name!r} is taken")
        return challengers

    @model_validator(mode="after")
    def _fields_have_one_role(self) -> Self:
        if self.target in (ID, "time"):
            raise ValueError(f"`target` cannot be {self.target!r}; give that field another name with `fields`")
        if self.target in self.ignore or self.target in self.types:
            raise ValueError(f"the target {self.target!r} is no feature, so it belongs in neither `ignore` nor `types`")
        return self

    @property
    def classify(self) -> bool:
        return self.task == "classification"

    @property
    def recipes(self) -> dict[str, Recipe]:
        return {MAIN: Recipe(model=self.model, tune=self.tune), **dict(sorted(self.challengers.items()))}

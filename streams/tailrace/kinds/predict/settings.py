"""The settings of a `predict` pipeline."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, ValidationInfo, field_validator, model_validator

from tailrace.core.capped import ByteCap
from tailrace.core.inputs import FieldMapping, TopicName
from tailrace.core.limits import Limits
from tailrace.core.settings import Seconds, Section
from tailrace.kinds.predict.feature_settings import FeatureSettings
from tailrace.kinds.predict.job_models import JOB, copy_in, names_job
from tailrace.sdk.model import KindSettings
from tailrace.sdk.promotion import MAIN, ModelName, frozen_challenger

ID = "id"
LAST_VALUE, MEAN, MAJORITY = "last-value", "mean", "majority"
LINEAR = "linear"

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


class LinearOptions(Section):
    """`model: {linear: {...}}`. The defaults are River's."""

    lr: float = Field(0.01, gt=0)
    """The weights' learning rate."""
    intercept_lr: float = Field(0.01, ge=0)
    l2: float = Field(0.0, ge=0)
    """How strongly weights are pulled towards 0."""
    max_terms: int = Field(100_000, ge=10)
    """How many numbers, categories and words have a weight. Those unseen for longest are forgotten."""


class Recipe(Section):
    """A model, and what to tune in it."""

    model: Steps = None
    """`linear`, a chain of River's classes or your own, or `{job: DIR}`. Leave it out for the default model."""
    tune: Annotated[dict[str, Span], Field(max_length=8)] | bool = Field(default_factory=dict)
    """Settings of `model` to tune while it learns, by dotted path. For `linear`, true tunes both rates."""
    calibrate: bool = False
    """Correct the model's probabilities by how they turn out. The default model always does."""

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
        if self.tune is True and self.linear is None:
            raise ValueError("`tune: true` is for `model: linear`; name the settings to tune, each with its range")
        return self

    @property
    def linear(self) -> JsonValue:
        """The options of `model: linear`, or None if the model is another."""
        model = self.model[0] if isinstance(self.model, list) and len(self.model) == 1 else self.model
        if isinstance(model, dict) and model.keys() == {LINEAR}:
            return model[LINEAR] or {}
        return {} if model == LINEAR else None


class Challenger(Recipe):
    """A model that runs beside the live one."""

    freeze_after: int | None = Field(None, ge=1)
    """It learns this many labels and no more, and is reported as the baseline `frozen`."""


def _as_recipe(given: object) -> object:
    is_section = isinstance(given, Challenger) or (
        isinstance(given, dict) and not any("." in str(key) for key in given)
    )
    return given if is_section and not (isinstance(given, dict) and {JOB, LINEAR} & given.keys()) else {"model": given}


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
    max_waiting_bytes: ByteCap = None
    """Caps the size of each of those three tables. By default 1,024 for each of `max_waiting`."""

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
    mute: list[str] = Field(default_factory=list)
    """Features that raise no `feature_drift`."""
    unmatched_labels: float = Field(0.25, gt=0, le=1)
    """For `unmatched_labels`: the share of labels that must find no prediction."""


class Wanted(Section):
    """A threshold that moves, so that one of these is met."""

    precision: float | None = Field(None, gt=0, lt=1)
    recall: float | None = Field(None, gt=0, lt=1)

    @model_validator(mode="after")
    def _wants_one(self) -> Self:
        if (self.precision is None) == (self.recall is None):
            raise ValueError("give `precision` or `recall`, but not both")
        return self


class PredictSettings(KindSettings, Recipe):
    changeable: ClassVar[frozenset[str]] = frozenset(
        {"challengers", "labels", "alerts", "max_features", "max_classes", "max_model_parts"}
        | {"features", "ignore", "types", "max_event_features", "warm_up", "auto_promote", "promotion_lead"}
        | {"positive", "threshold", "interval", "warm_up_bytes", "watch"}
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
    features: FeatureSettings | None = None
    """Features to compute for every model. Without it, only the default model gets calendar fields."""
    positive: bool | int | float | str | None = None
    """The class that precision, recall and `threshold` are about."""
    threshold: Annotated[float, Field(gt=0, lt=1)] | Wanted | None = None
    """Predict `positive` from this probability on, rather than when it is the likeliest class."""
    interval: float | None = Field(None, ge=0.5, le=0.99)
    """Give each prediction a `low` and a `high`, between which this share of the targets falls."""
    challengers: dict[ModelName, Annotated[Challenger, BeforeValidator(_as_recipe)]] = Field(
        default_factory=dict, max_length=16
    )
    """Models that learn beside the live one, by name."""
    warm_up: int = Field(1000, ge=100, le=100_000)
    """How many of the latest labelled events are kept, for a new challenger to learn first."""
    warm_up_bytes: ByteCap = None
    """Caps the size of those events. By default 1,024 for each of `warm_up`, and at least 32 MiB."""
    auto_promote: bool = False
    """Promote a challenger once it has a significant lead."""
    promotion_lead: float = Field(0.02, ge=0, lt=1)
    """By what share that challenger's squared error, or log loss, must be lower than the live model's."""
    watch: list[str] = Field(default_factory=list, max_length=20)
    """Features whose importance in the default model is reported among the metrics."""
    labels: Labels = Labels()
    alerts: Alerts = Alerts()
    max_features: int = Field(20_000, ge=1)
    """How many features' types are remembered. The oldest is forgotten first."""
    max_event_features: int = Field(Limits().features, ge=1)
    """How many features one event's objects and lists may come to. By default, `limits.features`."""
    max_classes: int = Field(100, ge=2, le=1000)
    """An event with a further class is a dead letter."""
    max_model_parts: int = Field(5_000_000, ge=1)
    """A River model that grows beyond this many objects and entries starts afresh."""
    seed: int = Field(0, ge=0, lt=2**32)
    """For the default model, and for each River class that takes a seed and is given none."""

    @model_validator(mode="before")
    @classmethod
    def _follows_the_limits(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict) or (limits := (info.context or {}).get("limits")) is None:
            return given
        return {"max_event_features": limits.features, "max_features": max(20_000, 2 * limits.features)} | given

    @field_validator("challengers")
    @classmethod
    def _names_are_free(cls, challengers: dict[str, Any]) -> dict[str, Any]:
        for name in (MAIN, LAST_VALUE, MEAN, MAJORITY):
            if name in challengers:
                raise ValueError(f"the name {name!r} is taken")
        frozen_challenger({name: each.freeze_after for name, each in challengers.items()})
        return challengers

    @model_validator(mode="after")
    def _fields_have_one_role(self) -> Self:
        if self.target in (ID, "time"):
            raise ValueError(f"`target` cannot be {self.target!r}; give that field another name with `fields`")
        if self.target in self.ignore or self.target in self.types:
            raise ValueError(f"the target {self.target!r} is no feature, so it belongs in neither `ignore` nor `types`")
        return self

    @model_validator(mode="after")
    def _fits_the_task(self) -> Self:
        for key in ("interval",) if self.classify else ("positive", "threshold"):
            if getattr(self, key) is not None:
                raise ValueError(f"`{key}` is not for {self.task}")
        if not self.classify and any(recipe.calibrate for recipe in self.recipes.values()):
            raise ValueError("`calibrate` is not for regression; `interval` says how sure a number is")
        if self.threshold is not None and self.positive is None:
            raise ValueError("`threshold` needs `positive`, the class that it is for")
        return self

    @property
    def classify(self) -> bool:
        return self.task == "classification"

    @property
    def recipes(self) -> dict[str, Challenger]:
        main = Challenger(model=self.model, tune=self.tune, calibrate=self.calibrate)
        return {MAIN: main, **dict(sorted(self.challengers.items()))}

    @property
    def categories(self) -> list[str]:
        return [name for name, kind in self.types.items() if kind == "category"]

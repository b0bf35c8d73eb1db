"""The keys of a `recommend` pipeline."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from tailrace.core.inputs import Input
from tailrace.core.plugins import plugin_names
from tailrace.core.settings import Seconds, Section, suggest
from tailrace.kinds.recommend.experiment_routes import Goal
from tailrace.kinds.recommend.lever_settings import LEVER_KEYS, MAX_LIST_LENGTH, LeverSettings
from tailrace.kinds.recommend.traffic import BUCKETS
from tailrace.sdk.promotion import MAIN, ModelName, frozen_challenger

RECOMMENDERS = "tailrace.recommenders"
"""The group of entry points that `model` names one of."""
_ISGD_KEYS = ("factors", "iterations", "learning_rate", "regularization", "tune")
MODEL_KEYS = {
    "popular": (),
    "isgd": _ISGD_KEYS,
    "boosted-isgd": (*_ISGD_KEYS, "stages", "variant"),
    "blend": (*_ISGD_KEYS, "stages", "variant"),
}
"""The keys that only some models take. Left out, each has the model's own default."""


def _installed(model: str) -> str:
    if model not in (names := plugin_names(RECOMMENDERS)):
        raise ValueError(f"there is no recommender {model[:100]!r}; {suggest(model[:100], names)}")
    return model


def _list_installed(schema: dict[str, Any]) -> None:
    schema["enum"] = plugin_names(RECOMMENDERS)


def _topic_as_input(value: Any) -> Any:
    return {"topic": value} if isinstance(value, str) else value


class SearchRange(Section):
    """Where to search for one of ISGD's settings."""

    low: float = Field(ge=0, lt=1)
    high: float = Field(gt=0, le=1)
    log: bool = False
    """Whether the order of magnitude is what matters."""

    @model_validator(mode="after")
    def _ends_fit(self) -> Self:
        if not (self.low < self.high and (self.low > 0 or not self.log)):
            raise ValueError("expected `low` below `high`, and above 0 if `log` is set")
        return self


class Tune(Section):
    """The settings that a Nelder-Mead search adjusts while the model learns."""

    learning_rate: SearchRange | None = None
    regularization: SearchRange | None = None


def _switch_as_ranges(value: Any) -> Any:
    usual = {"low": 0.01, "high": 0.5, "log": True}
    if isinstance(value, bool):
        return {"learning_rate": usual, "regularization": usual} if value else None
    return value


class Drift(Section):
    """How large a change must be to raise an alert. Null turns that alert off."""

    hit_rate_fall: float | None = Field(0.3, gt=0, lt=1)
    """The share of its hit rate at 20 that the model must lose for `performance_drift`."""
    item_shift: float | None = Field(0.5, gt=0, lt=1)
    """How far the mix of items must move for `feature_drift`: 0 is not at all, 1 is to other items entirely."""


class Recipe(Section):
    """A recommender, and the keys that only some take."""

    model: Annotated[str, AfterValidator(_installed)] = Field("blend", json_schema_extra=_list_installed)
    """The recommender."""
    factors: int | None = Field(None, ge=1, le=1024)
    """The length of ISGD's vectors."""
    iterations: int | None = Field(None, ge=1, le=100)
    """ISGD's steps on each event."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """The size of ISGD's steps."""
    regularization: float | None = Field(None, ge=0, le=1)
    """How strongly ISGD pulls vectors towards zero."""
    stages: int | None = Field(None, ge=1, le=64)
    """How many ISGD models are boosted."""
    variant: Literal["b1", "b2", "h", "sampled"] | None = None
    """The way of boosting: the paper's OBoostB1, OBoostB2 or OBoostH. `blend` also takes `sampled`, its default."""
    tune: Annotated[Tune | None, BeforeValidator(_switch_as_ranges, json_schema_input_type=Tune | bool | None)] = None
    """`true` to tune `learning_rate` and `regularization` while learning, or a range for each one to tune."""

    @model_validator(mode="after")
    def _keys_fit_the_model(self) -> Self:
        for key in MODEL_KEYS["boosted-isgd"]:
            if getattr(self, key) is not None and key not in MODEL_KEYS.get(self.model, ()):
                takers = ", ".join(model for model, keys in MODEL_KEYS.items() if key in keys)
                raise ValueError(f"{key!r} has no effect on the model {self.model!r}; it is for {takers}")
        if self.variant == "sampled" and self.model != "blend":
            raise ValueError("the variant 'sampled' is for the model 'blend' alone")
        return self

    @property
    def recipe(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in Recipe.model_fields}


class Challenger(Recipe):
    """A recommender that learns beside the live one, or a system elsewhere to compare it with."""

    traffic: float = Field(0.0, ge=0, le=1)
    """The share of users that it serves, to the nearest thousandth."""
    outside: bool = False
    """Whether another system makes its lists. Only their impressions, clicks and conversions come here."""
    freeze_after: int | None = Field(None, ge=1)
    """It learns this many events and no more, and is reported as the baseline `frozen`."""

    @property
    def recipe(self) -> dict[str, Any]:
        return super().recipe | ({"freeze_after": self.freeze_after} if self.freeze_after else {})

    @model_validator(mode="after")
    def _can_serve(self) -> Self:
        if self.outside and self.recipe != Recipe().recipe:
            raise ValueError("an outside system makes its own lists, so it takes only `traffic`")
        if 0 < self.traffic < 1 / BUCKETS:
            raise ValueError(f"`traffic` is 0, or at least {1 / BUCKETS}")
        return self


def _name_as_challenger(value: Any) -> Any:
    return {"model": value} if isinstance(value, str) else value


class ExperimentSettings(Section):
    """What the events' actions mean to an experiment, and how it is judged."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    impressions: list[str] = Field(["impression"])
    """The actions that say that items were shown. They are never learned."""
    clicks: list[str] = Field(["click"])
    """The actions that are clicks. So is an event with a `list_id` and no action."""
    conversions: list[str] = Field(["purchase", "conversion"])
    """The actions that are conversions."""
    goal: Goal = "clicks"
    """What decides the winner: clicks for each item shown, or conversions for each user."""
    confidence: float = Field(0.95, ge=0.8, le=0.9999)
    """The chance that an interval holds the true value throughout."""

    @model_validator(mode="after")
    def _impressions_are_nothing_else(self) -> Self:
        for action in self.impressions:
            if action in self.clicks or action in self.conversions:
                raise ValueError(f"{action!r} is in `impressions`, so it cannot be a click or a conversion too")
        return self


class RecommendSettings(LeverSettings, Recipe):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    changeable: ClassVar[frozenset[str]] = (
        LEVER_KEYS
        | {"n", "publish", "visit_gap", "weights", "catalog", "drift"}
        | {"challengers", "warm_up", "auto_promote", "promotion_lead", "experiment"}
    )

    repeats: bool = False
    """Whether to recommend what the user already had."""
    n: int = Field(20, ge=1, le=MAX_LIST_LENGTH)
    """The length of a published list, and of an answer that asks for no other."""
    publish: bool | Literal["visits"] = True
    """Whether each event puts the user's new list on the predictions topic. With `visits`, the end of a visit does."""
    visit_gap: Seconds = Field(1800.0, gt=0.001, le=365 * 86_400)
    """A visit ends when its user has been idle for this long, by the events' times."""
    weights: dict[str, Annotated[float, Field(ge=-1000, le=1000)]] = Field(default_factory=dict)
    """How much each action counts. Others count 1. Weight 0 is not learned; less keeps the item from that user."""
    catalog: Annotated[Input | None, BeforeValidator(_topic_as_input, json_schema_input_type=Input | str | None)] = None
    """A topic of `item`, `available` and `tags`, in which a tombstone or a delete removes the item."""
    window: int = Field(10_000, ge=100, le=1_000_000)
    """The number of events that live metrics cover and alerts are judged over."""
    drift: Drift = Drift()
    """When to raise alerts."""
    half_life: float = Field(5000.0, ge=1)
    """The number of events after which an event counts half as much towards popularity."""
    max_users: int = Field(1_000_000, ge=1, le=1 << 30)
    """Past this many, the user whose last event is oldest is forgotten."""
    max_items: int = Field(200_000, ge=1, le=1 << 24)
    """Past this many, the item whose last event is oldest is forgotten, and likewise the oldest listing."""
    max_history: int = Field(2000, ge=1, le=100_000)
    """How many of each user's latest events are remembered."""
    seed: int = Field(0, ge=0, lt=1 << 32)
    """Seeds the starting vectors."""
    challengers: dict[
        ModelName, Annotated[Challenger, BeforeValidator(_name_as_challenger, json_schema_input_type=Challenger | str)]
    ] = Field(default_factory=dict, max_length=16)
    """Recommenders that learn beside the live one, by name."""
    warm_up: int = Field(10_000, ge=0)
    """How many events a challenger that joins a trained pipeline learns before it takes traffic."""
    auto_promote: bool = False
    """Promote a challenger once it has a significant lead."""
    promotion_lead: float = Field(0.02, ge=0, lt=1)
    """By what share that challenger's hit rate, or its rate in the experiment, must be above the live model's."""
    experiment: ExperimentSettings = ExperimentSettings()

    @field_validator("challengers")
    @classmethod
    def _fit_beside_main(cls, challengers: dict[str, Challenger]) -> dict[str, Challenger]:
        if MAIN in challengers:
            raise ValueError(f"the name {MAIN!r} is taken")
        if (total := round(sum(each.traffic for each in challengers.values()), 9)) > 1:
            raise ValueError(f"their `traffic` adds up to {total:g}, which is more than 1")
        frozen_challenger({name: each.freeze_after for name, each in challengers.items()})
        return dict(sorted(challengers.items()))

    @property
    def recipes(self) -> dict[str, Recipe]:
        return {MAIN: self, **{name: each for name, each in self.challengers.items() if not each.outside}}

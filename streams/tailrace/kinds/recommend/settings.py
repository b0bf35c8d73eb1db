"""The keys of a `recommend` pipeline."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from tailrace.core.inputs import Input
from tailrace.core.plugins import plugin_names
from tailrace.core.settings import Section, suggest
from tailrace.kinds.recommend.routes import MAX_LIST_LENGTH
from tailrace.sdk.model import KindSettings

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


class RecommendSettings(KindSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    changeable: ClassVar[frozenset[str]] = frozenset({"n", "publish", "weights", "catalog", "drift"})

    model: Annotated[str, AfterValidator(_installed)] = Field("blend", json_schema_extra=_list_installed)
    """The recommender."""
    repeats: bool = False
    """Whether to recommend what the user already had."""
    n: int = Field(20, ge=1, le=MAX_LIST_LENGTH)
    """The length of a published list, and of an answer that asks for no other."""
    publish: bool = True
    """Whether each event puts the user's new list on the predictions topic."""
    weights: dict[str, Annotated[float, Field(ge=0, le=1000)]] = Field(default_factory=dict)
    """How much each action counts. Others count 1; an action of weight 0 is not learned."""
    catalog: Annotated[Input | None, BeforeValidator(_topic_as_input, json_schema_input_type=Input | str | None)] = None
    """A topic of `item`, `available` and `tags`, in which a tombstone removes the item named by its key."""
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
    variant: Literal["b1", "b2", "h"] | None = None
    """The way of boosting: the paper's OBoostB1, OBoostB2 or OBoostH."""
    tune: Annotated[Tune | None, BeforeValidator(_switch_as_ranges, json_schema_input_type=Tune | bool | None)] = None
    """`true` to tune `learning_rate` and `regularization` while learning, or a range for each one to tune."""

    @model_validator(mode="after")
    def _keys_fit_the_model(self) -> Self:
        for key in MODEL_KEYS["boosted-isgd"]:
            if getattr(self, key) is not None and key not in MODEL_KEYS.get(self.model, ()):
                takers = ", ".join(model for model, keys in MODEL_KEYS.items() if key in keys)
                raise ValueError(f"{key!r} has no effect on the model {self.model!r}; it is for {takers}")
        return self

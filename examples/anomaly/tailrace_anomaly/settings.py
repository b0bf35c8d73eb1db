"""A pipeline's settings."""

from typing import Literal

from pydantic import Field, JsonValue

from tailrace.sdk import KindSettings


class AnomalySettings(KindSettings):
    changeable = frozenset({"quantile", "burst", "ignore"})

    detector: str = "HalfSpaceTrees"
    """A class in river.anomaly that needs no target."""
    params: dict[str, JsonValue] = Field(default_factory=dict)
    """The detector's arguments."""
    scaler: Literal["MinMaxScaler", "StandardScaler"] | None = "MinMaxScaler"
    """What comes before the detector."""
    ignore: list[str] = Field(default_factory=list)
    """Fields that are not measurements."""
    quantile: float = Field(0.99, gt=0, lt=1)
    """An event is anomalous if it scores above this quantile of the recent scores."""
    window: int = Field(2000, ge=1, le=100_000)
    """How many scores are recent."""
    warm_up: int = Field(500, ge=1)
    """No event is anomalous until this many are learned."""
    burst: int = Field(5, ge=1)
    """An alert takes this many anomalous events, each within `calm` events of the last."""
    calm: int = Field(10, ge=1)
    """A burst ends after this many ordinary events in a row."""
    max_features: int = Field(1000, ge=1)
    """An event that would bring more features than this is rejected."""

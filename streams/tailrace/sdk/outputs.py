"""What a model hands back: records to publish, and figures that add up across models."""

import math
from typing import Any, NamedTuple

import msgspec


class Prediction(msgspec.Struct, gc=False):
    """A record for the predictions topic. The runtime adds its own keys to `fields`, so make a new dict each time."""

    fields: dict[str, Any]
    key: str | None = None


class Alert(msgspec.Struct, gc=False):
    """A record for the alerts topic. `message` says in a sentence what moved, and by how much."""

    type: str
    """One of the kind's `alert_types`. It becomes a label in `/metrics`, so it never comes from an event."""
    subject: str
    message: str
    before: float | None = None
    after: float | None = None
    details: dict[str, Any] = {}


Output = Prediction | Alert


class Mean(NamedTuple):
    """An average kept as a sum and a weight, so that several models' figures can be pooled.

    >>> Mean(18.0, 2, root=True).pooled(Mean(9.0, 1, root=True)).value
    3.0
    """

    total: float
    weight: float
    root: bool = False
    """Report the square root, as for RMSE."""

    @property
    def value(self) -> float | None:
        if not self.weight:
            return None
        mean = self.total / self.weight
        return math.sqrt(max(mean, 0.0)) if self.root else mean

    def pooled(self, other: "Mean") -> "Mean":
        return Mean(self.total + other.total, self.weight + other.weight, self.root)

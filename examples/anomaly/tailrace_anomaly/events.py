"""What is learned, and what is answered."""

import msgspec
from pydantic import ConfigDict

from tailrace.sdk import Answer, Fields, InvalidEvent, Params, to_id, to_number, wrong_type
from tailrace_anomaly.settings import AnomalySettings

# Detectors square their features, which must not overflow.
_LARGEST = 1e30


class Reading(msgspec.Struct, array_like=True):
    features: dict[str, float]
    id: str | None = None


class ScoreParams(Params):
    """An event, as it would be sent to be learned."""

    model_config = ConfigDict(extra="allow")


class Scored(Answer):
    id: str | None
    score: float
    """Made before the event was learned. Higher is stranger."""
    threshold: float | None
    """It is null during the warm-up."""
    anomalous: bool


def parse_reading(fields: Fields, settings: AnomalySettings) -> Reading:
    """Every field but `id`, `time` and the ignored ones is a measurement. Null is a missing one."""
    skipped = {"id", "time", *settings.ignore}
    features = {
        name: _measure(value, name) for name, value in fields.items() if name not in skipped and value is not None
    }
    if not features:
        raise InvalidEvent(None, "the event has no measurements")
    return Reading(features, None if fields.get("id") is None else to_id(fields["id"], "id"))


def _measure(value: object, name: str) -> float:
    if abs(number := to_number(value, name)) > _LARGEST:
        raise wrong_type(value, name, f"a number within {_LARGEST:g} of 0")
    return number

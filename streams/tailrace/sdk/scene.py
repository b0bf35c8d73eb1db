"""What a kind brings to the demo."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tailrace.core.fields import Fields


@dataclass(frozen=True)
class Request:
    """A request to try. `path` follows `/v1/pipelines/{name}`; one with a `body` is a POST."""

    path: str
    body: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Scene:
    pipeline: str
    settings: Mapping[str, Any]
    """The pipeline's section of `tailrace.yaml`."""
    about: str
    """A sentence that says what the generated events are, and what changes in them."""
    events: Callable[[], Iterator[Fields]]
    """A seeded stream without end. No `time` in it lies in the future."""
    warm_up: int
    """How many events to send at once, after which every request has an answer."""
    per_second: int
    requests: Sequence[Request]

"""The contract between a kind and the runtime.

A `Kind` is the stateless half: settings, parsing and routes. The CLI and the HTTP server load it, so it must
import neither River nor numba. A `Model` is the stateful half, and lives only in replicas and `evaluate`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from tailrace.core.fields import Fields, Schema
from tailrace.core.inputs import Input
from tailrace.core.settings import Section
from tailrace.core.state import State
from tailrace.kinds.outputs import Mean, Output

EVENTS = "events"
"""The stream that a pipeline's `inputs`, `send` and `POST /events` feed."""
COMMANDS = "commands"
"""The stream that routes with no `answer` feed."""


class KindSettings(Section):
    """A kind's own keys in a pipeline's settings. They are journalled as JSON, so they hold no secret."""

    changeable: ClassVar[frozenset[str]] = frozenset()
    """Dotted keys that may change under a trained model, with all below them. The rest need a reset."""


class Params(BaseModel):
    """A route's arguments. Give each a bound, since a query holds up learning while it runs."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Answer(BaseModel):
    """A route's response, or a part of one."""

    model_config = ConfigDict(use_attribute_docstrings=True)


@dataclass(frozen=True)
class Route:
    """A route under `/v1/pipelines/{name}`, served by the model's method called `handler`.

    The handler takes one `params`, changes nothing, and may raise `NotFound` or `BadQuery`. The fields of
    `params` come from the `{placeholders}` of `path` if it has any, else from the query string (GET) or the
    JSON body (POST). A query's handler returns an `answer`. With `answer=None` the route is a command: its
    handler returns the `Fields` to write to the stream `COMMANDS`, which reach `learn_one` through `parse`.
    """

    method: Literal["GET", "POST", "DELETE"]
    path: str
    handler: str
    params: type[Params]
    answer: type[Answer] | None
    summary: str


SettingsT = TypeVar("SettingsT", bound=KindSettings)
EventT = TypeVar("EventT")


class Model(ABC, Generic[SettingsT, EventT]):
    """A function of the events it has learned, and of nothing else. Only one thread calls it."""

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @abstractmethod
    def learn_one(self, event: EventT, time: int, quiet: bool) -> Sequence[Output]:
        """Learn an event that happened at `time` (Unix milliseconds; it may be negative, or go backwards).

        With `quiet`, the outputs are thrown away and need not be made; the state must come out the same.
        Raising `InvalidEvent` promises that nothing changed. After any other exception the runtime restores
        the model. Either way the event becomes a dead letter.
        """

    def configure(self, settings: SettingsT) -> None:
        """Take new values for `changeable` settings. It happens at a journalled position."""
        self.settings = settings

    def finish(self) -> Sequence[Output]:
        """Close what is open, because the file that `evaluate` reads has ended."""
        return ()

    @abstractmethod
    def state(self) -> State:
        """Return everything learned. Arrays may be views: the state is written out before learning resumes."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Continue from `state`, whose arrays are ours to keep. The model is new, with that state's settings."""

    @abstractmethod
    def sizes(self) -> Mapping[str, int]:
        """Say how full each growing table is. Like those below it is cheap, and has a fixed set of keys."""

    def counts(self) -> Mapping[str, int]:
        """Count what has happened so far, such as evictions."""
        return {}

    def metrics(self) -> Mapping[str, Mean]:
        """Measure quality over the whole stream."""
        return {}

    def window_metrics(self) -> Mapping[str, Mean]:
        """Measure quality over recent events."""
        return {}

    def tuned(self) -> Mapping[str, float]:
        """Give the value now in use of each setting that the model tunes itself."""
        return {}


class Kind(ABC, Generic[SettingsT, EventT]):
    """Declares what a pipeline of this kind reads, learns and answers."""

    settings_type: ClassVar[type[KindSettings]]
    event_type: ClassVar[Any]
    """A `msgspec.Struct` or a tagged union of them. Journals store it, so it may only gain optional fields."""
    prediction_type: ClassVar[type[Answer]]
    """Describes `Prediction.fields`, for the published JSON Schema."""
    routes: ClassVar[Sequence[Route]]
    template: ClassVar[str]
    """This kind's keys as commented YAML, not indented, for `tailrace init`."""

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @abstractmethod
    def schemas(self) -> Mapping[str, Schema]:
        """Describe `EVENTS`, and each other stream that users can feed, such as labels."""

    def side_inputs(self) -> Mapping[str, Input]:
        """Name the topic of each stream other than `EVENTS` that has one."""
        return {}

    @abstractmethod
    def parse(self, fields: Fields, stream: str) -> EventT:
        """Validate an event or raise `InvalidEvent`. The runtime has taken `time` and the `by` field out."""

    def parse_tombstone(self, key: str, stream: str) -> EventT | None:
        """Return the event that deletes `key`, or None if tombstones mean nothing on this stream."""
        return None

    def opens(self, event: EventT) -> str | None:
        """Return an id by which later events refer to this one. Only pipelines with `by` ask."""
        return None

    def follows(self, event: EventT) -> str | None:
        """Return the id that this event refers to, so that it finds its model without a `by` field."""
        return None

    @abstractmethod
    def build(self) -> Model[SettingsT, EventT]:
        """Make an untrained model, importing its learners now. Raise `SettingsError` if none can be made."""


AnyKind = Kind[Any, Any]
AnyModel = Model[Any, Any]

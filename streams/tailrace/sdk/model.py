"""The stateful half of a kind. It lives only in replicas and `evaluate`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, ClassVar, Generic, TypeVar

from tailrace.core.settings import Section
from tailrace.core.state import State
from tailrace.sdk.outputs import Mean, Output


class KindSettings(Section):
    """A kind's own keys in a pipeline's settings. They are journalled as JSON, so they hold no secret."""

    changeable: ClassVar[frozenset[str]] = frozenset()
    """Dotted keys that may change under a trained model, with all below them. The rest need a reset."""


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
        the model. Either way the event becomes a dead letter. Outputs are encoded after their whole batch is learned,
        so they must share no list, dict or array that the model goes on to change.
        """

    def learn_batch(self, events: Sequence[EventT], times: Sequence[int], quiet: bool) -> Iterable[Sequence[Output]]:
        """Learn events in order, and yield each one's outputs, exactly as `learn_one` would. Override it for speed.

        Where a stream is cut into batches must change nothing. An exception is blamed on the first event whose outputs
        were not yielded, so a kernel stops before an event that it cannot take, and leaves that one to `learn_one`.
        The runtime then offers the rest again. Neither the events nor their parts may be changed.
        """
        return map(self.learn_one, events, times, repeat(quiet))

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


AnyModel = Model[Any, Any]

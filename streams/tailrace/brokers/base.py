"""What the runtime needs of a broker. Any call may raise `Unreachable`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from tailrace.core.errors import TailraceError, Unavailable
from tailrace.core.records import Message, Offsets, Partition, Record

TRIMMED_SEGMENT_SECONDS = 600
"""A trimmed record leaves Kafka's disks once a record that was written this much later has been trimmed too."""


class Unreachable(Unavailable):
    """The broker did not answer. Try again."""


class Refused(TailraceError):
    """The broker answered no, for instance to a password. Trying again will not help."""


class CommitFailed(Unavailable):
    """A commit failed, or nobody knows whether it did. The writer is of no more use."""


class OutOfRange(TailraceError):
    """A reader's position is no longer in the log. The reader is of no more use."""

    def __init__(self, partition: Partition) -> None:
        super().__init__(f"the position in {partition[0]} partition {partition[1]} is no longer in the log")
        self.partition = partition


@dataclass(frozen=True)
class TopicSpec:
    name: str
    partitions: int
    retention: float | None
    """In seconds. None keeps records until they are trimmed."""
    max_message_bytes: int
    trimmed: bool = False
    """Whether `trim` is used on it."""


@dataclass(frozen=True)
class Needs:
    """All that a node uses."""

    topics: Sequence[TopicSpec]
    inputs: Sequence[str]
    """The user's topics, which are only read."""
    groups: Sequence[str]
    """The nodes' group, and then those of `mirror`."""
    writers: Mapping[str, str]
    """How each writer's name begins, and a topic to try it on."""


@dataclass(frozen=True)
class TopicInfo:
    id: str
    """Differs when a topic is deleted and made again."""
    partitions: int


def partitions_of(topics: Mapping[str, TopicInfo]) -> list[Partition]:
    return [(name, number) for name, info in topics.items() for number in range(info.partitions)]


class Reader(ABC):
    """Reads committed records from fixed partitions. Offsets may have gaps."""

    positions: Offsets
    """The next offset of each partition. At a partition's end it has moved past any trailing gap."""

    @abstractmethod
    def poll(self, timeout: float) -> list[Record]:
        """Return what has arrived, in order within a partition, waiting only while there is nothing."""

    @abstractmethod
    def at_end(self, partition: Partition) -> bool:
        """Say whether `poll` has returned all that the partition held when it was last looked at."""

    @abstractmethod
    def pause(self, partition: Partition, paused: bool) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


Chore = Callable[[], bool]
"""Does a little work, and says whether there may be more. It raises nothing."""


class Writer(ABC):
    @abstractmethod
    def commit(self, messages: Sequence[Message], meanwhile: Chore | None = None) -> int:
        """Write all the messages durably, or none. Return the last one's offset, or raise `CommitFailed`.

        `meanwhile` may be called, again and again, in place of waiting for the broker.
        """

    @abstractmethod
    def close(self) -> None: ...


OnAssignment = Callable[[frozenset[Partition]], None]


class Broker(ABC):
    """Safe to share between threads. A reader or writer belongs to one thread at a time."""

    description: str
    lives_in_store = False

    @abstractmethod
    def create(self, specs: Sequence[TopicSpec]) -> None:
        """Create the topics that are missing, and add partitions to those that have too few."""

    @abstractmethod
    def faults(self, specs: Sequence[TopicSpec]) -> list[str]:
        """Say what is wrong with the settings of those of these topics that exist."""

    def bound_retention(self, specs: Sequence[TopicSpec]) -> list[str]:
        """See that existing topics let go of expired and trimmed records soon. Return warnings where they will not."""
        return []

    @abstractmethod
    def try_out(self, needs: Needs) -> list[str]:
        """Say what a node would fail at. This may create topics, but commits no record and disturbs no node."""

    @abstractmethod
    def describe(self, topics: Collection[str]) -> dict[str, TopicInfo]:
        """Leave out the topics that do not exist."""

    @abstractmethod
    def starts(self, partitions: Collection[Partition]) -> Offsets: ...

    @abstractmethod
    def ends(self, partitions: Collection[Partition], decided: bool = True) -> Offsets:
        """Return the offset before which every transaction is decided, or else the one after all that is written."""

    @abstractmethod
    def offsets_at(self, partitions: Collection[Partition], time: int) -> Offsets:
        """Return the first offset stamped `time` (Unix milliseconds) or later, or else the end."""

    @abstractmethod
    def trim(self, partition: Partition, before: int) -> None: ...

    @abstractmethod
    def reader(self, offsets: Offsets, with_headers: Collection[str] = ()) -> Reader:
        """Only records of the topics in `with_headers` need carry their headers."""

    @abstractmethod
    def writer(self, name: str) -> Writer:
        """Fence every earlier writer of this name: none of them commits after this returns."""

    @abstractmethod
    def post(self, message: Message) -> None:
        """Tell other nodes something, outside any transaction, and without a guarantee. On Kafka it does not wait."""

    @abstractmethod
    def mirror(self, group: str, offsets: Offsets) -> None:
        """Show a position to lag tools, without waiting and without a guarantee."""

    @abstractmethod
    def take_part(
        self, group: str, node: str, topics: Collection[str], on_change: OnAssignment, leave: Callable[[], bool]
    ) -> None:
        """Share the topics' partitions with the group's other nodes, blocking until `leave()` is true."""

    @abstractmethod
    def members(self, group: str) -> dict[str, frozenset[Partition]]:
        """Return the group's nodes, and what each holds."""

    @abstractmethod
    def close(self) -> None: ...

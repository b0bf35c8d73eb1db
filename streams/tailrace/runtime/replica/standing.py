"""What a replica is told to do, and how it stands."""

import time
from dataclasses import dataclass
from typing import Literal

import msgspec

from tailrace.runtime.engine.processor import Totals
from tailrace.runtime.engine.report import Report
from tailrace.runtime.replica.latency import Latency
from tailrace.runtime.storage.journal import EntryId, Journal
from tailrace.runtime.storage.progress import TopicProgress

Duty = Literal["lead", "keep", "follow", "idle"]
"""With `keep` a leader goes on until it is fenced, and any other replica follows."""
ShardRole = Literal["leader", "follower", "idle"]
ShardState = Literal["compiling", "restoring", "ready", "stalled", "halted", "idle"]

_SHORTEST_BAR_SECONDS, _LONGEST_BAR_SECONDS = 20, 600


class ShardStatus(msgspec.Struct):
    """Totals and progress are as committed."""

    shard: int
    role: ShardRole = "follower"
    state: ShardState = "restoring"
    problem: str | None = None
    entry_id: EntryId | None = None
    digest: str | None = None
    totals: Totals = msgspec.field(default_factory=Totals)
    progress: dict[str, TopicProgress] | None = None
    report: Report = msgspec.field(default_factory=Report)
    latency: Latency = msgspec.field(default_factory=Latency)
    fit: bool = False
    """Whether it could lead at once."""
    unbegun: bool = False
    """Whether it waits for a first leader."""
    busy_since: float | None = None
    """When it took up the events or the query that it has in hand."""

    @property
    def known(self) -> bool:
        """While a shard restores, its counters would seem to start again and then race."""
        return self.entry_id is not None and self.state != "restoring"


@dataclass
class Halted:
    reason: str
    generation: int
    assigned: bool
    follows: bool
    """Whether the journal can still be followed."""
    journal_end: int = -1
    next_look: float = 0.0

    def has_been_reset(self, journal: Journal) -> bool:
        if time.monotonic() < self.next_look:
            return False
        self.next_look = time.monotonic() + 1
        end = journal.end()
        last = None if end == self.journal_end else journal.tail(end).last
        self.journal_end = end
        return last is not None and last.entry_id.generation != self.generation


@dataclass
class Stuck:
    """Commits of the input after `progress` have failed."""

    progress: dict[str, TopicProgress]
    reason: str
    again: bool


@dataclass
class Barred:
    """Attempts to take the lead have failed. The longer they have, the longer others are left to lead."""

    since: float
    until: float = 0.0
    reason: str | None = None

    def again(self, reason: str | None) -> None:
        now = time.monotonic()
        self.until, self.reason = now + min(_SHORTEST_BAR_SECONDS + now - self.since, _LONGEST_BAR_SECONDS), reason

    def holds(self) -> bool:
        return time.monotonic() < self.until

"""One shard on one node: it follows the journal, and leads when it is told to."""

import contextlib
import logging
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from tailrace.brokers.base import Broker, Unreachable, Writer
from tailrace.core.errors import Halt, SettingsError, TailraceError, Unavailable
from tailrace.core.records import Message
from tailrace.core.times import format_time
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.engine.processor import LearnerFailed, Totals
from tailrace.runtime.engine.report import Report
from tailrace.runtime.envelopes import AlertRecord
from tailrace.runtime.replica.follower import Follower
from tailrace.runtime.replica.latency import Latency
from tailrace.runtime.replica.leader import Leader
from tailrace.runtime.replica.shard import Gate
from tailrace.runtime.replica.snapshots import Snapshots
from tailrace.runtime.storage.generations import require_same_settings
from tailrace.runtime.storage.journal import Entry, EntryId, Journal, Notice
from tailrace.runtime.storage.progress import TopicProgress, initial_progress, offsets_of
from tailrace.runtime.storage.store import Store
from tailrace.sdk.routes import Params, ask

log = logging.getLogger(__name__)

ShardRole = Literal["leader", "follower", "idle"]
ShardState = Literal["compiling", "restoring", "ready", "stalled", "halted", "idle"]

_STALLED_SECONDS = 60
_RESTORE_WINDOW_SECONDS = 600
_LONGEST_BACK_OFF = 2.0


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


@dataclass
class _Halted:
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


class Replica:
    """`run` has a thread to itself. The other public methods are for other threads."""

    def __init__(
        self, broker: Broker, settings: Settings, pipeline: Pipeline, number: int, node: str, follows: bool = True
    ) -> None:
        self._broker = broker
        self._settings = settings
        self._pipeline = pipeline
        self._number = number
        self._node = node
        self._follows = follows
        self._gate = Gate()
        store = Store(settings)
        self._follower = Follower(broker, store, pipeline, number, self._gate)
        self._journal = self._follower.journal
        self._snapshots = Snapshots(broker, store, settings, pipeline, number)
        self._latency = Latency()
        self._stopping = threading.Event()
        self._assigned = False
        self._writer: Writer | None = None
        self._leader: Leader | None = None
        self._problem: str | None = None
        self._halted: _Halted | None = None
        self._poisoned: dict[tuple[str, int, int], str] = {}
        self._restores: deque[float] = deque()
        self._last_well = time.monotonic()
        self._back_off = 0.0

    def assign(self, lead: bool) -> None:
        self._assigned = lead

    def stop(self) -> None:
        self._stopping.set()

    def query(self, handler: str, params: Params, by: str | None) -> Any:
        with self._gate.for_query():
            shard = self._follower.shard
            if shard is not None and self._follower.caught_up:
                return ask(shard.models.select(by), handler, params)
        status = self.status()
        why = status.problem or ("Another node leads it." if status.state == "idle" else "Try again shortly.")
        raise Unavailable(f"{self._pipeline.name} is {status.state} on this node. {why}")

    def status(self) -> ShardStatus:
        shard, leader, halted = self._follower.shard, self._leader, self._halted
        status = ShardStatus(self._number, "leader" if leader else "follower", latency=self._latency)
        status.problem = self._problem or (leader.problem or self._snapshots.failure if leader else None)
        if halted is not None:
            status.state, status.problem = "halted", halted.reason
        elif not (self._follows or self._assigned):
            status.role = status.state = "idle"
        elif self._follower.caught_up:
            status.state = "stalled" if time.monotonic() - self._last_well > _STALLED_SECONDS else "ready"
        if shard is not None:
            status.entry_id, status.digest, status.report = shard.entry_id, shard.digest, shard.report or Report()
            status.totals, status.progress = shard.totals, shard.progress
        return status

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                if self._turn():
                    self._last_well, self._problem = time.monotonic(), None
            except LearnerFailed as failure:
                self._set_aside(failure)
            except (Halt, SettingsError) as error:
                self._halt(str(error))
            except TailraceError as error:
                self._retry_later(error)
        self._save()
        self._step_down()
        self._follower.pause()

    def _turn(self) -> bool:
        if self._leader is not None and self._assigned:
            well = self._leader.turn()
            self._back_off = 0.0
            if self._leader.problem:
                self._stopping.wait(1)
            return well
        if self._leader is not None:
            log.info("Handing over the lead")
            self._step_down()
        if self._halted is not None:
            return self._wait_halted(self._halted)
        if self._assigned:
            return self._take_lead()
        if self._follows:
            return self._follow()
        self._follower.discard()
        self._stopping.wait(0.05)
        return True

    def _follow(self) -> bool:
        try:
            well = self._follower.advance(0.05)
        except (Halt, SettingsError):
            self._follower.discard()
            raise
        if self._follower.shard is not None and self._follower.caught_up:
            self._follower.shard.refresh_report(self._gate)
        return well

    def _take_lead(self) -> bool:
        """Fence, commit a notice, and replay up to it: all that earlier leaders committed lies before it."""
        pipeline, journal = self._pipeline, self._journal
        writer = self._writer = self._broker.writer(pipeline.shard_name(self._number))
        epoch = writer.commit([journal.notice(Notice(self._node))])
        replayed = self._replay_to(epoch)
        if replayed and self._follower.shard is None:
            # Settings that make no model must not be journalled, or mending them needs a reset.
            pipeline.require_model()
            first = Entry(initial_progress(self._broker, pipeline.starts), Totals(), settings=pipeline.model_settings)
            replayed = self._replay_to(writer.commit(journal.chunks(EntryId(1, epoch, 0), first)))
        shard = self._follower.shard
        if shard is None or not replayed:
            self._step_down()
            return False
        self._follower.pause()
        self._follower.caught_up = True
        require_same_settings(pipeline, shard.models.settings)
        leader = self._leader = Leader(
            self._broker, self._settings, pipeline, journal, writer, shard, self._gate, self._snapshots, self._latency
        )
        read = offsets_of(shard.progress)
        self._poisoned = {key: why for key, why in self._poisoned.items() if key[2] >= read.get(key[:2], 0)}
        leader.processor.poisoned = self._poisoned
        leader.begin(epoch)
        log.info("Leading, with %s events learned so far", f"{shard.totals.counts.get('events', 0):,}")
        return True

    def _replay_to(self, offset: int) -> bool:
        while not self._follower.reached(offset + 1):
            if not self._assigned or self._stopping.is_set():
                return False
            if self._follow():
                self._last_well = time.monotonic()
        return True

    def _step_down(self) -> None:
        leader, writer = self._leader, self._writer
        self._leader = self._writer = None
        if leader is not None:
            if leader.uncommitted:
                self._follower.doubt()
            leader.close()
        if writer is not None:
            writer.close()

    def _save(self) -> None:
        shard, leader = self._follower.shard, self._leader
        if leader is not None and shard is not None and not leader.uncommitted:
            # The next leader may have fenced us already. The snapshot is good all the same.
            with contextlib.suppress(TailraceError):
                leader.snapshot()

    def _set_aside(self, failure: LearnerFailed) -> None:
        log.error("Restoring, to set %s aside: %s", failure.key, failure, exc_info=failure.__cause__)
        self._follower.discard()
        self._poisoned[failure.key] = str(failure)
        self._restores.append(now := time.monotonic())
        while self._restores[0] < now - _RESTORE_WINDOW_SECONDS:
            self._restores.popleft()
        if len(self._restores) > self._pipeline.common.halt.restores:
            self._halt(
                f"The learner failed on {len(self._restores)} events in ten minutes (halt.restores). Last, {failure}. "
                "Correct the cause, or leave such events out with `where`, and restart."
            )
        self._step_down()

    def _retry_later(self, error: TailraceError) -> None:
        self._step_down()
        self._follower.pause()
        # The node says once that the broker is away, for all its replicas.
        if not isinstance(error, Unreachable) and str(error) != self._problem:
            log.warning("%s; trying again", str(error).rstrip("."))
        self._problem = str(error)
        self._back_off = min(max(2 * self._back_off, 0.25), _LONGEST_BACK_OFF)
        self._stopping.wait(self._back_off)

    def _halt(self, reason: str) -> None:
        log.error("Halted. %s", reason)
        self._save()
        if self._writer is not None:
            with contextlib.suppress(TailraceError):
                self._writer.commit([self._halted_alert(reason), self._journal.notice(Notice(self._node, reason))])
        self._halted = _Halted(reason, self._follower.generation, self._assigned, self._follower.caught_up)
        self._step_down()
        self._follower.pause()

    def _halted_alert(self, reason: str) -> Message:
        name, now = self._pipeline.name, time.time_ns() // 1_000_000
        alert = AlertRecord(
            f"{name}:halted:{self._number}:{now}", name, "halted", name, reason, None, None, format_time(now), None, {}
        )
        return Message(self._pipeline.alerts_topic, msgspec.json.encode(alert), name.encode(), partition=0)

    def _wait_halted(self, halted: _Halted) -> bool:
        """Go on answering queries if the state allows, until a reset or a change of leader gives cause to retry."""
        if halted.follows:
            self._follow()
        else:
            self._stopping.wait(0.05)
        if self._assigned != halted.assigned or halted.has_been_reset(self._journal):
            self._halted = None
            self._poisoned.clear()
            self._restores.clear()
        return True

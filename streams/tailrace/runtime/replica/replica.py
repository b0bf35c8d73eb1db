"""One shard on one node: it follows the journal, and leads when it is told to."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Iterator

import msgspec

from tailrace.brokers.base import Broker, CommitFailed, Unreachable, Writer
from tailrace.core.errors import Halt, SettingsError, TailraceError, Unavailable
from tailrace.core.records import Message
from tailrace.core.times import format_time
from tailrace.runtime.config.pipeline import ModelSettings, Pipeline
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.engine.models import Models
from tailrace.runtime.engine.processor import EventKey, LearnerFailed, Totals
from tailrace.runtime.engine.report import Report
from tailrace.runtime.envelopes import AlertRecord
from tailrace.runtime.replica.follower import Follower
from tailrace.runtime.replica.latency import Latency
from tailrace.runtime.replica.leader import Leader
from tailrace.runtime.replica.lookout import Lookout
from tailrace.runtime.replica.shard import Gate
from tailrace.runtime.replica.snapshots import Snapshots
from tailrace.runtime.replica.standing import Barred, Duty, Halted, ShardStatus, Stuck
from tailrace.runtime.storage.generations import require_same_settings
from tailrace.runtime.storage.journal import Entry, EntryId, Notice
from tailrace.runtime.storage.progress import initial_progress, offsets_of
from tailrace.runtime.storage.store import Store

log = logging.getLogger(__name__)

_STALLED_SECONDS = 60
RESTORE_WINDOW_SECONDS = 600
_LONGEST_BACK_OFF = 2.0


class Replica:
    """`run` has a thread to itself. The other public methods are for other threads."""

    def __init__(
        self,
        broker: Broker,
        settings: Settings,
        pipeline: Pipeline,
        number: int,
        node: str,
        lookout: Lookout | None = None,
    ) -> None:
        self._broker = broker
        self._settings = settings
        self._pipeline = pipeline
        self._number = number
        self._node = node
        self._lookout = lookout or Lookout()
        self._gate = Gate()
        store = Store(settings)
        self._follower = Follower(broker, store, pipeline, number, self._gate)
        self._journal = self._follower.journal
        self._snapshots = Snapshots(broker, store, settings, pipeline, number)
        self._latency = Latency()
        self._stopping = threading.Event()
        self._duty: Duty = "follow"
        self._writer: Writer | None = None
        self._leader: Leader | None = None
        self._problem: str | None = None
        self._halted: Halted | None = None
        self._poisoned: dict[EventKey, str] = {}
        self._stuck: Stuck | None = None
        self._barred: Barred | None = None
        self._compared: tuple[ModelSettings, bool] | None = None
        self._restores: deque[float] = deque()
        self._last_well = time.monotonic()
        self._back_off = 0.0

    def assign(self, duty: Duty) -> None:
        self._duty = duty

    @property
    def _assigned(self) -> bool:
        return self._duty == "lead"

    def stop(self) -> bool:
        """Return whether it has anything to save."""
        self._stopping.set()
        return self._writer is not None

    @contextlib.contextmanager
    def models(self) -> Iterator[Models]:
        """Hold the models still, for a query."""
        with self._gate.for_query():
            shard = self._follower.shard
            if shard is not None and self._follower.caught_up:
                yield shard.models
                return
        status = self.status()
        why = status.problem or ("Another node leads it." if status.state == "idle" else "Try again shortly.")
        raise Unavailable(f"{self._pipeline.name} is {status.state} on this node. {why}")

    def status(self) -> ShardStatus:
        shard, leader, halted, stuck = self._follower.shard, self._leader, self._halted, self._stuck
        barred = self._barred if self._barred and self._barred.holds() else None
        status = ShardStatus(self._number, "leader" if leader else "follower", latency=self._latency)
        status.problem = self._problem or (leader.problem or self._snapshots.failure if leader else None)
        status.unbegun, status.busy_since = self._follower.finds_nothing, self._gate.since or self._lookout.since
        if halted is not None:
            status.state, status.problem = "halted", halted.reason
        elif self._duty == "idle" and leader is None:
            status.role = status.state = "idle"
        elif stuck is not None and stuck.again:
            status.state, status.problem = "stalled", stuck.reason
        elif barred is not None and barred.reason:
            status.state, status.problem = "stalled", barred.reason
        elif self._follower.caught_up:
            status.state = "stalled" if time.monotonic() - self._last_well > _STALLED_SECONDS else "ready"
        if shard is not None:
            status.entry_id, status.digest, status.report = shard.entry_id, shard.digest, shard.report or Report()
            status.totals, status.progress = shard.totals, shard.progress
            # Another node would halt for the same input, and wait for the same schema registry.
            able = status.state in ("ready", "halted") or bool(leader and leader.problem)
            status.fit = able and not barred and self._follower.caught_up and self._suits(shard.models.settings)
        return status

    def _suits(self, stored: ModelSettings) -> bool:
        if self._compared is None or self._compared[0] is not stored:
            self._compared = (stored, not self._pipeline.model_settings.conflicts(stored))
        return self._compared[1]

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
            if self._stuck and self._has_moved_on(self._stuck):
                self._stuck = None
        self._save()
        self._step_down()
        self._follower.pause()

    def _has_moved_on(self, stuck: Stuck) -> bool:
        shard = self._follower.shard
        return self._duty == "idle" or (
            shard is not None and self._follower.caught_up and shard.progress != stuck.progress
        )

    def _turn(self) -> bool:
        if self._leader is not None and self._duty in ("lead", "keep"):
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
        if self._duty != "idle":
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
            self._follower.shard.tidy(self._gate)
        return well

    def _take_lead(self) -> bool:
        """Fence, commit a notice, and replay up to it: all that earlier leaders committed lies before it."""
        pipeline, journal = self._pipeline, self._journal
        pipeline.require_enricher()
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
            self._broker,
            self._settings,
            pipeline,
            journal,
            writer,
            shard,
            self._gate,
            self._snapshots,
            self._latency,
            self._lookout,
        )
        read = offsets_of(shard.progress)
        self._poisoned = {key: why for key, why in self._poisoned.items() if key[2] >= read.get(key[:2], 0)}
        suspicions = self._lookout.suspicions
        leader.processor.poisoned, leader.processor.fatal = self._poisoned, suspicions.fatal
        leader.begin(epoch)
        if suspicions.lately > pipeline.common.halt.restores:
            failures, suspicions.lately = suspicions.lately, 0
            raise Halt(_too_many(failures, [*suspicions.fatal.values()][-1]))
        self._barred = None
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
                leader.save()

    def _set_aside(self, failure: LearnerFailed) -> None:
        log.error("Restoring, to set %s aside: %s", failure.key, failure, exc_info=failure.__cause__)
        self._follower.discard()
        self._poisoned[failure.key] = str(failure)
        self._restores.append(now := time.monotonic())
        while self._restores[0] < now - RESTORE_WINDOW_SECONDS:
            self._restores.popleft()
        if len(self._restores) > self._pipeline.common.halt.restores:
            self._halt(_too_many(len(self._restores), str(failure)))
        self._step_down()

    def _retry_later(self, error: TailraceError) -> None:
        known = (self._problem, self._stuck and self._stuck.reason)
        self._note_failure(error)
        self._step_down()
        self._follower.pause()
        # The node says once that the broker is away, for all its replicas.
        if not isinstance(error, Unreachable) and str(error) not in known:
            log.warning("%s; trying again", str(error).rstrip("."))
        self._problem = str(error)
        self._back_off = min(max(2 * self._back_off, 0.25), _LONGEST_BACK_OFF)
        self._stopping.wait(self._back_off)

    def _note_failure(self, error: TailraceError) -> None:
        """One failure may be chance. With a second, another node had better lead."""
        shard, leader = self._follower.shard, self._leader
        if leader is not None:
            if isinstance(error, CommitFailed) and shard is not None and leader.committing_input:
                self._stuck = Stuck(shard.progress, str(error), again=self._stuck is not None)
        elif self._assigned:
            if self._barred is not None:
                self._barred.again(None if isinstance(error, Unreachable) else str(error))
            self._barred = self._barred or Barred(time.monotonic())

    def _halt(self, reason: str) -> None:
        log.error("Halted. %s", reason)
        self._save()
        if self._writer is not None:
            with contextlib.suppress(TailraceError):
                alert = halted_alert(self._pipeline, self._number, reason)
                self._writer.commit([alert, self._journal.notice(Notice(self._node, reason))])
        self._halted = Halted(reason, self._follower.generation, self._assigned, self._follower.caught_up)
        self._step_down()
        self._follower.pause()

    def _wait_halted(self, halted: Halted) -> bool:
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


def halted_alert(pipeline: Pipeline, shard: int, reason: str) -> Message:
    name, now = pipeline.name, time.time_ns() // 1_000_000
    alert = AlertRecord(
        f"{name}:halted:{shard}:{now}", name, "halted", name, reason, None, None, format_time(now), None, {}
    )
    return Message(pipeline.alerts_topic, msgspec.json.encode(alert), name.encode(), partition=0)


def _too_many(failures: int, last: str) -> str:
    return (
        f"The learner failed on {failures} events in ten minutes (halt.restores). Last, {last}. "
        "Correct the cause, or leave such events out with `where`, and restart."
    )

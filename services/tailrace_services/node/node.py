"""A node's parts, from start-up to shut-down."""

import asyncio
import concurrent.futures
import contextlib
import logging
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import NamedTuple

from tailrace.brokers.base import TopicSpec, Unreachable
from tailrace.core.errors import TailraceError, Unavailable
from tailrace.core.records import Partition
from tailrace.runtime.config.pipeline import Pipeline, alerts_topic, dead_letters_topic
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.replica.standing import ShardStatus
from tailrace.runtime.storage.generations import bind_journals, require_own_journal
from tailrace.runtime.storage.progress import Lag, OpenTransactions, lag
from tailrace.runtime.storage.store import Store
from tailrace.runtime.topics import history_topic, open_broker, prepare_topics, topic_specs
from tailrace_services.feeds.alerts import Alerts
from tailrace_services.feeds.dead_letters import DeadLetters, Standing
from tailrace_services.feeds.history import Timelines
from tailrace_services.feeds.jobs import Jobs
from tailrace_services.logs import redact
from tailrace_services.node import startup
from tailrace_services.node.crew import Crew
from tailrace_services.node.duties import NodeRole
from tailrace_services.node.halts import report_halts
from tailrace_services.node.inbox import Inbox
from tailrace_services.node.sampler import Sampler
from tailrace_services.notify.courier import couriers_of
from tailrace_services.status import PipelineStatus, summarise

log = logging.getLogger(__name__)

_WATCH_SECONDS = 2
_STORE_WATCH_SECONDS = 10
_SHARING_WATCH_SECONDS = 300
_SETTLE_WATCH_SECONDS = 0.1
_LAG_SECONDS = 1
_REFUSAL_SECONDS = 10


class SnapshotInfo(NamedTuple):
    written: float
    size: int


class Node:
    def __init__(self, settings: Settings, name: str, role: NodeRole, url: str) -> None:
        self.settings = settings
        self.secrets = settings.secrets()
        self.broker = broker = open_broker(settings)
        self.store = Store(settings)
        self.broker_up = False
        self.started = False
        self.stopping = threading.Event()
        prefix = settings.node.prefix
        self.inbox = Inbox(broker, f"{prefix}.http.{name}", max(4 * settings.node.limits.request_bytes, 1 << 20))
        self.alerts = Alerts(broker, alerts_topic(prefix))
        self.dead_letters = DeadLetters(broker, dead_letters_topic(prefix))
        self.jobs = Jobs(broker, prefix)
        self.history = Timelines(broker, history_topic(prefix), settings.pipelines)
        self.couriers = couriers_of(settings, self.store, self.alerts)
        self.snapshots: dict[tuple[str, int], SnapshotInfo] = {}
        self.crew = Crew(broker, settings, name, role, url)
        self._name = name
        self._role = role
        self._complaints: dict[str, str] = {}
        self._turned_away = 0.0
        self._transactions = {name: OpenTransactions() for name in settings.pipelines}

    async def run(self) -> None:
        """Return after `stop`, once every replica has saved. Raise what keeps the node from starting."""
        await _in_background(self._prepare)
        if self.stopping.is_set():
            return
        self.started = True
        watches = [self.alerts.run, self.dead_letters.run, self.jobs.run, self.history.run]
        watches += [self._watch_broker, self._watch_store, self._watch_sharing]
        for watch in watches + [self.crew.peers.run] * (self.settings.node.kafka is not None):
            threading.Thread(target=watch, args=(self.stopping,), daemon=True).start()
        leaving = None if self._role == "serve" else _in_background(self._take_part)
        chores = [asyncio.create_task(each) for each in self._chores()]
        await self.crew.run()
        for chore in chores:
            chore.cancel()
        with contextlib.suppress(TimeoutError, TailraceError):
            async with asyncio.timeout(5):
                if leaving is not None:
                    await leaving
                await _in_background(lambda: self.store.withdraw(self._name))
        if any(each.cut_short for each in self.crew.all):
            raise TailraceError("Not every replica stopped by itself. The next start replays the journal.")

    def _chores(self) -> Iterator[Coroutine[None, None, None]]:
        yield from (courier.run(self._notifies) for courier in self.couriers)
        for pipeline in self.settings.pipelines.values():
            yield Sampler(self.broker, self.history, pipeline).run(self.crew, self._lag)
            for shard in range(pipeline.common.shards):
                yield report_halts(self.broker, self.crew, self.inbox, pipeline, shard)

    def _notifies(self) -> bool:
        """The group gives each journal partition to one node. Whoever has this one delivers the webhooks."""
        return (self.settings.pipelines[min(self.settings.pipelines)].journal_topic, 0) in self.crew.assigned

    def require_broker(self) -> None:
        if not self.broker_up or self.stopping.is_set():
            raise Unavailable("Nothing was written: the node cannot reach its broker, or is starting or stopping.")

    def stop(self) -> None:
        self.stopping.set()
        self.crew.stop()

    def kill(self) -> None:
        for supervisor in self.crew.all:
            supervisor.kill()

    def _prepare(self) -> None:
        settings = self.settings
        while not self.stopping.is_set():
            try:
                for pipeline in settings.pipelines.values():
                    require_own_journal(self.broker, self.store, pipeline)
                    startup.check_stored_settings(self.broker, self.store, pipeline)
                prepare_topics(self.broker, settings, settings.pipelines.values())
                self.store.announce(self._name)
                startup.require_shared_store(self.broker, self.store, settings)
                bind_journals(self.broker, self.store, settings.pipelines.values())
                for courier in self.couriers:
                    courier.enrol(self.broker)
                if settings.node.kafka is None and (others := self.broker.members(settings.group)):
                    log.warning("%s already leads on the embedded broker; this node follows it", min(others))
            except Unavailable as error:
                self._complain("broker" if isinstance(error, Unreachable) else "store", f"{error}. Retrying.")
                self.stopping.wait(1)
            else:
                self._complaints.clear()
                self.broker_up = True
                log.info("Using %s, with snapshots in %s", self.broker.description, self.store.location)
                return

    def _complain(self, about: str, message: str) -> None:
        """Log a lasting trouble once."""
        if about not in self._complaints:
            log.error("%s", message)
        self._complaints[about] = message

    def _take_part(self) -> None:
        topics = [pipeline.journal_topic for pipeline in self.settings.pipelines.values()]
        while not self.stopping.is_set():
            try:
                self._wait_until_settled()
                self.broker.take_part(self.settings.group, self._name, topics, self._assign, self.stopping.is_set)
            except TailraceError as error:
                self._complain("group", f"Left the group {self.settings.group}. {error}. Retrying.")
                self._turned_away = time.monotonic()
                self.stopping.wait(_WATCH_SECONDS)

    def _wait_until_settled(self) -> None:
        """Joining would take shards from nodes that can lead them now. Those of release 0.1.0 do not stand in."""
        next_census = 0.0
        while not all(each.settled for each in self.crew.all) and not self.stopping.is_set():
            if time.monotonic() >= next_census:
                if not self.crew.peers.others() and not self.broker.members(self.settings.group).keys() - {self._name}:
                    return
                next_census = time.monotonic() + _WATCH_SECONDS
            self.stopping.wait(_SETTLE_WATCH_SECONDS)

    @property
    def trouble(self) -> str | None:
        """What keeps the whole node from its work, if anything does."""
        turned_away = time.monotonic() < self._turned_away + _REFUSAL_SECONDS
        return (
            self._complaints.get("broker")
            or self._complaints.get("topics")
            or (self._complaints.get("group") if turned_away else None)
        )

    def _assign(self, held: frozenset[Partition]) -> None:
        self.crew.assigned = held

    def _watch_broker(self, stopping: threading.Event) -> None:
        pipelines = self.settings.pipelines.values()
        # Made again, these would hide that records were lost. Their pipelines say so instead.
        read = {topic for each in pipelines for topic in (each.journal_topic, each.input_topic)}
        written = {spec.name: spec for spec in topic_specs(self.settings, pipelines) if spec.name not in read}
        while not stopping.wait(_WATCH_SECONDS):
            try:
                found = self.broker.describe(written)
            except TailraceError as error:
                self.broker_up = False
                self._complain("broker", f"{error}. Retrying.")
            else:
                self.broker_up = True
                if self._complaints.pop("broker", None):
                    log.info("Reached %s again", self.broker.description)
                self._make_again([spec for name, spec in written.items() if name not in found])

    def _make_again(self, deleted: list[TopicSpec]) -> None:
        names = ", ".join(spec.name for spec in deleted)
        try:
            if deleted:
                self.broker.create(deleted)
                log.warning("Made %s again after a deletion. What was there before is gone.", names)
        except TailraceError as error:
            self._complain("topics", f"{names} must be made again after a deletion. {error}")
        else:
            self._complaints.pop("topics", None)

    def _watch_store(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            with contextlib.suppress(TailraceError):
                self.snapshots = {
                    (name, shard): SnapshotInfo(self.store.header(name, newest).written, self.store.size(name, newest))
                    for name, supervisors in self.crew.supervisors.items()
                    for shard in range(len(supervisors))
                    for newest in self.store.snapshots(name, shard)[:1]
                }
            stopping.wait(_STORE_WATCH_SECONDS)

    def _watch_sharing(self, stopping: threading.Event) -> None:
        """Nodes that start at the same moment do not see each other at start-up, and a store can be wiped."""
        pause = _STORE_WATCH_SECONDS
        while not stopping.wait(pause):
            with contextlib.suppress(TailraceError):
                self.store.announce(self._name)
                bind_journals(self.broker, self.store, self.settings.pipelines.values())
                if others := startup.strangers(self.broker, self.store, self.settings):
                    self._complain("sharing", startup.unshared_store(self.store, others))
                pause = _SHARING_WATCH_SECONDS

    async def status(self, pipeline: Pipeline, shards: list[ShardStatus] | None = None) -> PipelineStatus:
        shards = shards or await self.crew.statuses(pipeline)
        behind, letters = await asyncio.gather(self._lag(pipeline, shards), self._open_dead_letters(pipeline, shards))
        status = summarise(pipeline, shards, behind.offsets if behind else None)
        status.open_dead_letters = letters
        held = self._transactions[pipeline.name].problem(behind) if behind else None
        problem = status.problem or held or self.trouble or (None if self.started else "Starting.")
        status.problem = problem and redact(problem, self.secrets)
        return status

    async def _open_dead_letters(self, pipeline: Pipeline, shards: list[ShardStatus]) -> int | None:
        if (standing := Standing.of(pipeline.name, shards)) is None or not self.dead_letters.loaded.is_set():
            return None
        if (count := self.dead_letters.counted(standing)) is None and self.broker_up:
            with contextlib.suppress(TimeoutError, TailraceError):
                async with asyncio.timeout(_LAG_SECONDS):
                    return await asyncio.to_thread(self.dead_letters.count_open, standing)
        return count

    async def _lag(self, pipeline: Pipeline, shards: list[ShardStatus]) -> Lag | None:
        known = {shard.shard: shard.progress for shard in shards if shard.progress is not None}
        if known and self.broker_up:
            with contextlib.suppress(TimeoutError, TailraceError):
                async with asyncio.timeout(_LAG_SECONDS):
                    return await asyncio.to_thread(lag, self.broker, pipeline, known)
        return None


def _in_background(work: Callable[[], None]) -> asyncio.Future[None]:
    """Run blocking work on a thread that does not keep the process from exiting."""
    outcome: concurrent.futures.Future[None] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            work()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)

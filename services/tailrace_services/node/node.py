"""A node's parts, from start-up to shut-down."""

import asyncio
import concurrent.futures
import contextlib
import logging
import threading
import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from tailrace.brokers.base import Unreachable
from tailrace.core.errors import TailraceError, Unavailable
from tailrace.core.records import Partition
from tailrace.jobs.announcements import JobRun
from tailrace.runtime.config.pipeline import Pipeline, alerts_topic, dead_letters_topic
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.replica.replica import ShardStatus
from tailrace.runtime.storage.progress import lag
from tailrace.runtime.storage.store import Store
from tailrace.runtime.topics import jobs_topic, open_broker, prepare_topics
from tailrace.sdk.routes import Params
from tailrace_services.logs import redact
from tailrace_services.node import startup
from tailrace_services.node.feed import Feed
from tailrace_services.node.inbox import Inbox
from tailrace_services.node.records import decode_alert, decode_dead_letter
from tailrace_services.node.supervisor import Supervisor
from tailrace_services.node.wire import Begin, Query
from tailrace_services.status import PipelineStatus, summarise

log = logging.getLogger(__name__)

NodeRole = Literal["all", "learn", "serve"]

_WATCH_SECONDS = 2
_STORE_WATCH_SECONDS = 10
_SHARING_WATCH_SECONDS = 300
_WARM_WATCH_SECONDS = 0.25
_LAG_SECONDS = 1
_REFUSAL_SECONDS = 10


class SnapshotInfo(NamedTuple):
    written: float
    size: int


class Node:
    def __init__(self, settings: Settings, name: str, role: NodeRole) -> None:
        self.settings = settings
        self.secrets = settings.secrets()
        self.broker = broker = open_broker(settings)
        self.store = Store(settings)
        self.broker_up = False
        self.started = False
        self.stopping = threading.Event()
        prefix = settings.node.prefix
        self.inbox = Inbox(broker, f"{prefix}.http.{name}", max(4 * settings.node.limits.request_bytes, 1 << 20))
        self.alerts = Feed(broker, alerts_topic(prefix), decode_alert, 5000)
        self.dead_letters = Feed(broker, dead_letters_topic(prefix), decode_dead_letter, 1000)
        self.jobs = Feed(broker, jobs_topic(prefix), lambda run: JobRun.model_validate_json(run.value or b""), 1000)
        self.snapshots: dict[tuple[str, int], SnapshotInfo] = {}
        self.supervisors = {
            pipeline.name: [
                Supervisor(Begin(settings, pipeline.name, shard, name, role != "learn"))
                for shard in range(pipeline.common.shards)
            ]
            for pipeline in settings.pipelines.values()
        }
        self._name = name
        self._role = role
        self._complaints: dict[str, str] = {}
        self._turned_away = 0.0

    async def run(self) -> None:
        """Return after `stop`, once every replica has saved. Raise what keeps the node from starting."""
        loop = asyncio.get_running_loop()
        await _in_background(self._prepare)
        if self.stopping.is_set():
            return
        self.started = True
        for watch in (
            self.alerts.run,
            self.dead_letters.run,
            self.jobs.run,
            self._watch_broker,
            self._watch_store,
            self._watch_sharing,
        ):
            threading.Thread(target=watch, args=(self.stopping,), daemon=True).start()
        leaving = None
        if self._role != "serve":
            leaving = _in_background(
                lambda: self._take_part(lambda held: loop.call_soon_threadsafe(self._assign, held))
            )
        await asyncio.gather(*(each.run() for each in self._all_supervisors()))
        with contextlib.suppress(TimeoutError, TailraceError):
            async with asyncio.timeout(5):
                if leaving is not None:
                    await leaving
                await _in_background(lambda: self.store.withdraw(self._name))

    def stop(self) -> None:
        self.stopping.set()
        for supervisor in self._all_supervisors():
            supervisor.stop()

    def kill(self) -> None:
        for supervisor in self._all_supervisors():
            supervisor.kill()

    def _all_supervisors(self) -> list[Supervisor]:
        return [supervisor for shards in self.supervisors.values() for supervisor in shards]

    def _prepare(self) -> None:
        settings = self.settings
        while not self.stopping.is_set():
            try:
                for pipeline in settings.pipelines.values():
                    startup.check_stored_settings(self.broker, self.store, pipeline)
                prepare_topics(self.broker, settings, settings.pipelines.values())
                self.store.announce(self._name)
                startup.require_shared_store(self.broker, self.store, settings)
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

    def _take_part(self, on_change: Callable[[frozenset[Partition]], Any]) -> None:
        topics = [pipeline.journal_topic for pipeline in self.settings.pipelines.values()]
        while not self.stopping.is_set():
            try:
                self._wait_until_warm()
                self.broker.take_part(self.settings.group, self._name, topics, on_change, self.stopping.is_set)
            except TailraceError as error:
                self._complain("group", f"Left the group {self.settings.group}. {error}. Retrying.")
                self._turned_away = time.monotonic()
                self.stopping.wait(_WATCH_SECONDS)

    def _wait_until_warm(self) -> None:
        """Joining would take shards from nodes that can lead them now."""
        while not all(each.warm for each in self._all_supervisors()) and self.broker.members(self.settings.group):
            if self.stopping.wait(_WARM_WATCH_SECONDS):
                return

    @property
    def group_trouble(self) -> str | None:
        """Why the group has just turned this node away, if it has."""
        return self._complaints.get("group") if time.monotonic() < self._turned_away + _REFUSAL_SECONDS else None

    def _assign(self, held: frozenset[Partition]) -> None:
        if not self.stopping.is_set():  # A leader that is stopping has a snapshot to write.
            for name, supervisors in self.supervisors.items():
                for shard, supervisor in enumerate(supervisors):
                    supervisor.assign((self.settings.pipelines[name].journal_topic, shard) in held)

    def _watch_broker(self, stopping: threading.Event) -> None:
        while not stopping.wait(_WATCH_SECONDS):
            try:
                self.broker.describe([alerts_topic(self.settings.node.prefix)])
            except TailraceError as error:
                self.broker_up = False
                self._complain("broker", f"{error}. Retrying.")
            else:
                self.broker_up = True
                if self._complaints.pop("broker", None):
                    log.info("Reached %s again", self.broker.description)

    def _watch_store(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            with contextlib.suppress(TailraceError):
                self.snapshots = {
                    (name, shard): SnapshotInfo(self.store.header(name, newest).written, self.store.size(name, newest))
                    for name, supervisors in self.supervisors.items()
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
                if others := startup.strangers(self.broker, self.store, self.settings):
                    self._complain("sharing", startup.unshared_store(self.store, others))
                pause = _SHARING_WATCH_SECONDS

    async def query(self, pipeline: Pipeline, handler: str, params: Params, by: str | None) -> Any:
        shard = 0 if by is None else pipeline.shard_of(by)
        return await self.supervisors[pipeline.name][shard].ask(Query(handler, params, by))

    async def shard_statuses(self, pipeline: Pipeline) -> list[ShardStatus]:
        return await asyncio.gather(*(each.status() for each in self.supervisors[pipeline.name]))

    async def status(self, pipeline: Pipeline, shards: list[ShardStatus] | None = None) -> PipelineStatus:
        shards = shards or await self.shard_statuses(pipeline)
        status = summarise(pipeline, shards, await self._lag(pipeline, shards))
        problem = status.problem or self._complaints.get("broker") or self.group_trouble
        problem = problem or (None if self.started else "Starting.")
        status.problem = problem and redact(problem, self.secrets)
        return status

    async def _lag(self, pipeline: Pipeline, shards: list[ShardStatus]) -> int | None:
        known = [shard.progress for shard in shards if shard.progress is not None]
        if known and self.broker_up:
            with contextlib.suppress(TimeoutError, TailraceError):
                async with asyncio.timeout(_LAG_SECONDS):
                    return await asyncio.to_thread(lambda: max(lag(self.broker, pipeline, each) for each in known))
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

"""Keeps one replica's process running, and passes queries to it."""

import asyncio
import contextlib
import logging
import math
import signal
import time
from dataclasses import replace
from typing import Any

import msgspec

from tailrace.core.errors import Unavailable
from tailrace.runtime.replica.standing import Duty, ShardStatus
from tailrace_services.node.deaths import Deaths
from tailrace_services.node.duties import Health
from tailrace_services.node.link import Link, not_running
from tailrace_services.node.wire import QUERY_SECONDS, Assign, Begin, Phase, Query

log = logging.getLogger(__name__)

_STATUS_SECONDS = 1
_WATCH_SECONDS, _HANDOVER_WATCH_SECONDS = 0.25, 0.03
_SILENT_SECONDS = 3
_STARTING_PATIENCE = 10
"""Imports, the compiler and loading are slow and may not yield, so a process then gets this many times as long."""
_COMPILED_LATELY_SECONDS = 60
_STOP_SECONDS = 120
_STEADY_SECONDS = 60


class Supervisor:
    def __init__(self, begin: Begin) -> None:
        common = begin.settings.pipelines[begin.pipeline].common
        self.restarts = 0
        self.has_started = False
        """Whether the replica has once got past compiling and restoring."""
        self.cut_short = False
        """Whether it had to be killed while it was stopping."""
        self._begin = begin
        self._name = f"{begin.pipeline}/{begin.shard}"
        self._rests = common.followers is not None
        self._deaths = Deaths(common.halt.hang)
        self.duty: Duty = "idle"
        self._stopping = asyncio.Event()
        self._link: Link | None = None
        self._status = ShardStatus(begin.shard)
        self._phase: Phase = "starting"
        self._compiled_at = -math.inf
        self._stuck_for = 0.0

    @property
    def resting(self) -> bool:
        """Whether the shard is other nodes' to hold, and has no process here."""
        return self._rests and self.duty == "idle"

    @property
    def settled(self) -> bool:
        """Whether there is no point in waiting for it to compile and restore."""
        return self.has_started or self.restarts > 0 or self._status.unbegun or self._status.problem is not None

    @property
    def health(self) -> Health:
        if not self._status.fit or self._stopping.is_set():
            return Health.UNFIT
        return Health.SHAKY if self._deaths.running > 1 else Health.WELL

    @property
    def silent(self) -> bool:
        return self._stuck_for > _SILENT_SECONDS

    async def run(self) -> None:
        while not self._stopping.is_set():
            pause = _HANDOVER_WATCH_SECONDS if self.resting else await self._run_once()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), pause)

    async def _run_once(self) -> float:
        """Return how long to wait before the next start."""
        link, deaths = Link(replace(self._begin, suspicions=self._deaths.suspicions())), self._deaths
        await link.start()
        link.send(Assign(self.duty))
        self._link = link
        if self._stopping.is_set():
            self.stop()
        watching = asyncio.create_task(self._watch(link))
        in_hand = await link.read(self._enter)
        watching.cancel()
        hung, dismissed = self._stuck_for >= deaths.patience, self._link is None
        if self._phase == "warming" and not dismissed:  # Made-up events must not keep a model from the real ones.
            self._begin.warms = False
        self._link, self._phase, self._stuck_for = None, "starting", 0.0
        self._status = ShardStatus(self._begin.shard)
        if self._stopping.is_set() or dismissed:
            return 0
        self.restarts += 1
        self.has_started |= in_hand is not None
        problem = deaths.note(link.process.returncode or 0, hung, in_hand)
        log.error("%s: %s; starting it again in %.1f s", self._name, problem, deaths.back_off())
        self._status.problem = f"{problem}. The log may say why."
        if deaths.too_many:
            self._status.state, self.has_started = "halted", True
        return deaths.back_off()

    async def _watch(self, link: Link) -> None:
        """Time is counted in looks, so that none passes while the whole machine is frozen."""
        well_for, asked = 0.0, link.ask(None)
        while True:
            handing_over = (self._status.role == "leader") != (self.duty == "lead") and self._status.fit
            pause = _HANDOVER_WATCH_SECONDS if handing_over and self.duty != "keep" else _WATCH_SECONDS
            await asyncio.wait([asked], timeout=pause)
            if asked.done():
                if isinstance(status := asked.result(), Exception):
                    return None
                self._note(status, pause)
                await asyncio.sleep(pause)
                with contextlib.suppress(Unavailable):
                    asked = link.ask(None)
            else:
                self._stuck_for += self._counted(pause)
            well_for = well_for + pause if self._status.fit and not self.silent else 0.0
            if well_for > _STEADY_SECONDS:
                self._deaths.steady()
            if self._stuck_for >= self._deaths.patience:
                return self._end_by_force(link, "it hangs")

    def _note(self, status: ShardStatus, pause: float) -> None:
        same_work = status.busy_since is not None and status.busy_since == self._status.busy_since
        self._stuck_for = self._stuck_for + self._counted(pause) if same_work and self._phase == "running" else 0.0
        self._status = status
        self.has_started |= self._phase == "running" and status.state != "restoring"

    def _counted(self, pause: float) -> float:
        at_work = self._phase == "running" and self._status.state != "restoring"
        return pause if at_work else pause / _STARTING_PATIENCE

    def _enter(self, phase: Phase) -> None:
        if self._phase in ("warming", "compiling"):
            self._compiled_at = time.monotonic()
        self._phase = phase

    def assign(self, duty: Duty) -> None:
        changed, self.duty = duty != self.duty, duty
        self.has_started |= self.resting
        if (link := self._link) is not None:
            if changed:
                link.send(Assign(duty))
            if self.resting and self._status.role != "leader":
                self._link = None
                link.signal(signal.SIGKILL)

    def stop(self) -> None:
        """Have the replica commit, write a snapshot and exit."""
        self._stopping.set()
        if (link := self._link) is not None:
            link.signal(signal.SIGTERM)
            why = f"it has not stopped within {_STOP_SECONDS} s"
            asyncio.get_running_loop().call_later(_STOP_SECONDS, self._end_by_force, link, why)

    def _end_by_force(self, link: Link, why: str) -> None:
        if self._stopping.is_set() and link.process.returncode is None:
            self.cut_short = True
            log.error("%s: Killing its process with no last snapshot, as %s. Nothing is lost.", self._name, why)
        link.signal(signal.SIGKILL)

    def kill(self) -> None:
        if self._link is not None:
            self._link.signal(signal.SIGKILL)

    async def ask(self, query: Query | None, timeout: float = QUERY_SECONDS) -> Any:
        if self._link is None:
            raise not_running(self._begin.pipeline)
        if query is not None and self._phase == "warming":
            raise Unavailable(f"{self._begin.pipeline} is compiling on this node. Try again shortly.")
        try:
            async with asyncio.timeout(timeout):
                result = await self._link.ask(query)
        except TimeoutError:
            raise Unavailable(f"{self._begin.pipeline} did not answer within {timeout:g} s") from None
        if isinstance(result, Exception):
            raise result
        return result

    async def status(self) -> ShardStatus:
        """Ask for the status, making do with the last one if the replica does not answer."""
        with contextlib.suppress(Unavailable):
            if not self.silent:
                self._note(await self.ask(None, _STATUS_SECONDS), 0)
        return self.last_status()

    def last_status(self) -> ShardStatus:
        status = self._status
        if self.resting and self._link is None:
            return ShardStatus(status.shard, "idle", "idle")
        return msgspec.structs.replace(status, state="compiling") if self._is_compiling(status) else status

    def _is_compiling(self, status: ShardStatus) -> bool:
        stalled = status.state == "stalled" and status.problem is None
        if stalled and time.monotonic() - self._compiled_at < _COMPILED_LATELY_SECONDS:
            return True  # One batch can need kernel after kernel.
        return self._phase == "warming" or (self._phase == "compiling" and (stalled or status.state == "ready"))

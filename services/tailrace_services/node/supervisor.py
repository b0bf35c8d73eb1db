"""Keeps one replica's process running, and passes queries to it."""

import asyncio
import contextlib
import itertools
import logging
import math
import os
import pickle
import socket
import sys
import time
from typing import Any

import msgspec

from tailrace.core.errors import TailraceError, Unavailable
from tailrace.runtime.replica.replica import ShardStatus
from tailrace_services.environment import DETERMINISTIC
from tailrace_services.node.wire import LENGTH, Ask, Assign, Begin, Phase, Query, frame

log = logging.getLogger(__name__)

_MOST_WAITING = 256
_QUERY_SECONDS = 30
_STATUS_SECONDS = 1
_SILENT_SECONDS = 60
_STOP_SECONDS = 120
_STEADY_SECONDS = 60
_DEATHS_TO_HALT = 4
_LONGEST_BACK_OFF = 60


class Overloaded(TailraceError):
    """A bounded queue is full (HTTP 429). Slow down."""


class Supervisor:
    def __init__(self, begin: Begin) -> None:
        self.restarts = 0
        self._begin = begin
        self._name = f"{begin.pipeline}/{begin.shard}"
        self._lead = False
        self._stopping = asyncio.Event()
        self._process: asyncio.subprocess.Process | None = None
        self._outgoing: asyncio.StreamWriter | None = None
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()
        self._status = ShardStatus(begin.shard)
        self._unanswered_since: float | None = None
        self._deaths = 0
        self._phase: Phase = "starting"
        self._compiled_at = -math.inf

    @property
    def warm(self) -> bool:
        """Whether there is no point in waiting for it to compile: it has, or its process has died."""
        return self._phase in ("running", "compiling") or self.restarts > 0

    async def run(self) -> None:
        while not self._stopping.is_set():
            began = time.monotonic()
            code = await self._run_once()
            if self._stopping.is_set():
                return
            self.restarts += 1
            self._deaths = 1 if time.monotonic() - began > _STEADY_SECONDS else self._deaths + 1
            problem = f"Its process ended with code {code}" + (f", {self._deaths} times running" * (self._deaths > 1))
            pause = min(0.25 * 2 ** min(self._deaths, 10), _LONGEST_BACK_OFF)
            log.error("%s: %s; starting it again in %.1f s", self._name, problem, pause)
            self._status = ShardStatus(self._begin.shard, problem=f"{problem}. The log may say why.")
            if self._deaths >= _DEATHS_TO_HALT:
                self._status.state = "halted"
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), pause)

    async def _run_once(self) -> int:
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "tailrace_services.node.worker", str(theirs.fileno()), self._name]
            self._process = await asyncio.create_subprocess_exec(
                *command, pass_fds=[theirs.fileno()], stdin=asyncio.subprocess.DEVNULL, env=os.environ | DETERMINISTIC
            )
        incoming, outgoing = await asyncio.open_connection(sock=ours)
        outgoing.write(frame(self._begin) + frame(Assign(self._lead)))
        self._outgoing = outgoing
        if self._stopping.is_set():
            self.stop()
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                (length,) = LENGTH.unpack(await incoming.readexactly(LENGTH.size))
                number, result = pickle.loads(await incoming.readexactly(length))
                if number is None:
                    self._enter(result)
                else:
                    self._unanswered_since = None
                    self._settle(number, result)
        self._outgoing = self._unanswered_since = None
        if self._phase == "warming":  # Made-up events must not keep a model from the real ones.
            self._begin.warms = False
        self._phase = "starting"
        outgoing.close()
        for number in list(self._waiting):
            self._settle(number, self._restarting())
        return await self._process.wait()

    def _enter(self, phase: Phase) -> None:
        if self._phase in ("warming", "compiling"):
            self._compiled_at = time.monotonic()
        self._phase = phase

    def _settle(self, number: int, result: object) -> None:
        if not (waiter := self._waiting.pop(number)).done():
            waiter.set_result(result)

    def _restarting(self) -> Unavailable:
        return Unavailable(f"{self._begin.pipeline} is not running on this node just now. Try again shortly.")

    def assign(self, lead: bool) -> None:
        self._lead = lead
        if self._outgoing is not None:
            self._outgoing.write(frame(Assign(lead)))

    def stop(self) -> None:
        """Have the replica commit, write a snapshot and exit."""
        self._stopping.set()
        if self._process is not None and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                self._process.terminate()
            asyncio.get_running_loop().call_later(_STOP_SECONDS, self.kill)

    def kill(self) -> None:
        if self._process is not None and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()

    async def ask(self, query: Query | None, timeout: float = _QUERY_SECONDS) -> Any:
        if self._outgoing is None:
            raise self._restarting()
        if query is not None and self._phase == "warming":
            raise Unavailable(f"{self._begin.pipeline} is compiling on this node. Try again shortly.")
        # A request stays here until the replica replies, even if its client has given up.
        if len(self._waiting) >= _MOST_WAITING:
            raise Overloaded(f"{_MOST_WAITING} queries are waiting for {self._begin.pipeline} already")
        number = next(self._numbers)
        waiter = self._waiting[number] = asyncio.get_running_loop().create_future()
        self._unanswered_since = self._unanswered_since or time.monotonic()
        self._outgoing.write(frame(Ask(number, query)))
        try:
            async with asyncio.timeout(timeout):
                result = await waiter
        except TimeoutError:
            raise Unavailable(f"{self._begin.pipeline} did not answer within {timeout:g} s") from None
        if isinstance(result, Exception):
            raise result
        return result

    async def status(self) -> ShardStatus:
        """Ask for the status, making do with the last one if the replica is busy."""
        with contextlib.suppress(Unavailable, Overloaded):
            self._status = await self.ask(None, _STATUS_SECONDS)
        status = self._status
        if self._unanswered_since and time.monotonic() - self._unanswered_since > _SILENT_SECONDS:
            status = msgspec.structs.replace(status, state="stalled", problem="Its process does not answer.")
        if self._is_compiling(status):
            return msgspec.structs.replace(self._status, state="compiling")
        return status

    def _is_compiling(self, status: ShardStatus) -> bool:
        if status.state == "stalled" and time.monotonic() - self._compiled_at < _SILENT_SECONDS:
            return True  # One batch can need kernel after kernel.
        return self._phase == "warming" or (self._phase == "compiling" and status.state in ("ready", "stalled"))

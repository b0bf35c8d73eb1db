"""One replica process, as its node sees it."""

import asyncio
import contextlib
import itertools
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from typing import IO, Any

from tailrace.core.errors import TailraceError, Unavailable
from tailrace.runtime.replica.lookout import NOTE_BYTES, InHand, last_in_hand
from tailrace_services.environment import DETERMINISTIC
from tailrace_services.node.wire import Ask, Assign, Begin, Phase, Query, from_line, to_line

_MOST_WAITING = 256


class Overloaded(TailraceError):
    """A bounded queue is full (HTTP 429). Slow down."""


class Link:
    process: asyncio.subprocess.Process
    _incoming: asyncio.StreamReader
    _outgoing: asyncio.StreamWriter
    _note: IO[bytes]

    def __init__(self, begin: Begin) -> None:
        self._begin = begin
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()

    async def start(self) -> None:
        ours, theirs = socket.socketpair()
        self._note = _nameless_file()
        self._note.truncate(NOTE_BYTES)
        with theirs:
            shared, name = [theirs.fileno(), self._note.fileno()], f"{self._begin.pipeline}/{self._begin.shard}"
            command = [sys.executable, "-P", "-m", "tailrace_services.node.worker", *map(str, shared), name]
            self.process = await asyncio.create_subprocess_exec(
                *command, pass_fds=shared, stdin=asyncio.subprocess.DEVNULL, env=os.environ | DETERMINISTIC
            )
        self._incoming, self._outgoing = await asyncio.open_connection(sock=ours, limit=sys.maxsize)
        self.send(self._begin)

    async def read(self, on_phase: Callable[[Phase], None]) -> InHand | None:
        """Hand out replies until the process ends. Return the records that it then had in hand."""
        # A fork of the process may outlive it, and hold the socket open.
        ended = asyncio.create_task(self.process.wait())
        ended.add_done_callback(lambda _: self._outgoing.transport.abort())
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                number, result = from_line(await self._incoming.readuntil())
                if number is None:
                    on_phase(result)
                else:
                    self._settle(number, result)
        self._outgoing.close()
        for number in list(self._waiting):
            self._settle(number, not_running(self._begin.pipeline))
        await ended
        with self._note:
            return last_in_hand(self._note.read())

    def _settle(self, number: int, result: object) -> None:
        if not (waiter := self._waiting.pop(number)).done():
            waiter.set_result(result)

    def send(self, message: Begin | Assign | Ask) -> None:
        if not self._outgoing.is_closing():
            self._outgoing.write(to_line(message))

    def ask(self, query: Query | None) -> asyncio.Future[Any]:
        """The result may be an exception. A request keeps its place until then, even if its client has given up."""
        if self._outgoing.is_closing():
            raise not_running(self._begin.pipeline)
        if query is not None and len(self._waiting) >= _MOST_WAITING:
            raise Overloaded(f"{_MOST_WAITING} queries are waiting for {self._begin.pipeline} already")
        self.send(Ask(number := next(self._numbers), query))
        waiter = self._waiting[number] = asyncio.get_running_loop().create_future()
        return waiter

    def signal(self, number: int) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                self.process.send_signal(number)


def _nameless_file() -> IO[bytes]:
    """A container may have no folder to write to."""
    if sys.platform == "linux":
        return os.fdopen(os.memfd_create("lookout"), "r+b", 0)
    return tempfile.TemporaryFile(buffering=0)


def not_running(pipeline: str) -> Unavailable:
    return Unavailable(f"{pipeline} is not running on this node just now. Try again shortly.")

"""A replica's process. The node starts it with the descriptors of a socket, and of a file for its lookout."""

import gc
import logging
import mmap
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO

from tailrace.core.errors import TailraceError
from tailrace.core.kernels import watch_compiler
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.replica.lookout import NOTE_BYTES, Lookout
from tailrace.runtime.replica.rehearsal import Rehearsal
from tailrace.runtime.replica.replica import Replica
from tailrace.runtime.topics import open_broker
from tailrace_services.environment import allow_imports_from
from tailrace_services.logs import start_logging
from tailrace_services.node.answers import Answers
from tailrace_services.node.wire import Assign, Begin, from_line, to_line

log = logging.getLogger("tailrace_services.node.worker")

_Send = Callable[[int | None, object], None]


def main(descriptor: int, note: int) -> None:
    # Ctrl-C reaches the whole process group. The node decides what happens then.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    link = socket.socket(fileno=descriptor)
    incoming, send = link.makefile("rb"), _sender(link)
    begin: Begin = from_line(incoming.readline())
    settings = begin.settings
    pipeline = settings.pipelines[begin.pipeline]
    source = pipeline.name if pipeline.common.shards == 1 else f"{pipeline.name}/{begin.shard}"
    start_logging(settings.node.log, settings.secrets(), source)
    allow_imports_from(settings.folder)
    # A query should not wait 5 ms, the default, for each turn at the interpreter.
    sys.setswitchinterval(0.001)
    # A batch makes many short-lived objects, and few cycles.
    gc.set_threshold(50_000, 20, 100)
    try:
        lookout = Lookout(mmap.mmap(note, NOTE_BYTES), begin.suspicions)
        replica = Replica(open_broker(settings), settings, pipeline, begin.shard, begin.node, lookout)
        answers, compiling = Answers(replica, send), threading.Event()
        _beside(answers.run)
        _beside(lambda: _serve(replica, answers, incoming, send))
        # Until it has a handler, SIGTERM ends the process at once, which loses nothing.
        if begin.warms:
            _warm(pipeline, settings.node, send)
        _stop_on_sigterm(replica, compiling)
        send(None, "running")

        def on_compiler(kernel: str | None) -> None:
            compiling.set() if kernel else compiling.clear()
            send(None, "compiling" if kernel else "running")

        with watch_compiler(on_compiler):
            replica.run()
    except Exception:
        log.exception("The replica failed")
        os._exit(1)
    # Everything is committed. Tearing down clients and a large model would only take time.
    os._exit(0)


def _beside(work: Callable[[], None]) -> None:
    def run() -> None:
        try:
            work()
        except Exception:
            log.exception("The replica failed")
            os._exit(1)

    threading.Thread(target=run, daemon=True).start()


def _stop_on_sigterm(replica: Replica, compiling: threading.Event) -> None:
    # A handler runs in the middle of whatever its thread was doing, so it may take no lock. This queue needs none.
    signals: SimpleQueue[int] = SimpleQueue()

    def stop() -> None:
        signals.get()
        if replica.stop():
            compiling.wait()
            log.warning("Stopping with no last snapshot, rather than wait for the compiler. Nothing is lost.")
        os._exit(0)

    _beside(stop)
    signal.signal(signal.SIGTERM, lambda number, _frame: signals.put(number))


def _warm(pipeline: Pipeline, node: NodeSettings, send: _Send) -> None:
    try:
        rehearsal = Rehearsal(pipeline, node)
    except TailraceError:
        return  # The replica halts for it, if the journal does not give it other settings.
    if rehearsal.is_needed():
        send(None, "warming")
        log.info("Compiling what these settings need; `tailrace warm` does it ahead of time")
        rehearsal.run(lambda kernel: log.debug("Compiling %s", kernel))
        if rehearsal.failure:
            log.info("Some kernels may be compiled only when they are first needed: %s", rehearsal.failure)
        try:
            rehearsal.remember()
        except OSError as error:
            if rehearsal.compiled:
                log.warning("The next start will compile again, unless NUMBA_CACHE_DIR can be written to: %s", error)


def _sender(link: socket.socket) -> _Send:
    lock, pid = threading.Lock(), os.getpid()

    def send(number: int | None, result: object) -> None:
        if os.getpid() != pid:
            return  # A fork may have to compile too.
        try:
            with lock:
                link.sendall(to_line((number, result)))
        except OSError:
            os._exit(1)

    return send


def _serve(replica: Replica, answers: Answers, incoming: IO[bytes], send: _Send) -> None:
    with suppress(ConnectionError):
        for line in incoming:
            if isinstance(message := from_line(line), Assign):
                replica.assign(message.duty)
            elif message.query is None:
                send(message.number, replica.status())
            else:
                answers.submit(message.number, message.query, len(line))
    os._exit(1)  # The node is gone. To the journal, stopping at any moment is the same.


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))

"""A replica's process. The node starts it with the descriptor of a socket."""

import gc
import logging
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Callable
from typing import IO, Any

from pydantic import BaseModel

from tailrace.core.errors import TailraceError
from tailrace.core.kernels import watch_compiler
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.replica.rehearsal import Rehearsal
from tailrace.runtime.replica.replica import Replica
from tailrace.runtime.topics import open_broker
from tailrace_services.environment import allow_imports_from
from tailrace_services.logs import start_logging
from tailrace_services.node.wire import LENGTH, Ask, Assign, Begin, frame

log = logging.getLogger("tailrace_services.node.worker")

_Send = Callable[[int | None, object], None]


def main(descriptor: int) -> None:
    # Ctrl-C reaches the whole process group. The node decides what happens then.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    link = socket.socket(fileno=descriptor)
    incoming, send = link.makefile("rb"), _sender(link)
    begin: Begin = _receive(incoming)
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
        replica = Replica(open_broker(settings), settings, pipeline, begin.shard, begin.node, begin.follows)
        threading.Thread(target=_serve, args=(replica, incoming, send), daemon=True).start()
        # Until it has a handler, SIGTERM ends the process at once, which loses nothing.
        if begin.warms:
            _warm(pipeline, settings.node, send)
        signal.signal(signal.SIGTERM, lambda *_: replica.stop())
        send(None, "running")
        with watch_compiler(lambda kernel: send(None, "compiling" if kernel else "running")):
            replica.run()
    except Exception:
        log.exception("The replica failed")
        os._exit(1)
    # Everything is committed. Tearing down clients and a large model would only take time.
    os._exit(0)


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
    lock = threading.Lock()

    def send(number: int | None, result: object) -> None:
        try:
            with lock:
                link.sendall(frame((number, result)))
        except OSError:
            os._exit(1)

    return send


def _receive(incoming: IO[bytes]) -> Any:
    try:
        (length,) = LENGTH.unpack(incoming.read(LENGTH.size))
        return pickle.loads(incoming.read(length))
    except Exception:
        # The node is gone. To the journal, stopping at any moment is the same.
        os._exit(1)


def _serve(replica: Replica, incoming: IO[bytes], send: _Send) -> None:
    while True:
        message: Assign | Ask = _receive(incoming)
        if isinstance(message, Assign):
            replica.assign(message.lead)
        else:
            send(message.number, _answer(replica, message))


def _answer(replica: Replica, ask: Ask) -> object:
    if ask.query is None:
        return replica.status()
    try:
        result = replica.query(ask.query.handler, ask.query.params, ask.query.by)
        return result.model_dump_json().encode() if isinstance(result, BaseModel) else result
    except TailraceError as error:
        return error
    except Exception as error:
        log.exception("The query %s failed", ask.query.handler)
        return TailraceError(f"The query failed with {type(error).__name__}; the node's log has the details")


if __name__ == "__main__":
    main(int(sys.argv[1]))

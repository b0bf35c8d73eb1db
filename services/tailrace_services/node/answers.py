"""Answers a replica's queries. Quick ones take turns with learning, and slow ones go to a copy of the process."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Literal

from pydantic import BaseModel

from tailrace.core.errors import TailraceError, Unavailable
from tailrace.runtime.engine.models import Models
from tailrace.runtime.replica.forks import Fork
from tailrace.runtime.replica.replica import Replica
from tailrace.sdk.routes import ask
from tailrace_services.node.wire import QUERY_SECONDS, Query

log = logging.getLogger(__name__)

_SLOW_SECONDS = 0.05
_PLAINLY_SLOW_SECONDS = 2
_WEIGHT_OF_WAITING = 0.2
_LARGE_BYTES = 5500
_SLOW_AT_ONCE = 2

_Sort = tuple[str, int]
"""A handler, and the order of magnitude of its arguments' size."""
_Pace = Literal["quick", "suspect", "slow"]


class Answers:
    """A query is expected to take as long as the last of its sort."""

    def __init__(self, replica: Replica, reply: Callable[[int, object], None]) -> None:
        self._replica = replica
        self._reply = reply
        self._paces: dict[_Sort, _Pace] = {}
        self._queue: SimpleQueue[tuple[int, Query, int]] = SimpleQueue()
        self._apart = ThreadPoolExecutor(_SLOW_AT_ONCE)

    def submit(self, number: int, query: Query, size: int) -> None:
        self._queue.put((number, query, size))

    def run(self) -> None:
        while True:
            number, query, size = self._queue.get()
            sort = (query.handler, size.bit_length())
            if self._paces.setdefault(sort, "suspect" if size > _LARGE_BYTES else "quick") == "quick":
                self._settle(number, query, sort)
            else:
                self._apart.submit(self._settle, number, query, sort)

    def _settle(self, number: int, query: Query, sort: _Sort) -> None:
        pace = self._paces[sort]
        try:
            result, seconds = self._answer_here(query) if pace == "quick" else self._answer_apart(query, pace)
            self._paces[sort] = "quick" if seconds < _SLOW_SECONDS else "suspect" if pace == "quick" else "slow"
        except TailraceError as error:
            result = error
        self._reply(number, result)

    def _answer_here(self, query: Query) -> tuple[object, float]:
        with self._replica.models() as models:
            return _timed(models, query)

    def _answer_apart(self, query: Query, pace: _Pace) -> tuple[object, float]:
        def work() -> tuple[object, float]:
            result, seconds = _timed(models, query)
            # A copy's caches and kernels die with it. A query that is slow only for want of them is better off here.
            again = pace == "suspect" and _SLOW_SECONDS <= seconds < _PLAINLY_SLOW_SECONDS
            return result, _timed(models, query)[1] if again else seconds

        try:
            with self._replica.models() as models:
                fork = Fork(work)
        except OSError as error:
            raise Unavailable(f"No process could be made for this slow query: {error}") from None
        return fork.result(2 * QUERY_SECONDS)


def _timed(models: Models, query: Query) -> tuple[object, float]:
    """On a busy machine a quick query may wait long for a core, so time off the processor counts for less."""
    began, worked = time.monotonic(), time.thread_time()
    try:
        model = models.kind.build() if query.for_all else models.select(query.by)
        result = ask(model, query.handler, query.params)
        result = result.model_dump_json().encode() if isinstance(result, BaseModel) else result
    except TailraceError as error:
        result = error
    except Exception as error:
        log.exception("The query %s failed", query.handler)
        result = TailraceError(f"The query failed with {type(error).__name__}; the node's log has the details")
    return result, max(time.thread_time() - worked, (time.monotonic() - began) * _WEIGHT_OF_WAITING)

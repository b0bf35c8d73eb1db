"""`tailrace.Client`."""

import math
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, Self, TypedDict, Unpack

from tailrace.core.errors import BadQuery, InvalidEvent, TailraceError, Unavailable
from tailrace.core.limits import MIB
from tailrace_services.answers import (
    Alerts,
    DeadLetters,
    Jobs,
    ListedRun,
    Pipelines,
    PublishedAlert,
    Redriven,
    Sent,
    WholeDeadLetter,
)
from tailrace_services.console.examples import Examples
from tailrace_services.console.history import History
from tailrace_services.python.nodes import Nodes
from tailrace_services.python.queries import Id, Queries, segment
from tailrace_services.python.rows import Rows, lines_of
from tailrace_services.status import PipelineStatus

_REQUEST_BYTES = MIB
_LONGEST_WAIT = 30


class Page(TypedDict, total=False):
    after: int
    before: int
    limit: int


class Client:
    """Talks to one node, or to whichever of several answers. Threads may share it.

    `timeout` is for one attempt. A request that finds a node away, busy or restoring is tried again, on the next node,
    for `retry_for` seconds, and then raises `Unavailable`.
    """

    def __init__(
        self,
        url: str | Sequence[str] = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        timeout: float = 10,
        retry_for: float = 30,
    ) -> None:
        self._nodes = Nodes([url] if isinstance(url, str) else url, key, timeout, retry_for)

    def pipeline(self, name: str, by: Id | None = None) -> "PipelineClient":
        """`by` chooses the model that answers queries, in a pipeline that has one for each value of a field."""
        return PipelineClient(self._nodes, name, by)

    def pipelines(self) -> list[PipelineStatus]:
        return Pipelines.model_validate(self._nodes.request("GET", "pipelines", {}).json()).pipelines

    def alerts(
        self,
        pipeline: str | None = None,
        type: str | None = None,
        since: str | datetime | None = None,
        **page: Unpack[Page],
    ) -> list[PublishedAlert]:
        query = {
            "pipeline": pipeline,
            "type": type,
            "since": since.isoformat() if isinstance(since, datetime) else since,
        }
        return Alerts.model_validate(self._nodes.request("GET", "alerts", {**query, **page}).json()).alerts

    def jobs(self, limit: int | None = None) -> list[ListedRun]:
        return Jobs.model_validate(self._nodes.request("GET", "jobs", {"limit": limit}).json()).jobs

    def job_report(self, id: str) -> str:
        return self._nodes.request("GET", f"jobs/{segment(id)}/report", {}).text

    def close(self) -> None:
        self._nodes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class PipelineClient(Queries):
    def send(
        self,
        events: Rows | Mapping[str, Any],
        wait: bool | float = False,
        *,
        stream: str = "events",
        idempotency_key: str | None = None,
    ) -> int:
        """Write events in the kind's own field names, in order, and return how many there were.

        `wait` returns only when they are learned; a number limits that to so many seconds. A retry is learned once. So
        is a whole call that is made again with the same `idempotency_key`.
        """
        key, accepted, rows = idempotency_key or uuid.uuid4().hex, 0, 0
        try:
            for number, lines in enumerate(_requests(lines_of(events))):
                mark = uuid.uuid5(uuid.NAMESPACE_OID, f"{key} {number}").hex
                accepted += self._write(b"".join(lines), {"stream": stream}, {"idempotency-key": mark}).accepted
                rows += len(lines)
        except TailraceError as error:
            reason = f"{error} The {rows:,} rows before that request were written." if rows else str(error)
            refused = isinstance(error, BadQuery | InvalidEvent)
            raise (InvalidEvent(None, reason) if refused else type(error)(reason)) from None
        if wait:
            self._wait(time.monotonic() + (math.inf if wait is True else wait))
        return accepted

    def _write(self, body: bytes, query: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> Sent:
        return Sent.model_validate(self._nodes.request("POST", f"{self._path}/events", query, body, headers).json())

    def _wait(self, deadline: float) -> None:
        patience = min(self._nodes.timeout / 2, _LONGEST_WAIT)
        while not self._write(b"[]", {"wait": max(min(patience, deadline - time.monotonic()), 0)}).learned:
            if (status := self.status()).state == "halted":
                raise TailraceError(f"The events are written, but {self.name} has halted. {status.problem}")
            if time.monotonic() >= deadline:
                raise Unavailable(f"The events are written, but not yet learned: {self.name} is {status.state}.")

    def status(self) -> PipelineStatus:
        return PipelineStatus.model_validate(self._nodes.request("GET", self._path, {}).json())

    def history(
        self, seconds: int | None = None, axis: Literal["time", "event_time"] | None = None, points: int | None = None
    ) -> History:
        return self._get(History, "history", seconds=seconds, axis=axis, points=points)

    def examples(self) -> Examples:
        return self._get(Examples, "examples")

    def dead_letters(
        self,
        state: Literal["open", "resolved", "all"] | None = None,
        cause: str | None = None,
        q: str | None = None,
        **page: Unpack[Page],
    ) -> DeadLetters:
        return self._get(DeadLetters, "dead-letters", state=state, cause=cause, q=q, **page)

    def dead_letter(self, offset: int) -> WholeDeadLetter:
        return self._get(WholeDeadLetter, f"dead-letters/{segment(offset)}")

    def redrive(self) -> Redriven:
        return self._post(Redriven, "dead-letters/redrive")


def _requests(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    request: list[bytes] = []
    size = 0
    for line in lines:
        if request and size + len(line) > _REQUEST_BYTES:
            yield request
            request, size = [], 0
        request.append(line)
        size += len(line)
    if request:
        yield request

"""Delivers alerts to one receiver: in order, at least once, and apart from all learning."""

import asyncio
import hashlib
import logging
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version

import httpx
import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.errors import TailraceError
from tailrace.runtime.config.receivers import Receiver
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.storage.store import Store
from tailrace_services.answers import PublishedAlert
from tailrace_services.feeds.alerts import Alerts
from tailrace_services.notify.messages import body_of, headers_of

log = logging.getLogger(__name__)

ANSWER_SECONDS = 10
FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_ASKED_PAUSE = 1, 60, 3600
_LOOK_SECONDS = 0.2


class Cursor(msgspec.Struct):
    """How far a receiver has been served. It is a note in the snapshot store, so any node can go on from it."""

    topic_id: str | None = None
    delivered: int = -1
    """An offset of the alerts topic."""


class _Undelivered(Exception):
    def __init__(self, reason: str, retry_after: str = "") -> None:
        super().__init__(reason)
        self.asked_pause = min(int(retry_after), _LONGEST_ASKED_PAUSE) if retry_after.isdecimal() else 0


class Courier:
    def __init__(self, number: int, receiver: Receiver, note: str, store: Store, alerts: Alerts) -> None:
        self.number = number
        self.outcomes = {"delivered": 0, "failed": 0}
        self.waiting = 0
        self._receiver = receiver
        self._note = note
        self._store = store
        self._alerts = alerts
        self._cursor = Cursor()
        self._requests: deque[float] = deque(maxlen=receiver.per_minute)

    def enrol(self, broker: Broker) -> None:
        """A new receiver gets the alerts from now on."""
        if self._store.note(self._note) is None:
            topic = self._alerts.topic
            cursor = Cursor(broker.describe([topic])[topic].id, broker.ends([(topic, 0)])[topic, 0] - 1)
            self._store.write_note(self._note, msgspec.json.encode(cursor))

    async def run(self, on_duty: Callable[[], bool]) -> None:
        # `_post` limits the whole exchange instead, which an answer that trickles in cannot stretch.
        async with httpx.AsyncClient(timeout=None, headers={"user-agent": f"tailrace/{version('tailrace')}"}) as http:
            while True:
                serving = asyncio.create_task(self._serve(http)) if on_duty() else None
                try:
                    while on_duty() == (serving is not None):
                        await asyncio.sleep(_LOOK_SECONDS)
                finally:
                    self.waiting = 0
                    if serving is not None:
                        serving.cancel()

    async def _serve(self, http: httpx.AsyncClient) -> None:
        while not self._alerts.loaded.is_set():
            await asyncio.sleep(_LOOK_SECONDS)
        while True:
            try:
                self._cursor, seen = await asyncio.to_thread(self._stored_cursor), None
                while True:
                    if seen != (seen := self._alerts.version):
                        while alert := await asyncio.to_thread(self._next):
                            await self._deliver(http, alert)
                    await asyncio.sleep(_LOOK_SECONDS)
            except Exception as error:
                log.error("notify[%d]: %s", self.number, error, exc_info=not isinstance(error, TailraceError))
                await asyncio.sleep(ANSWER_SECONDS)

    def _stored_cursor(self) -> Cursor:
        """If it is lost, all that the topic holds is sent again."""
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(self._store.note(self._note) or b"", type=Cursor)
        return Cursor()

    def _next(self) -> PublishedAlert | None:
        pipelines, types = self._receiver.pipelines, self._receiver.types
        if self._cursor.topic_id != self._alerts.topic_id:
            self._cursor = Cursor(self._alerts.topic_id)
        self._count_waiting()
        return next(iter(self._alerts.find(pipelines, types, after=self._cursor.delivered, limit=1)), None)

    def _count_waiting(self) -> None:
        by_type = self._alerts.count(self._receiver.pipelines, self._receiver.types, after=self._cursor.delivered)
        self.waiting = sum(by_type.values())

    async def _deliver(self, http: httpx.AsyncClient, alert: PublishedAlert) -> None:
        pause = FIRST_PAUSE
        while True:
            try:
                await self._post(http, alert)
                break
            except _Undelivered as failure:
                self.outcomes["failed"] += 1
                if pause == FIRST_PAUSE:
                    log.warning("notify[%d]: %s. Trying again until it takes the alert.", self.number, failure)
                await asyncio.sleep(max(pause, failure.asked_pause))
                await asyncio.to_thread(self._count_waiting)
                pause = min(2 * pause, _LONGEST_PAUSE)
        if pause > FIRST_PAUSE:
            log.info("notify[%d]: The receiver takes alerts again", self.number)
        self.outcomes["delivered"] += 1
        self._cursor.delivered = alert.offset
        # While the store is away, the worst that can come of it is that another node repeats some alerts.
        with suppress(TailraceError):
            await asyncio.to_thread(self._store.write_note, self._note, msgspec.json.encode(self._cursor))

    async def _post(self, http: httpx.AsyncClient, alert: PublishedAlert) -> None:
        if len(self._requests) == self._requests.maxlen:
            await asyncio.sleep(self._requests[0] + 60 - time.monotonic())
        self._requests.append(time.monotonic())
        url, body = self._receiver.url.get_secret_value(), body_of(self._receiver, alert)
        request = http.stream("POST", url, content=body, headers=headers_of(self._receiver, alert, body))
        try:
            async with asyncio.timeout(ANSWER_SECONDS), request as response:
                if not response.is_success:
                    reason = f"The receiver answered with status {response.status_code}"
                    raise _Undelivered(reason, response.headers.get("retry-after", ""))
        except TimeoutError:
            raise _Undelivered(f"The receiver did not answer within {ANSWER_SECONDS} s") from None
        except httpx.HTTPError as error:
            raise _Undelivered(
                f"The receiver cannot be reached: {str(error).rstrip('.') or type(error).__name__}"
            ) from None


def couriers_of(settings: Settings, store: Store, alerts: Alerts) -> list[Courier]:
    """A receiver is known by its address, so that its other settings can change while alerts wait for it."""
    couriers, uses = [], Counter[str]()
    for number, receiver in enumerate(settings.node.notify):
        address = hashlib.sha256(receiver.url.get_secret_value().encode()).hexdigest()[:16]
        uses[address] += 1
        couriers.append(Courier(number, receiver, f"notify-{address}-{uses[address]}", store, alerts))
    return couriers

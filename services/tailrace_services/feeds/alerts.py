"""Every alert that the topic still holds."""

import json
from collections.abc import Collection
from typing import Any

import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.records import Record
from tailrace.core.times import format_time, parse_time
from tailrace.runtime.envelopes import AlertRecord
from tailrace_services.answers import PublishedAlert
from tailrace_services.feeds.feed import Table

_SCHEMA = """
CREATE TABLE records (at INTEGER PRIMARY KEY, pipeline, type, time, published, alert);
CREATE INDEX by_type ON records (pipeline, type, time);
"""
_MOST_BYTES = 32 << 20
_CHOSEN = """
(:pipelines IS NULL OR pipeline IN (SELECT value FROM json_each(:pipelines)))
AND (:types IS NULL OR type IN (SELECT value FROM json_each(:types)))
AND (:since IS NULL OR time >= :since)
"""
_decode = msgspec.json.Decoder(AlertRecord).decode


class Alerts(Table):
    def __init__(self, broker: Broker, topic: str) -> None:
        super().__init__(broker, topic, _SCHEMA)

    def _row(self, record: Record) -> tuple[Any, ...]:
        alert = _decode(record.value or b"")
        return alert.pipeline, alert.type, parse_time(alert.time), record.timestamp, record.value

    def find(
        self,
        pipelines: Collection[str] | None = None,
        types: Collection[str] | None = None,
        since: int | None = None,
        after: int | None = None,
        before: int | None = None,
        limit: int = 1000,
    ) -> list[PublishedAlert]:
        """Return the first ones after an offset, or else the latest, as many as fit in an answer. Oldest first."""
        order = "at DESC" if after is None else "at"
        rows = self._select(
            f"""
            SELECT at, published, alert FROM records WHERE at IN (SELECT at FROM (
                SELECT at, sum(length(alert)) OVER (ORDER BY {order}) AS bytes FROM records WHERE at IN (
                    SELECT at FROM records WHERE {_CHOSEN} AND at > :after AND at < :before
                    ORDER BY {order} LIMIT :limit
                )
            ) WHERE bytes <= {_MOST_BYTES}) ORDER BY at
            """,
            **_choice(pipelines, types, since),
            after=-1 if after is None else after,
            before=float("inf") if before is None else before,
            limit=limit,
        )
        return [
            PublishedAlert(**msgspec.json.decode(alert), published=format_time(published), offset=offset)
            for offset, published, alert in rows
        ]

    def count(
        self,
        pipelines: Collection[str] | None,
        types: Collection[str] | None,
        since: int | None = None,
        after: int = -1,
    ) -> dict[str, int]:
        """By type."""
        query = f"SELECT type, count(*) FROM records WHERE {_CHOSEN} AND at > :after GROUP BY type"
        return dict(self._select(query, **_choice(pipelines, types, since), after=after))


def _choice(pipelines: Collection[str] | None, types: Collection[str] | None, since: int | None) -> dict[str, Any]:
    lists = {"pipelines": pipelines, "types": types}
    return {name: json.dumps([*each]) if each else None for name, each in lists.items()} | {"since": since}

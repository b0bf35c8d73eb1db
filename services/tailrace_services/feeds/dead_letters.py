"""The dead letters as a work list: one entry for each record, from its latest letter."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec

from tailrace.brokers.base import Broker
from tailrace.core.errors import NotFound
from tailrace.core.records import Record
from tailrace.core.times import format_time
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.engine.processor import Totals
from tailrace.runtime.envelopes import PLACE_IN_FILE, DeadLetter
from tailrace.runtime.replica.standing import ShardStatus
from tailrace.runtime.sending import last_entries
from tailrace.runtime.storage.journal import EntryId, read_range
from tailrace_services.answers import PublishedDeadLetter, Resolution, WholeDeadLetter
from tailrace_services.feeds.feed import Table

State = Literal["open", "resolved", "all"]

_SCHEMA = """
CREATE TABLE records (at INTEGER PRIMARY KEY, record UNIQUE, pipeline, generation, truncated, cause, text, letter);
CREATE INDEX by_state ON records (pipeline, at, generation, truncated, cause);
"""
_OPEN = "(generation >= :generation AND (generation > :generation OR at >= :tried OR truncated))"
_STATES = {"open": _OPEN, "resolved": f"NOT {_OPEN}", "all": "1"}
_SEARCHED_BYTES = 16 << 10
_MOST_CAUSES = 20
_CATCHING_UP_SECONDS = 0.5
_WHICH_EVENT = re.compile(r" \(event [\d,]+ of the record's [^()]*\)$")
_VALUES = re.compile(
    r"(?<=got ).+?(?=, but expected|; |$)"
    r"""|(?<!\w)'(\\.|[^'\\])*'|"(\\.|[^"\\])*\""""
    r"|(?<![\w-])(?<!ISO )-?\d[\w:+.,-]*(?<=\w)"
)
"""What a record was found to hold, anything in quotes, and numbers and dates."""
_decode = msgspec.json.Decoder(DeadLetter).decode


def cause_of(reason: str, field: str | None) -> str:
    """Leave out of a reason what differs from record to record.

    >>> cause_of("x1: expected a number, got ['n/a', 2] (day (1).csv, line 12)", "x1")
    'x1: expected a number, got …'
    >>> cause_of("time: '31 June' is no time, nor is 2026-06-31", "time")
    'time: … is no time, nor is …'
    """
    name = f"{field}: " if field and reason.startswith(f"{field}: ") else ""
    fault = _WHICH_EVENT.sub("", PLACE_IN_FILE.sub("", reason.removeprefix(name)))
    return name + _VALUES.sub("…", fault)[:200]


class Standing(NamedTuple):
    """Where a pipeline stands with its dead letters."""

    pipeline: str
    generation: int
    tried: int
    """Letters before this offset have been redriven."""
    rejected: int

    @classmethod
    def of(cls, pipeline: str, shards: Sequence[ShardStatus]) -> "Standing | None":
        known = [(shard.entry_id, shard.totals) for shard in shards if shard.entry_id and shard.known]
        return cls._pooled(pipeline, known) if len(known) == len(shards) else None

    @classmethod
    def journalled(cls, broker: Broker, pipeline: Pipeline) -> "Standing":
        """This is slower, and needs no replica."""
        return cls._pooled(
            pipeline.name, [(last.entry_id, last.entry.totals) for last in last_entries(broker, pipeline)]
        )

    @classmethod
    def _pooled(cls, pipeline: str, shards: list[tuple[EntryId, Totals]]) -> "Standing":
        generation, tried = min(((entry.generation, totals.redriven) for entry, totals in shards), default=(1, 0))
        return cls(pipeline, generation, tried, sum(totals.counts.get("rejected", 0) for _, totals in shards))


class Page(NamedTuple):
    letters: list[PublishedDeadLetter]
    total: int
    causes: list[tuple[str, int]]


class DeadLetters(Table):
    def __init__(self, broker: Broker, topic: str) -> None:
        super().__init__(broker, topic, _SCHEMA)
        self._counted: dict[str, tuple[Standing, int, int]] = {}

    def _row(self, record: Record) -> tuple[Any, ...]:
        letter = _decode(record.value or b"")
        origin = f"{letter.origin.topic}:{letter.origin.partition}:{letter.origin.offset}"
        parts = [letter.key or b"", _unescaped(letter.original or b"")[:_SEARCHED_BYTES]]
        text = "\n".join([letter.reason, origin, *map(_text, parts)]).casefold().replace("\0", " ")
        light = msgspec.structs.replace(letter, original=None, key=None, headers={})
        return (
            f"{letter.pipeline}:{letter.generation}:{origin}",
            letter.pipeline,
            letter.generation,
            letter.truncated,
            cause_of(letter.reason, letter.field),
            text,
            msgspec.msgpack.encode((record.timestamp, light)),
        )

    def counted(self, standing: Standing) -> int | None:
        """Return what `count_open` did, if nothing has changed since."""
        known = self._counted.get(standing.pipeline)
        return known[2] if known and known[:2] == (standing, self.version) else None

    def count_open(self, standing: Standing) -> int:
        if standing not in self._counted.get(standing.pipeline, ()):
            self._catch_up()
        version, query = self.version, f"SELECT count(*) FROM records WHERE pipeline = :pipeline AND {_OPEN}"
        count: int = self._select(query, **standing._asdict())[0][0]
        self._counted[standing.pipeline] = (standing, version, count)
        return count

    def _catch_up(self) -> None:
        """Between a redrive and the letters of those that failed again, none would seem open."""
        partition, deadline = (self.topic, 0), time.monotonic() + _CATCHING_UP_SECONDS
        end = self._broker.ends([partition], decided=False).get(partition, 0)
        while self.positions.get(partition, 0) < end and time.monotonic() < deadline:
            time.sleep(0.01)

    def page(
        self,
        standing: Standing,
        state: State,
        cause: str | None,
        search: str,
        after: int,
        before: int | None,
        limit: int,
    ) -> Page:
        """The causes are those of all that the state and the search leave."""
        chosen = f"pipeline = :pipeline AND {_STATES[state]}"
        if search:
            chosen += " AND instr(text, :search)"
        values = standing._asdict() | {"search": search.casefold()}
        causes = self._select(
            f"SELECT cause, count(*) FROM records WHERE {chosen} GROUP BY cause ORDER BY 2 DESC, 1", **values
        )
        rows = self._select(
            f"""
            SELECT at, {_OPEN}, letter FROM records WHERE {chosen} AND (:cause IS NULL OR cause = :cause)
            AND at > :after AND at < :before ORDER BY at {"DESC" if after < 0 else ""} LIMIT :limit
            """,
            **values,
            cause=cause,
            after=after,
            before=float("inf") if before is None else before,
            limit=limit,
        )
        letters = [
            PublishedDeadLetter(
                **_shown(standing, offset, is_open, *msgspec.msgpack.decode(stored, type=tuple[int, DeadLetter]))
            )
            for offset, is_open, stored in sorted(rows)
        ]
        return Page(letters, sum(count for each, count in causes if cause in (None, each)), causes[:_MOST_CAUSES])

    def whole(self, standing: Standing, offset: int) -> WholeDeadLetter:
        query = f"SELECT {_OPEN} FROM records WHERE at = :at AND pipeline = :pipeline"
        listed = self._select(query, at=offset, **standing._asdict())
        for record in read_range(self._broker, (self.topic, 0), offset, offset + len(listed)):
            letter = _decode(record.value or b"")
            return WholeDeadLetter(
                **_shown(standing, offset, listed[0][0], record.timestamp, letter),
                record=_text(letter.original or b""),
                key=None if letter.key is None else _text(letter.key),
                headers={name: _text(value) for name, value in letter.headers.items()},
            )
        raise NotFound(
            f"{standing.pipeline} has no dead letter at offset {offset}. It may have expired or been retried."
        )


def _unescaped(record: bytes) -> bytes:
    """JSON may spell a letter such as é as an escape, which nobody searches for."""
    with suppress(ValueError, RecursionError):
        if b"\\u" in record:
            return json.dumps(json.loads(record), ensure_ascii=False).encode()
    return record


def _text(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def _shown(standing: Standing, offset: int, is_open: bool, published: int, letter: DeadLetter) -> dict[str, Any]:
    resolution: Resolution = "reset" if letter.generation < standing.generation else "redriven"
    names = ("id", "pipeline", "time", "reason", "field", "preview", "attempts", "truncated")
    return {name: getattr(letter, name) for name in names} | {
        "input": msgspec.structs.asdict(letter.input),
        "first_input": msgspec.structs.asdict(letter.origin),
        "published": format_time(published),
        "offset": offset,
        "state": "open" if is_open else "resolved",
        "resolution": None if is_open else resolution,
    }

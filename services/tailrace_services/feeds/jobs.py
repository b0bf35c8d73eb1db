"""The runs of offline jobs, with what has become of them since they were announced."""

import socket
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from tailrace.brokers.base import Broker
from tailrace.core.errors import NotFound, TailraceError
from tailrace.core.records import Record
from tailrace.jobs.announcements import LOST_SECONDS, REPORT_HEADER, JobRun, result_written
from tailrace.runtime.storage.journal import read_latest
from tailrace.runtime.topics import jobs_topic, nodes_topic
from tailrace_services.answers import ListedRun
from tailrace_services.feeds.feed import Table

_SCHEMA = "CREATE TABLE records (at INTEGER PRIMARY KEY, id UNIQUE, announced, run, report)"


class Jobs(Table):
    def __init__(self, broker: Broker, prefix: str) -> None:
        super().__init__(broker, jobs_topic(prefix), _SCHEMA)
        self._pulses = (nodes_topic(prefix), 0)

    def _row(self, record: Record) -> tuple[Any, ...]:
        run = JobRun.model_validate_json(record.value or b"")
        return run.id, record.timestamp, run.model_dump_json(), (record.headers or {}).get(REPORT_HEADER)

    def latest(self, limit: int) -> list[ListedRun]:
        """Newest first."""
        query = "SELECT announced, run, report IS NOT NULL FROM records ORDER BY at DESC LIMIT :limit"
        runs, silent, folders = [], [], set()
        for announced, text, has_report in self._select(query, limit=limit):
            runs.append(run := ListedRun(**dict(JobRun.model_validate_json(text)), has_report=has_report))
            if run.status == "finished":
                run.overwritten = (run.host, run.out) in folders or _written_over(run)
                folders.add((run.host, run.out))
            # Release 0.1.0 names no host, and gives no sign of life.
            elif run.status == "started" and run.host and announced / 1000 < time.time() - LOST_SECONDS:
                silent.append(run)
        with suppress(TailraceError):
            alive = {each.key for each in read_latest(self._broker, self._pulses, LOST_SECONDS)} if silent else set()
            for run in silent:
                run.status = "started" if run.id.encode() in alive else "lost"
        return runs

    def report(self, run_id: str) -> bytes:
        for (report,) in self._select("SELECT report FROM records WHERE id = :id AND report IS NOT NULL", id=run_id):
            return zlib.decompress(report)
        raise NotFound("No report of that run is kept. It may have expired, or been too large.")


def _written_over(run: JobRun) -> bool:
    """A run with no settings file is not announced, so only its own machine can tell."""
    return run.host == socket.gethostname() and result_written(Path(run.out)) not in (None, run.written)

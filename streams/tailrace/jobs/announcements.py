"""Tells the jobs topic when a run starts and how it ends."""

import time
import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from tailrace.core.errors import TailraceError
from tailrace.core.records import Message
from tailrace.core.times import format_time
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.topics import jobs_topic, open_broker, topic_specs
from tailrace.sdk.routes import Answer

__all__ = ["Announcer", "JobRun"]

Status = Literal["started", "finished", "failed", "stopped"]
_LONGEST_TEXT = 4000


class JobHeadline(Answer):
    metric: str
    scores: dict[str, float | None]
    """By name: the job's method first, then each baseline."""
    winner: str
    measured: str
    higher_is_better: bool


class JobRun(Answer):
    """A record of the jobs topic. A run has two with one `id`, unless it was killed."""

    id: str
    job: str
    input: str
    out: str
    """The folder of its result and report, on the machine that ran it."""
    status: Status
    time: str
    """When it started."""
    seconds: float | None = None
    summary: str | None = None
    """What it found, or why it ended without a result."""
    headline: JobHeadline | None = None


class Announcer:
    """A broker that cannot be reached costs a warning, and never the job."""

    def __init__(self, settings: Settings | None, job: str, input: str, out: Path, say: Callable[[str], None]) -> None:
        self._settings = settings
        self._say = say
        self._began = time.time()
        started = format_time(int(self._began) * 1000)
        self._run = {"id": uuid.uuid4().hex, "job": job, "input": input, "out": str(out), "time": started}

    def announce(self, status: Status, summary: str | None = None, headline: Any = None) -> None:
        if (settings := self._settings) is None:
            return
        for secret in settings.secrets():
            summary = summary and summary.replace(secret, "***")
        seconds = None if status == "started" else round(time.time() - self._began, 2)
        summary = summary and summary[:_LONGEST_TEXT]
        run = JobRun(**self._run, status=status, seconds=seconds, summary=summary, headline=headline)
        topic = jobs_topic(settings.node.prefix)
        try:
            with closing(open_broker(settings)) as broker:
                broker.create([spec for spec in topic_specs(settings, ()) if spec.name == topic])
                with closing(broker.writer(f"{settings.node.prefix}.job.{run.id}")) as writer:
                    writer.commit([Message(topic, run.model_dump_json().encode(), run.id.encode(), partition=0)])
        except (TailraceError, OSError) as error:
            self._settings = None
            self._say(f"Warning: this run is not announced on {topic}. {error}")

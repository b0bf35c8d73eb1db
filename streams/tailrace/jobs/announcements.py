"""Tells the jobs topic when a run starts and how it ends, and the nodes that it still lives."""

import signal
import socket
import threading
import time
import uuid
import zlib
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from tailrace.core.errors import TailraceError
from tailrace.core.limits import MIB
from tailrace.core.records import Headers, Message
from tailrace.core.times import format_time
from tailrace.jobs.errors import Stopped
from tailrace.runtime.config.settings import Settings
from tailrace.runtime.topics import jobs_topic, nodes_topic, open_broker, topic_specs
from tailrace.sdk.routes import Answer

__all__ = ["Announcer", "JobRun"]

Status = Literal["started", "finished", "failed", "stopped", "lost"]
REPORT_HEADER = "report"
"""On a finished run's record: its report, compressed by zlib, with `PLOTLY_MARK` in place of that library."""
PLOTLY_MARK = "<!-- plotly -->"
LOST_SECONDS = 20
_PULSE_SECONDS = 2
_LONGEST_TEXT, _MOST_NOTES = 4000, 20


class JobHeadline(Answer):
    metric: str
    scores: dict[str, float | None]
    """By name: the job's method first, then each baseline."""
    winner: str
    """The name of the best, or `tie`."""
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
    """The API calls a run `lost` that has not ended, and gives no sign of life."""
    time: str
    """When it started."""
    seconds: float | None = None
    summary: str | None = None
    """What it found, or why it ended without a result."""
    headline: JobHeadline | None = None
    leaders: list[str] = Field(default_factory=list)
    """The best of the headline's scores, and those that tie with it."""
    notes: list[str] = Field(default_factory=list)
    """Its notes and warnings."""
    host: str | None = None
    written: str | None = None
    """When its result.json was written."""


def result_written(out: Path) -> str | None:
    with suppress(OSError, ValueError):
        return format_time((out / "result.json").stat().st_mtime_ns // 1_000_000)
    return None


class _Terminated(KeyboardInterrupt):
    """Whatever tidies up after Ctrl-C does so after SIGTERM too."""


def _terminate(*_: object) -> None:
    raise _Terminated("It was told to stop (SIGTERM).")


class Announcer:
    """Surrounds a run. A broker that cannot be reached costs a warning, and never the job."""

    def __init__(self, settings: Settings | None, job: str, input: str, out: Path, say: Callable[[str], None]) -> None:
        self._settings = settings
        self._say = say
        self._out = out
        self._began = time.time()
        self._ended = threading.Event()
        started, host = format_time(int(self._began) * 1000), socket.gethostname()
        self._run = JobRun(id=uuid.uuid4().hex, job=job, input=input, out=str(out), status="started", time=started)
        self._run.host = host

    def __enter__(self) -> Self:
        self.announce("started")
        if self._settings is not None:
            threading.Thread(target=self._pulse, args=(self._settings,), daemon=True).start()
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, _terminate)
        return self

    def __exit__(self, _type: object, error: BaseException | None, _trace: object) -> None:
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is _terminate:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if isinstance(error, Stopped | KeyboardInterrupt):
            self.announce("stopped", str(error) or "It was interrupted.")
        elif error is not None:
            self.announce("failed", str(error) or type(error).__name__)
        self._ended.set()
        if isinstance(error, _Terminated):
            raise SystemExit(128 + signal.SIGTERM)

    def finish(self, document: Mapping[str, Any], report: str) -> None:
        """`document` is the content of result.json."""
        self._run.leaders, self._run.written = document["leaders"], result_written(self._out)
        self._run.notes = [self._shown(note) for note in [*document["notes"], *document["warnings"]][:_MOST_NOTES]]
        packed = zlib.compress(report.encode())
        headers = {REPORT_HEADER: packed} if len(packed) <= MIB else None
        self.announce("finished", document["summary"], document["headline"], headers)

    def _shown(self, text: str) -> str:
        for secret in self._settings.secrets() if self._settings else ():
            text = text.replace(secret, "***")
        return text[:_LONGEST_TEXT]

    def announce(
        self, status: Status, summary: str | None = None, headline: Any = None, headers: Headers | None = None
    ) -> None:
        if (settings := self._settings) is None:
            return
        seconds = None if status == "started" else round(time.time() - self._began, 2)
        news = {"status": status, "seconds": seconds, "summary": summary and self._shown(summary), "headline": headline}
        run, prefix = JobRun(**dict(self._run) | news), settings.node.prefix
        topic = jobs_topic(prefix)
        try:
            with closing(open_broker(settings)) as broker:
                broker.create([spec for spec in topic_specs(settings, ()) if spec.name in (topic, nodes_topic(prefix))])
                with closing(broker.writer(f"{prefix}.job.{run.id}")) as writer:
                    writer.commit([Message(topic, run.model_dump_json().encode(), run.id.encode(), headers, 0)])
        except (TailraceError, OSError) as error:
            self._settings = None
            self._say(f"Warning: this run is not announced on {topic}. {error}")

    def _pulse(self, settings: Settings) -> None:
        with suppress(TailraceError, OSError), closing(open_broker(settings)) as broker:
            while not self._ended.wait(_PULSE_SECONDS):
                broker.post(Message(nodes_topic(settings.node.prefix), b"", self._run.id.encode(), partition=0))

"""Compiles what a pipeline needs, by putting a model that is then thrown away through all that a replica does."""

import io
import random
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

import msgspec

from tailrace.core.errors import InvalidEvent, TailraceError
from tailrace.core.fields import Fields
from tailrace.core.kernels import is_cached, mark_cached, watch_compiler
from tailrace.core.records import Record
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.engine.models import new_models
from tailrace.runtime.engine.processor import UNREADABLE, LearnerFailed, Processor, Totals
from tailrace.runtime.envelopes import HISTORY_HEADER, STREAM_HEADER
from tailrace.runtime.replica.inventions import invent_event, invent_queries
from tailrace.runtime.storage import snapshot_format
from tailrace.runtime.storage.journal import EntryId
from tailrace.sdk.kind import EVENTS
from tailrace.sdk.routes import ask

_ACTS, _BATCHES, _BATCH = 6, 5, 100
_FIRST_TIME, _BETWEEN_EVENTS, _BETWEEN_ACTS = 631_152_000_000, 60_000, 5 * 366 * 86_400_000
"""From 1990, with acts so far apart that each closes a period."""
_LONGEST_SECONDS = 5
"""Of processor time, compiling aside. A model that takes longer does its work in Python."""
_BY = "rehearsal"


class Rehearsal:
    """Making one builds a model, and so raises `SettingsError` if the settings make none."""

    def __init__(self, pipeline: Pipeline, node: NodeSettings) -> None:
        self.compiled: list[str] = []
        self.failure: str | None = None
        """Why it was cut short. What is left is compiled when it is first needed."""
        self.crashed = False
        """Whether that was anything but the orderly rejection of every event."""
        self._pipeline = pipeline
        self._node = node
        self._purpose = msgspec.json.encode(pipeline.model_settings)
        pipeline.require_model()  # It imports the kernels, whose sources `is_needed` goes by.

    def is_needed(self) -> bool:
        return not is_cached(self._purpose)

    def remember(self) -> None:
        """Spare later replicas with these settings their rehearsal. Raise `OSError` if the cache cannot be written."""
        mark_cached(self._purpose)

    def run(self, announce: Callable[[str], None]) -> None:
        """Call `announce` with each kernel that has to be compiled."""

        def note(name: str | None) -> None:
            if name is not None:
                self.compiled.append(name)
                announce(name)

        with watch_compiler(note):
            spent, began, known = 0.0, time.thread_time(), 0
            try:
                for _ in _Stage(self._pipeline, self._node).play():
                    spent += time.thread_time() - began if len(self.compiled) == known else 0
                    began, known = time.thread_time(), len(self.compiled)
                    if spent > _LONGEST_SECONDS:
                        break
            except Exception as error:  # Real events may suit the model better.
                cause = error.__cause__ if isinstance(error, LearnerFailed) else error
                self.crashed = not isinstance(error, InvalidEvent) or error.reason.startswith(UNREADABLE)
                what = "failed on made-up events and queries" if self.crashed else "rejected every made-up event"
                why = cause if isinstance(cause, TailraceError) else f"{type(cause).__name__}: {cause}"
                self.failure = f"the kind {self._pipeline.common.kind!r} {what} ({why})"


class _Stage:
    def __init__(self, pipeline: Pipeline, node: NodeSettings) -> None:
        self._pipeline = pipeline
        self._by = None if pipeline.common.by is None else _BY
        self._chance = random.Random(0)
        self._time = _FIRST_TIME
        models = new_models(pipeline.model_settings)
        self._processor = Processor(pipeline, node, models, Totals(), shard=pipeline.shard_of(_BY), enriches=False)

    def play(self) -> Iterator[None]:
        """Yield after each batch."""
        processor, learned = self._processor, 0
        scene = self._pipeline.kind.guide.scene()
        script = scene.events() if scene and not self._takes_inventions() else None
        for act in range(_ACTS):
            late = {"time": self._time // 1000}
            self._time += _BETWEEN_ACTS
            for batch in range(_BATCHES):
                events = list(islice(script, _BATCH)) if script else self._invent(EVENTS, _BATCH, tidy=act < 2)
                if batch == 3:
                    events[0] = events[0] | late
                records = self._records(EVENTS, events, quiet=batch == 1)
                repeated = self._records(EVENTS, events[-1:] * (_BATCH // 4)) if batch == 2 else []
                # A record alone can take another way through the model, and so can records that bring no new id.
                for part in filter(None, (records[:1], records[1:], repeated)):
                    processor.process(part)
                for stream in sorted(self._pipeline.schemas.keys() - {EVENTS}):
                    processor.process(self._records(stream, self._invent(stream, _BATCH // 10, tidy=False)))
                steps, _ = processor.drain()
                learned += len(steps)
                for step in steps[-1:]:
                    with suppress(InvalidEvent):
                        processor.models.learn(step, False)
                if batch == 0:
                    self._ask(events[-1])
                yield
            self._restore()
        if not learned:
            raise InvalidEvent(None, processor.last_rejection)

    def _takes_inventions(self) -> bool:
        return any(self._processor.intake.read_batch(self._records(EVENTS, self._invent(EVENTS, _BATCH, tidy=False))))

    def _invent(self, stream: str, count: int, tidy: bool) -> list[Fields]:
        return [invent_event(self._pipeline.schemas[stream], self._chance, tidy) for _ in range(count)]

    def _records(self, stream: str, events: list[Fields], quiet: bool = False) -> list[Record]:
        headers = {HISTORY_HEADER: b"1"} if quiet else None if stream == EVENTS else {STREAM_HEADER: stream.encode()}
        by = {} if self._pipeline.common.by is None else {self._pipeline.common.by: _BY}
        records = []
        for event in events:
            self._time += _BETWEEN_EVENTS
            value = msgspec.json.encode({"time": self._time // 1000} | event | by)
            records.append(Record(self._pipeline.input_topic, 0, 0, self._time, None, value, headers))
        return records

    def _ask(self, event: Fields) -> None:
        models = self._processor.models
        models.report()
        for route in self._pipeline.kind.routes:
            for params in invent_queries(route, event):
                with suppress(TailraceError):
                    ask(models.select(self._by), route.handler, params)

    def _restore(self) -> None:
        settings, file = self._pipeline.model_settings, io.BytesIO()
        header = snapshot_format.Header("", EntryId(1, 0, 0), 0, settings, {}, Totals(), 0.0)
        snapshot_format.write(file, header, self._processor.models.state())
        self._processor.models = new_models(settings)
        self._processor.models.restore(snapshot_format.read_state(file))

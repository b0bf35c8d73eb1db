"""Runs a pipeline over a file, with no broker."""

import pickle
import tempfile
import time
from collections.abc import Callable, Iterable
from typing import IO

import msgspec

from tailrace.core.errors import Halt, InvalidEvent
from tailrace.core.records import Message
from tailrace.formats.files.events import Row
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.engine.models import new_models
from tailrace.runtime.engine.processor import LearnerFailed, Processor, Totals
from tailrace.runtime.envelopes import RecordAddress
from tailrace.sdk.kind import EVENTS

_STEPS_PER_FLUSH = 256


class Evaluation:
    """Outputs are as if the file had been sent to the pipeline's own topic, except for their default time."""

    def __init__(
        self,
        pipeline: Pipeline,
        node: NodeSettings,
        publish: Callable[[Message], None],
        reject: Callable[[int, str], None],
    ) -> None:
        self.processor = Processor(pipeline, node, new_models(pipeline.model_settings), Totals())
        self._pipeline = pipeline
        self._publish = publish
        self._reject = reject
        self._failures = 0

    def run(self, rows: Iterable[Row]) -> None:
        processor, topic = self.processor, self._pipeline.input_topic
        now = time.time_ns() // 1_000_000
        offset = -1
        # The steps are spooled, so that a learner that fails can be restored as it would be from a journal.
        with tempfile.TemporaryFile() as journal:
            for row in rows:
                if row.event is None:
                    processor.count("filtered")
                    continue
                offset += 1
                try:
                    if isinstance(row.event, InvalidEvent):
                        raise row.event
                    processor.learn(
                        processor.intake.admit(row.event, EVENTS, now), RecordAddress(topic, 0, offset), False
                    )
                    processor.count("events")
                except (InvalidEvent, LearnerFailed) as error:
                    processor.count("rejected")
                    self._reject(row.line, str(error))
                    if isinstance(error, LearnerFailed):
                        self._restore(journal, error)
                if len(processor.steps) >= _STEPS_PER_FLUSH:
                    self._flush(journal)
            for by, outputs in processor.models.finish():
                processor.publish(outputs, by, processor.totals.last_time or now, RecordAddress(topic, 0, offset + 1))
            self._flush(journal)

    def _flush(self, journal: IO[bytes]) -> None:
        steps, messages = self.processor.drain()
        pickle.dump(msgspec.msgpack.encode(steps), journal)
        for message in messages:
            self._publish(message)

    def _restore(self, journal: IO[bytes], failure: LearnerFailed) -> None:
        self._failures += 1
        if self._failures > self._pipeline.common.halt.restores:
            raise Halt(f"The learner failed on {self._failures} events (halt.restores). Last, {failure}")
        self._flush(journal)
        end = journal.tell()
        journal.seek(0)
        models = self.processor.models = new_models(self._pipeline.model_settings)
        while journal.tell() < end:
            for step in models.decode_steps(pickle.load(journal)):
                models.learn(step, True)

"""Drives the real processor in memory. To run a whole node, use `Project` from `benchmarks.harness`."""

import io
import json
from pathlib import Path

from benchmarks.harness import Project, running_node, wait_for
from tailrace.core.records import Record
from tailrace.core.state import digest
from tailrace.runtime.config.settings_file import parse_settings
from tailrace.runtime.engine.models import new_models
from tailrace.runtime.engine.processor import Processor, Totals
from tailrace.runtime.engine.report import values
from tailrace.runtime.storage import snapshot_format
from tailrace.runtime.storage.journal import EntryId

__all__ = ["Feed", "Project", "running_node", "wait_for"]

WRITTEN = 1_700_000_000_000
"""The timestamp of every record that a `Feed` makes."""


class Feed:
    """One pipeline, called `p`. What it has published so far is in `predictions`, `alerts` and `dead_letters`."""

    def __init__(self, pipeline, **top_level):
        self.settings = parse_settings({"pipelines": {"p": pipeline}, **top_level}, Path())
        self.pipeline = self.settings.pipelines["p"]
        self.processor = Processor(
            self.pipeline, self.settings.node, new_models(self.pipeline.model_settings), Totals()
        )
        self.predictions, self.alerts, self.dead_letters, self.steps = [], [], [], []
        self.offset = 0

    @property
    def models(self):
        return self.processor.models

    def send(self, *events, stream="events"):
        """Learn events, each a dict, raw bytes or a `(stream, fields)` pair. Return the predictions they gave."""
        pairs = (event if isinstance(event, tuple) else (stream, event) for event in events)
        return self.process([self.record(fields, stream) for stream, fields in pairs])

    def tombstone(self, key, stream="events"):
        return self.process([self.record(None, stream, key.encode())])

    def record(self, fields, stream="events", key=None, topic=None):
        value = json.dumps(fields).encode() if isinstance(fields, dict) else fields
        headers = None if stream == "events" else {"stream": stream.encode()}
        self.offset += 1
        return Record(topic or self.pipeline.input_topic, 0, self.offset - 1, WRITTEN, key, value, headers)

    def process(self, records):
        before = len(self.predictions)
        self.processor.process(records)
        steps, messages = self.processor.drain()
        self.steps += steps
        lists = {self.pipeline.predictions_topic: self.predictions, self.pipeline.alerts_topic: self.alerts}
        for message in messages:
            lists.get(message.topic, self.dead_letters).append(json.loads(message.value))
        return self.predictions[before:]

    def query(self, handler, by=None, **params):
        """Answer a route as JSON values. A command's fields are returned, and not sent."""
        (route,) = (route for route in self.pipeline.kind.routes if route.handler == handler)
        result = getattr(self.models.select(by), handler)(route.params(**params))
        return result if route.answer is None else json.loads(result.model_dump_json())

    def command(self, handler, by=None, **params):
        fields = self.query(handler, by, **params)
        self.send(fields | ({self.pipeline.common.by: by} if by else {}), stream="commands")

    def configure(self, pipeline):
        """Change the changeable settings, as a restart with them would."""
        changed = parse_settings({"pipelines": {"p": pipeline}}, Path()).pipelines["p"]
        assert changed.model_settings.conflicts(self.models.settings) == []
        self.models.configure(changed.model_settings)
        self.pipeline = changed
        self.processor = Processor(changed, self.settings.node, self.models, self.processor.totals)

    def metrics(self):
        return values(self.models.report().metrics)

    def digest(self):
        return digest(self.models.state())

    def snapshot(self):
        header = snapshot_format.Header("j", EntryId(1, 0, 0), self.offset, self.models.settings, {}, Totals(), 0.0)
        snapshot_format.write(file := io.BytesIO(), header, self.models.state())
        return file.getvalue()

    def restore(self, snapshot):
        header = snapshot_format.read_header(io.BytesIO(snapshot))
        self.processor.models, self.offset = new_models(header.settings), header.end
        self.models.restore(snapshot_format.read_state(io.BytesIO(snapshot)))

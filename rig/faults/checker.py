"""Reads what a pipeline published, and holds it against what it should have."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rig.harness import Project
from tailrace.brokers.base import partitions_of
from tailrace.core.records import Record
from tailrace.core.state import digest
from tailrace.runtime.config.settings_file import read_settings
from tailrace.runtime.engine.models import new_models
from tailrace.runtime.engine.processor import Processor, Totals
from tailrace.runtime.storage.journal import read_range
from tailrace.runtime.topics import open_broker

INJECT = {
    "PYTHONPATH": os.pathsep.join([str(Path(__file__).with_name("inject")), *filter(None, [os.getenv("PYTHONPATH")])])
}

FATAL = b"fatal"
"""The key of a record that aborts a replica in which faults are planted."""

Outputs = list[dict[str, Any]]


def differences(expected: Outputs, published: Outputs) -> list[str]:
    """Describe what was lost, repeated, invented or changed. The order within each topic must match too."""
    wanted = {identity(each): each for each in expected}
    seen = Counter(map(identity, published))
    found = {
        "published twice": [key for key, times in seen.items() if times > 1],
        "lost": [key for key in wanted if key not in seen],
        "not expected": [key for key in seen if key not in wanted],
        "changed": [identity(each) for each in published if wanted.get(identity(each), each) != each],
    }
    faults = [f"{len(which)} {what}, first {which[0]}" for what, which in found.items() if which]
    return faults or (["out of order"] if published != expected else [])


def identity(output: dict[str, Any]) -> str:
    return str(output.get("output_id") or output["id"])


class Topics:
    """One pipeline's topics, read committed."""

    def __init__(self, project: Project, name: str) -> None:
        self._settings = read_settings(project.config)
        self._broker = open_broker(self._settings)
        self._pipeline = pipeline = self._settings.pipelines[name]
        self._outputs = [pipeline.predictions_topic, pipeline.alerts_topic, pipeline.dead_letters_topic]

    def records(self, topics: Iterable[str]) -> list[Record]:
        found = self._broker.describe(topics := list(topics))
        partitions = partitions_of({topic: found[topic] for topic in topics})
        starts, ends = self._broker.starts(partitions), self._broker.ends(partitions)
        return [record for each in partitions for record in read_range(self._broker, each, starts[each], ends[each])]

    def published(self) -> Outputs:
        """Predictions, then alerts, then dead letters."""
        return self._decoded([record.value for record in self.records(self._outputs)])

    def _decoded(self, values: Sequence[bytes | None]) -> Outputs:
        # Without its prefix, one run's output can be held against another's.
        prefix = f"{self._pipeline.prefix}.".encode()
        outputs = (json.loads((value or b"").replace(prefix, b"")) for value in values)
        return [output for output in outputs if output["pipeline"] == self._pipeline.name]

    def expected(self) -> tuple[Outputs, str, int]:
        """Learn each input record once, in memory. Return the outputs, the state's digest and the record count.

        Live partitions interleave as they arrive, so across partitions the order is taken from the predictions.
        """
        pipeline = self._pipeline
        inputs = self.records(pipeline.starts)
        if len({(each.topic, each.partition) for each in inputs}) > 1:
            predictions = (json.loads(each.value or b"") for each in self.records([pipeline.predictions_topic]))
            order = {tuple(each["input"].values()): place for place, each in enumerate(predictions)}
            inputs.sort(key=lambda each: order.get((each.topic, each.partition, each.offset), len(order)))
        processor = Processor(pipeline, self._settings.node, new_models(pipeline.model_settings), Totals())
        reason = "the process ended with code -6 (Aborted) on this event, and not for the first time"
        processor.fatal = {(each.topic, each.partition, each.offset): reason for each in inputs if each.key == FATAL}
        steps = processor.intake.read_batch(inputs)
        processor.process(
            inputs, [None if each.key == FATAL else step for each, step in zip(inputs, steps, strict=True)]
        )
        values = [each.value for topic in self._outputs for each in processor.messages if each.topic == topic]
        return self._decoded(values), digest(processor.models.state()), len(inputs)


def corrupt_newest_snapshot(state: Path, pipeline: str = "*") -> bool:
    """Overwrite bytes in the middle of it. Return whether there was one."""
    paths = list(state.glob(f"snapshots/*.{pipeline}/*.snapshot"))
    try:
        with max(paths, key=lambda path: int(path.stem.rpartition("-")[2])).open("r+b") as file:
            file.seek(file.seek(0, os.SEEK_END) // 2)
            file.write(b"damaged " * 16)
    except (ValueError, FileNotFoundError):
        return False
    return True

"""Opens a file together with the evaluation that suits it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tailrace.core.records import Message
from tailrace.formats.files.events import EventFile
from tailrace.runtime.config.pipeline import Pipeline
from tailrace.runtime.config.settings import NodeSettings
from tailrace.runtime.engine.evaluation import Evaluation
from tailrace.runtime.engine.labelled_rows import LabelledRows
from tailrace.runtime.engine.late_evaluation import LateEvaluation
from tailrace.runtime.engine.lateness import Lateness
from tailrace.sdk.kind import EVENTS


@contextmanager
def open_evaluation(
    pipeline: Pipeline,
    node: NodeSettings,
    path: str,
    publish: Callable[[Message], None],
    reject: Callable[[int, str], None],
    encoding: str | None = None,
    lateness: Lateness | None = None,
    reject_label: Callable[[int, str], None] | None = None,
) -> Iterator[tuple[Evaluation, EventFile]]:
    """Call `evaluation.run(file)`, then `evaluation.result`. `reject_label` gets the bad lines of a file of labels."""
    if lateness is None:
        with EventFile(path, pipeline.file_mapping, pipeline.schemas[EVENTS], node.limits, encoding) as file:
            yield Evaluation(pipeline, node, publish, reject), file
    else:
        with LabelledRows(path, pipeline, node.limits, encoding, lateness, reject_label or reject) as rows:
            yield LateEvaluation(pipeline, node, publish, reject, rows), rows

"""Notes what happens while `evaluate` reads a file, in bounded memory, for its report."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from tailrace.core.errors import NotFound
from tailrace.formats.files.events import Row
from tailrace.runtime.engine.models import Models
from tailrace.runtime.engine.processor import Processor
from tailrace.runtime.engine.report import values
from tailrace.runtime.envelopes import AlertRecord
from tailrace.sdk.routes import ask
from tailrace_services.console.history import Figures, by_name

MOST_SAMPLES, MOST_ALERTS, MOST_REJECTIONS = 400, 1000, 100
# A sample asks every model for its figures, so with `by` samples are further apart.
_ROWS_PER_MODEL = 10


class _Sample(NamedTuple):
    rows: int
    metrics: Figures
    sizes: Figures


class Recording:
    def __init__(self) -> None:
        self._samples: list[_Sample] = []
        self._alerts: list[AlertRecord] = []
        self._rejections: list[tuple[int, str]] = []

    def watch(self, rows: Iterable[Row], processor: Processor) -> Iterator[Row]:
        """Pass the rows on, sampling between them. When the samples are too many, every other one goes."""
        seen = 0
        due = stride = _ROWS_PER_MODEL
        for row in rows:
            yield row
            # This counts as an alert's offset does.
            seen += row.event is not None
            if seen == due:
                models = self._sample(seen, processor.models)
                if len(self._samples) >= MOST_SAMPLES:
                    del self._samples[::2]
                    stride *= 2
                due += max(stride, models * _ROWS_PER_MODEL)
        if not self._samples or self._samples[-1].rows < seen:
            self._sample(seen, processor.models)

    def _sample(self, rows: int, models: Models) -> int:
        """Return how many models there are."""
        report = models.report()
        self._samples.append(_Sample(rows, values(report.metrics | report.window), report.sizes))
        return report.sizes.get("models", 1)

    def add_alert(self, record: bytes) -> None:
        if len(self._alerts) < MOST_ALERTS:
            self._alerts.append(msgspec.json.decode(record, type=AlertRecord))

    def add_rejection(self, line: int, reason: str) -> None:
        if len(self._rejections) < MOST_REJECTIONS:
            self._rejections.append((line, reason))

    def findings(self, models: Models) -> dict[str, Any]:
        return {
            "rows": [sample.rows for sample in self._samples],
            "metrics": by_name([sample.metrics for sample in self._samples]),
            "sizes": by_name([sample.sizes for sample in self._samples]),
            "alerts": self._alerts,
            "rejections": self._rejections,
            "answers": {} if models.settings.by else dict(_answers(models)),
        }


def _answers(models: Models) -> Iterator[tuple[str, Any]]:
    questions = models.kind.guide.findings
    for route in models.kind.routes:
        if route.handler in questions:
            try:
                arguments = route.arguments(route.params(**questions[route.handler]))
                answer = ask(models.select(None), route.handler, arguments)
            except NotFound:  # Nothing was learned.
                continue
            yield route.handler, answer.model_dump(mode="json")

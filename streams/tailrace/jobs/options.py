"""The options that jobs share. A field `max_items` is the flag `--max-items`, and its docstring is its help."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from tailrace.core.errors import InvalidEvent
from tailrace.core.inputs import Format
from tailrace.core.layout import Layout
from tailrace.core.settings import Section
from tailrace.core.times import check_time_format, format_time, parse_time

__all__ = [
    "DocumentOptions",
    "FeatureOptions",
    "InputOptions",
    "JobOptions",
    "KeepOptions",
    "RankingOptions",
    "TargetOptions",
    "WorkerOptions",
]


def _to_time(value: object) -> int:
    try:
        return parse_time(value)
    except InvalidEvent as error:
        raise ValueError(error.reason) from None


_Time = Annotated[int, BeforeValidator(_to_time), PlainSerializer(format_time)]


class JobOptions(Section):
    seed: int = Field(0, ge=0, lt=2**32)
    """Fixes every random choice."""


class FeatureOptions(JobOptions):
    features: list[str] = Field(default_factory=list)
    """The columns to learn from, as names or patterns such as 'A*'. Otherwise all that have no other use."""
    ignore: list[str] = Field(default_factory=list)
    """Columns to leave out, as names or patterns."""


class TargetOptions(FeatureOptions):
    target: str
    """The column to predict."""
    folds: int = Field(5, ge=2, le=100)
    """The number of folds in cross-validation."""


class RankingOptions(FeatureOptions):
    ranks: list[str] = Field(default_factory=list)
    """A column for each label, as names or patterns such as 'L*'. It holds the label's position, 1 for the best."""
    scores: list[str] = Field(default_factory=list)
    """In place of --ranks: a column for each label, in which higher is better, such as a rating or an amount."""
    order: str | None = None
    """In place of --ranks: one column that lists labels, the best first. Those it leaves out tie for last."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if sum(map(bool, (self.ranks, self.scores, self.order))) != 1:
            raise ValueError("say where the rankings are with one of --ranks, --scores and --order")
        return self


class DocumentOptions(JobOptions):
    text: list[str] = Field(["text"], min_length=1)
    """The columns that are joined into a document."""
    id: str | None = None
    """The column that names a document. Otherwise id if there is one, or else its line or offset."""


class KeepOptions(JobOptions):
    keep: Literal["own", "best"] = "own"
    """Which model to save: that of the job's own method, or of the method with the best score."""


class WorkerOptions(Section):
    """Where every job's folds, shuffles and draws run. The result does not depend on it."""

    jobs: int = Field(1, ge=1, le=256)
    """The number of processes that share the folds, shuffles and draws."""
    cluster: str | None = Field(None, min_length=1)
    """In place of --jobs: the address of a Dask scheduler, such as tcp://10.0.0.5:8786."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.cluster is not None and self.jobs > 1:
            raise ValueError("give --jobs or --cluster, not both; a cluster uses all its workers")
        return self


class InputOptions(Layout):
    """How INPUT is read, for every job."""

    since: _Time | None = None
    """Of a topic or pipeline: the time of the first events to read, such as 2026-03-01T12:00Z."""
    until: _Time | None = None
    """Of a topic or pipeline: the time to stop before."""
    offsets: list[str] = Field(default_factory=list)
    """Of a topic or pipeline: [[TOPIC:]PARTITION:]FIRST-END, without END. result.json lists those of a run."""
    format: Format = "json"
    """How a topic's records are written."""
    encoding: str | None = None
    """A file's encoding, where it is not detected rightly."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of a CSV file whose numbers do not show it."""
    missing: list[str] = Field(default_factory=list)
    """A cell that means "no value", in place of NA, null and the like."""
    as_text: list[str] = Field(default_factory=list)
    """Columns that hold codes, though they look like numbers, as names or patterns."""
    time_format: Annotated[str, AfterValidator(check_time_format)] | None = None
    """A strptime pattern, or unix, unix_ms, unix_us, unix_ns, unix_days or excel. Most times need none."""
    list_separator: str = ";"
    """What separates the items of a list that is written as one text."""
    max_cells: int = Field(50_000_000, ge=1)
    """Refuse input with more values than this, since a job holds it all in memory."""


SHARED = WorkerOptions.model_fields | InputOptions.model_fields
"""The flags that every job has beside its own."""

"""`tailrace job transfer`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from tailrace.core.settings import in_words
from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import KeepOptions, TargetOptions
from tailrace.offline.choices import DEFAULT_THRESHOLD, Borrowing


class Options(TargetOptions, KeepOptions):
    """Train a random forest on a handful of labelled rows, by borrowing similar rows from related tables.

    INPUT holds the few rows, and each --source has the same columns. The limit is 500,000,000 for target rows times
    source rows times features.
    """

    source: list[Path] = Field(min_length=1)
    """A related table with labels. Repeat it for each."""
    test: Path | None = None
    """A labelled table to score on. Otherwise INPUT is cross-validated, which says little when it is tiny."""
    relabel: list[Annotated[str, Field(pattern="^.+=.+$"), in_words("expected OLD=NEW")]] = Field(default_factory=list)
    """OLD=NEW: read a source's class OLD as the target's class NEW."""
    borrow: Borrowing = "balanced"
    """Which source rows the saved model learns from. All four ways are scored."""
    threshold: float = Field(DEFAULT_THRESHOLD, ge=0, lt=1)
    """How similar a source row must be to some target row, by every measure."""
    measures: list[Literal["tanimoto", "ruzicka", "bray-curtis", "gleason", "ellenberg"]] = Field(default_factory=list)
    """The measures of similarity to use. Otherwise all five."""


JOB = Job(
    Options,
    run_of(__name__),
    example="new-site.csv --target attack --source site-a.csv --source site-b.csv",
    method='Alothman, Janicke and Yerima, "Class Balanced Similarity-Based Instance Transfer Learning for Botnet'
    ' Family Classification", 2018',
)

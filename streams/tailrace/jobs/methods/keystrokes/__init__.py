"""`tailrace job keystrokes`."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import JobOptions


class Options(JobOptions):
    """Score how erratic each subject's long key holds are. The score describes typing, and is no diagnosis.

    INPUT has a row for each keystroke, or for any other duration in a series. With --target, the job also measures how
    well the score tells two groups of subjects apart. Time and memory grow in step with the rows.
    """

    hold: str = "hold"
    """The column with how long a key was held, in any unit."""
    press: str | None = None
    """The column with when a key went down. It orders the rows, which are otherwise taken as they come."""
    release: str | None = None
    """The column with when it came up, in place of --hold. Dates and times give holds in milliseconds."""
    subject: str = "subject"
    """The column that says who typed."""
    recording: str | None = None
    """The column that tells a subject's recordings apart. Each is scored alone, and the scores are averaged."""
    max_hold: float | None = Field(None, gt=0)
    """Leave out holds of this length or more, in their own unit, such as those of a key held down to repeat."""
    first: int | None = Field(None, ge=2)
    """Use only this many keystrokes of each recording."""
    low: float = Field(0.6, ge=0, lt=1)
    """The quantile of a recording from which holds count."""
    high: float = Field(1.0, gt=0, le=1)
    """The quantile up to which they count."""
    target: str | None = None
    """The column that puts subjects in two groups. It may be empty for some."""
    positive: str | None = None
    """The group that a high model score stands for. Otherwise the later in sorted order, such as 1 or yes."""
    cohort: str | None = None
    """A column of up to 100 cohorts, each predicted from the others, in place of cross-validation."""
    rivals: list[str] = Field(default_factory=list)
    """Columns with other scores of each subject to compare with, higher for the positive group."""
    subjects: Path | None = None
    """A table with a row for each subject, if --target, --cohort and --rivals are not in INPUT."""
    folds: int = Field(5, ge=2, le=100)
    """The number of folds in cross-validation."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.low >= self.high:
            raise ValueError("--low must be below --high")
        if self.release and not self.press:
            raise ValueError("--release needs --press")
        if not self.target and (self.positive or self.cohort or self.rivals or self.subjects):
            raise ValueError("--positive, --cohort, --rivals and --subjects need --target")
        return self


JOB = Job(
    Options,
    run_of(__name__),
    example="typing.csv --subject person --recording sitting --hold seconds --max-hold 1",
    method='Milne and others, "Less is More", 2018: the mean absolute consecutive difference (MACD) of long holds',
)

"""`tailrace job ordinal-patterns`."""

from typing import Self

from pydantic import Field, model_validator

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import KeepOptions, TargetOptions
from tailrace.offline.choices import MOST_DEGREE, Relevance


class Options(TargetOptions, KeepOptions):
    """Find a few patterns of rises and falls that tell samples of a signal apart, whatever their scale and offset.

    A row is one reading of every channel (--features). Rows form samples by --sample, by --window, or by both. A
    sample's class is its commonest label, and samples with none are predicted. The limits are 50,000 samples, and
    1,000,000,000 for rows times draws.
    """

    sample: str | None = None
    """The column that says which sample or recording a row is in."""
    window: int | None = Field(None, ge=2)
    """Cut the rows into samples of this many. Rows left over at an end are not used."""
    time: str | None = None
    """The column that orders the rows."""
    split: str | None = None
    """A column that marks rows for training and testing, in place of cross-validation."""
    train: str = "train"
    """The value of --split to learn from."""
    test: str = "test"
    """The value of --split to score on."""
    patterns: int = Field(10, ge=1, le=50)
    """The number of patterns to keep."""
    draws: int = Field(300, ge=1, le=20_000)
    """The number of random patterns to try."""
    degree: int = Field(5, ge=2, le=MOST_DEGREE)
    """The number of consecutive values whose order is a symbol. 3 suits short samples, and is easier to read."""
    max_channels: int = Field(3, ge=1, le=10)
    """The most channels in one pattern."""
    mass: float = Field(0.5, gt=0, lt=1)
    """The share of all steps that a pattern is drawn to cover."""
    relevance: Relevance = "worst"
    """Judge a pattern by the pair of classes that it tells apart worst, or by its mean over all pairs."""

    @model_validator(mode="after")
    def _has_samples(self) -> Self:
        if self.sample is None and self.window is None:
            raise ValueError("say how rows form samples, with --sample or --window")
        if self.window is not None and self.window < self.degree:
            raise ValueError("--window cannot be shorter than --degree")
        if self.train == self.test:
            raise ValueError("--train and --test must differ")
        return self


JOB = Job(
    Options,
    run_of(__name__),
    example="sensors.csv --time time --window 60 --target fault",
    method='Shekar and others, "Selection of Relevant and Non-Redundant Multivariate Ordinal Patterns for Time Series'
    ' Classification", 2018',
    apply=run_of(__name__, "apply"),
)

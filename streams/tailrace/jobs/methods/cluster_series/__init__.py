"""`tailrace job cluster-series`."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import FeatureOptions
from tailrace.offline.choices import Distance


class Options(FeatureOptions):
    """Cluster time series by your own idea of "the same", from a few dozen answers about pairs.

    A series is a row of numeric columns, a list in one column (--values), or the rows that share an --id (--value).
    Pairs are drawn in the terminal; stop when you like, and the same command goes on. DTW is limited to 5,000 series
    and 15,000,000,000 steps (pairs times length times band), and k-shape to 5,000,000 values.
    """

    id: str | None = None
    """The column that names a series. Otherwise they are numbered from 1."""
    values: str | None = None
    """A column whose lists are the series."""
    value: str | None = None
    """With a row per reading: the column of readings."""
    time: str | None = None
    """With a row per reading: the column that orders them."""
    answers: Path | None = None
    """A file of answers, with the columns a, b and same (yes or no). Each run writes one as answers.csv."""
    labels: str | None = None
    """A column of known classes, which answers in your place and scores the result. It may have gaps."""
    folds: int = Field(10, ge=2, le=100)
    """With --labels: each of this many folds is scored in a run that may not ask about it."""
    questions: int = Field(50, ge=1, le=1000)
    """The most answers to use."""
    distance: Distance = "dtw"
    """dtw allows local stretching. k-shape allows only a shift, and suits many or long series."""
    window: float = Field(0.1, gt=0, le=1)
    """How far DTW may warp, as a share of the length."""
    gamma: float | None = Field(None, gt=0, le=100)
    """How fast affinity falls with the DTW distance. Otherwise 0.5, and less above 128 values."""
    keep_levels: bool = False
    """Let level and scale count, rather than shape alone."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.features, self.values, self.value))) > 1:
            raise ValueError("give only one of --features, --values and --value")
        if self.value and not self.id:
            raise ValueError("--value needs --id, which says which series a row is in")
        if self.time and not self.value:
            raise ValueError("--time orders the rows of a series, so it needs --value")
        if self.labels and self.answers:
            raise ValueError("give either --labels or --answers")
        return self


JOB = Job(
    Options,
    run_of(__name__),
    example="load.csv --id meter --time time --value kw --questions 30",
    method='Van Craenendonck, Meert, Dumančić and Blockeel, "COBRAS-TS: A New Approach to Semi-supervised Clustering'
    ' of Time Series", 2018',
)

"""`tailrace job rare-class-svm`."""

from typing import Literal

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import KeepOptions, TargetOptions
from tailrace.offline.choices import Rebalance


class Options(TargetOptions, KeepOptions):
    """Classify the rarer of two classes, with synthetic rows of it just in front of the class boundary.

    Training is cubic, and takes at most 4,000 rows. For more, give --max-common.
    """

    rebalance: Rebalance = "bbmo2"
    """The method to save. bbmo2 pairs close rows, bbmo1 rows with large multipliers; the others are baselines."""
    threshold: float | None = Field(None, gt=0, le=1)
    """How near the best pair a pair must be to give a synthetic row. Otherwise 0.8 for bbmo2 and 0.9 for bbmo1."""
    kernel: Literal["rbf", "linear"] | None = None
    """Otherwise linear for bbmo1, and rbf for the rest."""
    cost: float = Field(10.0, gt=0, le=1e6)
    """The SVM's C: higher fits the training rows more closely."""
    gamma: float | None = Field(None, gt=0)
    """The RBF kernel's narrowness, on standardised features. Otherwise 1 / their number."""
    max_common: int | None = Field(None, ge=1)
    """Train on a sample of this many rows of the common class. All rows are still scored."""


JOB = Job(
    Options,
    run_of(__name__),
    example="payments.csv --target fraud --max-common 2000",
    method='Partamian, Rizk and Awad, "Barricaded Boundary Minority Oversampling LS-SVM for a Biased Binary'
    ' Classification", 2018',
)

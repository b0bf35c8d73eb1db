"""`tailrace job utility-regressor`."""

from pathlib import Path

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import KeepOptions, TargetOptions
from tailrace.offline.choices import Extremes, Learner


class Options(TargetOptions, KeepOptions):
    """Predict a number when its rare extremes matter most, at some cost in ordinary error.

    The extremes are the outliers of the target's box plot, unless --low, --high or --utility says otherwise. The
    limit is 200,000 rows, or 8,000 with svr.
    """

    learner: Learner = "forest"
    """The ordinary regressor that is trained on the new targets."""
    miss_weight: float = Field(0.5, ge=0, le=1)
    """Above 0.5 a missed extreme costs more than a false alarm, and below it less."""
    extremes: Extremes = "both"
    """Which of the box plot's outliers matter."""
    low: float | None = None
    """Values at or below this matter fully."""
    high: float | None = None
    """Values at or above this matter fully."""
    utility: Path | None = None
    """A table of your own utilities, from -1 to 1, to interpolate. Its columns are actual, predicted and utility."""
    grid: int = Field(50, ge=3, le=200)
    """The number of even steps, and of quantiles, that a new target is chosen from."""


JOB = Job(
    Options,
    run_of(__name__),
    example="river.csv --target algae --miss-weight 0.8",
    method='Branco, Torgo and Ribeiro, "MetaUtil: Meta Learning for Utility Maximization in Regression", 2018',
)

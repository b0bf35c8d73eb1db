"""`tailrace job process-causes`."""

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import JobOptions


class Options(JobOptions):
    """Find which settings of a process change its outcome, and by how much.

    INPUT has a row for each batch or run, with numbers or categories. It needs 50 rows, and refuses more than 200,000
    rows or 100 columns in the stages. A common cause that is in no stage can make any finding false.
    """

    target: str
    """The column of outcomes: a number, or a class."""
    stage: list[str] = Field(min_length=1)
    """The columns of one stage, as names or patterns with commas between. Give each stage, the earliest first."""
    control: list[str] = Field(min_length=1)
    """The columns that you can set, as names or patterns. Each must be in a stage."""
    positive: str | None = None
    """The class of --target whose chance is the outcome. Otherwise the rarest."""
    draws: int = Field(50, ge=10, le=2000)
    """The number of resamples from which the network is learned again."""
    penalty: float = Field(2.0, ge=0.5, le=20)
    """The price of an arc, as a multiple of the BIC's. Less finds weaker arcs, and more false ones."""


JOB = Job(
    Options,
    run_of(__name__),
    example="batches.csv --target yield --stage fat,season --stage heat,rennet --stage ph --control heat,rennet",
    method='A reconstruction after Munch et al., "Identifying Control Parameters in Cheese Fabrication Using'
    ' Precedence Constraints", 2018',
)

"""`tailrace job redescriptions`."""

from typing import Self

from pydantic import Field, model_validator

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import JobOptions


class Options(JobOptions):
    """Find groups of rows that a short rule in each of several views describes.

    A view is a set of columns from one source, such as a customer's profile, purchases or calls. The limits are 10
    views, and 2,000 columns and 3,000,000 values once each category is a column.
    """

    view: list[str]
    """A view's columns, as names or patterns with commas between, after an optional name: 'use=calls,minutes_*'."""
    ignore: list[str] = Field(default_factory=list)
    """Columns to leave out of every view, as names or patterns."""
    max_conditions: int = Field(3, ge=1, le=5)
    """The most conditions in one view's rule."""
    min_support: float = Field(0.02, ge=0, le=1)
    """The least share of rows that must meet all the rules."""
    max_support: float = Field(0.7, gt=0, le=1)
    """The largest share that may meet any of them, since rules that hold for nearly all rows agree by themselves."""
    min_jaccard: float = Field(0.4, ge=0, le=1)
    """The least agreement on held-out rows: those that meet every rule, over those that meet any."""
    max_overlap: float = Field(0.5, ge=0, lt=1)
    """Leave out a group that shares more than this with a better one (rows in both, over rows in either)."""
    top: int = Field(10, ge=1, le=100)
    """The most groups to report."""
    starts: int = Field(300, ge=10, le=5000)
    """The most groups that the search starts from."""
    held_out: float = Field(0.33, ge=0.1, le=0.8)
    """The share of rows that the search does not see, and that test what it finds."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 2 <= len(self.view) <= 10:
            raise ValueError(f"give --view 2 to 10 times, once for each view, and not {len(self.view)}")
        if self.min_support >= self.max_support:
            raise ValueError("--min-support must be below --max-support")
        return self


JOB = Job(
    Options,
    run_of(__name__),
    example="customers.csv --view profile=age,region --view 'use=minutes_*' --view 'support=tickets_*'",
    method='A reconstruction after Mihelčić, Džeroski and Šmuc, "Extending Redescription Mining to Multiple'
    ' Views", 2018',
)

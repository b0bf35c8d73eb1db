"""`tailrace job choose-recommender`."""

from pathlib import Path

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import JobOptions


class Options(JobOptions):
    """Rank the recommend models for a log of interactions, from its statistics and a short trial of each.

    INPUT has a user and an item in each row, at least 500 of them. Or it is a table of up to 2,000 past data sets,
    with the columns dataset, mf_*, landmark_* and rank_*, on which the method itself is then tested.
    """

    user: str = "user"
    """The column of users."""
    item: str = "item"
    """The column of items."""
    time: str | None = None
    """A column to sort by. Otherwise the rows are taken to be oldest first."""
    repeats: bool = False
    """Whether the pipeline may recommend what a user already had."""
    trial_events: int = Field(5000, ge=100, le=1_000_000)
    """The most events in a trial, which takes a tenth of the input but at least 2,000."""
    neighbours: int = Field(5, ge=1)
    """How many similar past data sets vote."""
    past: Path | None = None
    """A table of past data sets, in place of the one that comes with Tailrace."""
    verify: bool = False
    """Also run each model on all of the input, and write past.csv with this data set added."""


JOB = Job(
    Options,
    run_of(__name__),
    example="clicks.csv --user customer --item sku --repeats",
    method='Cunha, Soares and de Carvalho, "CF4CF-META: Hybrid Collaborative Filtering Algorithm Selection Framework",'
    " 2018",
)

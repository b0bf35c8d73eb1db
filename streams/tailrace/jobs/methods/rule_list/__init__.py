"""`tailrace job rule-list`."""

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import FeatureOptions, KeepOptions


class Options(FeatureOptions, KeepOptions):
    """Say in a few if / else-if rules where a yes-or-no outcome is likely.

    INPUT is a table, and --target its column of two classes. Or INPUT is a predict pipeline, with --since and --until
    and no --target: the rules then say where its predictions were wrong.

    More than 2,000,000 rules to try are refused, or 20,000 with --exact. Both limits fall with long input.
    """

    target: str | None = None
    """The column of outcomes."""
    positive: str | None = None
    """The class whose share is shown. Otherwise the one that sorts last, such as 1, true or yes."""
    error_above: float | None = Field(None, ge=0)
    """For a regression pipeline: the error that counts as wrong. Otherwise three times the median error."""
    max_items: int = Field(2, ge=1, le=6)
    """The most conditions in one rule."""
    min_support: float = Field(0.005, ge=0, le=1)
    """The share of all rows that a rule's conditions must hold for."""
    bins: int = Field(10, ge=2, le=100)
    """The number of ranges that a numeric column is cut into."""
    negations: bool = True
    """Also test that a column of 0 and 1 is 0, and that a category is not some value."""
    max_rules: int = Field(20, ge=1, le=100)
    """The most rules in the list. --paper and --exact have no such limit."""
    penalty: float | None = Field(None, gt=0)
    """A rule must save this many times the bits that it costs; more gives fewer rules. Otherwise it is tuned, from
    0.25 to 1."""
    paper: bool = False
    """Search greedily, as the paper does: add rules only at the end, and only if they save all that they cost."""
    exact: bool = False
    """Go on to the list of fewest bits by branch and bound. The penalty is then 1."""
    max_prefixes: int = Field(2000, ge=1, le=1_000_000)
    """Where the exact search gives up its proof."""
    folds: int = Field(5, ge=2, le=100)
    """The number of folds in cross-validation."""


JOB = Job(
    Options,
    run_of(__name__),
    example="demand --since 2026-03-01T09:00Z --until 2026-03-01T12:00Z",
    method='Aoga, Guns, Nijssen and Schaus, "Finding Probabilistic Rule Lists using the Minimum Description Length'
    ' Principle", 2018',
)

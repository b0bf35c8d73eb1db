"""`tailrace job impurity-tree`."""

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import KeepOptions, TargetOptions


class Options(TargetOptions, KeepOptions):
    """Grow a tree for two classes that scores lopsided nodes by Hellinger distance, and others by Gini's index.

    The limit is 2,000,000 values, once each category is a column.
    """

    alpha: float | None = Field(None, ge=1)
    """A node is lopsided if one class outnumbers the other more than this. Otherwise it is tuned, from 8 to 128."""
    max_depth: int | None = Field(None, ge=1)
    """The most tests on the way to a leaf."""
    min_leaf: int = Field(1, ge=1)
    """The fewest rows in a leaf."""
    prune: bool = True
    """Cut the tree back as far as an inner cross-validation advises. The paper does not."""
    repeats: int = Field(1, ge=1, le=100)
    """How often to repeat the cross-validation."""


JOB = Job(
    Options,
    run_of(__name__),
    example="patients.csv --target diagnosis",
    method='Mulyar and Krawczyk, "Addressing Local Class Imbalance in Balanced Datasets with Dynamic Impurity Decision'
    ' Trees", 2018',
)

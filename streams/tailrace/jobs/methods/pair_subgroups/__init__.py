"""`tailrace job pair-subgroups`."""

from pathlib import Path

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import JobOptions


class Options(JobOptions):
    """Find the kinds of pairs, such as "same team and different site", that interact more than chance.

    INPUT has a row for each interaction of two nodes, in either order. Time grows in step with the pairs that met.
    More than 20,000 rules are refused (25 attributes in threes), as are more than 10^10 sets of attributes times pairs
    that met times permutations.
    """

    nodes: Path
    """A table with a row for each node, also those that met nobody."""
    source: str = "source"
    """The column with one end of an interaction."""
    target: str = "target"
    """The column with its other end."""
    weight: str | None = None
    """The column with its length or strength. Otherwise each counts as 1."""
    id: str = "id"
    """The column of --nodes that names a node."""
    attributes: list[str] = Field(default_factory=list)
    """The columns of --nodes to compare, as names or patterns. Otherwise all. Values are the same or not, so put
    numbers into ranges first."""
    max_conditions: int = Field(3, ge=1, le=6)
    """The most conditions in a rule."""
    top: int = Field(20, ge=1, le=1000)
    """How many rules are listed."""
    multigraph: bool = False
    """Treat each interaction as a draw of its own, instead of summing those of a pair."""
    paper: bool = False
    """Count only the pairs that met in a subgroup, as the paper does. Nearly every rule then looks exceptional."""
    missing_agree: bool = False
    """Count two missing values as the same."""
    permutations: int = Field(199, ge=19, le=100_000)
    """How often the attributes are shuffled over the nodes, for p-values."""


JOB = Job(
    Options,
    run_of(__name__),
    example="contacts.csv --nodes people.csv --source i --target j --weight seconds",
    method='Atzmueller, "Compositional Subgroup Discovery on Attributed Social Interaction Networks", 2018',
)

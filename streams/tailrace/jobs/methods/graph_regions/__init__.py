"""`tailrace job graph-regions`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import JobOptions


class Options(JobOptions):
    """Find connected regions of a graph in which some counts are jointly high or low.

    INPUT has a row for each vertex, with counts in its columns; or with --trials, a row for each repeated measure.

    The search is exponential in the attributes. More than 64 are refused at once, and the search gives up after
    --max-steps.
    """

    edges: Path
    """A table with a row for each undirected edge."""
    id: str = "id"
    """The column of INPUT that names a vertex."""
    source: str = "source"
    """The column of --edges with one end."""
    target: str = "target"
    """The column of --edges with the other end."""
    attributes: list[str] = Field(default_factory=list)
    """The columns of counts, as names or patterns. Otherwise all that have no other use."""
    position: list[str] = Field(default_factory=list)
    """Two columns, such as lon,lat, by which to draw the graph."""
    min_size: int = Field(1, ge=1)
    """The fewest vertices in a region."""
    min_score: float = Field(0.004, ge=0, le=1)
    """The least score of a region: its excess and lacking counts, as a share of all counts."""
    max_overlap: float = Field(0.3, gt=0, le=1)
    """Two listed regions have a Jaccard overlap below this."""
    top: int = Field(20, ge=1, le=200)
    """How many regions are listed."""
    max_steps: int = Field(100_000, ge=1, le=10_000_000)
    """Where the search gives up. A step splits a region, and counts again for each thousand vertices and edges."""
    shuffles: int = Field(19, ge=1, le=10_000)
    """How often the rows are shuffled over the vertices, for the baseline and p-values."""
    shift: bool = False
    """Subtract the lowest value from all, if it is negative."""
    trials: Literal["pairwise", "rank", "mean", "t-test"] | None = None
    """How repeated measures become counts."""
    subject: str = "subject"
    """With --trials: the column that says who was measured."""
    condition: str = "condition"
    """With --trials: the column of conditions."""
    value: str = "value"
    """With --trials: the column of measures."""
    control: str | None = None
    """With --trials: a column to subtract from the measures."""

    @model_validator(mode="after")
    def _one_source_of_counts(self) -> Self:
        if self.trials and self.attributes:
            raise ValueError("--trials makes the attributes, so leave out --attributes")
        return self


JOB = Job(
    Options,
    run_of(__name__),
    example="counties.csv --edges borders.csv --id fips --attributes 'births_*' --position lon,lat",
    method='Moranges, Plantevit, Fournel, Bensafi and Robardet, "Exceptional Attributed Subgraph Mining to Understand'
    ' the Olfactory Percept", 2018',
)

"""`tailrace job state-paths`."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import FeatureOptions


class Options(FeatureOptions):
    """Sort repeated visits into ordered states, count the paths between them, and draw timelines.

    INPUT has a row for each visit: an entity, a time and numeric measures (--features). Time and memory grow in step
    with the rows. The limits are 50 groups, 50 million runs of states (a row starts 5 by default), and with --group
    10^10 for runs times permutations times groups.
    """

    entity: str = "entity"
    """The column that says whose visit it is: a patient, a machine, a customer."""
    time: str = "time"
    """The column with the visit's date, or a number such as days since enrolment."""
    log: list[str] = Field(default_factory=list)
    """Skewed, positive measures to cluster by their logarithms, as names or patterns."""
    states: int = Field(3, ge=2, le=10)
    """The number of states."""
    order_by: str | None = None
    """The measure that orders the states, from 0 for the best. Otherwise the first."""
    higher_is_better: bool = False
    """A high value of that measure is good. Otherwise it is bad."""
    group: str | None = None
    """A column that puts entities in groups, whose paths are compared."""
    outcome: str | None = None
    """A column with how each entity ended, to set against its last state. It plays no part in the states."""
    max_length: int = Field(3, ge=2, le=6)
    """The most states in a pattern."""
    skips: int = Field(1, ge=0, le=5)
    """The most visits that a pattern may pass over."""
    permutations: int = Field(999, ge=19, le=100_000)
    """How often the groups are shuffled over the entities, for p-values."""
    tolerance: float = Field(0.5, ge=0)
    """The standard deviations by which a measure must differ between visits to count as moving."""
    show: list[str] = Field(default_factory=list, max_length=20)
    """An entity to draw a timeline of. Otherwise the three that change state most often."""
    interventions: Path | None = None
    """A table of treatments to draw above the timelines. It has the --entity column too."""
    treatment: str = "treatment"
    """The column of --interventions that names a treatment."""
    start: str = "start"
    """The column with when it began."""
    end: str | None = None
    """The column with when it ended, empty if it goes on. Otherwise 'end', or a single moment if there is none."""
    family: str | None = None
    """The column with its kind, which sets the colour."""
    dose: str | None = None
    """The column with its dose, which sets the thickness."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.interventions is None and (self.end or self.family or self.dose):
            raise ValueError("--end, --family and --dose need --interventions")
        return self


JOB = Job(
    Options,
    run_of(__name__),
    example="inspections.csv --entity pump --time date --features wear,noise --order-by wear --group site",
    method="Valmarska, Miljkovic, Robnik-Šikonja and Lavrač, \"Visualization and Analysis of Parkinson's Disease Status"
    ' and Therapy Patterns", 2018',
)

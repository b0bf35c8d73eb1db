"""`tailrace job grouped-stack`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from tailrace.core.settings import in_words
from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import KeepOptions, TargetOptions
from tailrace.offline.choices import Combiner, Learner


class Options(TargetOptions, KeepOptions):
    """Predict a number by stacking regressors that each see one group of columns, and say how far to trust each group.

    Name the groups with --separator or --group. Each fold needs more rows than there are groups times learners, and
    svr takes at most 8,000 rows.
    """

    separator: str | None = Field(None, min_length=1)
    """A column's group is the part of its name before this."""
    group: list[Annotated[str, Field(pattern="^.+=.+$"), in_words("expected NAME=COLUMNS")]] = Field(
        default_factory=list
    )
    """NAME=COLUMNS, with names or patterns and commas between. Columns in no group form the group 'other'."""
    learners: list[Learner] = Field(default_factory=list)
    """The regressors to fit to each group. Otherwise ridge and svr."""
    combiner: Combiner = "non-negative"
    """How the learners' predictions are weighted."""
    together: str | None = None
    """A column whose equal values mark related rows, which are never split between training and testing."""
    holdout: float = Field(0.25, ge=0.05, le=0.5)
    """The share of rows that is held out to compare the stacks."""
    folds: int = Field(5, ge=2, le=100)
    """The number of folds within a stack."""

    @model_validator(mode="after")
    def _has_groups(self) -> Self:
        if not self.separator and not self.group:
            raise ValueError("name the groups of columns with --separator or --group")
        return self


JOB = Job(
    Options,
    run_of(__name__),
    example="plant.csv --target output --group 'boiler=b_*' --group 'weather=wind,temp*'",
    method='Orhobor, Alexandrov and King, "Predicting Rice Phenotypes with Meta-learning", 2018',
)

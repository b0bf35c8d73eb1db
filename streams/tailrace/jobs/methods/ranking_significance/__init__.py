"""`tailrace job ranking-significance`."""

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import KeepOptions, RankingOptions
from tailrace.offline.choices import Aggregation


class Options(RankingOptions, KeepOptions):
    """Test whether the features say anything about the rankings, overall and label by label.

    Each row holds a ranking of 2 to 100 labels, and features that describe it. The limit is 50,000 rows, and fewer
    where there are many labels.
    """

    learner: Aggregation = "mean-rank"
    """How the rankings of the nearest rows are joined. This learner's test is the verdict."""
    both_learners: bool = True
    """Repeat the overall test with the other learner."""
    neighbours: int = Field(10, ge=1, le=200)
    """The number of nearest rows that a prediction is made from."""
    shuffles: int | None = Field(None, ge=19, le=100_000)
    """Otherwise 199, or 25 for each label if that is more, so that a label can reach p = 0.05."""
    folds: int = Field(10, ge=2, le=100)
    """The number of folds in cross-validation."""
    block: int = Field(1, ge=1)
    """For rows in time order: shuffle runs of this many rows, long enough that runs are unrelated."""
    labelwise: bool = True
    """Also test each label."""


JOB = Job(
    Options,
    run_of(__name__),
    example="survey.csv --ranks 'rank_*'",
    method='de Sá, Soares and Knobbe, "Permutation Tests for Label Ranking", 2015',
)

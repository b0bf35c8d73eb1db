"""`tailrace job preference-policy`."""

from pathlib import Path

from pydantic import Field

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import FeatureOptions, KeepOptions


class Options(FeatureOptions, KeepOptions):
    """Learn which action to take in which state, from comparisons of actions.

    INPUT is a log, whose features are the state. Either each row is a duel (--winner and --loser), or each row is
    one action in a comparison (--comparison, --action and --outcome). The limit is 5,000,000 compared pairs.

    With simulator:pendulum or simulator:therapy as INPUT, the job makes its own comparisons by policy iteration.
    """

    winner: list[str] = Field(default_factory=list)
    """The columns that describe the better action of a duel."""
    loser: list[str] = Field(default_factory=list)
    """The same for the worse action, in the same order."""
    comparison: str | None = None
    """The column whose equal values mark rows that are compared with each other."""
    action: list[str] = Field(default_factory=list)
    """The columns that describe a row's action: numbers, or categories."""
    outcome: str | None = None
    """The column that says how well an action did. Only its order within a comparison is used."""
    lower_is_better: bool = False
    """The outcome is a rank or a cost."""
    candidates: Path | None = None
    """A table of the actions to choose from, tried or not, with the columns of --action or --winner."""
    folds: int = Field(5, ge=2, le=100)
    """The number of folds in cross-validation of a log."""
    degree: int = Field(2, ge=1, le=6)
    """The highest power of a numeric action. With 1, only the extreme actions can win."""
    hidden: int = Field(0, ge=0, le=200)
    """Use a network with this many hidden units in place of the bilinear model. It cannot be served."""
    penalty: float = Field(0.1, gt=0)
    """The L2 penalty on the weights."""
    rounds: int = Field(10, ge=1, le=1000)
    """In a simulator: the most rounds of policy iteration."""
    states: int | None = Field(None, ge=2, le=10_000)
    """In a simulator: the states sampled in a round. Otherwise 100 for the pendulum, and 1,000 for therapy."""
    tried: int = Field(2, ge=2)
    """In a simulator: the actions tried in each state."""
    rollouts: int = Field(10, ge=1, le=100)
    """In a simulator: how often each tried action is followed up."""


JOB = Job(
    Options,
    run_of(__name__),
    example="trials.csv --comparison visit --action discount --outcome spent",
    method='Schäfer and Hüllermeier, "Preference-Based Reinforcement Learning Using Dyad Ranking", 2018',
)

"""Watches a model's errors for a lasting rise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tailrace.core.state import State
from tailrace.learners.drift.alarm import Alarm

BLOCK = 50
RECENT, FEWEST, MOST = 4, 6, 30
"""In blocks: the stretch that is judged, and the shortest and longest reference before it."""


OUTLIER = 7.0
"""How many standard deviations one error may count for, so that a lone one rings no alarm."""


class Rise(NamedTuple):
    before: float
    after: float
    events: int
    """How many of the latest errors `after` is the mean of."""


class ErrorDrift:
    """Reports once when the mean error rises. A fall is no news: the reference just follows it.

    Parameters
    ----------
    least_rise
        The effect size: by what share of itself the error must rise.
    cool_down
        How many errors must pass after a report, before the next.
    resolution
        The least spread that errors are taken to have, so that a perfect record is not broken by one mistake.

    Examples
    --------
    >>> watch = ErrorDrift()
    >>> errors = [0.0, 2.0] * 500 + [2.0, 4.0] * 500
    >>> [(index, rise) for index, error in enumerate(errors) if (rise := watch.update(error))]
    [(1049, Rise(before=1.0, after=2.0, events=100))]
    """

    def __init__(self, least_rise: float = 0.25, cool_down: int = 500, resolution: float = 0.0) -> None:
        self.least_rise = least_rise
        self.cool_down = cool_down
        self.resolution = resolution
        self._pending: list[float] = []
        self._means: list[float] = []
        self._variances: list[float] = []
        self._latest: list[float] = []
        self._cooling = 0
        self._alarm = Alarm()

    def update(self, error: float) -> Rise | None:
        """Take an error that is 0 or more, such as an absolute error, or 1 for a wrong class."""
        self._pending.append(error)
        if len(self._pending) < BLOCK:
            return None
        errors, self._pending = self._pending, []
        self._latest = [*self._latest[-1:], sum(errors) / BLOCK]
        self._cooling = max(self._cooling - BLOCK, 0)
        if len(self._means) < FEWEST + RECENT:
            self._keep(errors)
            return None
        reference = self._means[: 1 - RECENT]
        before = sum(reference) / len(reference)
        within = max(math.sqrt(sum(self._variances[: len(reference)]) / len(reference)), self.resolution)
        # Errors that come in runs make blocks differ by more than their own variances would say.
        between = math.dist(reference, [before] * len(reference)) / math.sqrt(len(reference) - 1)
        most = before + OUTLIER * within
        self._keep([min(error, most) for error in errors] if within and max(errors) > most else errors)
        spread = max(between, within / math.sqrt(BLOCK)) or 1e-12
        score = (self._means[-1] - before) / spread
        return self._report(before) if self._alarm.update(score) and not self._cooling else None

    def update_many(self, errors: Sequence[float]) -> list[tuple[int, Rise]]:
        """Do as `update` does for each error. Return each report with the index of the error that raised it."""
        return [(index, rise) for index, error in enumerate(errors) if (rise := self.update(error))]

    def _keep(self, errors: list[float]) -> None:
        mean = sum(errors) / BLOCK
        self._means = [*self._means[1 - MOST - RECENT :], mean]
        self._variances = [*self._variances[1 - MOST - RECENT :], math.dist(errors, [mean] * BLOCK) ** 2 / BLOCK]

    def _report(self, before: float) -> Rise | None:
        after = sum(self._latest) / 2
        if min(after, sum(self._means[-RECENT:]) / RECENT) <= before * (1 + self.least_rise):
            return None
        self._means, self._variances, self._cooling, self._alarm = [], [], self.cool_down, Alarm()
        return Rise(before, after, 2 * BLOCK)

    def state(self) -> State:
        return {
            "pending": self._pending,
            "means": self._means,
            "variances": self._variances,
            "latest": self._latest,
            "cooling": self._cooling,
            "alarm": self._alarm.saved(),
        }

    def restore(self, state: State) -> None:
        self._pending, self._means, self._variances = state["pending"], state["means"], state["variances"]
        self._latest, self._cooling, self._alarm = state["latest"], state["cooling"], Alarm.load(state["alarm"])

"""Watches a model's errors for a lasting rise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tailrace.core.state import State
from tailrace.learners.drift.alarm import Alarm
from tailrace.learners.drift.spans import SPAN, Spans
from tailrace.learners.drift.surges import Surges
from tailrace.learners.drift.tables import plain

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

    Once three rises have passed, as when errors grow every evening, one must go higher or last longer than they did.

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
        self._surges, self._spans = Surges(), Spans()

    def update(self, error: float) -> Rise | None:
        """Take an error that is 0 or more, such as an absolute error, or 1 for a wrong class. A gap is skipped."""
        self._pending.append(error)
        return None if len(self._pending) < BLOCK else self._end_block()

    def update_many(self, errors: Sequence[float]) -> list[tuple[int, Rise]]:
        """Do as `update` does for each error. Return each report with the index of the error that raised it."""
        reports, start = [], 0
        while start < len(errors):
            end = start + BLOCK - len(self._pending)
            self._pending.extend(errors[start:end])
            if len(self._pending) == BLOCK and (rise := self._end_block()):
                reports.append((end - 1, rise))
            start = end
        return reports

    def _end_block(self) -> Rise | None:
        errors, self._pending = self._pending, []
        if type(total := sum(errors)) is not float or not math.isfinite(total):
            errors = [error for error in map(_as_float, errors) if math.isfinite(error)]
            if len(errors) < BLOCK:
                self._pending = errors
                return None
            total = sum(errors)
        mean = total / BLOCK
        self._latest = [*self._latest[-1:], mean]
        self._cooling = max(self._cooling - BLOCK, 0)
        surges, after = self._surges, sum(self._latest) / 2
        before = self._judge(errors, mean)
        recent = sum(self._means[-RECENT:]) / min(len(self._means), RECENT)
        free = not self._cooling and not surges.untold
        if before is not None and free and min(after, recent) > before * (1 + self.least_rise):
            surges.begin(before)
        slow = self._spans.update(mean, max(_variance(errors, mean), self.resolution**2) / BLOCK, self.least_rise)
        if surges.follow(recent, self.least_rise):
            return self._report(Rise(surges.before or 0.0, after, 2 * BLOCK))
        return self._report(Rise(*slow, SPAN * BLOCK)) if slow and not self._cooling else None

    def _report(self, rise: Rise) -> Rise:
        self._means, self._variances, self._cooling, self._alarm = [], [], self.cool_down, Alarm()
        self._surges.untold = False
        self._spans.excuse()
        return rise

    def _judge(self, errors: list[float], mean: float) -> float | None:
        """Keep a block's figures. If the alarm rings, return the reference's mean."""
        if len(self._means) < FEWEST + RECENT:
            self._keep(errors, mean)
            return None
        reference = self._means[: 1 - RECENT]
        count = len(reference)
        before = sum(reference) / count
        within = max(math.sqrt(sum(self._variances[:count]) / count), self.resolution)
        # Errors that come in runs make blocks differ by more than their own variances would say.
        between = math.dist(reference, (before,) * count) / math.sqrt(count - 1)
        most = before + OUTLIER * within
        if within and max(errors) > most:
            errors = [error if error < most else most for error in errors]
            mean = sum(errors) / BLOCK
        self._keep(errors, mean)
        spread = max(between, within / math.sqrt(BLOCK)) or 1e-12
        return before if self._alarm.update((mean - before) / spread) else None

    def _keep(self, errors: list[float], mean: float) -> None:
        self._means.append(mean)
        self._variances.append(_variance(errors, mean))
        del self._means[: -MOST - RECENT], self._variances[: -MOST - RECENT]

    def state(self) -> State:
        return {
            "pending": [*map(_as_float, self._pending)],
            "means": self._means[:],
            "variances": self._variances[:],
            "latest": self._latest,
            "cooling": self._cooling,
            "alarm": self._alarm.saved(),
            "surges": self._surges.state(),
            "spans": self._spans.state(),
        }

    def restore(self, state: State) -> None:
        self._pending, self._means, self._variances = (list(state[key]) for key in ("pending", "means", "variances"))
        self._latest, self._cooling, self._alarm = state["latest"], state["cooling"], Alarm.load(state["alarm"])
        self._surges, self._spans = Surges(), Spans()
        self._spans.restore(state.get("spans", {}))
        self._surges.restore(state.get("surges", {}))


def _variance(errors: list[float], mean: float) -> float:
    spread = math.dist(errors, (mean,) * BLOCK)
    return spread * spread / BLOCK


def _as_float(error: object) -> float:
    return math.nan if (value := plain(error)) is None else float(value)

"""Decides which of the columns that can be set are causes of the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from tailrace.offline.causes.effects import Effect, estimate_effect
from tailrace.offline.causes.network import StagedNetwork, ancestry
from tailrace.offline.errors import Unsuitable
from tailrace.offline.parallel import in_parallel

Verdict = Literal[
    "cause", "possible cause", "order in stage decides", "inconclusive", "cannot tell", "only correlated", "no sign"
]
_LEVEL, _HINT = 0.01, 0.05
_USUALLY, _SOMETIMES = 0.5, 0.1


@dataclass(frozen=True)
class Finding:
    control: str
    verdict: Verdict
    frequency: float
    """The share of resamples whose network has a path from the control to the outcome."""
    effect: Effect
    """With earlier stages and the rest of its own held fixed. If the order decides, with earlier stages alone."""
    plain: Effect
    """With nothing held fixed: what a plot of the outcome against the control would show."""


class ProcessCauses(BaseEstimator):
    """After Munch et al., "Identifying Control Parameters in Cheese Fabrication Using Precedence Constraints", 2018.

    `stages` lists the columns of `X`, a data frame, in the order in which they are fixed, and `controls` are those
    that can be set. `y` is a named series of numbers. Fitting sets `findings_`, `network_`, and the shares of the
    resampled networks (`draws_`) that have each arc (`arcs_`) and each path (`paths_`).
    """

    def __init__(
        self,
        stages: Sequence[Sequence[str]] = (),
        controls: Sequence[str] = (),
        draws: int = 50,
        penalty: float = 2.0,
        random_state: int = 0,
    ) -> None:
        self.stages = stages
        self.controls = controls
        self.draws = draws
        self.penalty = penalty
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: "pd.Series[float]") -> Self:
        outcome = str(y.name)
        if outside := [name for name in self.controls if not any(name in stage for stage in self.stages)]:
            raise Unsuitable(f"the control {outside[0]!r} is in no stage")
        table = X.assign(**{outcome: y.to_numpy(float)})
        self.network_ = StagedNetwork([*self.stages, [outcome]], self.penalty).fit(table)
        seeds = np.random.default_rng(self.random_state).integers(2**32, size=self.draws).tolist()
        self.draws_ = list(in_parallel(self.network_.resample, seeds))
        self.arcs_, self.paths_ = (
            pd.DataFrame(np.mean(draws, axis=0), table.columns, table.columns)
            for draws in (self.draws_, list(map(ancestry, self.draws_)))
        )
        self.findings_ = list(in_parallel(partial(self._judge, table, outcome), self.controls))
        return self

    def _judge(self, table: pd.DataFrame, outcome: str, control: str) -> Finding:
        """A cause needs both a path in most networks, and an effect when all that may come before it is held fixed."""
        stage = next(number for number, names in enumerate(self.stages) if control in names)
        earlier = [name for names in self.stages[:stage] for name in names]
        # Arcs within a stage can point the wrong way in every resample, so they excuse no column from being held.
        beside = [name for name in self.stages[stage] if name != control]
        linked = (self.arcs_ + self.arcs_.T)[control] >= _SOMETIMES

        def holding(held: list[str]) -> Effect:
            suspects = [name for name in held if linked[name]]
            return estimate_effect(table, control, outcome, held, suspects, self.random_state)

        def clear(effect: Effect) -> bool:
            return effect.p_value < _LEVEL / len(self.controls)

        effect, plain, frequency = holding(earlier + beside), holding([]), float(self.paths_[outcome][control])
        verdict: Verdict
        if clear(effect):
            verdict = "cause" if frequency >= _USUALLY else "possible cause"
        elif np.isnan(effect.p_value):
            verdict = "cannot tell"
        elif beside and frequency >= _SOMETIMES and clear(if_first := holding(earlier)):
            verdict, effect = "order in stage decides", if_first
        elif _hints(effect) or (clear(plain) and _allows(effect, plain)):
            verdict = "inconclusive"
        else:
            verdict = "only correlated" if clear(plain) else "no sign"
        return Finding(control, verdict, frequency, effect, plain)


def _hints(effect: Effect) -> bool:
    return effect.p_value < _HINT or bool(((effect.changes["low"] > 0) | (effect.changes["high"] < 0)).any())


def _allows(effect: Effect, plain: Effect) -> bool:
    """Tell whether the intervals are so wide that all of the plain difference could be an effect."""
    both = effect.changes.merge(plain.changes, on=["from", "to"], suffixes=("", "_plain"))
    if len(both):
        return bool(both["effect_plain"].between(both["low"], both["high"]).all())
    return bool(plain.changes["effect"].abs().max() <= effect.changes[["low", "high"]].abs().to_numpy().max())

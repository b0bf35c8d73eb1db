"""What a job returns."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from tailrace.offline.saved import SavedModel

__all__ = ["Headline", "Result"]

TIE = "tie"


@dataclass(frozen=True)
class Headline:
    """The method's figure beside its baselines'."""

    metric: str
    scores: Mapping[str, float]
    """By name: the job's method first, then each baseline."""
    measured: str
    """How, as in "5-fold cross-validation"."""
    higher_is_better: bool = True
    by_fold: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """By name: the score on each fold, draw or row, in one order. Without it, only equal scores tie."""
    overlap: float = 0.0
    """Test rows over training rows, if the folds share training rows."""
    floor: str | None = None
    """The baseline that ignores the features."""
    tied: Collection[str] = ()
    """Names that a test of the job's own could not tell apart."""

    def ranked(self) -> list[str]:
        """List the names, the best first, without those whose score is NaN."""
        known = [name for name, value in self.scores.items() if value == value]
        return sorted(known, key=self.scores.__getitem__, reverse=self.higher_is_better)

    def leaders(self) -> list[str]:
        """List the best, and those after it down to the first that does not tie with it."""
        ranked = self.ranked()
        return list(takewhile(lambda name: self.ties(name, ranked[0]), ranked))

    def winner(self) -> str:
        """Name the method that is clearly the best, or else say "tie"."""
        leaders = self.leaders()
        return leaders[0] if len(leaders) == 1 else TIE

    def ties(self, one: str, other: str) -> bool:
        """Tell whether a gap is within two standard errors, or within one that is corrected for shared training rows.

        The correction is Nadeau and Bengio's. Two of those would call gaps a tie that no user should ignore.
        """
        noise = 0.0
        if one in self.by_fold and other in self.by_fold:
            gaps = np.asarray(self.by_fold[one], float) - np.asarray(self.by_fold[other], float)
            if len(gaps := gaps[np.isfinite(gaps)]) > 1:
                noise = gaps.std(ddof=1) * math.sqrt(max(4 / len(gaps), 1 / len(gaps) + self.overlap))
        first, second = self.scores[one], self.scores[other]
        return bool(math.isclose(first, second) or abs(first - second) <= noise or {one, other} <= {*self.tied})

    def advice(self) -> str:
        """Say which method to use.

        >>> Headline("AUC", {"rule list": 0.73, "boosted trees": 0.84}, "").advice()
        'Use boosted trees: AUC 0.84, against 0.73 for rule list.'
        """
        if len(ranked := self.ranked()) < 2:
            return "The methods could not be compared."
        leaders, own = self.leaders(), next(iter(self.scores))
        shown = {name: figure(value) for name, value in self.scores.items()}
        metric = self.metric.partition(",")[0]
        best = f"{metric} {shown[ranked[0]]}"
        if self.floor in leaders:
            return f"Use none of these: no method is clearly better than {self.floor} ({metric} {shown[self.floor]})."
        if len(leaders) == 1:
            other = own if own in ranked[1:] else ranked[1]
            return f"Use {ranked[0]}: {best}, against {shown[other]} for {other}."
        *first, last = [f"{leaders[0]} ({best})", *(f"{name} ({shown[name]})" for name in leaders[1:])]
        behind = f" Behind them is {own} ({shown[own]})." if own in ranked and own not in leaders else ""
        return (
            f"It is a tie between {', '.join(first)} and {last}.{behind}"
            f" With no other reason to choose, use {leaders[0]}."
        )


def figure(value: float) -> str:
    """Write a number for a sentence.

    >>> figure(0.12345), figure(12345.6)
    ('0.123', '12,346')
    """
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}"


@dataclass(frozen=True)
class Result:
    """All text is plain text. It is escaped wherever it is written, in figures too."""

    summary: str
    """What was found, in a sentence or a few short lines."""
    headline: Headline
    figures: Sequence[Figure]
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """By a name in snake case. Each is in result.json and NAME.csv, and its first rows are in the report."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further values for result.json."""
    files: Mapping[str, pd.DataFrame | Sequence[Mapping[str, Any]] | str] = field(default_factory=dict)
    """Bulky output by file name: a frame is written as CSV, a list as JSON Lines."""
    notes: Sequence[str] = ()
    """What a reader must know so as not to misread the result."""
    model: SavedModel | None = None
    """The model of the job's own method, for `tailrace apply` and a `predict` pipeline."""
    rivals: Mapping[str, Callable[[], SavedModel]] = field(default_factory=dict)
    """By its name in the headline, what trains a baseline on all rows. `--keep best` calls at most one."""
    model_of: str | None = None
    """The name in the headline of the method that `model` is of, if that is not the first."""

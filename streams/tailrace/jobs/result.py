"""What a job returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from plotly.graph_objects import Figure

from tailrace.offline.saved import SavedModel

__all__ = ["Headline", "Result"]


@dataclass(frozen=True)
class Headline:
    """The method's figure beside its baselines'."""

    metric: str
    scores: Mapping[str, float]
    """By name: the job's method first, then each baseline."""
    measured: str
    """How, as in "5-fold cross-validation"."""
    higher_is_better: bool = True

    def winner(self) -> str:
        """Name the best. The method wins a tie, and a figure that is NaN wins nothing."""
        known = [name for name, value in self.scores.items() if value == value] or list(self.scores)
        return (max if self.higher_is_better else min)(known, key=self.scores.__getitem__)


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
    """A row-wise model that a `predict` pipeline can serve."""

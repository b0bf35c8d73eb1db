"""Which rows beat which, and how likely that is under a Plackett-Luce model."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tailrace.offline.errors import Unsuitable

Floats = NDArray[np.float64]
MOST_PAIRS = 5_000_000


class Preferences:
    """Every pair of rows that share a comparison and differ in outcome, as positions `better` and `worse`.

    >>> found = Preferences(np.array([3, 1, 1, 5, 9]), ["a", "a", "a", "b", "b"])
    >>> found.better.tolist(), found.worse.tolist()
    ([0, 0, 4], [1, 2, 3])
    """

    def __init__(self, outcomes: NDArray[Any], comparisons: Any = None) -> None:
        self._rows = len(outcomes)
        ids = np.zeros(self._rows, int) if comparisons is None else pd.factorize(np.asarray(comparisons))[0]
        sizes = np.bincount(ids)
        if (pairs := int(sizes @ (sizes - 1)) // 2) > MOST_PAIRS:
            raise Unsuitable(f"the comparisons hold {pairs:,} pairs of actions, and the limit is {MOST_PAIRS:,}")
        rows = pd.DataFrame({"id": ids, "row": np.arange(self._rows)})
        first, second = rows.merge(rows, on="id").sort_values(["row_x", "row_y"])[["row_x", "row_y"]].to_numpy().T
        wins = outcomes[first] > outcomes[second]
        self.better, self.worse = first[wins], second[wins]
        _, self._starts, self._choice = np.unique(self.better, return_index=True, return_inverse=True)

    def __len__(self) -> int:
        return len(self.better)

    def loss(self, utilities: Floats) -> tuple[float, Floats]:
        """Give the negative log-likelihood and its gradient. A row is chosen from itself and the rows that it beat."""
        margins = utilities[self.worse] - utilities[self.better]
        losses = np.logaddexp(0, np.logaddexp.reduceat(margins, self._starts))
        upsets = np.exp(margins - losses[self._choice])
        gradient = np.bincount(self.worse, upsets, self._rows) - np.bincount(self.better, upsets, self._rows)
        return float(losses.sum()), np.asarray(gradient, float)

    def accuracy(self, utilities: Floats) -> float:
        """Give the share of pairs that are put in the right order. A tie counts as half."""
        return float(1 + np.sign(utilities[self.better] - utilities[self.worse]).mean()) / 2

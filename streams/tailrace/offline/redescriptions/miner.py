"""Searches some rows for redescriptions, and tests them on the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.errors import Unsuitable
from tailrace.offline.redescriptions.conditions import Floats, Mask, cover
from tailrace.offline.redescriptions.search import CONDITION_COST, Rules, search

_LEAST_ROWS = 5


@dataclass(frozen=True)
class Redescription:
    """A rule for each view. The Jaccard index is the rows that meet every rule, over those that meet any."""

    rules: Rules
    jaccard: float
    """On the rows searched."""
    held_out_jaccard: float
    p_value: float
    """For the rule that agrees least with the others on held-out rows, times the number of candidates."""

    def covers(self, X: Floats) -> Mask:
        """Give a mask of rows for each view."""
        return _covers(self.rules, X)


class RedescriptionMiner(TransformerMixin, BaseEstimator):
    """Finds sets of rows that a short rule in each of the `views` describes. A view is a list of column numbers.

    After Mihelčić, Džeroski and Šmuc (2018). `candidates_` are the best on the rows searched, and `redescriptions_`
    those of them that the `held_out_` rows confirm. At least `min_support` of the rows must meet every rule, and at
    most `max_support` any. A gap is NaN.

    >>> X = np.random.default_rng(0).normal(size=(300, 3))
    >>> X[:90] += 10
    >>> miner = RedescriptionMiner([[0], [1], [2]], random_state=0).fit(X)
    >>> miner.transform([[10, 10, 10], [10, 10, 0]])[:, 0].tolist()
    [True, False]
    """

    def __init__(
        self,
        views: Sequence[Sequence[int]] = (),
        max_conditions: int = 3,
        min_support: float = 0.02,
        max_support: float = 0.7,
        min_jaccard: float = 0.4,
        max_overlap: float = 0.5,
        top: int = 10,
        starts: int = 300,
        held_out: float = 0.33,
        alpha: float = 0.01,
        random_state: int | None = None,
    ) -> None:
        self.views = views
        self.max_conditions = max_conditions
        self.min_support = min_support
        self.max_support = max_support
        self.min_jaccard = min_jaccard
        self.max_overlap = max_overlap
        self.top = top
        self.starts = starts
        self.held_out = held_out
        self.alpha = alpha
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan")
        views = [list(view) for view in self.views]
        columns = [column for view in views for column in view]
        if len(views) < 2 or not all(views) or len(set(columns) & set(range(X.shape[1]))) < len(columns):
            raise Unsuitable("views must be two or more lists of column numbers, none empty, with no column in two")
        random = check_random_state(self.random_state)
        self.held_out_, rest = np.split(random.permutation(len(X)), [round(self.held_out * len(X))])
        if min(len(self.held_out_), len(rest)) < 2 * _LEAST_ROWS:
            raise Unsuitable(f"at least {2 * _LEAST_ROWS} rows must be held out, and as many left to search")
        searched, tested = np.asfortranarray(X[rest]), X[self.held_out_]
        support = max(_LEAST_ROWS, self.min_support * len(rest)), self.max_support * len(rest)
        found = search(searched, views, self.max_conditions, support, self.starts, random)
        chosen = self._distinct(found, searched, support)
        self.candidates_ = [
            Redescription(rules, jaccard(_covers(rules, searched)), jaccard(covers), min(1, _p(covers) * len(chosen)))
            for rules in chosen
            for covers in [_covers(rules, tested)]
        ]
        self.redescriptions_ = [
            each
            for each in self.candidates_
            if each.held_out_jaccard >= self.min_jaccard and each.p_value <= self.alpha
        ][: self.top]
        return self

    def transform(self, X: Any) -> Mask:
        """Give a column for each redescription, which says whether the row meets all its rules."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")
        return np.array([each.covers(X).all(axis=0) for each in self.redescriptions_], bool).reshape(-1, len(X)).T

    def _distinct(self, found: list[Rules], X: Floats, support: tuple[float, float]) -> list[Rules]:
        """Take the best, leaving out any whose rows are much the same as a better one's."""
        scored = []
        for rules in found:
            covers = _covers(rules, X)
            if support[0] <= (rows := covers.all(axis=0)).sum() and covers.any(axis=0).sum() <= support[1]:
                scored.append((jaccard(covers) - CONDITION_COST * sum(map(len, rules)), rules, rows))
        chosen: dict[Rules, Mask] = {}
        for _, rules, rows in sorted(scored, key=lambda each: -each[0]):
            if all(jaccard(np.array([rows, other])) <= self.max_overlap for other in chosen.values()):
                chosen[rules] = np.asarray(rows)
            if len(chosen) == 2 * self.top:
                break
        return list(chosen)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.transformer_tags.preserves_dtype = True, []
        return tags


def jaccard(covers: Mask) -> float:
    return int(covers.all(axis=0).sum()) / max(1, int(covers.any(axis=0).sum()))


def _covers(rules: Rules, X: Floats) -> Mask:
    return np.array([cover(rule, X) for rule in rules])


def _p(covers: Mask) -> float:
    """Test each rule against the rows on which the others agree, so that two views cannot carry a third."""
    others = [np.delete(covers, view, axis=0).all(axis=0).sum() for view in range(len(covers))]
    shared = covers.all(axis=0).sum()
    return float(stats.hypergeom.sf(shared - 1, covers.shape[1], others, covers.sum(axis=1)).max())

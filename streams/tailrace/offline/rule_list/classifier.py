"""The rule list as a classifier."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.binary import BinaryClassifier
from tailrace.offline.errors import Unsuitable
from tailrace.offline.rule_list.candidates import Candidates, mine, pack
from tailrace.offline.rule_list.insertion import PENALTIES, Grower, Setting, validate
from tailrace.offline.rule_list.items import Item, make_items
from tailrace.offline.rule_list.search import Search
from tailrace.offline.saved import Rules

MOST_EXACT_WORDS = 5_000_000
MOST_EXACT_CANDIDATES = 20_000
_MOST_VALIDATED_WORDS = 100_000_000
_INNER_FOLDS = 5


class RuleListClassifier(BinaryClassifier):
    """An if / else-if list for two classes, in which a rule must save bits.

    A rule joins up to `max_items` conditions and covers at least `min_support` of all rows. Numbers are cut into
    `bins`; NaN is a condition of its own. Without `negations`, a column of 0 and 1 is only tested for 1.

    Each of up to `max_rules` goes where it helps most, and must save `penalty` times its own bits. With no `penalty`,
    an inner cross-validation chooses `penalty_`, and whether single conditions do better. `paper` only appends rules
    that save all their bits. `exact` seeks the shortest list by branch and bound, within `max_prefixes`.

    After fitting, `rules_` holds each rule's items and `counts_` its rows of each class, the default rule's last.
    `length_` is in bits, and `optimal_` says whether it was proved the shortest.

    >>> X = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 50, axis=0)
    >>> model = RuleListClassifier().fit(X, X.all(axis=1))
    >>> [[(item.column, item.high) for item in rule] for rule in model.rules_], model.counts_.tolist()
    ([[(0, 1.0), (1, 1.0)]], [[0, 50], [150, 0]])

    Aoga, Guns, Nijssen and Schaus, "Finding Probabilistic Rule Lists using the Minimum Description Length
    Principle", 2018.
    """

    def __init__(
        self,
        max_items: int = 2,
        min_support: float = 0.005,
        bins: int = 10,
        negations: bool = True,
        exact: bool = False,
        max_prefixes: int = 2000,
        max_rules: int = 20,
        penalty: float | None = None,
        paper: bool = False,
        random_state: int | None = 0,
    ) -> None:
        self.max_items = max_items
        self.min_support = min_support
        self.bins = bins
        self.negations = negations
        self.exact = exact
        self.max_prefixes = max_prefixes
        self.max_rules = max_rules
        self.penalty = penalty
        self.paper = paper
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, order="F", ensure_all_finite="allow-nan")
        positive = self._is_second_class(y)
        items = make_items(X, self.bins, self.negations)
        words = len(pack(positive, positive))
        covers = np.array([pack(item.holds(X), positive) for item in items], np.uint64).reshape(len(items), words)
        candidates = mine(covers, positive, max(1, math.ceil(self.min_support * len(y))), self.max_items)
        most = min(MOST_EXACT_CANDIDATES, MOST_EXACT_WORDS // words)
        if self.exact and len(candidates.sizes) > most:
            raise Unsuitable(
                f"there are {len(candidates.sizes):,} candidate rules, and the exact search's limit for this many rows"
                f" is {most:,}; use fewer features, bins or items, or a higher minimum support"
            )
        search = Search(candidates, len(y))
        best = greedy = search.greedy()
        self.penalty_ = 1.0
        if not self.paper:
            setting = Setting(self.max_items, 1.0) if self.exact else self._tune(candidates, positive)
            grower = Grower(candidates, candidates.everyone, self.max_rules)
            rules, self.penalty_ = grower.lists([setting])[setting], setting.penalty
            best = greedy._replace(length=search.empty.spent + grower.length(rules), rules=rules)
        best, self.optimal_ = search.exact(min(best, greedy), self.max_prefixes) if self.exact else (best, False)
        self.length_, self.greedy_length_, self.empty_length_ = best.length, greedy.length, search.empty.length
        self.rules_ = [sorted({items[item] for item in candidates.itemsets[rule]}) for rule in best.rules]
        self.counts_ = np.zeros((len(self.rules_) + 1, 2), np.int64)
        np.add.at(self.counts_, (self.as_part().first(X), positive.astype(int)), 1)
        return self

    def _tune(self, candidates: Candidates, positive: NDArray[np.bool_]) -> Setting:
        too_slow = len(candidates.sizes) * len(candidates.everyone) > _MOST_VALIDATED_WORDS
        if self.penalty is not None or too_slow or np.bincount(positive).min() < _INNER_FOLDS:
            return Setting(self.max_items, 1.0 if self.penalty is None else self.penalty)
        splits = StratifiedKFold(_INNER_FOLDS, shuffle=True, random_state=self.random_state).split(positive, positive)
        folds = [pack(np.isin(np.arange(len(positive)), held_out), positive) for _, held_out in splits]
        settings = [Setting(items, each) for each in PENALTIES for items in sorted({self.max_items, 1}, reverse=True)]
        return validate(candidates, settings, folds, self.max_rules)

    def as_part(self) -> Rules:
        """Give the fitted list in the form that can be saved. Half a row of each class keeps it from 0 and 1."""
        check_is_fitted(self)
        conditions: list[tuple[int, Item]] = [
            (number, item) for number, rule in enumerate(self.rules_) for item in rule
        ]
        rule, column, low, high = np.array([(number, *item) for number, item in conditions], float).reshape(-1, 4).T
        chances = (self.counts_ + 0.5) / (self.counts_.sum(axis=1, keepdims=True) + 1)
        return Rules(rule.astype(np.int64), column.astype(np.int64), low, high, chances)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """Return the position of the rule that each row falls under."""
        return self.as_part().first(validate_data(self, X, reset=False, ensure_all_finite="allow-nan"))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self.as_part().values[self.apply(X)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

"""Enlarges a tiny training set with similar rows from related tables."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from tailrace.offline.choices import DEFAULT_THRESHOLD, Borrowing
from tailrace.offline.errors import Unsuitable

__all__ = ["TransferClassifier"]

Floats = NDArray[np.float64]
MEASURES = ("tanimoto", "ruzicka", "bray-curtis", "gleason", "ellenberg")
MOST_WORK = 500_000_000


def similarities(row: Floats, others: Floats) -> dict[str, Floats]:
    """Compare a non-negative row with each of the others, by five measures from 0 to 1.

    >>> found = similarities(np.array([1.0, 2.0, 0.0]), np.array([[1.0, 1.0, 1.0]]))
    >>> {name: round(value.item(), 3) for name, value in found.items()}
    {'tanimoto': 0.6, 'ruzicka': 0.5, 'bray-curtis': 0.667, 'gleason': 0.833, 'ellenberg': 0.714}
    """
    products, total = others @ row, others.sum(axis=1) + row.sum()
    shared = np.minimum(others, row).sum(axis=1)
    gleason = _ratio((others > 0) @ row + others @ (row > 0), total)
    tanimoto = _ratio(products, (others**2).sum(axis=1) + row @ row - products)
    values = tanimoto, _ratio(shared, total - shared), _ratio(2 * shared, total), gleason, gleason / (2 - gleason)
    return dict(zip(MEASURES, values, strict=True))


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.asarray(above / np.where(below > 0, below, np.inf))


class TransferClassifier(ClassifierMixin, BaseEstimator):
    """Trains `estimator`, by default a random forest, on the target rows and on rows borrowed from a source.

    A source row is `similar` (SBIT) if, for some target row, every measure is above its threshold. `threshold` is one
    number, or a mapping from the measures to use. `balanced` (CB-SBIT) then drops rows at random until the classes
    have lent equally many; if a class has none to lend, nothing is borrowed. `all` and `none` are the baselines.

    Features must not be negative: scale them to [0, 1]. `similar_` and `borrowed_` are positions in the source.

    >>> source = {"X_source": [[9, 1], [8, 1], [1, 9], [0, 1]], "y_source": ["a", "a", "b", "b"]}
    >>> model = TransferClassifier(random_state=0).fit([[8, 2], [2, 8]], ["a", "b"], **source)
    >>> model.similar_.tolist(), len(model.borrowed_)
    ([0, 1, 2], 2)

    Alothman, Janicke and Yerima, "Class Balanced Similarity-Based Instance Transfer Learning for Botnet Family
    Classification", 2018.
    """

    def __init__(
        self,
        estimator: Any = None,
        borrow: Borrowing = "balanced",
        threshold: float | Mapping[str, float] = DEFAULT_THRESHOLD,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.borrow = borrow
        self.threshold = threshold
        self.random_state = random_state

    def fit(self, X: Any, y: Any, X_source: Any = None, y_source: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_non_negative(X, "the target")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        self.similar_ = self.borrowed_ = np.zeros(0, np.intp)
        if X_source is not None and self.borrow != "none":
            X_source, y_source = validate_data(self, X_source, y_source, dtype=np.float64, reset=False)
            check_non_negative(X_source, "the source")
            usable = np.flatnonzero(np.isin(y_source, self.classes_))
            self.similar_ = usable if self.borrow == "all" else usable[self._is_similar(X, X_source[usable])]
            self.borrowed_ = self._balance(y_source) if self.borrow == "balanced" else self.similar_
            X, y = np.vstack([X, X_source[self.borrowed_]]), np.concatenate([y, y_source[self.borrowed_]])
        default = RandomForestClassifier(random_state=self.random_state)
        self.estimator_ = clone(default if self.estimator is None else self.estimator).fit(X, y)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict_proba(validate_data(self, X, reset=False)))

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(self.estimator_.predict(validate_data(self, X, reset=False)))

    def _is_similar(self, X: Floats, X_source: Floats) -> NDArray[np.bool_]:
        if (work := len(X) * X_source.size) > MOST_WORK:
            raise Unsuitable(
                f"target rows times source rows times features is {work:,}, and the limit is {MOST_WORK:,};"
                " take a sample of the sources"
            )
        thresholds = self.threshold if isinstance(self.threshold, Mapping) else dict.fromkeys(MEASURES, self.threshold)
        similar = np.zeros(len(X_source), bool)
        for row in X:
            found = similarities(row, X_source[~similar])
            similar[~similar] = np.all([found[measure] > least for measure, least in thresholds.items()], axis=0)
        return similar

    def _balance(self, y_source: NDArray[Any]) -> NDArray[np.intp]:
        random = check_random_state(self.random_state)
        by_class = [self.similar_[y_source[self.similar_] == label] for label in self.classes_]
        fewest = min(map(len, by_class))
        return np.sort(np.concatenate([random.permutation(rows)[:fewest] for rows in by_class]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

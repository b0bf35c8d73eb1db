"""Scores features for a target that is a set of labels."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from scipy.special import xlogy
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from tailrace.offline.choices import SetDistance
from tailrace.offline.multilabel.sets import DISTANCES, Floats, Sets, as_sets, set_distance

_BLOCK = 2_000_000
_BINS = 5
_PARTS = 4


class LabelRelief(BaseEstimator):
    """Weighs a feature by how much more it differs between neighbouring rows when their labels differ too.

    After Petković, Kocev and Džeroski (2018). `feature_importances_` lie in [-1, 1], and `by_distance_` has them for
    each distance between sets. `categorical` is a mask of the features that are codes. A gap is NaN.

    >>> X = np.random.default_rng(0).random((200, 3))
    >>> y = np.c_[(X[:, 0] > 0.5) ^ (X[:, 2] > 0.5), X[:, 0] > 0.5]
    >>> np.argsort(-LabelRelief(random_state=0).fit(X, y).feature_importances_).tolist()
    [0, 2, 1]
    """

    def __init__(
        self,
        distance: SetDistance = "hamming",
        n_neighbors: int = 30,
        max_samples: int = 1000,
        categorical: Sequence[bool] | None = None,
        random_state: int | None = None,
    ) -> None:
        self.distance = distance
        self.n_neighbors = n_neighbors
        self.max_samples = max_samples
        self.categorical = categorical
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(
            self, X, y, dtype=float, multi_output=True, ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        self._codes = np.zeros(X.shape[1], bool) if self.categorical is None else np.array(self.categorical, bool)
        # In random order the first rows are a sample, and ties between neighbours owe nothing to how a file is sorted.
        random = check_random_state(self.random_state)
        order = random.permutation(len(X))
        self._values, self._sets = _comparable(X, self._codes)[order], as_sets(y)[order]
        self._neighbours = self._nearest(random)
        weights = self._weights([self._apart(self._sets, distance) for distance in DISTANCES])
        self.by_distance_ = dict(zip(DISTANCES, weights, strict=True))
        self.feature_importances_ = self.by_distance_[self.distance]
        return self

    def shuffled_importances(self, seeds: Sequence[int]) -> Floats:
        """Give a row of weights for each seed, with the sets of labels dealt to the rows at random."""
        check_is_fitted(self)
        shuffled = (np.random.default_rng(seed).permutation(self._sets) for seed in seeds)
        return self._weights([self._apart(sets, self.distance) for sets in shuffled])

    def _nearest(self, random: np.random.RandomState) -> NDArray[np.intp]:
        """Each row overlooks a quarter of the features, or in a long table no neighbour would differ in a category."""
        rows, parts = len(self._values), min(_PARTS, len(self._codes))
        count = max(1, min(self.n_neighbors, rows // 4))
        part_of = random.permutation(len(self._codes)) % parts
        found = []
        for part, own in enumerate(np.array_split(np.arange(min(self.max_samples, rows)), parts)):
            numbers, codes = (
                self._values.compress(each & (part_of != part), 1) for each in (~self._codes, self._codes)
            )
            for block in np.array_split(own, 1 + len(own) * rows // _BLOCK):
                far = cdist(numbers[block], numbers, "cityblock")
                if codes.size:
                    far += cdist(codes[block], codes, "hamming") * codes.shape[1]
                far[np.arange(len(block)), block] = np.inf
                found.append(np.argpartition(far, count - 1)[:, :count].copy())
        return np.concatenate(found)

    def _apart(self, sets: Sets, distance: SetDistance) -> Floats:
        return set_distance(sets[: len(self._neighbours), None], sets[self._neighbours], distance).ravel()

    def _weights(self, label_distances: list[Floats]) -> Floats:
        apart = np.array(label_distances)
        unlike, alike = apart.sum(axis=1, keepdims=True), (1 - apart).sum(axis=1, keepdims=True)
        # If neighbours' labels always differ, or never, they tell nothing about any feature.
        telling = (unlike > 0) & (alike > 0)
        pull = telling * (apart / np.where(telling, unlike, 1) - (1 - apart) / np.where(telling, alike, 1))
        weights = []
        for block in gen_batches(len(self._codes), max(1, _BLOCK // self._neighbours.size)):
            values = self._values[:, block]
            # Codes are whole numbers, so two that differ are a full 1 apart.
            differences = np.minimum(np.abs(values[: len(self._neighbours), None] - values[self._neighbours]), 1)
            weights.append(pull @ differences.reshape(self._neighbours.size, -1))
        return np.hstack(weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags


def _comparable(X: Floats, categorical: NDArray[np.bool_]) -> Floats:
    """Turn numbers into ranks from 0 to 1, which an outlier cannot squeeze, and categories into 0, 1, 2 and so on."""
    columns = []
    for column, is_code in zip(X.T, categorical, strict=True):
        gaps = np.isnan(column)
        if is_code or gaps.all():
            columns.append(np.unique(column, return_inverse=True)[1].astype(float))
        else:
            ranks = stats.rankdata(np.where(gaps, np.median(column[~gaps]), column))
            columns.append((ranks - ranks.min()) / (np.ptp(ranks) or 1))
    return np.column_stack(columns)


def family_p_values(weights: Floats, shuffled: Floats) -> Floats:
    """Give the share of shuffles in which any feature stands out as far as this one does (Westfall and Young, 1993)."""
    every = np.vstack([weights, shuffled])
    standing = (every - every.mean(axis=0)) / np.maximum(every.std(axis=0), 1e-12)
    return np.asarray((standing.max(axis=1)[:, None] >= standing[0]).mean(axis=0))


def mutual_information(X: Floats, y: Sets, categorical: NDArray[np.bool_]) -> Floats:
    """Give each feature's mean information on a label, in nats, less what chance gives for its number of values.

    A number with many values is cut into five equally full ranges, and a gap is a value of its own.
    """
    scores, rows = [], np.arange(len(X))
    for column, is_code in zip(X.T, categorical, strict=True):
        known = column[~np.isnan(column)]
        if not is_code and len(np.unique(known)) > _BINS:
            cuts = np.quantile(known, np.arange(1, _BINS) / _BINS)
            column = np.where(np.isnan(column), -1, np.searchsorted(cuts, column))
        values = np.unique(column, return_inverse=True)[1]
        sizes = np.bincount(values)[:, None]
        present = sparse.csr_array((np.ones(len(X)), (values, rows))) @ y
        gained = _entropy(y.sum(axis=0), len(X)) - _entropy(present, sizes).sum(axis=0)
        scores.append((gained.mean() - (len(sizes) - 1) / 2) / len(X))
    return np.array(scores)


def _entropy(present: Any, rows: Any) -> Any:
    """The entropy of a label, times the number of rows."""
    return xlogy(rows, rows) - xlogy(present, present) - xlogy(rows - present, rows - present)

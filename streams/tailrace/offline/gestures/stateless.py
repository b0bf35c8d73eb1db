"""A base for transformers of gestures that learn nothing."""

from typing import Any, Self

from sklearn.base import TransformerMixin

from tailrace.offline.sequences import SequenceEstimator


class Stateless(TransformerMixin, SequenceEstimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

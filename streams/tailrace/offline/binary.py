"""What classifiers of exactly two classes share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from tailrace.offline.errors import Unsuitable


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    def _is_second_class(self, y: NDArray[Any]) -> NDArray[np.bool_]:
        """Also sets `classes_`."""
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise Unsuitable(f"Only binary classification is supported. Found {len(self.classes_)} class(es).")
        return np.asarray(y == self.classes_[1])

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

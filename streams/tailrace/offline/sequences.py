"""A base for estimators whose samples are sequences, which need not be equally long."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from tailrace.offline.errors import Unsuitable

Floats = NDArray[np.float64]


class SequenceEstimator(BaseEstimator):
    def _sequences(self, X: Any, fitting: bool, gaps: bool = False) -> list[Floats]:
        """A list may be ragged. An array or a frame is checked as scikit-learn checks a matrix."""
        if not isinstance(X, list | tuple):
            finite = "allow-nan" if gaps else True
            return list(validate_data(self, X, reset=fitting, dtype=float, allow_nd=True, ensure_all_finite=finite))
        sequences = [np.asarray(each, dtype=float) for each in X]
        if not sequences or not all(each.ndim for each in sequences):
            raise Unsuitable("expected a list of one or more sequences")
        for number, each in enumerate(sequences):
            if (np.isinf(each) if gaps else ~np.isfinite(each)).any():
                raise Unsuitable(f"the sequence at position {number} holds a value that is not a finite number")
        return sequences

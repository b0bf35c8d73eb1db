"""Trained row-wise models as plain arrays. Opening and serving one needs NumPy alone."""

from tailrace.offline.saved.encoding import Encoding, Feature
from tailrace.offline.saved.model import SavedModel
from tailrace.offline.saved.parts import Chain, Columns, Kernel, Linear, Logistic, Part, Rules, Softmax, Sum, Trees

__all__ = [
    "Chain",
    "Columns",
    "Encoding",
    "Feature",
    "Kernel",
    "Linear",
    "Logistic",
    "Part",
    "Rules",
    "SavedModel",
    "Softmax",
    "Sum",
    "Trees",
]

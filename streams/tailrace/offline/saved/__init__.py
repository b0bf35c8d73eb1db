"""Trained row-wise models as plain arrays. Opening and serving one needs NumPy alone."""

from tailrace.offline.saved.encoding import Encoding, Feature
from tailrace.offline.saved.model import SavedModel
from tailrace.offline.saved.parts import (
    Chain,
    Columns,
    Join,
    Kernel,
    Linear,
    Logistic,
    Part,
    Rules,
    Shares,
    Softmax,
    Sum,
    Trees,
)
from tailrace.offline.saved.random_trees import LabelChain
from tailrace.offline.saved.samples import Sample

__all__ = [
    "Chain",
    "Columns",
    "Encoding",
    "Feature",
    "Join",
    "Kernel",
    "LabelChain",
    "Linear",
    "Logistic",
    "Part",
    "Rules",
    "Sample",
    "SavedModel",
    "Shares",
    "Softmax",
    "Sum",
    "Trees",
]

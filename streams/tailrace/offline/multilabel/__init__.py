"""Methods for rows that each have a set of labels."""

from tailrace.offline.multilabel.classifiers import DynamicChain, LabelForest
from tailrace.offline.multilabel.relief import LabelRelief

__all__ = ["DynamicChain", "LabelForest", "LabelRelief"]

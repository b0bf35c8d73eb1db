"""Choosing among recommenders without running each in full (CF4CF-META)."""

from tailrace.offline.selection.measures import MODELS, hit_rate, metafeatures, trial_rows
from tailrace.offline.selection.ranker import AlgorithmRanker

__all__ = ["MODELS", "AlgorithmRanker", "hit_rate", "metafeatures", "trial_rows"]

"""Settings that an algorithm shares with its job's options, which must load without NumPy."""

from typing import Literal

Aggregation = Literal["mean-rank", "plackett-luce"]
Borrowing = Literal["balanced", "similar", "all", "none"]
Combiner = Literal["non-negative", "least-squares", "ridge", "average"]
Distance = Literal["dtw", "k-shape"]
Extremes = Literal["both", "high", "low"]
Learner = Literal["ridge", "svr", "forest", "tree"]
Measure = Literal["norm", "labelwise", "pairwise"]
Plane = Literal["pointing", "principal"]
Pooling = Literal["mean", "vote"]
Rebalance = Literal["bbmo2", "bbmo1", "smote", "weights", "none"]
Relevance = Literal["worst", "mean"]
Representation = Literal["errors", "code", "raw"]
SetDistance = Literal["hamming", "accuracy", "f1", "subset"]
DEFAULT_THRESHOLD = 0.55
MOST_DEGREE = 7
MOST_DIMENSIONS = 512

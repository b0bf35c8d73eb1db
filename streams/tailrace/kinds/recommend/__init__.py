"""The `recommend` kind: a ranked list of items for each user."""

from tailrace.kinds.recommend.kind import RecommendKind

KIND = RecommendKind

__all__ = ["KIND"]

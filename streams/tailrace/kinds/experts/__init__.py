"""The `experts` kind: areas of knowledge, and who knows about what."""

from tailrace.kinds.experts.kind import ExpertsKind

KIND = ExpertsKind

__all__ = ["KIND"]

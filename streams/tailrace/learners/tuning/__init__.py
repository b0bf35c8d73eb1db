"""Tuning a learner's settings while it learns. Importing this package does not import River."""

from tailrace.learners.tuning.ranges import Integer, Log, Range, Real
from tailrace.learners.tuning.simplex import NelderMead

__all__ = ["Integer", "Log", "NelderMead", "Range", "Real"]

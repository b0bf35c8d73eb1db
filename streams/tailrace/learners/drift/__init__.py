"""Noticing that a stream has changed, by enough to matter."""

from tailrace.learners.drift.errors import ErrorDrift, Rise
from tailrace.learners.drift.features import FeatureDrift
from tailrace.learners.drift.shifts import Shift

__all__ = ["ErrorDrift", "FeatureDrift", "Rise", "Shift"]

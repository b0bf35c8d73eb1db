"""`Feed` drives the real processor in memory. `Project` runs a whole node."""

from benchmarks.harness import Project, running_node, wait_for
from tailrace.sdk.testing.feed import WRITTEN, Feed

__all__ = ["WRITTEN", "Feed", "Project", "running_node", "wait_for"]

"""The contract suite. Each of `CHECKS` takes a `Case`, and raises `AssertionError` if the kind breaks a promise."""

from tailrace.sdk.testing.case import Case
from tailrace.sdk.testing.checks import CHECKS
from tailrace.sdk.testing.feed import Feed

__all__ = ["CHECKS", "Case", "Feed"]

"""Holds two runs against each other, and says where they part."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

import msgspec

from tailrace.sdk.testing.feed import Feed


def outcome_of(feed: Feed) -> dict[str, Any]:
    return {"predictions": feed.predictions, "alerts": feed.alerts} | standing_of(feed)


def standing_of(feed: Feed) -> dict[str, Any]:
    """The digest sees only what `state` returns, so the report is what shows a part that it leaves out."""
    return msgspec.structs.asdict(feed.models.report()) | {"digest": feed.digest()}


def require_same(found: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    for name, wanted in expected.items():
        if not isinstance(wanted, list):
            require(found[name] == wanted, f"{name}: expected {wanted}, got {found[name]}")
        elif found[name] != wanted:
            pairs = enumerate(zip_longest(wanted, found[name]))
            index, first, second = next((index, *pair) for index, pair in pairs if pair[0] != pair[1])
            raise AssertionError(f"{name}[{index}]: expected {first}, got {second}")


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)

"""The keys with which a shop shapes its users' lists, whatever the recommender."""

from collections.abc import Sequence
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from tailrace.core.fields import MAX_ID_LENGTH
from tailrace.core.settings import NOT_BLANK, Section
from tailrace.sdk.model import KindSettings

LEVER_KEYS = frozenset({"boosts", "pins", "max_per_tag", "explore", "sink", "sink_half_life"})
"""All of them may change under a trained model."""
MAX_LIST_LENGTH = 1000
MIN_FACTOR, MAX_FACTOR = 0.01, 100.0
MAX_RULES = 100
MAX_TAG_RULES = 10
"""Fewer than for items, since each may cost a list of its own."""

Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH, pattern=r"\S"), NOT_BLANK]


class Rule(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    item: Id | None = None
    tag: Id | None = None

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if (self.item is None) == (self.tag is None):
            raise ValueError("expected either `item` or `tag`")
        return self


class Boost(Rule):
    """Moves an item, or every item with a tag."""

    factor: float = Field(ge=MIN_FACTOR, le=MAX_FACTOR)
    """What the item's place is divided by: 2 takes the tenth to fifth, and 0.5 takes it to twentieth."""


class Pin(Rule):
    """Holds a place for an item, or for the user's best item with a tag."""

    place: int = Field(1, ge=1, le=MAX_LIST_LENGTH)
    """Counted from 1. Pins that ask for the same place follow one another."""


RulesT = TypeVar("RulesT", bound=Sequence[Rule])


def _few_by_tag(rules: RulesT) -> RulesT:
    if sum(rule.tag is not None for rule in rules) > MAX_TAG_RULES:
        raise ValueError(f"at most {MAX_TAG_RULES} may name a tag")
    return rules


class LeverSettings(KindSettings):
    boosts: Annotated[list[Boost], AfterValidator(_few_by_tag)] = Field(default_factory=list, max_length=MAX_RULES)
    """Items and tags to move up or down in every user's list."""
    pins: Annotated[list[Pin], AfterValidator(_few_by_tag)] = Field(default_factory=list, max_length=MAX_RULES)
    """Items and tags that have a place in every user's list."""
    max_per_tag: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH)
    """The most items of a list that may share a tag."""
    explore: float = Field(0.0, ge=0, le=1)
    """The share of a list's places that go to new items."""
    sink: bool = True
    """Whether items that are shown often and seldom taken move down. It has no effect without impressions."""
    sink_half_life: int = Field(10_000, ge=10, le=1_000_000_000)
    """The number of lists shown after which an impression counts half as much against an item."""

"""The events that a recommender learns, as they are journalled."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import msgspec

from tailrace.core.batches import each_or_none
from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import MAX_ID_LENGTH, Fields, FieldSpec, Schema, to_id, wrong_type

CATALOG = "catalog"
"""The stream of listings."""
MAX_TAGS = 100


class Interaction(msgspec.Struct, array_like=True, tag=0, gc=False):
    user: str
    item: str
    action: str | None = None


class Listing(msgspec.Struct, array_like=True, tag=1, gc=False):
    item: str
    available: bool
    tags: list[str]


class Removal(msgspec.Struct, array_like=True, tag=2, gc=False):
    item: str


class Erasure(msgspec.Struct, array_like=True, tag=3, gc=False):
    user: str


Event = Interaction | Listing | Removal | Erasure

_ITEM_NAMES = ("item_id", "sku", "product", "product_id", "stock_code", "article_id", "movie_id", "track_id")
INTERACTION_SCHEMA = Schema(
    {
        "user": FieldSpec("id", "Who acted", True, ("user_id", "customer", "customer_id", "visitor_id", "session_id")),
        "item": FieldSpec("id", "What they acted on", True, _ITEM_NAMES),
        "action": FieldSpec("text", "What they did, as named in `weights`", False, ("event", "event_type", "type")),
    }
)
LISTING_SCHEMA = Schema(
    {
        "item": FieldSpec("id", "The item that is described", True, _ITEM_NAMES),
        "available": FieldSpec("boolean", "Whether it may be recommended; true if left out", False, ("in_stock",)),
        "tags": FieldSpec("list", "What `tag=` finds it by", False, ("categories", "genres")),
    }
)


def parse_interaction(fields: Fields) -> Interaction:
    return Interaction(
        to_id(fields.get("user"), "user"), to_id(fields.get("item"), "item"), _to_action(fields.get("action"))
    )


def parse_interactions(rows: list[Fields]) -> Sequence[Interaction | None]:
    """Parse by columns, or row by row if one of them is refused. That one is None."""
    try:
        actions = [_to_action(row["action"]) if "action" in row else None for row in rows]
        return list(map(Interaction, _ids(rows, "user"), _ids(rows, "item"), actions))
    except (InvalidEvent, KeyError, ValueError):
        return each_or_none(parse_interaction, rows)


def _to_action(value: object) -> str | None:
    return None if value is None or value == "" else to_id(value, "action")


def _ids(rows: list[Fields], field: str) -> list[str]:
    values: list[Any] = list(map(itemgetter(field), rows))
    types = set(map(type, values))
    if types <= {str, int}:
        ids = list(map(str, values)) if int in types else values
        if all(map(str.strip, ids)) and max(map(len, ids), default=0) <= MAX_ID_LENGTH:
            return ids
    return [to_id(value, field) for value in values]


def parse_listing(fields: Fields) -> Listing:
    item = to_id(fields.get("item"), "item")
    available, tags = fields.get("available"), fields.get("tags")
    if available not in (None, True, False):
        raise wrong_type(available, "available", "true or false")
    if not isinstance(tags, list):
        tags = [] if tags is None else [tags]
    if len(tags) > MAX_TAGS:
        raise InvalidEvent("tags", f"has more than {MAX_TAGS} entries")
    return Listing(
        item, available is None or bool(available), [to_id(tag, "tags") for tag in tags if tag not in (None, "")]
    )

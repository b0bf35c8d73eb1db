"""The events that a recommender learns, as they are journalled."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Any

import msgspec

from tailrace.core.batches import each_or_none
from tailrace.core.errors import InvalidEvent
from tailrace.core.fields import MAX_ID_LENGTH, Fields, FieldSpec, Schema, to_id, wrong_type
from tailrace.formats.mapping import TIME

CATALOG = "catalog"
"""The stream of listings."""
MAX_TAGS = 100
MAX_SHOWN = 1000


class Interaction(msgspec.Struct, array_like=True, omit_defaults=True, tag=0, gc=False):
    user: str
    item: str
    action: str | None = None
    dated: bool = False
    """Whether its time is its own, and not the moment at which it was sent."""
    list_id: str | None = None


class Listing(msgspec.Struct, array_like=True, tag=1, gc=False):
    item: str
    available: bool
    tags: list[str]


class Removal(msgspec.Struct, array_like=True, tag=2, gc=False):
    item: str


class Erasure(msgspec.Struct, array_like=True, tag=3, gc=False):
    user: str


class Impression(msgspec.Struct, array_like=True, tag=4, gc=False):
    user: str
    items: list[str]
    list_id: str | None


class Promotion(msgspec.Struct, array_like=True, tag=5, gc=False):
    model: str


Event = Interaction | Listing | Removal | Erasure | Impression | Promotion

_USER_NAMES = (
    *("user_id", "customer", "customer_id", "visitor_id", "anonymous_id", "session_id"),
    *("uid", "reviewer_id", "member_id"),
)
_ITEM_NAMES = (
    *("item_id", "sku", "product", "product_id", "stock_code", "article_id", "movie_id", "track_id"),
    *("iid", "asin", "isbn", "book_id", "song_id", "artist_id", "video_id", "business_id"),
)
INTERACTION_SCHEMA = Schema(
    {
        "user": FieldSpec("id", "Who acted", True, _USER_NAMES),
        "item": FieldSpec("id", "What they acted on. An impression may list `items` instead", True, _ITEM_NAMES),
        "action": FieldSpec("text", "What they did, as named in `weights`", False, ("event", "event_type", "type")),
        "list_id": FieldSpec("id", "The list that was shown, or that the item was chosen from"),
    },
    with_time=True,
)
LISTING_SCHEMA = Schema(
    {
        "item": FieldSpec("id", "The item that is described", True, _ITEM_NAMES),
        "available": FieldSpec("boolean", "Whether it may be recommended; true if left out", False, ("in_stock",)),
        "tags": FieldSpec("list", "What `tag=` finds it by", False, ("categories", "genres")),
    },
    identity="item",
)


def parse_interaction(fields: Fields, impressions: Collection[str] = ()) -> Interaction | Impression:
    """`impressions` names the actions that say only that items were shown."""
    user, action = to_id(fields.get("user"), "user"), _optional_id(fields.get("action"), "action")
    list_id = _optional_id(fields.get("list_id"), "list_id")
    if action in impressions:
        return Impression(user, _shown(fields), list_id)
    if fields.get("item") is None and fields.get("items") and impressions:
        raise InvalidEvent("item", f"is missing; `items` stands in for it only if `action` is {min(impressions)!r}")
    return Interaction(user, to_id(fields.get("item"), "item"), action, TIME in fields, list_id)


def parse_interactions(
    rows: list[Fields], impressions: Collection[str] = ()
) -> Sequence[Interaction | Impression | None]:
    """Parse by columns, or row by row if one of them is an impression or is refused. A refused one is None."""
    with suppress(InvalidEvent, KeyError, ValueError):
        actions = [_optional_id(row["action"], "action") if "action" in row else None for row in rows]
        if set(actions).isdisjoint(impressions):
            dated = map(dict.__contains__, rows, repeat(TIME))
            lists = [_optional_id(row["list_id"], "list_id") if "list_id" in row else None for row in rows]
            return list(map(Interaction, _ids(rows, "user"), _ids(rows, "item"), actions, dated, lists))
    return each_or_none(partial(parse_interaction, impressions=impressions), rows)


def _shown(fields: Fields) -> list[str]:
    """The schema leaves `items` out, since orders often have such a field. So a list may be mapped to `item` too."""
    name = "item" if fields.get("items") is None else "items"
    items = fields.get(name)
    if not isinstance(items, list):
        if name == "items":
            raise wrong_type(items, name, "a list of items")
        items = [items]
    if len(items) > MAX_SHOWN:
        raise InvalidEvent(name, f"has more than {MAX_SHOWN:,} entries")
    return [to_id(item, name) for item in items]


def _optional_id(value: object, field: str) -> str | None:
    return None if value is None or value == "" else to_id(value, field)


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

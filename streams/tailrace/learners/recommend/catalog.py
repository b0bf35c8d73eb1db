"""What the shop says of its items: whether each is available, and its tags."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tailrace.core.state import State
from tailrace.learners.arrays import Array


class Listing(NamedTuple):
    available: bool
    tags: tuple[str, ...]


UNLISTED = Listing(True, ())


class Catalog:
    """Listings by id, so that they outlast an item's eviction from the model. When full, the oldest goes."""

    def __init__(self, cap: int) -> None:
        self.cap = cap
        self.listings: OrderedDict[str, Listing] = OrderedDict()
        self.evictions = 0
        self._rows_by_tag: dict[str, set[int]] = {}
        self._tags_by_row: dict[int, tuple[str, ...]] = {}

    def put(self, item: str, available: bool, tags: Iterable[str]) -> str | None:
        """Store a listing, and return the item whose listing made way for it, if any."""
        self.listings[item] = Listing(available, tuple(dict.fromkeys(tags)))
        self.listings.move_to_end(item)
        if len(self.listings) <= self.cap:
            return None
        self.evictions += 1
        return self.listings.popitem(last=False)[0]

    def attach(self, item: str, row: int) -> bool:
        """File `row` under the tags of `item` alone, and say whether the item is available."""
        for tag in self._tags_by_row.pop(row, ()):
            self._rows_by_tag[tag].remove(row)
            if not self._rows_by_tag[tag]:
                del self._rows_by_tag[tag]
        available, tags = self.listings.get(item, UNLISTED)
        if tags:
            self._tags_by_row[row] = tags
        for tag in tags:
            self._rows_by_tag.setdefault(tag, set()).add(row)
        return available

    def rows_with(self, tags: Sequence[str]) -> Array:
        """Return the rows that have every one of `tags`."""
        rarest, *others = sorted((self._rows_by_tag.get(tag, set()) for tag in tags), key=len)
        rows = rarest.intersection(*others) if others else rarest
        return np.fromiter(rows, np.int32, len(rows))

    def state(self) -> State:
        return {
            "items": list(self.listings),
            "available": [listing.available for listing in self.listings.values()],
            "tags": [listing.tags for listing in self.listings.values()],
            "evictions": self.evictions,
        }

    def restore(self, state: State) -> None:
        listings = map(Listing, state["available"], map(tuple, state["tags"]))
        self.listings = OrderedDict(zip(state["items"], listings, strict=True))
        self.evictions = state["evictions"]

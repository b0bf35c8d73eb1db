"""Joins an event to the later ones that refer to it by id, such as its label, whichever comes first."""

from collections import OrderedDict
from typing import Generic, TypeVar

Opening = TypeVar("Opening")
Follower = TypeVar("Follower")


class Join(Generic[Opening, Follower]):
    """Two tables by id, each oldest first and at most `most` long.

    >>> join = Join(most=10)
    >>> join.hold("order-1", "delivered"), join.open("order-1", "placed"), join.early.pop("order-1")
    (0, [], 'delivered')
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self.opened: OrderedDict[str, Opening] = OrderedDict()
        self.early: OrderedDict[str, Follower] = OrderedDict()
        """Followers that came before their event."""

    def open(self, identity: str, opening: Opening) -> list[str]:
        """Keep an event, in place of any with the same id. Return the ids that made room."""
        self.opened[identity] = opening
        self.opened.move_to_end(identity)
        return [self.opened.popitem(last=False)[0] for _ in range(len(self.opened) - self.most)]

    def hold(self, identity: str, follower: Follower) -> int:
        """Keep a follower until its event comes. Of two with one id the first stands. Return how many were lost."""
        if identity in self.early:
            return 1
        self.early[identity] = follower
        return len([self.early.popitem(last=False) for _ in range(len(self.early) - self.most)])

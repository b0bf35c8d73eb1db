"""Matches labels to the predictions that wait for them."""

from collections import OrderedDict
from typing import Any

import msgspec

from tailrace.core.state import State
from tailrace.kinds.predict.events import Features, Target
from tailrace.kinds.predict.settings import Labels

COUNTS = (
    "matched_labels",
    "early_labels",
    "duplicate_labels",
    "expired_labels",
    "unmatched_labels",
    "expired_predictions",
    "evicted_predictions",
    "replaced_predictions",
)


class Ticket(msgspec.Struct, array_like=True, gc=False):
    """All that was said of one event, kept so that its label is scored against that."""

    time: int
    features: Features
    guesses: dict[int, float]
    """By column of the scoreboard: the number, or the index of the class, that was predicted."""
    memos: dict[int, list[float]]


class Waiting:
    """Three tables by id, each oldest first. Only events move the clock, so a stray label expires nothing."""

    def __init__(self, settings: Labels) -> None:
        self.configure(settings)
        self.counts = dict.fromkeys(COUNTS, 0)
        self.tickets: OrderedDict[str, Ticket] = OrderedDict()
        self.early: OrderedDict[str, tuple[int, Target]] = OrderedDict()
        self.settled: OrderedDict[str, bool] = OrderedDict()
        """Ids that wait no more, and whether each got its label."""

    def configure(self, settings: Labels) -> None:
        self._wait, self._most = round(settings.wait * 1000), settings.max_waiting

    def expects(self, identity: str) -> bool:
        """Say whether a target with this id is the label of an earlier event, even if it comes with features."""
        return identity in self.tickets or self.settled.get(identity, False)

    def hold(self, identity: str, ticket: Ticket) -> Target | None:
        """Keep a prediction until its label comes, or return the label if that came first."""
        self.settled.pop(identity, None)
        if (early := self.early.pop(identity, None)) is not None:
            self.counts["matched_labels"] += 1
            self._settle(identity, True)
            return early[1]
        if self.tickets.pop(identity, None) is not None:
            self.counts["replaced_predictions"] += 1
        self.tickets[identity] = ticket
        while len(self.tickets) > self._most:
            self._give_up("evicted_predictions")
        return None

    def claim(self, identity: str, target: Target, time: int) -> Ticket | None:
        """Return the prediction that this label is for, or else count why there is none."""
        if (ticket := self.tickets.pop(identity, None)) is not None:
            in_time = time - ticket.time <= self._wait
            self._settle(identity, in_time)
            if in_time:
                self.counts["matched_labels"] += 1
                return ticket
            self.counts["expired_predictions"] += 1
        if identity in self.settled:
            self.counts["duplicate_labels" if self.settled[identity] else "expired_labels"] += 1
        elif identity in self.early:
            self.counts["duplicate_labels"] += 1
        else:
            self.counts["early_labels"] += 1
            self.early[identity] = (time, target)
            while len(self.early) > self._most:
                self._drop_early()
        return None

    def expire(self, now: int) -> None:
        oldest = now - self._wait
        while self.tickets and next(iter(self.tickets.values())).time < oldest:
            self._give_up("expired_predictions")
        while self.early and next(iter(self.early.values()))[0] < oldest:
            self._drop_early()

    def _give_up(self, reason: str) -> None:
        self.counts[reason] += 1
        self._settle(self.tickets.popitem(last=False)[0], False)

    def _drop_early(self) -> None:
        self.counts["unmatched_labels"] += 1
        self.early.popitem(last=False)

    def _settle(self, identity: str, labelled: bool) -> None:
        self.settled[identity] = labelled
        while len(self.settled) > self._most:
            self.settled.popitem(last=False)

    def state(self) -> State:
        return {
            "counts": self.counts,
            "tickets": {identity: _packed(ticket) for identity, ticket in self.tickets.items()},
            "early": dict(self.early),
            "settled": dict(self.settled),
        }

    def restore(self, state: State) -> None:
        self.counts = state["counts"]
        self.tickets = OrderedDict(
            (identity, Ticket(time, features, dict(guesses), dict(memos)))
            for identity, (time, features, guesses, memos) in state["tickets"].items()
        )
        self.early = OrderedDict((identity, (time, target)) for identity, (time, target) in state["early"].items())
        self.settled = OrderedDict(state["settled"])


def _packed(ticket: Ticket) -> list[Any]:
    return [ticket.time, ticket.features, list(ticket.guesses.items()), list(ticket.memos.items())]

"""An experiment in a simulated shop, whose true lift is known."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from tailrace.kinds.recommend.events import Impression, Interaction
from tailrace.kinds.recommend.experiment_routes import NoParams
from tailrace.kinds.recommend.kind import RecommendKind
from tailrace.kinds.recommend.routes import RecommendationsParams
from tailrace.kinds.recommend.settings import RecommendSettings

SHOWN = 5
VISITS_A_USER = 4
CLICK_RATE = (2, 18)
"""A Beta distribution with a mean of 10%, whose tenth and ninetieth percentiles are 3% and 19%."""
VISITS_A_LOOK = 100
SECONDS = 28 * 86_400
START = 1_700_000_000


class Outcome(NamedTuple):
    winner: str | None
    """The first that was named at any look."""
    users: int
    """How many the experiment had by then."""
    always_covered: bool
    """Whether the interval held the true lift at every look."""
    naive_winner: bool
    """Whether a z-test that takes impressions to be independent named one at any look."""


def run_experiment(seed: int, lift: float, users: int, traffic: float = 0.5) -> Outcome:
    """Users come back at random moments, some a hundred times as often as others, and click at rates of their own."""
    chance = np.random.default_rng(seed)
    activity, rates = chance.lognormal(0, 1, users), chance.beta(*CLICK_RATE, users)
    visitors = chance.choice(users, users * VISITS_A_USER, p=activity / activity.sum())
    # An item is clicked if its draw is below the lift of the arm that showed it.
    draws = (chance.random((len(visitors), SHOWN)) / rates[visitors, None]).tolist()
    challengers = {"new": {"model": "popular", "traffic": traffic}}
    # The clicks do not depend on what the lists hold, so to learn them would only take time.
    model = RecommendKind(RecommendSettings(model="popular", weights={"click": 0}, challengers=challengers)).build()
    for item in range(SHOWN):
        model.learn_one(Interaction("staff", f"item-{item}"), START * 1000, True)
    lists, winner, needed, covered, naive = {}, None, users, True, False
    for start in range(0, len(visitors), VISITS_A_LOOK):
        events = []
        for at, visitor in enumerate(visitors[start : start + VISITS_A_LOOK].tolist(), start):
            user = f"{seed}-{visitor}"
            if user not in lists:
                lists[user] = model.recommendations(RecommendationsParams(user=user, n=SHOWN))
            shown = lists[user]
            appeal = 1 + lift * (shown.model == "new")
            events.append(Impression(user, shown.items, shown.list_id))
            clicked = [item for item, draw in zip(shown.items, draws[at], strict=True) if draw < appeal]
            events += [Interaction(user, item, "click", list_id=shown.list_id) for item in clicked]
        now = (START + SECONDS * start // len(visitors)) * 1000
        deque(model.learn_batch(events, [now] * len(events), True), maxlen=0)
        results = model.experiment(NoParams())
        old, new = results.arms
        if results.winner and not winner:
            winner, needed = results.winner, old.users + new.users
        if (found := new.click_lift) and found.low is not None:
            covered &= found.low <= lift and (found.high is None or lift <= found.high)
            naive |= abs(naive_z(old, new)) > 1.96
    return Outcome(winner, needed, covered, naive)


def naive_z(old, new) -> float:
    pooled = (old.clicks + new.clicks) / (old.impressions + new.impressions)
    error = math.sqrt(pooled * (1 - pooled) * (1 / old.impressions + 1 / new.impressions))
    return (new.click_through_rate.value - old.click_through_rate.value) / error

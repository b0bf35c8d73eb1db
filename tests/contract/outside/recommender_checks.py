"""Tests of the manual's recommender, which `test_plugins` runs where that is installed."""

from dataclasses import replace

import pytest
from next_item import NextItem

from tailrace.sdk.testing import CHECKS
from tests.cases.recommend import case, shop_events

CASE = case("next-item", model="next-item", max_items=60)
CASE = replace(CASE, events=lambda events=CASE.events: events()[:900])


@pytest.mark.parametrize("check", CHECKS[1:])
def test_the_contract(check):
    check(CASE)


@pytest.mark.parametrize("repeats", [False, True])
def test_no_hit_is_counted_that_the_list_did_not_show(repeats):
    learner, exact, hits = NextItem(repeats=repeats, max_items=80), 0, 0
    for event in shop_events():
        shown = learner.recommend(event["user"]).items
        places = learner.score_and_learn_one(event["user"], event["item"])
        if places and places[0] < 20:
            hits += 1
            assert shown.index(event["item"]) <= places[0]
            exact += shown.index(event["item"]) == places[0]
    assert exact > hits / 2 > 100

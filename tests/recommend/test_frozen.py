"""A challenger that stops learning."""

import pytest

from tailrace.core.errors import BadQuery
from tailrace.sdk.testing import Feed
from tests.recommend.shop import shelf_events

SHOP = {"kind": "recommend", "repeats": True, "challengers": {"old": {"freeze_after": 1000}}}


def send(feed, pairs):
    feed.send(*({"user": user, "item": item} for user, item in pairs))


def listed(feed, user, model):
    return feed.query("recommendations", user=user, model=model)["items"]


def test_it_keeps_the_live_models_lists_of_that_moment_and_is_scored_on_them():
    def hits():
        standing = feed.query("models")["models"][1]
        return standing["scored"] * feed.metrics()["frozen_hit_rate@20"]

    feed, events = Feed(SHOP), shelf_events(1000, users=40)
    send(feed, events[:600])
    feed.restore(feed.snapshot())
    send(feed, events[600:])
    lists, before = {user: listed(feed, user, "main") for user, _ in events}, hits()
    feed.restore(feed.snapshot())
    send(feed, later := shelf_events(500, seed=1, shelves=3, users=40))
    assert {user: listed(feed, user, "old") for user in lists} == lists
    assert listed(feed, "u7", "main") != lists["u7"]
    assert hits() - before == pytest.approx(sum(item in lists[user] for user, item in later))


def test_it_still_forgets_an_erased_user_and_cannot_go_live():
    feed = Feed(SHOP)
    send(feed, shelf_events(1100, users=40))
    feed.command("erase", id="u1")
    assert feed.query("recommendations", user="u1", model="old")["source"] == "popular"
    with pytest.raises(BadQuery, match="must go on learning"):
        feed.command("promote", model="old")

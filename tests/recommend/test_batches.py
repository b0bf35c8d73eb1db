"""However a stream is cut into batches, it gives the outputs and the state of one event at a time."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from tailrace.core.errors import InvalidEvent
from tailrace.kinds.recommend.events import parse_interaction, parse_interactions
from tailrace.learners.recommend import Blend, Popular
from tailrace.learners.recommend.popularity import CHART_LENGTH
from tailrace.learners.recommend.runs import RunLearner
from tests.support import Feed

MODELS = {
    "popular": {"model": "popular"},
    "isgd": {"model": "isgd", "factors": 19, "iterations": 2},
    "boosted-isgd": {"model": "boosted-isgd", "factors": 12, "stages": 3, "iterations": 2},
    "blend": {},
}
SETTINGS = st.fixed_dictionaries(
    {
        "repeats": st.booleans(),
        "publish": st.sampled_from([True, True, True, False, False, "visits"]),
        "visit_gap": st.sampled_from([1800, 8]),
        "n": st.sampled_from([1, 20, 70]),
        "window": st.sampled_from([10_000, 400]),
        "half_life": st.sampled_from([5000, 3]),
        "max_users": st.sampled_from([1000, 25, 13]),
        "max_items": st.sampled_from([1000, 60, 30]),
        "max_history": st.sampled_from([2000, 6, 1]),
    }
)
BAD = [b"{", b"[]", {"user": "u1"}, {"user": " ", "item": "i1"}, {"user": "u1", "item": "i1", "action": []}]


def stream(seed, count, items=80, upsets=0.03):
    """Visits by users and to items that keep turning over, with upsets of every sort among them."""
    chance, user = random.Random(seed), 0
    for number in range(count):
        if chance.random() < 0.5:
            user = number // 30 + chance.randrange(30)
        item = f"i{number // 40 + int(items * chance.random() ** 2)}"
        if chance.random() >= upsets:
            event = {"user": user, "item": item, "action": chance.choice([None, "view", "buy"])}
            event |= {"time": 1_700_000_000 + number // 3} if number % 150 else {"list_id": "main"}
            yield event, "events", None
            continue
        yield chance.choice(
            [
                (chance.choice(BAD), "events", None),
                ({"user": user, "item": item, "action": "hover"}, "events", None),
                ({"user": user, "item": item, "action": "dislike"}, "events", None),
                ({"user": user, "items": [item], "action": "impression", "list_id": "main"}, "events", None),
                ({"user": user, "item": item, "action": "click"}, "events", None),
                ({"item": item, "available": chance.random() < 0.5}, "catalog", None),
                (None, "catalog", item.encode()),
                ({"erase": user}, "commands", None),
            ]
        )


def results(pipeline, events, sizes):
    feed = Feed({"kind": "recommend", "weights": {"buy": 2.5, "hover": 0, "dislike": -1}, **pipeline})
    records = iter([feed.record(*event) for event in events])
    cuts = itertools.cycle(sizes)
    while batch := list(itertools.islice(records, next(cuts))):
        feed.process(batch)
        if len(batch) in (97, 33):
            feed.query("recommendations", user="20", exclude=["i9"])
    totals = structs.replace(feed.processor.totals, erased=0.0)  # It is read from the clock.
    return feed.predictions, feed.alerts, feed.dead_letters, totals, feed.digest()


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=25)
@given(SETTINGS, st.integers(0, 10_000), st.lists(st.sampled_from([400, 97, 33, 16, 2]), min_size=1, max_size=4))
def test_any_cut_gives_the_results_of_one_event_at_a_time(model, shared, seed, sizes):
    events = list(stream(seed, 600))
    assert results(MODELS[model] | shared, events, sizes) == results(MODELS[model] | shared, events, [1])


@pytest.fixture
def in_runs(monkeypatch):
    """The user of each event that is learned in a run."""
    found, learn_run = [], RunLearner.learn_run

    def counted(learner, users, *rest, **timing):
        found.extend(users)
        return learn_run(learner, users, *rest, **timing)

    monkeypatch.setattr(RunLearner, "learn_run", counted)
    return found


@pytest.mark.parametrize(
    ("pipeline", "items"),
    [
        (MODELS["popular"], 3 * CHART_LENGTH),
        (MODELS["popular"] | {"max_items": CHART_LENGTH + 300, "n": 1000, "publish": False}, 3 * CHART_LENGTH),
        (MODELS["isgd"] | {"tune": True, "max_users": 40, "publish": False}, 80),
        (MODELS["boosted-isgd"] | {"tune": True, "variant": "h"}, 800),
        ({"publish": "visits", "visit_gap": 8, "weights": {}}, 80),
        ({"repeats": True, "n": 200}, 150),
    ],
)
def test_long_runs_cross_a_full_chart_and_the_rounds_of_tuning(pipeline, items, in_runs):
    events = list(stream(0, 4500, items, upsets=0.003))
    assert results(pipeline, events, [1000, 77]) == results(pipeline, events, [1])
    assert len(in_runs) > len(events) / 3


@pytest.mark.parametrize("pipeline", [MODELS["popular"], MODELS["isgd"], MODELS["isgd"] | {"tune": True}])
def test_a_fall_in_hit_rate_is_raised_by_the_same_event(pipeline):
    chance, pipeline = random.Random(0), pipeline | {"window": 1000, "repeats": True}
    items = [chance.randrange(15 if number < 2500 else 2000) for number in range(4000)]
    events = [({"user": chance.randrange(200), "item": item},) for item in items]
    together = results(pipeline, events, [1000])
    assert "performance_drift" in [alert["type"] for alert in together[1]]
    assert together == results(pipeline, events, [1])


def test_events_that_cannot_be_scored_are_learned_in_runs_near_a_blocks_end(in_runs):
    feed = Feed({"kind": "recommend", **MODELS["popular"]})
    feed.send(*[{"user": "regular", "item": item} for item in range(995)])
    feed.send(*[{"user": newcomer, "item": 0} for newcomer in range(1000)])
    assert len(in_runs) == 1995


def test_the_kernel_does_not_stand_in_for_a_subclass():
    class Custom(Popular):
        pass

    assert (Popular.takes_runs, Custom.takes_runs, Blend.takes_runs) == (True, False, True)


IDS = st.sampled_from(["a", "007", 7]) | st.sampled_from(
    ["", " ", "\x1f", " a", "é" * 2000, 10**300, 7.0, 7.5, True, None, ["a"]]
)


FIELDS = {"item": IDS, "items": IDS, "action": IDS, "list_id": IDS, "time": st.just(5)}


@given(st.lists(st.fixed_dictionaries({"user": IDS}, optional=FIELDS), max_size=3))
@settings(max_examples=400)
def test_rows_parse_together_as_they_do_alone(rows):
    def alone(row):
        try:
            return parse_interaction(row, ["007"])
        except InvalidEvent:
            return None

    assert parse_interactions(rows, ["007"]) == list(map(alone, rows))

"""Tables of users' events are capped by their bytes as well as by their entries."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.capped import CappedTable, Latest, size_of
from tailrace.sdk.testing.batches import compare_cut
from tailrace.sdk.testing.comparison import outcome_of
from tests.support import Feed

PREDICT = {"kind": "predict", "task": "regression", "target": "y", "model": "linear"}
CAP = 10_000


def long(number, length=900):
    return f"{number:03}".ljust(length, "x")


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from("abcde"), st.none() | st.integers(0, 120)), min_size=10))
def test_a_table_knows_its_size_and_keeps_the_newest_that_fit(acts):
    table = CappedTable(4, 100)
    for identity, length in acts:
        if length is None:
            table.pop(identity)
        else:
            table.put(identity, "x" * length)
            assert list(table.entries)[-1] == identity
        assert table.bytes == sum(1 + size_of(value) for value in table.entries.values())
        assert len(table.entries) == 1 or (table.bytes <= 100 and len(table.entries) <= 4)


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.integers(0, 120)))
def test_the_latest_are_the_same_added_together_or_one_by_one(sizes):
    together, singly = Latest(4, 100), Latest(4, 100)
    together.extend(range(len(sizes)), sizes)
    for number, size in enumerate(sizes):
        singly.append(number, size)
    assert (list(together), together.bytes) == (list(singly), singly.bytes)


@pytest.mark.parametrize(
    ("pipeline", "event", "size", "count"),
    [
        (
            PREDICT | {"labels": {"max_waiting_bytes": CAP // 2}},
            lambda number: {"id": long(number), "note": long(number)},
            "waiting_bytes",
            "evicted_predictions",
        ),
        (
            PREDICT | {"labels": {"max_waiting_bytes": CAP}},
            lambda number: {"id": long(number), "y": 1},
            "waiting_bytes",
            "unmatched_labels",
        ),
        (PREDICT | {"warm_up_bytes": CAP}, lambda number: {"note": long(number), "y": 1}, "warm_up_bytes", "labels"),
        (
            PREDICT | {"by": "shop", "max_links_bytes": CAP},
            lambda number: {"id": long(number), "y": 1},
            "early_events_bytes",
            "unrouted_events",
        ),
        (
            PREDICT | {"by": "shop", "max_links_bytes": CAP},
            lambda number: {"shop": "a", "id": long(number), "x": 1} if number < 39 else {"id": long(0), "y": 1},
            "links_bytes",
            None,
        ),
        (
            {"kind": "experts", "max_publications_bytes": CAP},
            lambda number: {"id": number % 30, "authors": [long(number), "ann"], "title": "graphs " * number},
            "publications_bytes",
            "evicted",
        ),
    ],
    ids=["predictions", "labels", "examples", "early events", "links", "publications"],
)
def test_a_table_stays_under_its_cap_and_a_restore_changes_nothing(pipeline, event, size, count):
    feed, restored = Feed(pipeline), Feed(pipeline)
    for number in range(40):
        feed.send(event(number))
        restored.send(event(number))
        if number % 7 == 6:
            restored.restore(restored.snapshot())
    report = feed.models.report()
    assert CAP // 2 < report.sizes[size] <= CAP
    assert report.counts[count] > 20 if count else report.sizes["early_events"] == 1
    assert outcome_of(restored) == outcome_of(feed)


def test_batches_keep_the_examples_that_single_events_do():
    events = [{"x": number % 7, "page": long(number % 3, 20 * number), "y": number % 5} for number in range(150)]
    compare_cut(PREDICT | {"warm_up_bytes": CAP}, events, [50])


@pytest.mark.parametrize("model", ["linear", None])
def test_long_texts_are_not_kept_whole_by_the_drift_watch_or_as_categories(model):
    feed = Feed(PREDICT | {"model": model, "warm_up_bytes": CAP})
    feed.send(*({"blob": long(number % 30, 200_000), "y": number % 2} for number in range(130)))
    assert len(feed.snapshot()) < 1 << 20


def test_a_huge_name_is_refused_among_numbers_as_it_is_among_text():
    feed = Feed(PREDICT)
    feed.send({"x" * 2000: 1, "y": 1}, {"x": 1, "y": 1})
    assert [letter["input"]["offset"] for letter in feed.dead_letters] == [0]


def test_caps_that_are_not_set_stay_out_of_the_journal():
    assert "_bytes" not in str(Feed(PREDICT).models.settings.options)

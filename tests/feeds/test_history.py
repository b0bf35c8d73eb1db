"""The history and the report's samples stay bounded, and a backlog keeps its shape."""

import time
from contextlib import closing
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.records import Message
from tailrace.formats.files.events import Row
from tailrace.runtime.topics import HISTORY, history_topic
from tailrace_services.console.recording import MOST_SAMPLES, Recording
from tailrace_services.feeds import feed
from tailrace_services.feeds.history import Sample, Timelines
from tailrace_services.node.sampler import Pace
from tests.feeds.support import following
from tests.support import Feed, wait_for

HOUR, DAY = 3_600_000, 86_400_000


def kept(step, moments):
    """`moments` are pairs of the clock and the event time."""
    pace, found = Pace(step), []
    for clock, event_time in moments:
        if pace.is_due(sample := Sample(DAY + clock, 1, event_time, 0, 0, {})):
            pace.note(sample)
            found.append((clock, event_time))
    return found


def test_a_live_stream_is_sampled_by_the_clock():
    assert [clock for clock, _ in kept(HOUR, ((ms, ms) for ms in range(0, DAY, 2000)))] == list(range(0, DAY, HOUR))


def test_a_year_that_is_learned_in_a_minute_keeps_its_shape_at_the_coarsest_resolution():
    found = kept(HOUR, ((ms, ms * 365 * DAY // 60_000) for ms in range(0, 60_000, 250)))
    assert max(later - earlier for (_, earlier), (_, later) in pairwise(found)) < 5 * DAY


def test_neither_an_endless_backlog_nor_times_in_no_order_flood_it():
    assert len(kept(HOUR, ((ms, ms * 10**6) for ms in range(0, DAY, 250)))) < 1100
    assert len(kept(HOUR, ((ms, ms * 7919 * 10**6 % (365 * DAY - 1)) for ms in range(0, DAY, 250)))) < 100


@pytest.fixture
def timelines(project, monkeypatch):
    """Each resolution has a tenth more than is kept."""
    monkeypatch.setattr(feed, "_CHECK_SECONDS", 0)
    topic, now = history_topic("tailrace"), round(time.time() * 1000)
    messages = [
        Message(topic, msgspec.msgpack.encode(Sample(ms, 1, -ms, ms, 0, {})), b"p", partition=partition)
        for partition, (step, span) in enumerate(HISTORY)
        for ms in range(now - 1100 * span, now, 1000 * step)
    ]
    with closing(project.broker.writer("test")) as writer:
        writer.commit([Message(topic, b"not ours", b"p"), Message(topic, None, b"\xff"), *messages])
    with following(Timelines(project.broker, topic, ["p"])) as timelines:
        yield timelines


def test_ninety_days_are_kept_at_falling_resolution(timelines):
    ages = [time.time() - sample.time / 1000 for sample in timelines.since("p", 0)]
    assert 90 * 86_400 - 3700 < ages[0] <= 90 * 86_400 + 5
    for step, span in HISTORY:
        assert max(round(older - newer) for older, newer in pairwise(ages) if older < span) == step
    assert len(ages) < 5100
    assert wait_for(lambda: sum(map(len, timelines._samples["p"])) < 5100, 20)


def test_samples_are_thinned_on_either_axis_and_the_newest_stays(timelines):
    newest = timelines.last("p")[0]
    for most in (2, 3, 100, 1000):
        by_clock, by_events = (timelines.since("p", 0, axis, most) for axis in ("time", "event_time"))
        assert most // 3 <= len(by_clock) == len(by_events) <= most
        assert by_clock[-1] == newest == by_events[0]


@settings(max_examples=15)
@given(st.integers(0, 20_000))
def test_a_file_of_any_length_is_sampled_evenly_to_its_last_row(length):
    processor = Feed({"kind": "recommend", "model": "popular"}).processor
    recording, rows = Recording(), [Row(1, object(), None, None, bytes)] * length
    assert list(recording.watch(rows, processor)) == rows
    sampled = recording.findings(processor.models)["rows"]
    assert sampled[-1] == length
    assert min(length // 10, MOST_SAMPLES // 2) <= len(sampled) <= MOST_SAMPLES
    assert len({later - earlier for earlier, later in pairwise(sampled[:-1])}) <= 1

"""The node's history and the report's samples stay bounded."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.formats.files.events import Row
from tailrace_services.console.history import Sample, Timeline
from tailrace_services.console.recording import MOST_SAMPLES, Recording
from tests.support import Feed

DAY = 86_400


def test_two_days_leave_a_fine_quarter_of_an_hour_and_a_coarse_day():
    timeline = Timeline()
    for second in range(0, 2 * DAY, 2):
        timeline.add(Sample(second, second, 0, {"mae": 1.0}))
    seconds = timeline.since(0).events
    assert seconds[0] == DAY
    assert seconds[-450:] == list(range(2 * DAY - 900, 2 * DAY, 2))
    assert {later - earlier for earlier, later in pairwise(seconds[:-449])} == {60}
    assert len(timeline.since(2 * DAY - 10).metrics["mae"]) == 5


def test_a_history_with_no_sample_is_empty():
    assert Timeline().since(0).model_dump() == {"times": [], "events": [], "lag": [], "metrics": {}}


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

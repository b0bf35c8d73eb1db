import copy
import datetime
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.core.errors import NotFound
from tailrace.core.state import digest
from tailrace.learners.words import WordTracker
from tests.words.posts import alerts, learn, moving_mouse, year_of_posts


@pytest.fixture(scope="module")
def tracker():
    tracker = WordTracker("year", stop_words=["The"])
    learn(tracker, [("unicorn", datetime.date(1990, 1, 1)), *moving_mouse()[:1150]], finish=False)
    return tracker


def test_neighbours_follow_the_word(tracker):
    for period, subject in [("1990", "farm"), ("1992", "desk"), (None, "desk")]:
        found = tracker.neighbours("MOUSE", period)
        assert found.provisional == (subject == "desk")
        assert [neighbour.word[:4] for neighbour in found.neighbours] == [subject] * 10


def test_the_three_series(tracker):
    first, second, third = tracker.points("mouse")
    words = [word for text, _ in year_of_posts(1991) for word in text.split() if word != "the"]
    assert second.frequency == pytest.approx(math.log(words.count("mouse") / len(words)), abs=1e-3)
    assert first.pointwise is first.cumulative is None
    assert second.pointwise == pytest.approx(second.cumulative, abs=0.01)
    assert second.pointwise > 0.9
    assert max(third.pointwise, third.cumulative) < 0.5


def test_the_open_period_is_reported_as_it_would_close(tracker):
    provisional = tracker.changes("open")
    [final] = copy.deepcopy(tracker).finish()
    assert (provisional.provisional, final.provisional) == (True, False)
    assert provisional.changes == final.changes
    assert alerts([provisional]) == [("1992", "mouse")]
    assert tracker.changes().period == "1991"


def test_a_provisional_report_follows_the_stream():
    tracker = WordTracker("year")
    learn(tracker, moving_mouse()[:805], finish=False)
    assert alerts([tracker.changes("open")]) == []
    learn(tracker, moving_mouse()[805:1200], finish=False)
    assert alerts([tracker.changes("open")]) == [("1992", "mouse")]


@pytest.mark.parametrize(
    ("word", "period", "reason"),
    [
        ("zebra", None, "has not been seen"),
        ("the", None, "is a stop word"),
        ("two words", None, "is not one word"),
        ("1990", None, "a number"),
        ("unicorn", None, "too rare.*at most 1 in any"),
        ("unicorn", "1991", "too rare.*0 in period 1991"),
        ("mouse", "1850", "there are: 1990, 1991, 1992"),
    ],
)
def test_a_query_with_no_answer_says_why(tracker, word, period, reason):
    with pytest.raises(NotFound, match=reason):
        tracker.neighbours(word, period)


def test_an_empty_tracker_says_so():
    with pytest.raises(NotFound, match="no document"):
        WordTracker().changes()
    assert WordTracker().finish() == []


def test_a_flood_of_rare_words_evicts_only_rare_words():
    tracker = WordTracker("year", max_words=200, max_periods=2)
    documents = [(f"{text} once{number}", time) for number, (text, time) in enumerate(moving_mouse())]
    assert alerts(learn(tracker, documents)) == [("1992", "mouse")]
    assert tracker.sizes()["words"] <= 200
    assert tracker.periods() == ["1992", "1993"]
    assert sum(point.count for point in tracker.points("once1599")) == 1
    with pytest.raises(NotFound, match="too seldom to stay among the 200"):
        tracker.points("once700")


def test_words_that_were_once_common_give_way():
    tracker = WordTracker("year", max_words=70)
    learn(tracker, year_of_posts(1990), finish=False)
    learn(
        tracker, [(text.translate(str.maketrans("fdg", "xyz")), time) for text, time in year_of_posts(1991, count=2000)]
    )
    assert tracker.neighbours("yesk1").neighbours[0].word.startswith("yesk")


def test_a_document_with_more_words_than_the_vocabulary_is_learned_in_part():
    tracker = WordTracker("year", max_words=50, sample_tokens=1000)
    tracker.learn_one(" ".join(f"w{number}" for number in range(5000)), 0)
    assert tracker.sizes()["words"] == 50
    assert tracker.points("w7")[0].count == 1


texts = st.lists(st.integers(0, 9) | st.integers(0, 200), max_size=40).map(lambda ns: " ".join(f"w{n}" for n in ns))


@settings(max_examples=40, deadline=None)
@given(
    st.lists(st.tuples(texts, st.integers(-2, 2) | st.integers(-9000, 9000)), min_size=20, max_size=60),
    st.integers(0, 20),
    st.sampled_from(["calibrated", "mean-shift", "valley", "variance"]),
)
@pytest.mark.filterwarnings("error")
def test_any_stream_gives_finite_reports_and_the_same_after_a_restore(stream, cut, detector):
    documents = [(text, (number // 6 + offset) * 86_400_000) for number, (text, offset) in enumerate(stream)]
    arguments = {"detector": detector, "min_count": 1, "max_words": 50, "max_periods": 3, "sample_tokens": 200}
    unbroken, restored = WordTracker("day", **arguments), WordTracker("day", **arguments)
    learn(unbroken, documents[:cut], finish=False)
    restored.restore(copy.deepcopy(unbroken.state()))
    for period in restored.periods():
        restored.changes(period)
    reports = learn(unbroken, documents[cut:])
    assert learn(restored, documents[cut:]) == reports
    assert digest(restored.state()) == digest(unbroken.state())
    assert np.isfinite([(change.score, change.after) for report in reports for change in report.changes]).all()

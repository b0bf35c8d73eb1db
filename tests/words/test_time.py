import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailrace.learners.words import WordTracker
from tailrace.learners.words.timeline import Timeline, to_milliseconds
from tests.words.posts import alerts, learn, moving_mouse, year_of_posts


def periods(reports):
    return [report.period for report in reports]


@given(st.dates())
def test_periods_are_named_as_the_calendar_names_them(date):
    year, week, _ = date.isocalendar()
    names = {
        "day": date.isoformat(),
        "week": f"{year:04}-W{week:02}",
        "month": date.isoformat()[:7],
        "year": date.isoformat()[:4],
        10: f"{date.year // 10 * 10:04}",
    }
    for length, name in names.items():
        timeline = Timeline(length)
        assert timeline.label(timeline.period_of(to_milliseconds(date))) == name


def test_a_period_takes_documents_until_its_grace_has_passed():
    tracker = WordTracker("day", grace=3600)
    midnight = datetime.datetime(2020, 1, 2)

    def send(minutes, documents):
        return learn(tracker, [("some words", midnight + datetime.timedelta(minutes=minutes))] * documents, False)

    assert send(-600, 5) + send(59, 5) + send(-1, 1) + send(60, 2) == []
    [report] = send(60, 1)
    assert (report.period, report.documents) == ("2020-01-01", 6)


def test_dates_before_1970_work():
    assert alerts(learn(WordTracker("year"), moving_mouse(first_year=1789))) == [("1791", "mouse")]


@pytest.mark.parametrize("position", [0, 1, 200, 400, 401, 1000, 1600])
@pytest.mark.parametrize("absurd", [datetime.date(1, 1, 1), datetime.date(1970, 1, 1), datetime.date(2026, 3, 1)])
def test_one_absurd_timestamp_changes_no_report(position, absurd):
    documents = moving_mouse()
    expected = learn(WordTracker("year"), documents)
    documents.insert(position, ("a mouse out of its time", absurd))
    assert learn(WordTracker("year"), documents) == expected


def test_an_absurd_timestamp_does_not_become_the_present():
    tracker = WordTracker("year")
    learn(tracker, [*moving_mouse()[:600], ("mouse " * 9, datetime.date(2026, 3, 1))], finish=False)
    assert tracker.periods() == ["1990", "1991"]
    assert tracker.changes("open").period == tracker.neighbours("mouse").period == "1991"


def test_many_scattered_wrong_dates_open_few_periods():
    documents = moving_mouse()
    for number in range(30):
        documents.insert(50 * number, ("out of time", datetime.date(2100 + number, 1, 1)))
    tracker = WordTracker("year")
    reports = learn(tracker, documents, finish=False)
    assert tracker.sizes()["open_periods"] <= 8
    assert periods(reports + tracker.finish()) == ["1990", "1991", "1992", "1993"]


def test_the_stream_outlives_a_run_of_wrong_dates():
    documents = moving_mouse()
    documents[600:600] = [("out of time", datetime.date(2026, 3, 1))] * 5
    reports = learn(WordTracker("year"), documents, finish=False)
    assert periods(reports) == ["1990", "1991", "1992"]
    assert alerts(reports) == [("1992", "mouse")]


def test_a_real_jump_is_followed_over_empty_periods():
    documents = year_of_posts(1890) + year_of_posts(1891) + year_of_posts(2020, "desk") + year_of_posts(2021, "desk")
    reports = learn(WordTracker("year"), documents, finish=False)
    assert periods(reports) == ["1890", "1891", "2020"]
    assert alerts(reports) == [("2020", "mouse")]


def test_a_thin_period_does_not_hide_a_change():
    tracker = WordTracker("year")
    documents = [*year_of_posts(1990), ("", datetime.date(1991, 5, 1)), *year_of_posts(1992, "desk")]
    assert alerts(learn(tracker, documents)) == [("1992", "mouse")]
    assert [point.pointwise is None for point in tracker.points("mouse")] == [True, True, False]


def test_a_sparse_stream_loses_no_period():
    documents = [("a speech", datetime.date(year, 1, 20)) for year in range(1790, 1800)]
    assert periods(learn(WordTracker("day"), documents)) == [time.isoformat() for _, time in documents]


def test_late_documents_are_counted_and_alert_nowhere():
    documents = moving_mouse()
    documents[1400:1400] = year_of_posts(1990, seed=1) + year_of_posts(1992, "desk")
    tracker = WordTracker("year")
    reports = learn(tracker, documents)
    assert alerts(reports) == [("1992", "mouse")]
    assert tracker.changes("1992") == reports[2]
    assert tracker.counts()["late_documents"] == 800


def test_late_documents_of_the_last_period_are_evidence_of_earlier_use():
    documents = year_of_posts(1990, rate=0) + year_of_posts(1991, "desk")
    assert alerts(learn(WordTracker("year"), documents)) == []
    documents[600:600] = year_of_posts(1990)
    assert alerts(learn(WordTracker("year"), documents)) == [("1991", "mouse")]

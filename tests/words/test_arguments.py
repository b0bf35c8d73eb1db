"""The tracker takes from Python what the settings file may say, and refuses what it may not."""

import numpy as np
import pytest

from tailrace.core.errors import NotFound
from tailrace.learners.words import WordTracker


def test_english_names_the_stop_words():
    tracker = WordTracker(stop_words="english")
    tracker.learn_one("the vitamin e", 0)
    assert tracker.points("e")[0].count == 1
    with pytest.raises(NotFound, match="is a stop word"):
        tracker.points("the")


@pytest.mark.parametrize(
    ("name", "value"),
    [("detector", "meanshift"), ("series", "score"), ("period", "Year"), ("period", 0), ("stop_words", "klingon")],
)
def test_an_unknown_choice_is_refused(name, value):
    with pytest.raises(ValueError, match=f"{name} must be .*, not {value!r}"):
        WordTracker(**{name: value})


@pytest.mark.parametrize("time", [1_700_000_000_000, 1.7e12, np.int64(1_700_000_000_000)])
def test_milliseconds_may_be_any_number(time):
    tracker = WordTracker()
    tracker.learn_one("a document", time)
    assert tracker.periods() == ["2023-11"]


@pytest.mark.parametrize(("grace", "closed"), [(3600, []), (0, ["1970-01-01"])])
def test_bare_dates_close_a_period_at_once_only_without_grace(grace, closed):
    tracker = WordTracker("day", grace=grace)
    reports = [report for day in [0, 0, 0, 1, 1, 1] for report in tracker.learn_one("a document", day * 86_400_000)]
    assert [report.period for report in reports] == closed

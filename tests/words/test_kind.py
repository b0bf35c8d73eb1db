import inspect
import itertools

import pytest
import yaml

from tailrace.core.errors import NotFound, SettingsError
from tailrace.kinds.words import KIND
from tailrace.kinds.words.scene import SCENE
from tailrace.learners.words import WordTracker
from tests.cases.words import CASES
from tests.support import Feed
from tests.words.posts import moving_mouse

YEARLY = {"kind": "words", "period": "year"}


def events(first=0, last=None):
    return [{"text": text, "time": time.isoformat()} for text, time in moving_mouse()[first:last]]


@pytest.fixture(scope="module")
def feed():
    feed = Feed(YEARLY)
    feed.send(*events())
    return feed


def test_each_close_publishes_the_period_and_its_ranking(feed):
    assert [record["period"] for record in feed.predictions] == ["1990", "1991", "1992"]
    assert feed.predictions[0]["changes"] == []
    ranking = feed.predictions[2]["changes"]
    assert ranking[0].keys() == {"word", "score", "count"}
    assert ranking[0]["word"] == "mouse"
    assert ranking == sorted(ranking, key=lambda change: -change["score"])


def test_an_alert_says_how_much_and_in_which_contexts(feed):
    [alert] = feed.alerts
    details = alert["details"]
    assert (alert["type"], alert["subject"], details["period"]) == ("semantic_change", "mouse", "1992")
    assert f"(effect {details['effect']:.2f}, {details['count']} uses)" in alert["message"]
    assert f"more often near {details['gained'][0]}" in alert["message"]
    assert f"less often near {details['lost'][0]}" in alert["message"]


def test_the_routes_answer(feed):
    changes = feed.query("changes", n=1)
    assert (changes["period"], changes["periods"]) == ("1992", ["1990", "1991", "1992", "1993"])
    assert [(change["word"], change["alert"]) for change in changes["changes"]] == [("mouse", True)]
    assert feed.query("changes", period="1993")["provisional"]
    assert len(feed.query("neighbours", word="mouse", period="1990", n=3)["neighbours"]) == 3
    series = feed.query("series", word="Mouse")
    assert (series["word"], series["series"][2]["score"]) == ("mouse", changes["changes"][0]["score"])
    with pytest.raises(NotFound, match="'zebra' has not been seen"):
        feed.query("series", word="zebra")


def test_the_end_of_a_file_closes_the_last_period():
    feed = Feed(YEARLY)
    feed.send(*events(last=1200))
    close, alert = feed.models.select(None).finish()
    assert (close.fields["period"], alert.subject) == ("1992", "mouse")


def test_several_fields_are_joined():
    feed = Feed(YEARLY | {"text": ["title", "body", "tags"]})
    feed.send({"title": "red", "body": "red", "tags": ["#red", "red"]}, {"title": "red"}, {"text": "red"})
    assert feed.query("series", word="red")["series"][0]["count"] == 4
    assert [letter["field"] for letter in feed.dead_letters] == ["title"]


def test_english_stop_words_are_left_out():
    feed = Feed(YEARLY | {"stop_words": "english"})
    feed.send({"text": "The end of it"})
    assert feed.models.select(None).sizes()["words"] == 1


def test_the_detector_can_change_under_a_trained_model():
    feed = Feed(YEARLY)
    feed.send(*events(last=1000))
    feed.configure(YEARLY | {"detector": "valley", "max_alerts": 3})
    feed.send(*events(first=1000))
    assert len(feed.alerts) == 3
    assert feed.alerts[0]["message"].startswith('The pointwise series of "mouse" moved in 1992')


@pytest.mark.parametrize(
    "wrong", [{"period": "hour"}, {"period": 0}, {"period": True}, {"grace": "5d", "period": "day"}, {"text": ["time"]}]
)
def test_wrong_settings_are_refused_by_name(wrong):
    with pytest.raises(SettingsError, match=next(iter(wrong))):
        Feed({"kind": "words", **wrong})


def test_the_template_and_the_learner_have_the_kinds_defaults():
    defaults = KIND.settings_type()
    assert KIND.settings_type(**yaml.safe_load(KIND.template)) == defaults
    for name, parameter in inspect.signature(WordTracker).parameters.items():
        assert getattr(defaults, name) == ([] if name in ("stop_words", "language") else parameter.default)


def test_the_crash_case_spans_closes_alerts_and_evictions():
    feed = Feed(CASES[0].settings)
    feed.send(*CASES[0].streams())
    assert len(feed.predictions) == 7
    assert [alert["subject"] for alert in feed.alerts] == ["mouse", "#chips", "solar eclipse"]
    feed.command("erase", id="post-1990")
    assert all(feed.models.select(None).counts().values())


def test_the_demo_alerts_within_half_a_minute():
    feed, posts = Feed(SCENE.settings), SCENE.events()
    feed.send(*itertools.islice(posts, SCENE.warm_up + 30 * SCENE.per_second))
    assert [alert["subject"] for alert in feed.alerts] == ["solar eclipse", "cloud"]
    feed.send(*itertools.islice(posts, 60 * SCENE.per_second))
    assert [alert["subject"] for alert in feed.alerts][1:] == ["cloud", "cookie", "stream"]

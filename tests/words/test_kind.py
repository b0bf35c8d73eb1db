import inspect
import itertools

import pytest
import yaml

from tailrace.core.errors import NotFound, SettingsError
from tailrace.core.times import format_time
from tailrace.kinds.words import KIND
from tailrace.kinds.words.scene import SCENE
from tailrace.learners.words import WordTracker
from tests.cases.words import CASES
from tests.support import Feed
from tests.words.posts import moving_mouse, news, with_story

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
    "wrong",
    [
        {"period": "hour"},
        {"period": 0},
        {"period": True},
        {"grace": "5d", "period": "day"},
        {"text": ["time"]},
        {"language": "klingon"},
        {"stop_words": "xx"},
    ],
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
    assert [alert["subject"] for alert in feed.alerts][:3] == ["mouse", "#chips", "solar eclipse"]
    feed.command("erase", id="post-1990")
    assert all(feed.models.select(None).counts().values())


def test_the_demo_alerts_within_half_a_minute():
    feed, posts = Feed(SCENE.settings), SCENE.events()
    feed.send(*itertools.islice(posts, SCENE.warm_up + 30 * SCENE.per_second))
    assert [alert["subject"] for alert in feed.alerts] == ["solar eclipse", "cloud"]
    feed.send(*itertools.islice(posts, 60 * SCENE.per_second))
    assert [alert["subject"] for alert in feed.alerts][1:] == ["cloud", "cookie", "stream"]


def test_an_emerging_alert_has_its_terms_its_examples_and_the_time_of_its_event():
    posts = with_story(news(weeks=6), lambda text, _: f"{text} zika virus &amp; more")
    feed = Feed({"kind": "words", "period": "week"})
    feed.send(*posts)
    [alert], fifth = feed.alerts, [post for post in posts if "zika" in post["text"]][4]
    details = alert["details"]
    assert (alert["type"], alert["subject"], alert["time"]) == ("emerging", "zika virus", format_time(fifth["time"]))
    assert {"zika virus", "zika", "virus"} == set(details["terms"])
    assert (details["examples"][0]["id"], details["examples"][0]["text"]) == (fifth["id"], fifth["text"])
    assert alert["message"].endswith('zika virus & more"')
    [story] = feed.query("emerging")["stories"]
    assert (story["term"], story["time"], story["examples"]) == (alert["subject"], alert["time"], details["examples"])
    assert feed.query("emerging", period="2021-W05")["stories"] == []
    assert feed.query("series", word="Zika  Virus")["word"] == "zika virus"


@pytest.mark.parametrize("odd", [{"name": "Reuters"}, ["a"], "", 1.5, True])
def test_an_id_or_a_source_that_is_no_id_is_ignored(odd):
    feed = Feed(YEARLY)
    feed.send({"text": "a mouse", "id": odd, "source": odd})
    assert [example["id"] for example in feed.query("contexts", word="mouse")["after"]] == [None]


def test_stories_of_a_period_that_never_was_are_not_an_empty_list(feed):
    assert feed.query("emerging", period="1991") == {"stories": []}
    with pytest.raises(NotFound, match="there are: 1990, 1991"):
        feed.query("emerging", period="1991-22")

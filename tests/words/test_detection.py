import datetime
import random
import statistics

import pytest

from tailrace.learners.words import WordTracker
from tests.words.posts import SUBJECTS, alerts, learn, moving_mouse, post, year_of_posts

JUNE_1992 = datetime.date(1992, 6, 1)


def two_calm_years():
    return year_of_posts(1990) + year_of_posts(1991)


def alerts_of(documents, **settings):
    return alerts(learn(WordTracker("year", **settings), documents))


def test_a_word_that_moves_alerts_once_and_says_how():
    reports = learn(WordTracker("year"), moving_mouse())
    assert alerts(reports) == [("1992", "mouse")]
    change = reports[2].changes[0]
    assert change.count == sum("mouse" in text for text, _ in year_of_posts(1992, "desk"))
    assert change.before < 0.1
    assert change.after == change.effect > 0.5
    assert set(change.gained[:5]) <= set(SUBJECTS["desk"])
    assert set(change.lost[:5]) <= set(SUBJECTS["farm"])
    assert "mouse" in change.example
    assert "desk" in change.example


@pytest.mark.parametrize("seed", range(3))
def test_nothing_alerts_when_nothing_changes(seed):
    assert alerts_of([each for year in range(1990, 1998) for each in year_of_posts(year, seed=seed)]) == []


@pytest.mark.parametrize("more", [{"rate": 1.0}, {"repeats": 4}, {"count": 4000}])
def test_a_word_that_is_merely_more_frequent_does_not_alert(more):
    assert alerts_of(two_calm_years() + year_of_posts(1992, **more)) == []


@pytest.mark.parametrize(
    "form", ["{text}", "RT @user{number}: {text}", "{text} #tag{number} https://t.example/{number}"]
)
def test_copies_of_one_document_do_not_alert(form):
    text = "win a mouse today desk1 desk2 desk3 desk4 desk5"
    flood = [(form.format(text=text, number=number), JUNE_1992) for number in range(500)]
    year = year_of_posts(1992) + flood
    random.Random(0).shuffle(year)
    tracker = WordTracker("year")
    assert alerts(learn(tracker, two_calm_years() + year + year_of_posts(1993))) == []
    assert all(neighbour.word.startswith("farm") for neighbour in tracker.neighbours("mouse", "1992", 5).neighbours)


def test_a_footer_on_every_document_does_not_alert():
    footer = "sent with my mouse from desk1 desk2 desk3"
    assert alerts_of(two_calm_years() + [(f"{text} {footer}", time) for text, time in year_of_posts(1992)]) == []


def test_one_long_document_does_not_alert():
    essay = " ".join(text for text, _ in year_of_posts(1992, "desk"))
    assert alerts_of([*two_calm_years(), (essay, JUNE_1992), *year_of_posts(1992)]) == []


def test_one_new_phrase_does_not_alert():
    renamed = [(text.replace("mouse", "mickey mouse"), time) for text, time in year_of_posts(1992)]
    assert alerts_of(two_calm_years() + renamed) == []


def test_a_second_sense_beside_the_first_alerts():
    assert alerts_of(two_calm_years() + year_of_posts(1992) + year_of_posts(1992, "desk")) == [("1992", "mouse")]


def test_a_change_in_mid_period_alerts_once():
    mixed = year_of_posts(1992) + year_of_posts(1992, "desk")
    later = year_of_posts(1993, "desk", 800) + year_of_posts(1994, "desk")
    assert alerts_of(two_calm_years() + mixed + later) == [("1992", "mouse")]


def test_a_word_that_moves_on_alerts_again():
    documents = two_calm_years() + year_of_posts(1992, "desk") + year_of_posts(1993, "game")
    assert alerts_of(documents) == [("1992", "mouse"), ("1993", "mouse")]


@pytest.mark.parametrize("setting", [{"min_effect": 0.99}, {"min_count": 90}, {"max_alerts": 0}])
def test_settings_silence_an_alert(setting):
    assert alerts_of(moving_mouse(), **setting) == []


def test_a_change_is_found_in_a_sample_of_large_periods():
    tracker = WordTracker("year", sample_tokens=6000)
    reports = learn(tracker, year_of_posts(1990, count=4000) + year_of_posts(1991, "desk", 4000))
    assert alerts(reports) == [("1991", "mouse")]
    assert tracker.sizes()["sampled_tokens"] <= 2 * 6000


@pytest.mark.parametrize("series", ["frequency", "pointwise", "cumulative"])
def test_the_valley_rule_flags_exactly_the_falls(series):
    tracker = WordTracker("year", detector="valley", series=series, max_alerts=100)
    changes = learn(tracker, moving_mouse())[2].changes
    assert len(changes) > 50
    for change in changes:
        before, after = (getattr(point, series) for point in tracker.points(change.word)[1:3])
        assert (change.before, change.after) == (before, after)
        assert change.alert == (after < before) or after == before


@pytest.mark.parametrize(("factor", "flagged"), [(2, True), (20, False)])
def test_the_variance_rule_compares_a_step_with_the_variance(factor, flagged):
    tracker = WordTracker("year", detector="variance", variance_factor=factor, max_alerts=100)
    [change] = [change for change in learn(tracker, moving_mouse())[2].changes if change.word == "mouse"]
    series = [point.pointwise for point in tracker.points("mouse")[1:3]]
    assert change.score == pytest.approx((series[0] - series[1]) / statistics.pvariance(series), rel=0.01)
    assert change.alert == flagged


def test_the_mean_shift_rule_flags_a_lasting_step_once():
    documents = [each for year in range(1980, 1996) for each in year_of_posts(year, rate=0.3 if year < 1990 else 1)]
    found = alerts_of(documents, detector="mean-shift", series="frequency")
    assert [period for period, word in found if word == "mouse"] in (["1992"], ["1993"])


def test_a_phrase_that_moves_alerts_though_its_words_stay():
    def with_phrase(year, home):
        homes = {"hot spot": home, "hot": "food", "spot": "game"}
        rng = random.Random(year)
        return [(post(rng, homes), datetime.date(year, 6, 1)) for _ in range(600)]

    found = alerts_of([each for year, home in ((1990, "farm"), (1991, "desk")) for each in with_phrase(year, home)])
    assert found == [("1991", "hot spot")]


def test_words_that_move_in_the_same_documents_alert_once():
    def with_company(documents):
        rng = random.Random(0)
        for text, time in documents:
            words = text.split() + ["rat", "vole"] * ("mouse" in text)
            yield " ".join(rng.sample(words, len(words))), time

    changes = learn(WordTracker("year"), with_company(moving_mouse()))[2].changes
    [lead] = [change.word for change in changes if change.alert]
    assert {change.word: change.story for change in changes if change.story} == dict.fromkeys(
        ["mouse", "rat", "vole"], lead
    )


@pytest.mark.parametrize("furniture", ["@mouse", "rt", "upon"])
def test_a_function_word_or_a_handle_that_moves_does_not_alert(furniture):
    assert alerts_of([(text.replace("mouse", furniture), time) for text, time in moving_mouse()]) == []


@pytest.mark.parametrize(("loud", "found"), [(True, []), (False, [("1992", "mouse")])])
def test_one_loud_source_does_not_change_a_meaning(loud, found):
    year = year_of_posts(1992) + [each for each in year_of_posts(1992, "desk", 800) if "mouse" in each[0]]
    random.Random(0).shuffle(year)
    tracker, reports = WordTracker("year"), []
    for number, (text, time) in enumerate(two_calm_years() + year):
        source = "campaign" if loud and "mouse" in text and "desk" in text else f"outlet{number % 9}"
        reports += tracker.learn_one(text, time, source=source)
    assert alerts(reports + tracker.finish()) == found


@pytest.mark.parametrize(("rare_words", "flagged"), [(0, [("1991", "mouse")]), (1000, [])])
def test_the_commonest_word_of_a_large_vocabulary_must_move_far(rare_words, flagged):
    documents = year_of_posts(1990, rate=1, repeats=2) + year_of_posts(1991, "desk", rate=1, repeats=2, count=300)
    documents += year_of_posts(1991, rate=1, repeats=2, count=300)
    documents.insert(0, (" ".join(f"rare{number}" for number in range(rare_words)), documents[0][1]))
    assert alerts(learn(WordTracker("year"), documents)) == flagged


def test_a_new_tag_is_no_new_meaning():
    tagged = [(text.replace("mouse", "#chat mouse #live #ask"), day) for text, day in year_of_posts(1991)]
    assert alerts(learn(WordTracker("year"), year_of_posts(1990) + tagged)) == []

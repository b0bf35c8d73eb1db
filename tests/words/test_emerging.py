"""Stories: what raises one, what does not, and under which name."""

import datetime
import random
from collections import Counter

import pytest

from tailrace.learners.words import WordTracker
from tests.words.posts import FIRST_MONDAY, news, stories_of, with_story

CALM = news(weeks=6)


def terms_of(posts, **settings):
    return [story.term for story in stories_of(posts, **settings)]


def test_a_new_word_alerts_as_its_fifth_post_arrives():
    posts = with_story(CALM, lambda text, _: f"{text} zika")
    [story] = stories_of(posts)
    about = [post for post in posts if "zika" in post["text"]]
    assert (story.term, story.period, story.count, story.time) == ("zika", "2021-W06", 5, about[4]["time"])
    assert story.expected < 0.2
    assert [(each.id, each.text) for each in story.examples] == [(post["id"], post["text"]) for post in about[4:1:-1]]


def test_the_list_of_stories_follows_each_to_its_height():
    tracker = WordTracker("week")
    [raised] = stories_of(with_story(CALM, lambda text, _: f"{text} zika"), tracker)
    [listed] = tracker.emerging()
    assert listed.count == 20
    assert listed.score > raised.score


@pytest.mark.parametrize("seed", range(3))
def test_a_steady_stream_raises_none_whatever_its_volume(seed):
    assert terms_of(news(weeks=8, seed=seed, sizes=[300, 40, 300, 2000, 100, 300, 1500, 20])) == []


def test_a_familiar_word_alerts_when_it_surges():
    usual = [post | {"text": f"{post['text']} flu"} if number % 100 == 0 else post for number, post in enumerate(CALM)]
    assert terms_of(usual) == []
    assert terms_of(with_story(usual, lambda text, _: f"{text} flu", every=5)) == ["flu"]


def test_a_story_that_straddles_two_periods_is_found():
    week_ends = range(5 * 300 - 40, 5 * 300 + 40, 10)
    posts = [post | {"text": f"{post['text']} zika"} if n in week_ends else post for n, post in enumerate(CALM)]
    assert terms_of(posts) == ["zika"]


def test_a_story_that_goes_on_alerts_once():
    posts = news(weeks=12)
    for week in range(4, 12):
        posts = with_story(posts, lambda text, _: f"{text} zika", week=week)
    assert terms_of(posts) == ["zika"]


def test_terms_of_the_same_documents_are_one_story_and_others_another():
    def storm(text, rng):
        words = [*text.split(), "hurricane sandy", *rng.sample(["flood", "evacuate", "blackout"], 2)]
        return " ".join(rng.sample(words, len(words)))

    tracker = WordTracker("week")
    posts = with_story(with_story(CALM, storm), lambda text, _: f"{text} zika", first=7)
    assert sorted(story.term for story in stories_of(posts, tracker)) == ["hurricane sandy", "zika"]
    [terms] = [story.terms for story in tracker.emerging() if story.term != "zika"]
    assert {"sandy", "hurricane", "flood", "evacuate", "blackout"} <= set(terms)


def test_two_stories_far_apart_in_the_same_long_documents_stay_two():
    middle = [post["text"] for post in CALM]
    posts = with_story(CALM, lambda text, rng: f"zika {' '.join(rng.sample(' '.join(middle).split(), 80))} eclipse")
    assert sorted(terms_of(posts)) == ["eclipse", "zika"]


def test_a_tag_and_a_plural_join_their_word():
    posts = with_story(CALM, lambda text, rng: f"{text} {rng.choice(['wildfire', 'wildfires', '#wildfire'])}", every=5)
    assert len(terms_of(posts)) == 1


def test_a_new_phrase_of_familiar_words_alerts():
    def apart(number, text):
        return {0: f"silver {text}", 7: f"{text} bullet"}.get(number % 15, text)

    posts = [post | {"text": apart(number, post["text"])} for number, post in enumerate(CALM)]
    assert terms_of(with_story(posts, lambda text, _: f"{text} silver bullet", first=3)) == ["silver bullet"]


def test_a_phrase_that_is_learned_late_is_not_new():
    """Three uses a week never make a phrase, and the week that does is no surprise."""
    posts = news(weeks=12)
    for week in range(12):
        posts = with_story(posts, lambda text, _: f"{text} silver bullet", week=week, every=40 if week == 11 else 100)
    assert terms_of(posts) == []


@pytest.mark.parametrize("furniture", ["RT @newsdesk: {}", "{} however", "VIDEO: {}", "Q3: {}", "{} via @newsdesk"])
def test_function_words_handles_and_labels_are_no_story(furniture):
    assert terms_of(with_story(CALM, lambda text, _: furniture.format(text), every=4)) == []


def test_the_function_words_of_another_language_are_no_story():
    posts = with_story(CALM, lambda text, _: f"{text} während")
    assert (terms_of(posts), terms_of(posts, language="de")) == (["während"], [])


@pytest.mark.parametrize("form", ["{1}", "RT @fan{0}: {1}", "{1} https://t.example/{0}"])
def test_reposts_count_once(form):
    text = "zika reaches the city and officials urge calm"
    assert terms_of(with_story(CALM, lambda _, rng: form.format(rng.randrange(10**6), text), every=3)) == []


def test_one_loud_source_is_no_story_and_many_sources_are():
    outlets = [post | {"source": f"outlet{number % 11}"} for number, post in enumerate(CALM)]
    spread = with_story(outlets, lambda text, _: f"{text} zika", every=5)
    assert terms_of(spread) == ["zika"]
    for loud in ("outlet3", "newcomer"):
        assert terms_of([post | {"source": loud} if "zika" in post["text"] else post for post in spread]) == []


def test_one_outlet_is_no_story_over_two_periods_either():
    posts = [post | {"source": f"outlet{number % 11}"} for number, post in enumerate(CALM)]
    for week in (4, 5):
        posts = with_story(posts, lambda text, _: f"{text} zika", week=week)
    assert terms_of([post | {"source": "outlet3"} if "zika" in post["text"] else post for post in posts]) == []


def test_a_tag_alone_takes_three_times_the_posts():
    [story] = stories_of(with_story(CALM, lambda text, _: f"{text} #giveaway"))
    assert (story.term, story.count) == ("#giveaway", 15)


def test_a_stream_with_one_source_has_stories_too():
    assert terms_of([post | {"source": "wire"} for post in with_story(CALM, lambda text, _: f"{text} zika")]) == [
        "zika"
    ]


def test_one_thread_in_a_stream_without_them_is_no_story():
    posts = [post | {"text": f"{post['text']} zika"} if 1600 <= n < 1640 else post for n, post in enumerate(CALM)]
    assert terms_of(posts) == []


def threaded(posts, interleaving):
    """Give each eight posts two rare words of their own, and mix them with those of the next few threads."""
    rng = random.Random(1)
    texts = []
    for number, post in enumerate(posts):
        words = [*post["text"].split(), *(f"{name}{number // 8}" for name in ("who", "where") if rng.random() < 0.9)]
        texts.append((number + rng.random() * interleaving, " ".join(rng.sample(words, len(words)))))
    return [post | {"text": text} for post, (_, text) in zip(posts, sorted(texts), strict=True)]


@pytest.mark.parametrize("interleaving", [0, 30])
def test_a_stream_of_threads_raises_only_its_story(interleaving):
    posts = threaded(news(weeks=4, sizes=[1200] * 4), interleaving)
    assert terms_of(posts) == []
    assert terms_of(with_story(posts, lambda text, _: f"{text} zika", week=3, every=70)) == ["zika"]


def test_text_from_a_template_is_not_taken_for_a_thread():
    rng, lengths = random.Random(2), {"a": 1, "b": 1, "c": 2, "d": 3}
    slots = [[" ".join(f"{slot}{n}{x}" for x in "xyz"[:words]) for n in range(7)] for slot, words in lengths.items()]
    posts = [post | {"text": " ".join(map(rng.choice, slots))} for post in news(weeks=21, sizes=[150] * 21)]
    assert terms_of(with_story(posts, lambda text, _: f"zika {text}", week=19, every=7)) == ["zika"]


def test_a_season_is_news_only_in_its_first_year_or_when_it_is_worse():
    posts = news(weeks=112, sizes=[80] * 112)
    for week, every in ((8, 10), (60, 10), (111, 1)):
        posts = with_story(posts, lambda text, _: f"{text} pollen", week=week, every=every)
    posts = [post | {"source": f"reader{number}"} for number, post in enumerate(posts)]
    assert [story.period for story in stories_of(posts)] == ["2021-W09", "2023-W08"]


def test_a_word_that_always_comes_in_waves_is_no_story():
    posts = news(weeks=30, sizes=[200] * 30)
    for week in range(30):
        posts = with_story(posts, lambda text, _: f"{text} derby", week=week, every=6 if week % 5 == 0 else 50)
    assert terms_of(posts) == []


def test_max_alerts_caps_the_stories_of_a_period():
    posts = CALM
    for number in range(4):
        posts = with_story(posts, lambda text, _, number=number: f"{text} story{number}", first=number)
    assert Counter(story.period for story in stories_of(posts, max_alerts=2)) == {"2021-W06": 2}


def test_a_wrong_date_does_not_cut_a_story_short():
    posts = with_story(CALM, lambda text, _: f"{text} zika")
    wrong = datetime.datetime.fromtimestamp(FIRST_MONDAY / 1000, datetime.UTC).replace(year=2030).timestamp() * 1000
    posts = [post | {"time": wrong} if number % 7 == 3 and number > 1500 else post for number, post in enumerate(posts)]
    assert terms_of(posts) == ["zika"]


def test_chinese_is_segmented_and_its_stories_are_words():
    posts = with_story(CALM, lambda text, rng: f"{text} {rng.choice('我你他她')}的台风了")
    assert terms_of(posts, language="chinese") == ["台风"]

"""Evidence as it was written: what is quoted, how much is kept, and erasing it."""

import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailrace.learners.words import WordTracker
from tests.support import Feed
from tests.words.posts import learn, moving_mouse, news, stories_of, with_story

SENTENCE = "No proof so far of human transmission of the U.S. strain, Dr. Lee said."
PADDING = "Something else was said about another matter entirely. " * 200


def quoted(text, word, **options):
    tracker = WordTracker(**options)
    tracker.learn_one(text, 0, id="only")
    return [excerpt.text for excerpt in tracker.contexts(word).after]


@pytest.mark.parametrize(
    "text", [SENTENCE, f"A headline\n{SENTENCE} {PADDING}", f"{PADDING}{SENTENCE} {PADDING}", PADDING + SENTENCE]
)
@pytest.mark.parametrize("stop_words", [(), "english"])
def test_a_sentence_is_quoted_whole_with_its_stop_words(text, stop_words):
    assert quoted(text, "transmission", stop_words=stop_words) == [SENTENCE]


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        (f"It is not true, {'as they say, ' * 40}that it spreads.", "It is not true", "spreads."),
        (f"It is not true, {'as they say, ' * 90}that it spreads.", "\N{HORIZONTAL ELLIPSIS} ", "spreads."),
        (f"It spreads, {'as they say, ' * 90}not at all.", "It spreads", " \N{HORIZONTAL ELLIPSIS}"),
        ("A headline\nIt spreads.", "A headline: It", "spreads."),
    ],
    ids=["long", "clipped before", "clipped after", "headline"],
)
def test_a_reader_sees_where_a_sentence_is_clipped_or_a_headline_ends(text, start, end):
    (feed := Feed({"kind": "words"})).send({"text": text})
    [excerpt] = feed.query("contexts", word="spreads")["after"]
    assert excerpt["text"] in text
    assert excerpt["plain"].startswith(start)
    assert excerpt["plain"].endswith(end)


def test_a_word_is_found_through_its_markup_and_invisible_characters():
    sentence = "The <b>trans\N{SOFT HYPHEN}mission</b> is slow &amp; rare."
    assert quoted(f"{PADDING}{sentence} {PADDING}", "transmission") == [sentence]


@settings(max_examples=50, deadline=None)
@given(*[st.text("ab .!\n云", max_size=1500)] * 2)
def test_any_excerpt_is_a_short_part_of_its_document(before, after):
    text = f"{before} needle {after}"
    [excerpt] = quoted(text, "needle")
    assert "needle" in excerpt
    assert excerpt in text
    assert len(excerpt) <= 800


def test_a_change_is_shown_before_and_after():
    tracker, documents = WordTracker("year"), moving_mouse()
    reports = [report for n, (text, day) in enumerate(documents) for report in tracker.learn_one(text, day, id=str(n))]
    change = reports[2].changes[0]
    assert [(each.period, "desk" in each.text) for each in change.examples] == [("1991", False), *[("1992", True)] * 2]
    assert all(documents[int(each.id)][0] == each.text for each in change.examples)


def test_contexts_are_named_only_beyond_chance():
    tracker = WordTracker("year")
    learn(tracker, moving_mouse())
    moved, calm = tracker.contexts("mouse", "1992"), tracker.contexts("mouse", "1991")
    assert {word[:4] for word in moved.gained} == {"desk"}
    assert (calm.gained, calm.lost, len(calm.before), len(calm.after)) == ([], [], 3, 3)
    assert [point.changed for point in tracker.points("mouse")] == [False, False, True, False]


def test_neighbours_are_new_only_after_a_change():
    tracker = WordTracker("year")
    learn(tracker, moving_mouse())

    def newcomers(word, since, period):
        return sum(neighbour.new for neighbour in tracker.neighbours(word, period, since=since).neighbours)

    assert newcomers("mouse", "1991", "1992") == 10
    assert newcomers("mouse", "1990", "1991") == newcomers("the", "1991", "1992") == 0


def test_the_cap_holds_and_a_story_is_still_quoted():
    tracker, posts = (
        WordTracker("week", excerpt_bytes=60_000),
        with_story(news(weeks=6), lambda text, _: f"{text} zika"),
    )
    [story] = stories_of(posts, tracker)
    assert len(story.examples) == 3
    assert 30_000 < tracker.sizes()["excerpt_bytes"] <= 60_000


def test_with_no_room_there_are_alerts_and_no_text():
    tracker = WordTracker("week", excerpt_bytes=0)
    [story] = stories_of(with_story(news(weeks=6), lambda text, _: f"{text} zika"), tracker)
    assert (story.term, story.examples, tracker.sizes()["excerpt_bytes"]) == ("zika", [], 0)


def test_documents_go_with_their_period():
    tracker = WordTracker("year", max_periods=2)
    learn(tracker, [("an ancient unicorn", datetime.date(1990, 1, 1)), *moving_mouse()])
    assert tracker.contexts("mouse", "1992").before == []


@pytest.mark.parametrize("erase", [lambda feed, id: feed.command("erase", id=id), Feed.tombstone])
def test_an_erased_document_is_gone_from_every_answer_and_from_snapshots(erase):
    feed = Feed({"kind": "words", "period": "year"})
    documents = [{"id": f"id-{n}-", "text": text, "time": str(day)} for n, (text, day) in enumerate(moving_mouse())]
    feed.send(
        *(
            each | {"text": f"{each['text']} zika"} if n > 1300 and n % 20 == 0 else each
            for n, each in enumerate(documents)
        )
    )
    assert sorted(alert["type"] for alert in feed.alerts) == ["emerging", "semantic_change"]
    examples = [example for alert in feed.alerts for example in alert["details"]["examples"]]
    assert all(example["text"].encode() in feed.snapshot() for example in examples)
    for example in examples:
        erase(feed, example["id"])
    answers = [feed.query("emerging"), feed.query("changes"), feed.query("contexts", word="mouse", period="1992")]
    for kept in (repr(answers).encode(), feed.snapshot()):
        assert not any(example[part].encode() in kept for example in examples for part in ("id", "text"))
    assert feed.models.select(None).counts()["erased_texts"] == 6
    assert len(answers[2]["after"]) == 3

"""Eight weeks of posts in which two words move and a story breaks, among copies, late posts and wrong dates."""

import random

from tests.cases import Case
from tests.words.posts import post

MONDAY = 1_609_718_400  # 2021-01-04
WEEK = 604_800
POSTS_A_WEEK = 250


def posts():
    rng = random.Random(3)
    events = []
    for number in range(8 * POSTS_A_WEEK):
        week = number // POSTS_A_WEEK
        homes = {"mouse": "farm" if week < 2 else "desk", "#chips": "food" if week < 5 else "game"}
        text = post(rng, homes, rate=0.7) + (f" näme{number}" if number % 5 == 0 else "")
        if week == 6 and number % 9 == 0:
            text = f"{text} solar eclipse"
        if number % 50 == 49:
            text = events[-3]["text"]
        time = MONDAY + number * WEEK // POSTS_A_WEEK - (WEEK if week and number % 97 == 0 else 0)
        events.append(
            {
                "id": f"post-{number}",
                "source": f"outlet-{number % 7}",
                "text": text,
                "time": {0: -2_000_000_000, 700: MONDAY + 100 * WEEK}.get(number, time),
            }
        )
    return events


def titled_posts():
    return [{"title": event["text"][:20], "body": [event["text"][20:]], "time": event["time"]} for event in posts()]


SMALL = {
    "kind": "words",
    "period": "week",
    "dimensions": 32,
    "max_words": 150,
    "max_periods": 4,
    "excerpt_bytes": 60_000,
    "sample_tokens": 2200,
}
QUERIES = [
    ("changes", {}),
    ("changes", {"period": "open", "n": 5}),
    ("neighbours", {"word": "mouse"}),
    ("neighbours", {"word": "#chips", "period": "open"}),
    ("series", {"word": "Mouse"}),
    ("emerging", {}),
    ("contexts", {"word": "mouse"}),
    ("erase", {"id": "post-1990"}),
]

CASES = [
    Case("words", SMALL, posts, QUERIES, invalid=[{}, {"text": 7}, {"text": ["a", None]}], crash=True),
    Case(
        "words-by-the-paper",
        SMALL | {"detector": "variance", "series": "cumulative", "text": ["title", "body"], "stop_words": "english"},
        titled_posts,
        QUERIES,
        invalid=[{"text": "neither a title nor a body"}, {"title": {"a": 1}}],
    ),
]

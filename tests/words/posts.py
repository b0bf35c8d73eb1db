"""Generated posts on a few subjects, in which chosen words belong to a subject that the test sets."""

import datetime
import itertools
import random

from tailrace.learners.words import WordTracker

SUBJECTS = {name: [f"{name}{number}" for number in range(14)] for name in ("farm", "desk", "food", "game")}
FILLERS = ["the", "a", "of", "and", "in", "with"]


def post(rng, homes, rate=0.4, repeats=1):
    subject = rng.choice(list(SUBJECTS))
    words = rng.sample(SUBJECTS[subject], 7) + rng.sample(FILLERS, 2)
    words += [word for word, home in homes.items() if home == subject and rng.random() < rate] * repeats
    rng.shuffle(words)
    return " ".join(words)


def year_of_posts(year, home="farm", count=400, seed=0, **options):
    """Return (text, date) pairs in which "mouse" belongs to `home`."""
    rng = random.Random(f"{year} {home} {seed}")
    first = datetime.date(year, 1, 2)
    return [
        (post(rng, {"mouse": home}, **options), first + datetime.timedelta(360 * number // count))
        for number in range(count)
    ]


def moving_mouse(first_year=1990):
    """Four years, in the third of which "mouse" moves from the farm to the desk."""
    homes = ["farm", "farm", "desk", "desk"]
    return [document for year, home in enumerate(homes, first_year) for document in year_of_posts(year, home)]


def learn(tracker, documents, finish=True):
    reports = [report for text, time in documents for report in tracker.learn_one(text, time)]
    return reports + tracker.finish() if finish else reports


def alerts(reports):
    return [(report.period, change.word) for report in reports for change in report.changes if change.alert]


FIRST_MONDAY, WEEK = 1_609_718_400_000, 604_800_000  # 2021-01-04
_VOCABULARY = [f"word{number}" for number in range(600)]
_WEIGHTS = list(itertools.accumulate(1 / (rank + 20) for rank in range(len(_VOCABULARY))))


def news(weeks, seed=0, sizes=None):
    """Return posts in which nothing happens."""
    rng = random.Random(seed)
    return [
        {
            "id": f"{week}-{number}",
            "time": FIRST_MONDAY + week * WEEK + number * WEEK // size,
            "text": " ".join(rng.choices(_VOCABULARY, cum_weights=_WEIGHTS, k=9)),
        }
        for week, size in enumerate(sizes or [300] * weeks)
        for number in range(size)
    ]


def with_story(posts, rewrite, week=5, every=15, first=5):
    """Rewrite the text of some posts of one week."""
    rng = random.Random(week)
    chosen = {post["id"] for post in [post for post in posts if post["id"].startswith(f"{week}-")][first::every]}
    return [post | {"text": rewrite(post["text"], rng)} if post["id"] in chosen else post for post in posts]


def stories_of(posts, tracker=None, **settings):
    tracker, stories = tracker or WordTracker("week", **settings), []
    for post in posts:
        tracker.learn_one(**post)
        stories += tracker.raised
    return stories

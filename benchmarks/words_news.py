"""Emerging stories in health news, beside a Poisson score: `python -m benchmarks.words_news DATA_DIR`."""

import datetime
import random
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

from scipy.stats import poisson

from benchmarks.words_corpora import Document, published, read
from benchmarks.words_planted import shuffled
from tailrace.learners.words import ENGLISH_STOP_WORDS, tokenize

STORIES = {"meningitis": "2012-W36", "sandy": "2012-W40", "mers": "2013-W18", "shutdown": "2013-W30"}
"""Each with a week shortly before it began."""
POISSON_CHANCE = 1e-6
"""The strictest power of ten that still finds the four stories."""
Found = list[tuple[str, list[str]]]


def week_of(post: Document) -> str:
    return datetime.date.fromisoformat(post["time"]).strftime("%G-W%V")


def by_poisson(posts: list[Document]) -> Found:
    """At each week's close, flag the words whose count of posts is unlikely at their rate in all earlier weeks."""
    past, past_posts, found = Counter(), 0, []
    for week, group in groupby(posts, week_of):
        texts = [set(tokenize(post["text"])) - ENGLISH_STOP_WORDS for post in group]
        counts = Counter(word for words in texts for word in words)
        for word, count in counts.items():
            expected = (past[word] + 0.5) / max(past_posts, 1) * len(texts)
            if past_posts and count >= 5 and poisson.sf(count - 1, expected) < POISSON_CHANCE:
                found.append((week, [word]))
        past, past_posts = past + counts, past_posts + len(texts)
    return found


def emerging(posts: list[Document]) -> list[Any]:
    return [alert for alert in published({"period": "week"}, posts)[1] if alert["type"] == "emerging"]


def by_tailrace(posts: list[Document]) -> Found:
    return [(alert["details"]["period"], alert["details"]["terms"]) for alert in emerging(posts)]


def report(name: str, found: Found, weeks: int, nulls: list[int]) -> None:
    def first_week(story: str, since: str) -> str:
        named = (week for week, terms in found if story in " ".join(terms).replace("#", "").split() and week >= since)
        return next(named, "never")

    dates = ", ".join(f"{story} {first_week(story, since)}" for story, since in STORIES.items())
    print(f"{name}: {dates}; {len(found) / weeks:.2f} alerts a week; with dates shuffled {nulls}", flush=True)


def main(folder: str) -> None:
    posts = read(Path(folder, "health-news-tweets.jsonl.gz"))
    weeks = len(set(map(week_of, posts)))
    sourced = [post | {"source": post["id"].split("-")[0]} for post in posts]
    for name, find, stream in (
        ("Poisson", by_poisson, posts),
        ("Tailrace", by_tailrace, posts),
        ("Tailrace with sources", by_tailrace, sourced),
    ):
        report(name, find(stream), weeks, [len(find(shuffled(stream, random.Random(seed)))) for seed in (1, 2, 3)])
    for alert in sorted(emerging(posts), key=lambda alert: -alert["details"]["score"])[:40]:
        print(" ", alert["message"])


if __name__ == "__main__":
    main(*sys.argv[1:])

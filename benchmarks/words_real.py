"""What the defaults find in real text: `python -m benchmarks.words_real DATA_DIR`."""

import csv
import datetime
import gzip
import random
import re
import sys
from pathlib import Path
from typing import Any

from scipy.stats import spearmanr

from benchmarks.words_corpora import ACL, Document, published, read
from benchmarks.words_planted import shuffled
from tailrace.kinds.words import KIND
from tailrace.learners.words import WordTracker


def by_type(alerts: list[Any]) -> str:
    return ", ".join(f"{sum(alert['type'] == kind for alert in alerts)} {kind}" for kind in KIND.alert_types)


def tracked(documents: list[Document], **settings: Any) -> WordTracker:
    tracker = WordTracker(**settings)
    for document in documents:
        tracker.learn_one(document["text"], datetime.date.fromisoformat(document["time"]))
    tracker.finish()
    return tracker


def acl(papers: list[Document]) -> None:
    rankings, alerts = published({"period": "year"}, papers)
    print(f"ACL by year: {by_type(alerts)} in {len(rankings)} periods")
    alerts = [alert for alert in alerts if alert["type"] == "semantic_change"]
    tracker = tracked(papers, period="year")
    for word, years in {"attention": ("2014", "2017")}.items():
        for alert in (alert for alert in alerts if alert["subject"] == word):
            print(f"  rank {rankings[alert['details']['period']].index(word) + 1}: {alert['message']}")
        for year in years:
            print(f"    {year}:", *(neighbour.word for neighbour in tracker.neighbours(word, year).neighbours))


def state_of_the_union(speeches: list[Document]) -> None:
    rankings, alerts = published({"period": 10}, speeches)
    null = published({"period": 10}, shuffled(speeches, random.Random(1)))[1]
    print(f"State of the Union by decade: {by_type(alerts)} (*); {by_type(null)} with the dates shuffled")
    alerts = [alert for alert in alerts if alert["type"] == "semantic_change"]
    for decade, words in rankings.items():
        raised = [alert for alert in alerts if alert["details"]["period"] == decade]
        marked = [word + "*" * any(alert["subject"] == word for alert in raised) for word in words[:6]]
        print(f"  {decade}:", *marked, *(f"\n      {alert['message']}" for alert in raised[:1]))


def dwug(uses: list[Document], gold_file: Path) -> None:
    with gzip.open(gold_file, "rt") as lines:
        gold = {row["lemma"].split("_")[0]: float(row["change_graded"]) for row in csv.DictReader(lines)}
    seeds = {f"seed {seed}": {"seed": seed} for seed in range(1, 5)}
    for name, settings in {"the defaults": {}, **seeds, "English stop words": {"stop_words": "english"}}.items():
        # Periods of 150 years part at 1950, between the corpus's two eras.
        tracker = tracked(uses, period=150, **settings)
        points = [tracker.points(word)[-1] for word in gold]
        measures = {
            "score": [point.score for point in points],
            "effect": [point.effect for point in points],
            "point-wise distance": [1 - point.pointwise for point in points],
        }
        found = (f"{measure} {spearmanr(values, list(gold.values()))[0]:.2f}" for measure, values in measures.items())
        print(f"DWUG, {len(gold)} words, {name}: Spearman's correlation of", ", ".join(found))


def short_posts(papers: list[Document]) -> None:
    """Sentences stand in for posts. Nothing changes, but in threads one paper's sentences arrive together."""
    rng = random.Random(1)
    sample = rng.sample([paper for paper in papers if paper["time"] >= "2018"], 14_000)
    threads = [re.split(r"(?<=\.) |\n", paper["text"]) for paper in sample]
    in_turn = [{"text": sentence} for thread in threads for sentence in thread][:90_000]

    def interleaved(width: int) -> list[Document]:
        """A thread begins at each step, and its posts follow one another after `width` to three times as many."""
        placed = (
            (number + place * width * rng.uniform(1, 3), number, sentence)
            for number, thread in enumerate(threads)
            for place, sentence in enumerate(thread)
        )
        return [{"text": sentence, "source": number} for _, number, sentence in sorted(placed)[:90_000]]

    streams = {
        "independent": rng.sample(in_turn, len(in_turn)),
        "in threads": in_turn,
        "about 15 threads at a time": [{"text": post["text"]} for post in interleaved(1)],
        "about 150 threads at a time, each a source": interleaved(10),
    }
    for name, posts in streams.items():
        for period, a_day in (("day", 3000), ("week", 1000)):
            dated = (post | {"time": 1_600_000_000 + 86_400 * n // a_day} for n, post in enumerate(posts))
            rankings, alerts = published({"period": period}, dated)
            print(f"{len(posts)} short posts, {name}: {by_type(alerts)} in {len(rankings)} {period}s", flush=True)


def main(folder: str) -> None:
    papers = read(Path(folder, ACL))
    acl(papers)
    state_of_the_union(read(Path(folder, "state-of-the-union.jsonl.gz")))
    dwug(read(Path(folder, "dwug-en.jsonl.gz")), Path(folder, "dwug-en-gold.csv.gz"))
    short_posts(papers)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Finds changes planted in shuffled ACL papers: `python -m benchmarks.words_planted DATA_DIR [SEED ...]`.

Shuffling the dates among the papers of 2015 and later leaves a stream in which nothing changes: the null. Then 100
words with 600 to 3,000 uses are paired, and from 2021 on each pair's second word is rewritten as its first. That also
makes the first word more frequent, so in a second stream enough of its uses are struck out to undo that.
"""

import random
import re
import statistics
import sys
from collections import Counter
from pathlib import Path

from benchmarks.words_corpora import ACL, Document, published, read

WORD = re.compile(r"\w+")
SETTINGS = {"period": "year"}


def shuffled(papers: list[Document], rng: random.Random) -> list[Document]:
    others = rng.sample(papers, len(papers))
    return [other | {"time": paper["time"]} for paper, other in zip(papers, others, strict=True)]


def planted(papers: list[Document], first_of: dict[str, str], kept: dict[str, float] | None = None) -> list[Document]:
    """`kept` is the share of a first word's uses that stay."""
    rng = random.Random(0)

    def replaced(match: re.Match[str]) -> str:
        word = first_of.get(match[0].lower(), match[0])
        return word if not kept or rng.random() < kept.get(word.lower(), 1) else ""

    return [
        paper | {"text": WORD.sub(replaced, paper["text"])} if paper["time"] >= "2021" else paper for paper in papers
    ]


def main(folder: str, *seeds: str) -> None:
    papers = [paper for paper in read(Path(folder, ACL)) if paper["time"] >= "2015"]
    counts = Counter(word for paper in papers for word in WORD.findall(paper["text"].lower()))
    candidates = sorted(word for word, count in counts.items() if 600 <= count <= 3000 and word.isalpha())
    shares, right, raised = [], 0, 0
    for seed in map(int, seeds or (1, 2, 3)):
        rng = random.Random(seed)
        null = shuffled(papers, rng)
        chosen = rng.sample(candidates, 100)
        firsts = set(chosen[:50])
        first_of = dict(zip(chosen[50:], chosen[:50], strict=True))
        rankings, alerts = published(SETTINGS, planted(null, first_of))
        alerts = [alert for alert in alerts if alert["type"] == "semantic_change"]
        kept = {first: counts[first] / (counts[first] + counts[second]) for second, first in first_of.items()}
        steady = len(firsts.intersection(published(SETTINGS, planted(null, first_of, kept))[0]["2021"][:50])) / 50
        shares.append(len(firsts.intersection(rankings["2021"][:50])) / 50)
        hits = sum(alert["subject"] in firsts and alert["details"]["period"] >= "2021" for alert in alerts)
        right, raised = right + hits, raised + len(alerts)
        print(
            f"seed {seed}: {shares[-1]:.2f} of the top 50 are planted, and {hits} of {len(alerts)} alerts; "
            f"{steady:.2f} at a steady frequency; {len(published(SETTINGS, null)[1])} alerts under the null",
            flush=True,
        )
    print(f"mean: {statistics.mean(shares):.2f} of the top 50, {right / raised:.1%} of the alerts")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Finds changes planted in shuffled ACL papers: `python -m benchmarks.words_planted DATA_DIR [SEED ...]`.

Shuffling the dates among the papers of 2015 and later leaves a stream in which nothing changes: the null. Then 100
words with 600 to 3,000 uses are paired, and from 2021 on each pair's second word is rewritten as its first.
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
    texts = rng.sample([paper["text"] for paper in papers], len(papers))
    return [{"time": paper["time"], "text": text} for paper, text in zip(papers, texts, strict=True)]


def planted(papers: list[Document], first_of: dict[str, str]) -> list[Document]:
    def rewritten(text: str) -> str:
        return WORD.sub(lambda word: first_of.get(word[0].lower(), word[0]), text)

    return [paper | {"text": rewritten(paper["text"])} if paper["time"] >= "2021" else paper for paper in papers]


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
        rankings, alerts = published(SETTINGS, planted(null, dict(zip(chosen[50:], chosen[:50], strict=True))))
        shares.append(len(firsts.intersection(rankings["2021"][:50])) / 50)
        hits = sum(alert["subject"] in firsts and alert["details"]["period"] >= "2021" for alert in alerts)
        right, raised = right + hits, raised + len(alerts)
        print(
            f"seed {seed}: {shares[-1]:.2f} of the top 50 are planted, and {hits} of {len(alerts)} alerts; "
            f"{len(published(SETTINGS, null)[1])} alerts under the null",
            flush=True,
        )
    print(f"mean: {statistics.mean(shares):.2f} of the top 50, {right / raised:.1%} of the alerts")


if __name__ == "__main__":
    main(*sys.argv[1:])

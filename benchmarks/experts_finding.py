"""Finding experts for later papers, beside the plain method, and assigning their reviewers.

python -m benchmarks.experts_finding DATA_DIR
"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import httpx
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.experts_quality import read
from benchmarks.experts_streams import Event, write_events
from rig.harness import running_node
from tailrace.core.markup import without_markup

MODEL = "Xenova/all-MiniLM-L6-v2"
SETTINGS = {"default": {"kind": "experts"}, "with embeddings": {"kind": "experts", "embeddings": MODEL}}
COMMON_KEYWORD = 50
ROUTES = "/v1/pipelines/p"


def papers_of(folder: Path, name: str) -> list[Event]:
    path = folder / f"{name}-abstracts.jsonl.gz"
    abstracts = {each["id"]: each["abstract"] for each in read(path)} if path.exists() else {}
    return [paper | {"abstract": abstracts.get(paper["id"], "")} for paper in read(folder / f"{name}.jsonl.gz")]


def text_of(paper: Event) -> str:
    return f"{paper['title']}. {paper['abstract']}"


class Judge:
    """Scores the names given for papers that were not learned."""

    def __init__(self, learned: Sequence[Event], later: Sequence[Event]) -> None:
        known = {author for paper in learned for author in paper["authors"]}
        uses = Counter(keyword for paper in (*learned, *later) for keyword in self._keywords(paper))
        users = defaultdict(set)
        for paper in learned:
            for keyword in self._keywords(paper):
                users[keyword].update(paper["authors"] if uses[keyword] <= COMMON_KEYWORD else ())
        self.own = [known.intersection(paper["authors"]) for paper in later]
        self.topical = [set().union(*(users[keyword] for keyword in self._keywords(paper))) for paper in later]

    @staticmethod
    def _keywords(paper: Event) -> set[str]:
        return {keyword.lower() for keyword in paper["keywords"]}

    def figures(self, rankings: Sequence[Sequence[str]]) -> str:
        recalls = [
            len(own.intersection(names)) / len(own) for own, names in zip(self.own, rankings, strict=True) if own
        ]
        shares = [
            len(fit.intersection(names[:5])) / 5 for fit, names in zip(self.topical, rankings, strict=True) if fit
        ]
        most = max(Counter(name for names in rankings for name in names[:5]).values()) / len(rankings)
        return (
            f"recall at 20 {fmean(recalls):.3f} ({len(recalls)} papers), on topic {fmean(shares):.3f} ({len(shares)}), "
            f"most often in the first five {most:.1%} ({len(rankings)})"
        )


def plain_method(learned: Sequence[Event], texts: Sequence[str], pad: bool) -> list[list[str]]:
    """tf-idf cosine, and the mean of a person's best three papers. With `pad`, a missing paper counts as 0."""
    vectorizer = TfidfVectorizer(
        stop_words="english", sublinear_tf=True, preprocessor=lambda text: without_markup(text).lower()
    )
    documents = vectorizer.fit_transform(" ".join([text_of(paper), *paper["keywords"]]) for paper in learned)
    cosines = (vectorizer.transform(texts) @ documents.T).toarray()
    rows = defaultdict(list)
    for row, paper in enumerate(learned):
        for author in paper["authors"]:
            rows[author].append(row)
    best = (np.sort(cosines[:, own], axis=1)[:, -3:] for own in rows.values())
    scores, authors = np.array([each.sum(axis=1) / (3 if pad else each.shape[1]) for each in best]).T, list(rows)
    return [[authors[at] for at in np.argsort(-each, kind="stable")[:20]] for each in scores]


@contextmanager
def taught(settings: Event, learned: Sequence[Event]) -> Iterator[httpx.Client]:
    with running_node(settings) as (project, node):
        began = time.monotonic()
        project.cli("send", "p", write_events(project.folder / "events.jsonl", learned))
        node.wait_status("p", seconds=1800, events=len(learned))
        rate = len(learned) / (time.monotonic() - began)
        print(f"  a node learns {rate:.0f} a second, in {node.resident_mib():.0f} MiB")
        yield node.http


def compare(learned: Sequence[Event], later: Sequence[Event], assigning: bool) -> None:
    with_keywords = [paper for paper in later if paper["keywords"]]
    by_text, by_keywords = Judge(learned, later), Judge(learned, with_keywords)
    bodies = [{"text": text_of(paper), "n": 20} for paper in later]
    bodies += [{"keywords": paper["keywords"], "n": 20} for paper in with_keywords]

    def show(method: str, rankings: list[list[str]]) -> None:
        print(f"  {method}\n    text:     {by_text.figures(rankings[: len(later)])}")
        print(f"    keywords: {by_keywords.figures(rankings[len(later) :])}", flush=True)

    texts = [body.get("text") or " ".join(body["keywords"]) for body in bodies]
    show("plain, a missing paper counting 0", plain_method(learned, texts, pad=True))
    show("plain, the mean of those there are", plain_method(learned, texts, pad=False))
    for name, settings in SETTINGS.items():
        with taught(settings, learned) as http:
            answers = (http.post(f"{ROUTES}/experts", json=body).raise_for_status().json() for body in bodies)
            show(name, [[expert["author"] for expert in answer["experts"]] for answer in answers])
            if assigning:
                busiest = Counter(author for paper in learned for author in paper["authors"]).most_common(320)
                assign(http, learned, later[:500], None)
                assign(http, learned, later[:500], [author for author, _ in busiest])


def assign(http: httpx.Client, learned: Sequence[Event], later: Sequence[Event], committee: list[str] | None) -> None:
    """Conflicts and loads are checked from the data, and not from the answer's own account."""
    submissions = [{key: paper[key] for key in ("id", "title", "abstract", "authors")} for paper in later]
    began = time.monotonic()
    answer = http.post(f"{ROUTES}/assignments", json={"submissions": submissions, "reviewers": committee}, timeout=120)
    seconds = time.monotonic() - began
    chosen = [{each["author"] for each in one["reviewers"]} for one in answer.raise_for_status().json()["assignments"]]
    near = defaultdict(set)
    for paper in learned:
        for author in paper["authors"]:
            near[author].update(paper["authors"])
    barred = (set(paper["authors"]).union(*(near[author] for author in paper["authors"])) for paper in later)
    conflicts = sum(len(names & others) for names, others in zip(chosen, barred, strict=True))
    loads = Counter(name for names in chosen for name in names)
    print(
        f"    {len(later)} submissions, {len(committee) if committee else 'any'} reviewers: {seconds:.1f} s, "
        f"{sum(len(names) == 3 for names in chosen)} with three, {conflicts} conflicts, "
        f"highest load {max(loads.values())}"
    )


def main() -> None:
    for name, first_later_year in {"ieee-vis": "2022", "wos-management": "2019"}.items():
        papers = papers_of(Path(sys.argv[1]), name)
        learned = [paper for paper in papers if paper["time"] < first_later_year]
        later = papers[len(learned) :]
        has_abstracts = any(paper["abstract"] for paper in later)
        print(name)
        compare(learned, [paper for paper in later if paper["abstract"] or not has_abstracts], assigning=has_abstracts)


if __name__ == "__main__":
    main()

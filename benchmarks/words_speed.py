"""Speed, memory and latency on the ACL papers: `python -m benchmarks.words_speed DATA_DIR`."""

import itertools
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from benchmarks.words_corpora import ACL, Document, read, write
from rig.harness import evaluate, latencies, running_node
from tailrace.learners.words import tokenize

PIPELINE = {"kind": "words", "period": "year"}
REPEATS = 10


def repeated(papers: list[Document]) -> Iterator[Document]:
    """The stream again and again, each time 80 years on and ending in the present, so that none of it is a copy."""
    for remaining in reversed(range(REPEATS)):
        for paper in papers:
            yield {"time": f"{int(paper['time'][:4]) - 80 * remaining}{paper['time'][4:]}", "text": paper["text"]}


def through_evaluate(name: str, file: Path, tokens: int) -> None:
    result = evaluate(PIPELINE, file)
    print(
        f"{name}: {tokens:,} tokens, {tokens / result['seconds']:,.0f} a second "
        f"({tokens / result['cpu_seconds']:,.0f} a CPU second, start-up included); peak {result['peak_mib']:.0f} MiB",
        flush=True,
    )


def over_http(file: Path, papers: list[Document]) -> None:
    recent = Counter(word for paper in papers[-5000:] for word in tokenize(paper["text"]))
    words = [quote(word) for word, _ in recent.most_common(1000)]
    with running_node(PIPELINE) as (project, node):
        project.cli("send", "p", file, "--wait")
        for period in ("2024", "open"):
            paths = [f"/v1/pipelines/p/neighbours?word={word}&period={period}" for word in words]
            answered = [path for path in paths if node.http.get(path).is_success]
            print(f"/neighbours in {period}, ms:", latencies(node, answered))
        print("/series, ms:", latencies(node, (f"/v1/pipelines/p/series?word={word}" for word in words[:200])))
        print("/changes in open, ms:", latencies(node, itertools.repeat("/v1/pipelines/p/changes?period=open", 5)))
        print(f"replica: {node.resident_mib():.0f} MiB", flush=True)


def main(folder: str) -> None:
    file = Path(folder, ACL).resolve()
    papers = read(file)
    tokens = sum(len(tokenize(paper["text"])) for paper in papers)
    with tempfile.TemporaryDirectory() as scratch:
        evaluate(PIPELINE | {"max_words": 1000}, write(Path(scratch, "compile.jsonl"), papers[:3000]))
        through_evaluate("the whole file", file, tokens)
        over_http(file, papers)
        longer = write(Path(scratch, "longer.jsonl"), repeated(papers))
        through_evaluate(f"{REPEATS} times as long", longer, REPEATS * tokens)


if __name__ == "__main__":
    main(*sys.argv[1:])

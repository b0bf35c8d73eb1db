"""python -m benchmarks.jobs.text_graph_growth: CPU time and peak memory at one and ten times a generated input."""

import time
import tracemalloc

import numpy as np
import pandas as pd

from tailrace.offline.graphs.pairs import PairSubgroups
from tailrace.offline.graphs.regions import ExceptionalRegions
from tailrace.offline.text.aspects import AspectTagger
from tailrace.offline.text.copies import CopyFinder
from tailrace.offline.text.keyphrases import KeyphraseExtractor
from tailrace.offline.trends import TopicTrends

RANDOM = np.random.default_rng(0)


def _texts(count, length):
    ranks = RANDOM.zipf(1.2, (count, length)) % 50_000
    return [" ".join("of" if rank == 1 else f"w{rank}" for rank in row) for row in ranks]


def keyphrases(times):
    texts = _texts(200 * times, 130)
    return lambda: KeyphraseExtractor().fit_transform(texts)


def aspects(times):
    texts = _texts(1200 * times, 15)
    return lambda: AspectTagger({"a": ["w3"], "b": ["w4"]}, language=None).fit_transform(texts)


def copied_text(times):
    stored, queries = _texts(400 * times, 120), _texts(100, 120)
    return lambda: CopyFinder().fit(stored).search(queries)


def trends(times):
    size = 3600 * times
    tags = [[f"t{rank}" for rank in row] for row in RANDOM.zipf(1.5, (size, 2))]
    posts = pd.DataFrame({"user": RANDOM.integers(size // 5, size=size).astype(str), "tags": tags, "links": tags})
    return lambda: TopicTrends("t1").fit(posts.assign(likes=1, reposts=1, followers=1))


def pair_subgroups(times):
    people = pd.DataFrame(RANDOM.integers(5, size=(240 * times, 3)))
    ends = RANDOM.integers(len(people), size=(10_000 * times, 2))
    edges = pd.DataFrame(ends[ends[:, 0] != ends[:, 1]]).assign(weight=1)
    return lambda: PairSubgroups().fit(edges, attributes=people)


def graph_regions(times):
    grid = np.arange(1000 * times).reshape(-1, 25)
    edges = np.column_stack([np.append(grid[1:], grid[:, 1:]), np.append(grid[:-1], grid[:, :-1])])
    counts = RANDOM.poisson(20, (grid.size, 4))
    return lambda: ExceptionalRegions(min_score=0.0004 / times).fit(counts, edges=edges)


def measure(work):
    """Run twice, since tracing memory slows a run."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    began = time.process_time()
    work()
    return f"{time.process_time() - began:.2f} s, {peak / 2**20:.1f} MiB"


if __name__ == "__main__":
    KeyphraseExtractor().fit_transform(["This loads the tagger."])
    for make in (keyphrases, aspects, copied_text, trends, pair_subgroups, graph_regions):
        print(f"{make.__name__}: {measure(make(1))}; at ten times, {measure(make(10))}", flush=True)

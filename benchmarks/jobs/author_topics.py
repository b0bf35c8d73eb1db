"""Run as a module, this also measures how well planted trees are recovered."""

import numpy as np
import pandas as pd

from benchmarks.jobs import Run
from rig.planted_topics import in_common, match, plant, regrouped
from tailrace.offline.topics import AuthorTopics


def _read(data, name):
    return pd.read_json(data / f"{name}.jsonl.gz", lines=True, dtype=False)


def _save(texts, work):
    texts.to_json(work / "texts.jsonl", orient="records", lines=True)


def _vis(data, work):
    """The venue is in the DOI, as in 10.1109/vast.2008.4677350."""
    papers = _read(data, "ieee-vis").merge(_read(data, "ieee-vis-abstracts"))
    _save(papers.assign(section=papers["id"].str.extract(r"/(\w+)")[0] + "/" + papers["time"].str[:4]), work)


def _management(data, work):
    papers = _read(data, "wos-management")
    _save(papers.assign(section=papers["subjects"].str[0], keywords=papers["keywords"].str.join(", ")), work)


def _health(count):
    def prepare(data, work):
        posts = _read(data, "health-news-tweets").sample(count, random_state=0)
        _save(posts.assign(section=posts["time"].str[:7], author=posts["id"].str.split("-").str[0]), work)

    return prepare


def _topics(result):
    return f"{result['details']['topics']} topics"


RUNS = [
    Run("IEEE VIS", "{work}/texts.jsonl --text title,abstract", _vis, _topics),
    Run("management", "{work}/texts.jsonl --text title,keywords", _management, _topics),
    Run("2,700 health posts", "{work}/texts.jsonl --section-separator -", _health(2700), _topics),
    Run("27,000 health posts", "{work}/texts.jsonl --section-separator -", _health(27_000), _topics),
]

if __name__ == "__main__":
    for topics in (5, 10, 20, 40):
        planted = plant(topics, documents=2000, topics=topics, vocabulary=1000, length=60)
        model = AuthorTopics().fit(planted.texts, sections=planted.sections, authors=planted.authors)
        leaves = [["/".join(path)] for path in planted.sections]
        untold = AuthorTopics().fit(planted.texts, sections=leaves, authors=planted.authors)
        true, found, common = match(model, planted)
        print(
            f"{topics} topics: found {len(model.shares_)}; in common: words {np.mean(common):.2f},"
            f" sections {in_common(model.section_mixes_, planted.section_mixes, true, found):.2f},"
            f" authors {in_common(model.author_mixes_, planted.author_mixes, true, found):.2f};"
            f" branches regrouped {regrouped(untold, planted):.2f}, from the true mixes {regrouped(None, planted):.2f}",
            flush=True,
        )

"""Texts drawn from a known tree of sections, with known topics and authors."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score


class Planted(NamedTuple):
    texts: list
    sections: list
    authors: list
    topics: np.ndarray
    section_mixes: dict
    author_mixes: dict


def plant(seed, documents=600, topics=8, branches=3, length=40, vocabulary=400):
    """Each branch has three leaves. A quarter of the texts sit at a branch, and each has one or two of 30 authors."""
    random = np.random.default_rng(seed)
    chances = random.dirichlet(np.full(vocabulary, 0.05), topics)
    mixes = {}
    for branch in range(branches):
        above = mixes[f"b{branch}",] = random.dirichlet(np.full(topics, 0.5))
        mixes |= {(f"b{branch}", f"l{leaf}"): random.dirichlet(20 * above + 1e-3) for leaf in range(3)}
    own = {f"a{number}": random.dirichlet(np.full(topics, 0.2)) for number in range(30)}
    sections = [list(mixes)[number] for number in random.integers(len(mixes), size=documents)]
    authors = [random.choice(list(own), random.integers(1, 3), replace=False).tolist() for _ in sections]
    texts = []
    for path, names in zip(sections, authors, strict=True):
        mix = random.dirichlet(5 * (0.6 * mixes[path] + 0.4 * np.mean([own[name] for name in names], axis=0)) + 1e-3)
        texts.append(" ".join(f"w{word}" for word in random.choice(vocabulary, length, p=mix @ chances)))
    return Planted(texts, sections, authors, chances, mixes, own)


def match(model, planted):
    """Pair each planted topic with a fitted one. Give the pairs, and the share of chance that each has in common."""
    fitted = np.zeros((len(model.components_), planted.topics.shape[1]))
    fitted[:, [int(word[1:]) for word in model.vocabulary_]] = model.components_
    common = np.minimum(planted.topics[:, None], fitted).sum(axis=2)
    true, found = linear_sum_assignment(-common)
    return true, found, common[true, found]


def in_common(fitted, planted, true, found):
    """The mean share that fitted mixes have in common with the planted ones."""
    return np.mean([np.minimum(fitted[key][found], mix[true]).sum() for key, mix in planted.items()])


def regrouped(model, planted):
    """Cluster the leaves of a model that was not told their branches, or with no model, the planted mixes.

    Give the agreement with the branches.
    """
    leaves = [path for path in planted.section_mixes if len(path) == 2]
    branches = [path[0] for path in leaves]
    mixes = [model.section_mixes_["/".join(path),] if model else planted.section_mixes[path] for path in leaves]
    tree = linkage(np.sqrt(mixes), "ward")
    return adjusted_rand_score(branches, fcluster(tree, len(set(branches)), "maxclust"))

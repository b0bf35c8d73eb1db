"""What `graph-regions` should find in a small graph."""

from itertools import product

import numpy as np
from scipy.sparse.csgraph import connected_components


def brute_force(counts, edges, min_size=1, min_score=0.0):
    """Try every signature. Give the score of each closed pattern, by its vertices."""
    gains = (counts * counts.sum() - np.outer(counts.sum(axis=1), counts.sum(axis=0))) / counts.sum() ** 2
    adjacent = np.zeros((len(counts),) * 2, bool)
    adjacent[tuple(edges.T)] = True
    found = {}
    for signs in filter(any, product((-1, 0, 1), repeat=counts.shape[1])):
        vertices = np.flatnonzero(((np.sign(gains) == signs) | (np.array(signs) == 0)).all(axis=1))
        count, labels = connected_components(adjacent[np.ix_(vertices, vertices)], directed=False)
        for part in (tuple(vertices[labels == label].tolist()) for label in range(count)):
            found[part] = max(found.get(part, 0), (gains[list(part)] @ signs).sum())
    return {part: score for part, score in found.items() if len(part) >= min_size and score >= min_score}

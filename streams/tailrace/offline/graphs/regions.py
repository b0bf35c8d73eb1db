"""Exceptional attributed subgraphs: connected regions in which some counts are jointly high or low."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_non_negative, validate_data

from tailrace.offline.errors import Unsuitable

__all__ = ["ExceptionalRegions", "Region"]

Indices = NDArray[np.intp]
_MOST_ATTRIBUTES = 64
# A step costs about as much as a thousand vertices or edges do, so the budget counts both.
_WORK_OF_A_STEP = 1000


class Region(NamedTuple):
    vertices: Indices
    high: tuple[int, ...]
    low: tuple[int, ...]
    score: float


class _Part(NamedTuple):
    """Some vertices, and the edges among them by position in `vertices`."""

    vertices: Indices
    edges: Indices | None


class ExceptionalRegions(BaseEstimator):
    """Find every closed pattern: a connected set that cannot grow, with all the signs that its vertices share.

    X has a row of counts for each vertex. A count is high or low against what its row and column totals predict, and a
    region's score is the sum of those differences, as a share of all counts. `edges` are pairs of row numbers; without
    them any set is connected. `patterns_` has all that reach `min_score`, best first, and `regions_` the `top` of them
    whose Jaccard overlaps stay under `max_overlap`. The search gives up after `max_steps`.

    >>> counts = [[9, 1], [8, 2], [1, 9], [2, 8], [7, 3]]
    >>> model = ExceptionalRegions().fit(counts, edges=[(0, 1), (1, 2), (2, 3), (3, 4)])
    >>> [(region.vertices.tolist(), region.high) for region in model.regions_]
    [([2, 3], (1,)), ([0, 1], (0,)), ([4], (0,))]
    """

    def __init__(
        self,
        min_size: int = 1,
        min_score: float = 0.004,
        max_overlap: float = 0.3,
        top: int = 20,
        max_steps: int = 100_000,
    ) -> None:
        self.min_size = min_size
        self.min_score = min_score
        self.max_overlap = max_overlap
        self.top = top
        self.max_steps = max_steps

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def fit(self, X: ArrayLike, y: object = None, edges: ArrayLike | None = None) -> Self:
        counts = validate_data(self, X, dtype=float)
        check_non_negative(counts, type(self).__name__)
        search = _Search(counts, edges, self.min_size, self.min_score, self.max_steps)
        self.patterns_ = sorted(search.patterns(), key=lambda each: -each.score)
        self.steps_ = search.work // _WORK_OF_A_STEP
        self.regions_: list[Region] = []
        members = np.zeros((self.top, len(counts)), bool)
        sizes = np.zeros(self.top)
        for pattern in self.patterns_:
            if (chosen := len(self.regions_)) == self.top:
                break
            shared = members[:chosen, pattern.vertices].sum(axis=1)
            if np.all(shared / (sizes[:chosen] + len(pattern.vertices) - shared) < self.max_overlap):
                members[chosen, pattern.vertices], sizes[chosen] = True, len(pattern.vertices)
                self.regions_.append(pattern)
        return self

    def best_score(self, X: ArrayLike, edges: ArrayLike | None = None) -> float:
        """Give only the highest score, or 0 if none reaches `min_score`. It prunes far more than `fit` can."""
        search, best = _Search(np.asarray(X, float), edges, self.min_size, self.min_score, self.max_steps), 0.0
        for pattern in search.patterns():
            search.min_score = best = pattern.score
        return best


class _Search:
    """Goes depth first over signed attributes. A pattern is extended only by later ones, so it is met once."""

    def __init__(
        self, counts: NDArray[np.float64], edges: ArrayLike | None, min_size: int, min_score: float, max_steps: int
    ) -> None:
        if counts.shape[1] > _MOST_ATTRIBUTES:
            raise Unsuitable(
                f"{counts.shape[1]} attributes are more than the limit of {_MOST_ATTRIBUTES}; the search is exponential"
            )
        pairs = None if edges is None else np.asarray(edges, np.intp).reshape(-1, 2)
        if pairs is not None and ((pairs < 0) | (pairs >= len(counts))).any():
            raise Unsuitable("edges must be pairs of row numbers")
        shares = counts / (counts.sum() or 1)
        expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
        gains = np.where(np.isclose(shares, expected, rtol=1e-12, atol=0), 0, shares - expected)
        self._gains = np.maximum(0, np.hstack([gains, -gains]))
        self._has, self._bounds = self._gains > 0, np.abs(gains).sum(axis=1)
        self._whole = _Part(np.arange(len(counts)), pairs)
        self.min_size, self.min_score, self.max_steps, self.work = min_size, min_score, max_steps, 0

    def patterns(self) -> Iterator[Region]:
        for part in self._split(self._whole, np.ones(len(self._has), bool)):
            yield from self._explore(part, self._has[part.vertices].all(axis=0), 0)

    def _explore(self, part: _Part, signature: NDArray[np.bool_], first: int) -> Iterator[Region]:
        gains, has = self._gains[part.vertices], self._has[part.vertices]
        if signature.any() and (score := float(gains[:, signature].sum())) >= self.min_score:
            high, low = (tuple(np.flatnonzero(half).tolist()) for half in np.split(signature, 2))
            yield Region(part.vertices, high, low, score)
        # Deeper patterns can gain only from the signs that they have, and from later ones.
        reach = gains[:, signature | (np.arange(len(signature)) >= first)].sum(axis=1)
        hopeful = ~signature & (reach @ has >= self.min_score * (1 - 1e-9)) & (has.sum(axis=0) >= self.min_size)
        for sign in first + np.flatnonzero(hopeful[first:]):
            for child in self._split(part, has[:, sign]):
                closure = self._has[child.vertices].all(axis=0)
                if np.array_equal(closure[:sign], signature[:sign]):
                    yield from self._explore(child, closure, int(sign) + 1)

    def _split(self, part: _Part, keep: NDArray[np.bool_]) -> Iterator[_Part]:
        """Give the connected components of the vertices kept, but not those that are too small or weak."""
        self._spend(part)
        vertices = part.vertices[keep]
        if part.edges is None:
            yield from [_Part(vertices, None)] if len(vertices) >= self.min_size else []
            return
        edges = (np.cumsum(keep) - 1)[part.edges[keep[part.edges].all(axis=1)]]
        graph = sparse.csr_array((np.ones(len(edges)), edges.T), shape=(len(vertices),) * 2)
        count, labels = connected_components(graph, directed=False)
        sizes, bounds = np.bincount(labels), np.bincount(labels, self._bounds[vertices])
        members, links = _grouped(labels, count), _grouped(labels[edges[:, 0]], count)
        for label in np.flatnonzero((sizes >= self.min_size) & (bounds >= self.min_score * (1 - 1e-9))):
            inside = members[0][members[1][label] : members[1][label + 1]]
            among = edges[links[0][links[1][label] : links[1][label + 1]]]
            yield _Part(vertices[inside], np.searchsorted(inside, among))

    def _spend(self, part: _Part) -> None:
        self.work += _WORK_OF_A_STEP + len(part.vertices) + (0 if part.edges is None else len(part.edges))
        if self.work > self.max_steps * _WORK_OF_A_STEP:
            raise Unsuitable(
                f"the search needs more than the limit of {self.max_steps:,} steps; raise the least score or size of a"
                " region, or use fewer attributes"
            )


def _grouped(labels: Indices, count: int) -> tuple[Indices, Indices]:
    """Give positions in order of their labels, and where each label starts among them."""
    return np.argsort(labels, kind="stable"), np.concatenate([[0], np.cumsum(np.bincount(labels, minlength=count))])
